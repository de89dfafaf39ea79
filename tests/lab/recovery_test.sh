# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The manager loses its state, and the rack its power or its parts.
# shellcheck source=tests/lab/three_nodes.sh
source "$TOP/tests/lab/three_nodes.sh"

lose_the_managers_disk() {
	uallab kill manager
	rm -r /run/uallab/manager/state
}

# A claim of a switch is a write too, and shows only in its agent's state.
all_that_devices_hold() {
	device_state
	cat /run/uallab/tray*/run/state.json
}

# adopt_writes_first HELD: the manager has read every device, and left them holding that.
adopt_writes_first() {
	await_status '.writes_held != "" and .links.up == 48 and (.differences | length > 0)'
	expect_exit 1 'adopt' ualctl vpod create early --size 1
	traffic_flows
	expect_eq "$1" "$(all_that_devices_hold)" "what the devices hold before adopt"
	change adopt
	await_whole_rack
}

test_adopt_after_a_lost_disk() {
	local held
	start_traffic 0 4 1 5
	# 8 leaves while its agent is away, so its driver goes on believing that it is a member.
	uallab kill node2
	change vpod remove train --accels 8 --force
	lose_the_managers_disk
	json_is '.members == [0, 4, 8]' driver show 8
	held=$(all_that_devices_hold)
	uallab start all

	adopt_writes_first "$held"
	devices_hold '{train: [0, 4], serve: [1, 5]}'
	cannot_reach 8 0
	finish_traffic
}

test_adopt_after_an_old_backup() {
	local held
	change vpod create departed --accels 2,6
	ualctl backup old.backup
	change apply --prune -f - <<-END
		vpods:
		  - {name: train, accelerators: 0 4}
		  - {name: serve, accelerators: 1 5}
		  - {name: arrived, accelerators: 6 8}
	END
	start_traffic 0 4 6 8
	await_whole_rack
	held=$(all_that_devices_hold)
	expect_exit 0 'create vpod "departed"' ualctl restore old.backup --force

	adopt_writes_first "$held"
	devices_hold '{train: [0, 4], serve: [1, 5], arrived: [6, 8]}'
	cannot_reach 2 6
	finish_traffic
}

test_a_tray_and_a_node_are_swapped_for_spares_of_another_rack() {
	local guid
	guid=$(ualctl accel show 8 -o json | jq .guid)
	start_traffic 1 5
	uallab fail tray tray0
	await_status '.links.up == 24 and .settled'
	uallab replace tray tray0 --stale
	uallab replace node node2 --stale
	await_event device_replaced '"switches":\["tray0-sw0"\]'
	await_event device_replaced '"nodes":\["node2"\]'
	await_whole_rack

	json_is ".guid != $guid and .vpod == \"train\"" ualctl accel show 8 -o json
	devices_hold '{train: [0, 4, 8], serve: [1, 5]}'
	can_reach 0 8
	cannot_reach 9 0
	every_port_receives 5
	finish_traffic
}

power_off() {
	local node
	uallab kill manager
	uallab fail all
	for node in node{0..2}; do uallab fail node "$node"; done
}

# power_on manager|nodes|switches...
power_on() {
	local kind part
	for kind; do
		case $kind in
		manager) uallab start manager ;;
		nodes) for part in node{0..2}; do uallab restore node "$part"; done ;;
		switches) for part in tray{0,1}; do uallab restore tray "$part"; done ;;
		esac
	done
	eventually json_is '.links.up == 48' ualctl status --wait -o json
	end_hold_downs
	await_whole_rack
}

# The lab itself starts the manager first. tests/cli has all six orders, on simulated devices.
test_other_start_orders_converge() {
	power_off
	power_on nodes manager switches
	devices_hold '{train: [0, 4, 8], serve: [1, 5]}'

	power_off
	lose_the_managers_disk
	power_on switches nodes manager
	change vpod create first --accels 3,11
	can_reach 3 11
}
