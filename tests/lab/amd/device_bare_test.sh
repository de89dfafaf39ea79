# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The AMD back end and the stand-in, with no manager. See device_test.py.

# shellcheck source=tests/lab/contract/lib.sh
source "$TOP/tests/lab/contract/lib.sh"
# shellcheck source=tests/lab/amd/lib.sh
source "$TOP/tests/lab/amd/lib.sh"

teardown() {
	unload_standin
}

test_amd_devices_are_configured_and_may_fail_or_hang() {
	load_back_to_back
	/usr/bin/python3 -m device_test Configuration Timeout
}

test_amd_agent_outlasts_a_hang_under_the_global_netlink_lock() {
	printf '%s\n' 'domain: test' 'slot: 0' 'manager: unix:/absent' 'backend: amd' \
		'accelerators: [{guid: 1, pci_address: "09:00.1"}]' >node.yaml
	expect_exit 1 'modprobe ifoe-cfg' ualnoded --config node.yaml
	load_standin last_command=28
	expect_exit 1 'the driver ifoe-cfg is too old.*ualoe_lib 0.2.0' timeout 60 ualnoded --config node.yaml
	unload_standin
	load_back_to_back serial=1
	expect_exit 1 'cannot open 0000:09:00.1: No such device; give one of' ualnoded --config node.yaml
	/usr/bin/python3 -m device_test GlobalLock
}
