# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The manager follows failures and repairs, under traffic. An accelerator of small-8 has six links.

setup() {
	ualctl vpod create train --accels 0,4
	ualctl vpod create serve --accels 1,5
}

teardown() {
	reset_rack
}

# await_bandwidth TRAIN SERVE
await_bandwidth() {
	eventually json_is "map([.name, .state, .bandwidth]) ==
		[[\"serve\", \"ready\", \"$2\"], [\"train\", \"ready\", \"$1\"]]" ualctl vpod list -o json
}

# fail_and_restore KIND NAME LINKS_DOWN TRAIN SERVE
fail_and_restore() {
	start_traffic 0 4
	uallab fail "$1" "$2"
	await_bandwidth "$4" "$5"
	eventually json_is "length == $3" ualctl link list --state down -o json
	json_is '.health == "down" or .state == "down"' ualctl "$1" show "$2" -o json
	traffic_flows

	uallab restore "$1" "$2"
	await_bandwidth 1/1 1/1
	await_whole_rack
	every_port_receives 4
	finish_traffic
}

test_link() {
	fail_and_restore link 4/1 1 5/6 1/1
}

test_station() {
	fail_and_restore station 0/2 2 2/3 1/1
}

test_switch() {
	fail_and_restore switch tray2-sw1 8 5/6 5/6
}

test_tray() {
	fail_and_restore tray tray1 16 2/3 2/3
}

test_a_dead_tray_is_still_known_after_a_restart_of_the_manager() {
	uallab fail tray tray0
	uallab kill manager
	uallab start manager
	await_bandwidth 2/3 2/3
	eventually json_is 'map(.health) == ["down", "healthy", "healthy"]' ualctl tray list -o json
	ualctl vpod create late --accels 2,6 --timeout 120
	ualperf verify --from 2 --to 6 --seconds 1
	uallab restore tray tray0
	eventually json_is 'all(.health == "healthy")' ualctl vpod list -o json
}

test_a_node_that_lost_power_gets_its_ids_and_vpods_back() {
	uallab fail node node1
	eventually json_is 'all(.health != "healthy")' ualctl vpod list -o json
	json_is 'length == 0' ualcfg -n node1 show
	uallab restore node node1
	await_bandwidth 1/1 1/1
	await_whole_rack
	json_is 'map([.id, .members]) | sort == [[4, [0, 4]], [5, [1, 5]], [6, []], [7, []]]' \
		ualcfg -n node1 show
	ualperf verify --from 0 --to 4 --seconds 1
}

test_faults_overlap_and_unknown_parts_are_named() {
	expect_exit 1 'no tray "tray3"; name one from tray0 to tray2' uallab fail tray tray3
	expect_exit 1 'no link "8/0"; name one from 0/0 to 7/5' uallab fail link 8/0
	uallab fail link 0/0
	uallab fail switch tray0-sw0
	await_bandwidth 5/6 5/6
	uallab restore switch tray0-sw0
	await_bandwidth 5/6 1/1
	eventually json_is 'map(.name) == ["0/0"]' ualctl link list --state down -o json
}
