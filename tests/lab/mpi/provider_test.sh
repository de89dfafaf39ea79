# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The libfabric provider through libfabric's own interface, with no MPI and no launcher.
# shellcheck source=tests/lab/mpi/lib.sh
source "$TOP/tests/lab/mpi/lib.sh"

test_messages_rma_and_atomics() {
	gtests fabric_test 'Messages.*:OneSided.*'
}

test_dead_foreign_and_many_peers() {
	ualctl vpod create other --accels 7 --timeout 120
	gtests fabric_test 'Peers.*:Reach.*:Scale.*'
}

test_a_silent_node_and_a_lost_membership() {
	set_timeout 10000
	gtests fabric_test Faults.ASilentNode*
	uallab restore all
	gtests fabric_test Faults.ALostMembership*
}

test_a_deleted_accelerator() {
	gtests fabric_test Faults.ADeleted*
	uallab stop node1
}

listening() {
	ss -Hltn 'sport = 47592' | grep -q .
}

ping_pong() {
	FI_UALINK_ACCEL=4 timeout 600 fi_pingpong -p ualink -e rdm -m "$1" -c -I 3 -S all &
	eventually listening
	FI_UALINK_ACCEL=0 timeout 600 fi_pingpong -p ualink -e rdm -m "$1" -c -I 3 -S all 127.0.0.1
	wait $!
}

test_fi_pingpong() {
	on_the_fabric 10000000 ping_pong tagged
}

test_bad_settings_are_named() {
	expect_exit 61 'accelerator 2 is in no vPod' env FI_UALINK_ACCEL=2 fi_info -p ualink
	expect_exit 61 'accelerator 99 is not on this machine' env FI_UALINK_ACCEL=99 fi_info -p ualink
	expect_exit 61 'FI_UALINK_PEERS is "many"' env FI_UALINK_PEERS=many fi_info -p ualink
	expect_exit 0 'domain: ualink' env FI_UALINK_ACCEL=4 fi_info -p ualink
}
