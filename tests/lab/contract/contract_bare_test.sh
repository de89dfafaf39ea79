# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# One suite, contract.py, against a real ualnoded on each of its back ends.

# shellcheck source=tests/lab/contract/lib.sh
source "$TOP/tests/lab/contract/lib.sh"
# shellcheck source=tests/lab/amd/lib.sh
source "$TOP/tests/lab/amd/lib.sh"

teardown() {
	unload_standin
	remove_namespace host
	eventually test ! -e /sys/class/ualink/ualink0
}

test_the_ualink_back_end_keeps_the_contract() {
	ip netns add host
	cable_back_to_back host
	# The agent waits for lldpd, which here hears nothing.
	ip netns exec host lldpd -d -L /bin/true -I none -u "$PWD/lldpd.socket" 2>lldpd.log &
	ip netns exec host /usr/bin/python3 -m backends Ualink
}

test_the_amd_back_end_keeps_the_contract() {
	load_back_to_back serial=0
	/usr/bin/python3 -m backends Amd
}
