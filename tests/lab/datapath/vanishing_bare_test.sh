# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Devices and whole hosts go away under traffic. Meant for the debug kernel.

test_devices_and_then_the_namespace_vanish_under_traffic() {
	local status=0 encapsulation=--encapsulation=${UALLAB_ENCAPSULATION:-raw}
	{
		printf 'netns add %s\n' near far
		printf 'link add p%s netns near up type veth peer name q%s netns far\n' 0 0 1 1 2 2
	} | ip -batch -
	printf 'link set q%s up\n' 0 1 2 | ip -n far -batch -
	ualcfg -n near new 0x1 p0 p1 p2
	ualcfg -n far new 0x2 q0 q1 q2
	ualcfg -n near set 0x1 --id 700 --vpod 70 --members 700-701 --planes 0 "$encapsulation"
	ualcfg -n far set 0x2 --id 701 --vpod 70 --members 700-701 --planes 0 "$encapsulation"

	start_traffic 700 701
	ip -n far -batch - <<<$'link del q0\nlink set q1 netns near'
	json_is '.ports | map(.ifname) == ["", "", "q2"]' ualcfg -n far show 701
	finish_traffic

	start_traffic 700 701
	ip netns del near
	# shellcheck disable=SC2154 # start_traffic sets it
	wait "${traffic[0]}" || status=$?
	expect_eq 1 "$status" "the exit status of traffic from a host that is gone"
	expect_exit 1 700 ualperf verify --from 700 --to 701 --seconds 1
	ip netns del far
}
