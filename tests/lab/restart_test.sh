# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The control plane dies under traffic.

setup() {
	ualctl vpod create train --accels 0-1,4-5
	ualctl vpod create serve --accels 2,6
	await_whole_rack
	vpods=$(stored_vpods) devices=$(device_state)
	start_traffic 0 4
}

teardown() {
	reset_rack
}

stored_vpods() {
	ualctl vpod list -o json | jq -c '.[] | [.name, .uid, .state, .accelerators, .vlan]'
}

nothing_was_disturbed() {
	await_whole_rack
	traffic_flows
	finish_traffic
	expect_eq "$vpods" "$(stored_vpods)" vPods
	expect_eq "$devices" "$(device_state)" "what the devices hold"
}

test_kill_9_of_the_manager_loses_no_operation_and_no_vpod() {
	kill -9 "$(</run/uallab/manager/ualfmd.pid)"
	expect_exit 1 'ualfmd' ualctl vpod list
	traffic_flows
	uallab start manager
	nothing_was_disturbed
}

test_kill_9_of_every_daemon_disturbs_nothing() {
	uallab kill all
	traffic_flows
	uallab start all
	nothing_was_disturbed
}

test_a_clean_stop_of_every_daemon_disturbs_nothing() {
	uallab stop all
	traffic_flows
	uallab start all
	nothing_was_disturbed
}

tables_are() {
	expect_eq "$1" "$(switch_tables)"
}

test_edits_made_behind_the_managers_back_are_undone() {
	local tables entry
	tables=$(switch_tables)
	read -ra entry < <(bridge -n tray0-sw0 fdb show | grep -m1 '^02:55:.*:00:06 ')
	bridge -n tray0-sw0 fdb del "${entry[@]:0:5}" master
	driver set 6 --members 2,6,7
	eventually json_is '.members == [2, 6]' driver show 6
	eventually tables_are "$tables"
	await_whole_rack
	tables_are "$tables"
	finish_traffic
}
