# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Why a part is drained, and its test before it goes back into use.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

drains() {
	json 'map("\(.part.name): \(.reason)") | join(", ")' drain list
}

# make_test_vpod ACCELERATORS KIND NAME: as accept does, and it stays.
make_test_vpod() {
	(exec_python - "$@" <<-'EOF'
		import os, sys, grpc
		from ualink.fabric.v1 import fabric_pb2 as pb, fabric_pb2_grpc as rpc
		ids, kind, name = sys.argv[1:]
		rpc.FabricStub(grpc.insecure_channel(os.environ["UALCTL_SERVER"])).CreateVpod(pb.CreateVpodRequest(
		    name="test", accelerators=map(int, ids.split(",")), tests=[pb.Part(kind=kind, name=name)]))
	EOF
	)
	ualctl vpod wait test >/dev/null
}

test_the_reason_is_shown_wherever_the_drain_is() {
	local view since
	start_manager small-8
	ualctl node drain node1 --reason 'fan swap'
	ualctl drain tray tray2 --reason 'firmware 2.1'
	stop_manager KILL || true
	start_manager small-8
	for view in status 'drain list' 'event list' {node,accel,station,link}' list' 'node show node1' \
		'accel show 4' 'station show 4/0' 'link show 4/0' 'top --once'; do
		# shellcheck disable=SC2086 # several words
		expect_exit 0 'fan swap' ualctl $view
	done
	for view in status {tray,switch,link}' list' 'tray show tray2' 'switch show tray2-sw1'; do
		# shellcheck disable=SC2086
		expect_exit 0 'firmware 2.1' ualctl $view
	done
	expect_eq 'it is drained (fan swap)' "$(json .fitness_detail node show node1)"
	refused 1 'accelerator 4 on node1 is drained \(fan swap\)' ualctl vpod create a --accels 4

	since=$(json '.[0].create_time' drain list)
	ualctl node drain node1
	expect_eq 'node1: fan swap, tray2: firmware 2.1' "$(drains)"
	ualctl node drain node1 --reason 'Lüfter "2" {}'
	expect_eq 'node1: Lüfter "2" {}, tray2: firmware 2.1' "$(drains)"
	expect_eq "$since" "$(json '.[0].create_time' drain list)"
	refused 2 'not one line of at most 256 bytes' ualctl node drain node0 --reason $'two\nlines'
	refused 2 'not one line of at most 256 bytes' ualctl node drain node0 --reason "$(printf %0257d 0)"
	ualctl node undrain node1
	expect_eq '' "$(json .drain_reason node show node1)"
}

test_a_drained_node_is_tested_and_stays_drained() {
	start_manager helios-72
	ualctl vpod create train --nodes 'node[0-1]'
	ualctl node drain node5 --reason repair
	ualctl link drain 21/3
	ualctl tray drain tray4
	expect_exit 0 'only node5: 120 links.*not tested: 24 links.*pass +paths +120 of 120 .*pass +all-reduce +8 members.*node5 of domain helios: passed' \
		ualctl accept --nodes node5 --report report.txt
	expect_eq 'Tested only: node5' "$(head -n 1 report.txt)"
	expect_eq '21/3: , node5: repair, tray4: ' "$(drains)"
	expect_eq '[]' "$(json . event list --kind part_undrained)"
	expect_eq '["train"]' "$(json 'map(.name)' vpod list)"

	expect_exit 1 'belongs to vpod "train"' ualctl accept --nodes node0
	refused 1 'node "node99": not found' ualctl accept --nodes node99
	refused 1 'tray "tray9": not found' ualctl accept --trays tray9
	refused 2 'different tests' ualctl accept --nodes node5 --drain-trays
}

test_only_the_tests_vpod_uses_a_drained_part() {
	echo 'tenants: [{name: acme, max_accelerators: 8}]' >ualfmd.yaml
	start_manager helios-72 --config ualfmd.yaml
	ualctl vpod create train --nodes 'node[0-1]' --tenant acme
	ualctl tray drain tray1
	make_test_vpod 8,12 PART_KIND_TRAY tray1
	expect_eq '[["test","1/1"],["train","5/6"]]' "$(json 'map([.name, .bandwidth])' vpod list)"
	ualctl vpod delete test
	expect_eq true "$(json 'all(.drained)' link list --tray tray1)"

	ualctl node drain node5
	make_test_vpod 20,21 PART_KIND_NODE node5
	stop_manager KILL || true
	start_manager helios-72 --config ualfmd.yaml
	expect_eq '["ready","5/6","node5"]' "$(json '[.state, .bandwidth, .tests[].name]' vpod show test)"
	expect_eq drained "$(json .fitness node show node5)"
	refused 1 'accelerator 22 on node5 is drained' ualctl vpod create other --accels 22
	refused 1 'accelerator 20 on node5 is drained' ualctl vpod move test train --accels 20
	echo 'vpods: [{name: test, accelerators: 20-21, tenant: acme}]' >layout.yaml
	refused 2 'no tenant may have it' ualctl apply -f layout.yaml
	ualctl adopt --force
	expect_eq 'node5: , tray1: ' "$(drains)"
}

test_a_tenants_node_is_tested_among_that_tenants_nodes() {
	printf '%s\n' 'tenants:' '- {name: acme, max_accelerators: 8, nodes: [node5, node9]}' \
		'- {name: zenith, max_accelerators: 8}' >ualfmd.yaml
	start_manager helios-72 --config ualfmd.yaml
	ualctl vpod create job --nodes node7 --tenant zenith
	ualctl vpod delete job
	ualctl node drain node5
	ualctl node drain node7
	expect_exit 0 'all-reduce +8 members' ualctl accept --nodes node5
	expect_eq '[20,21,22,23,36,37,38,39]' "$(json '.[-1].accelerators' event list --kind vpod_created)"
	expect_exit 0 'no other node is free for it.*all-reduce +4 members' ualctl accept --nodes node7
	expect_exit 1 "which is .*acme's" ualctl accept --nodes node5,node7
	expect_eq '["zenith"]' "$(json 'map(.tenant | select(. != ""))' node list)"
}

test_a_bad_repair_fails_and_a_fault_elsewhere_does_not() {
	local on_tray1 elsewhere
	start_devices small-8
	start_manager_of_devices
	await_links 48
	on_tray1=$(json '.[0].name' link list --tray tray1 --node node1)
	elsewhere=$(json '.[0].name' link list --tray tray0 --node node0)
	ualctl tray drain tray1
	sim fail link "$elsewhere"
	eventually expect_exit 1 "link $elsewhere is down" ualctl doctor
	# These nodes cannot probe, so the test as a whole always fails.
	expect_exit 1 'pass +inventory +only tray1: 16 links.*pass +faults' ualctl accept --trays tray1
	sim fail link "$on_tray1"
	await_links 46
	expect_exit 1 "fail +inventory.*link $on_tray1 is not up" ualctl accept --trays tray1
	ualctl node drain node1
	expect_exit 1 'pass +inventory.*not tested: 8 links' ualctl accept --trays tray1
}

test_in_a_full_rack_a_tray_is_probed_within_the_vpods_that_there_are() {
	start_manager small-8
	ualctl vpod create train --accels 0-6
	ualctl switch drain tray1-sw0
	expect_exit 0 'paths +14 of 14 .*skipped accelerators 7.*passed' ualctl accept --trays tray1
	expect_eq 5/6 "$(json .bandwidth vpod show train)"
	expect_eq 1 "$(json length event list --kind vpod_created)"
}
