# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# What the manager finds on small-8, and what the nodes hold because of it.

teardown() {
	reset_rack
}

test_every_link_is_found_where_the_rack_file_puts_it() {
	json_is '[.accelerators, .links, .nodes, .switches, .trays | .up] == [8, 48, 2, 6, 3]' \
		ualctl status -o json
	# shellcheck disable=SC2016 # jq's variables
	json_is 'length == 48 and (map([.switch, .switch_port]) | unique | length) == 48 and all(
		(.port % 2) as $p | .state == "up" and .station == (.port / 2 | floor) and
		.switch == "tray\((.station + $p) % 3)-sw\($p)" and
		.node == "node\(.accelerator / 4 | floor)" and
		.node_port == "a\(.accelerator % 4)p\(.port)")' ualctl link list -o json
}

test_sysfs_agrees_with_the_manager() {
	local device id guid
	ualctl vpod create pod --accels 1-2,5
	ualctl accel list -o json >accelerators
	for device in /sys/class/ualink/*; do
		id=$(<"$device/accel_id") guid=$(<"$device/guid")
		expect_eq "$guid" "$(jq -r ".[$id].guid" accelerators)" "GUID of $id"
		expect_eq 3 "$(<"$device/stations")"
		case $id in
		1 | 2 | 5) expect_eq 1-2,5 "$(<"$device/vpod_members")" ;;
		*) expect_eq 0 "$(<"$device/vpod_id")" ;;
		esac
		[[ -c /dev/${device##*/} ]]
	done
}

test_a_refused_change_reaches_no_device() {
	local before
	ualctl vpod create pod --accels 0,4
	await_whole_rack
	before=$(device_state)
	expect_exit 1 'belongs to vpod "pod"' ualctl vpod create second --accels 1,4
	expect_exit 1 'accelerator 8' ualctl vpod create second --accels 1,8
	expect_exit 1 'free' ualctl vpod create second --size 7
	await_whole_rack
	expect_eq "$before" "$(device_state)"
}

test_deleting_a_vpod_leaves_the_switches_clean() {
	ualctl vpod create pod --size 8
	expect_eq 48 "$(switch_tables | grep -c ' 02:55:\|^02:55:')" "static entries"
	ualperf verify --from 7 --to 0 --seconds 1
	ualctl vpod delete pod
	await_whole_rack
	expect_eq "" "$(switch_tables)"
	expect_exit 1 'vPod' ualperf verify --from 7 --to 0 --seconds 1
}

test_a_port_is_bound_again_when_its_device_returns() {
	local switch port
	read -r switch port < <(ualctl link show 4/0 -o json | jq -r '"\(.switch) \(.switch_port)"')
	ualctl vpod create pod --accels 0,4
	ip -n node1 link del a0p0
	eventually json_is '.state == "down"' ualctl link show 4/0 -o json
	# The lab cuts a host's power by its group of ports, so later tests need these in it.
	ip link add a0p0 netns node1 up mtu 9000 group 1 type veth peer name "$port" netns "$switch" mtu 9000 group 1
	ip -n "$switch" link set "$port" up
	await_whole_rack
	start_traffic 0 4
	eventually json_is '.[0].counters.rx_bytes > 100000' driver ports 4
	finish_traffic
}
