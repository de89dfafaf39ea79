# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Changes of members and of paths, under checked traffic and with parts out of reach.
# shellcheck source=tests/lab/three_nodes.sh
source "$TOP/tests/lab/three_nodes.sh"

test_members_come_and_go_and_those_that_stay_keep_their_traffic() {
	start_traffic 0 4 1 5
	change vpod add train --accels 9,6
	can_reach 6 9
	change vpod move train serve --accels node2 --force
	change vpod remove train --accels 6 --force
	devices_hold '{train: [0, 4], serve: [1, 5, 8, 9]}'
	cannot_reach 8 0
	can_reach 8 1
	traffic_flows
	finish_traffic

	change vpod remove train --accels 0,4 --force
	change vpod remove serve --nodes node0,node1,node2 --force
	json_is 'map([.state, .accelerators]) == [["ready", []], ["ready", []]]' ualctl vpod list -o json
	expect_eq '' "$(switch_tables)" "what emptied vPods leave on the switches"
}

test_a_table_edited_by_hand_is_repaired_and_reported() {
	local vlan
	vlan=$(ualctl vpod show train -o json | jq .vlan)
	start_traffic 0 4
	bridge -n tray1-sw0 -batch - <<-END
		vlan add dev swp12 vid $vlan pvid untagged
		fdb add 02:55:00:00:00:0b dev swp12 vlan $vlan master static
	END
	await_event tables_edited '"switches":\["tray1-sw0"\]'
	await_whole_rack
	devices_hold '{train: [0, 4, 8], serve: [1, 5]}'
	finish_traffic
}

# bytes_sent ACCEL PORTS: through those of its ports, a list as in JSON.
bytes_sent() {
	driver ports "$1" | jq "[.[${2}[]].counters.tx_bytes] | add"
}

# is_idle PORTS: while traffic flows between 0 and 4, neither sends any of it there.
is_idle() {
	local at_0 at_4
	at_0=$(bytes_sent 0 "$1") at_4=$(bytes_sent 4 "$1")
	traffic_flows
	# An even share would be a quarter of a megabyte for each port. Probes are far less.
	(($(bytes_sent 0 "$1") - at_0 + $(bytes_sent 4 "$1") - at_4 < 50000)) ||
		fail "ports $1 still carry traffic"
}

test_a_drain_moves_traffic_first() {
	local ports
	ports=$(ualctl link list --accel 4 --tray tray1 -o json | jq -c 'map(.port)')
	start_traffic 0 4
	every_port_receives 4
	expect_exit 0 'is drained: 24 links; at 1/2 bandwidth' change drain tray tray1
	is_idle "$ports"
	expect_exit 1 'would cut vpod' change tray drain tray0
	change tray undrain tray1
	every_port_receives 4
	finish_traffic
}

test_a_flapping_link_is_held_down() {
	start_traffic 0 4
	# It goes on flapping, so that the hold-down outlasts the checks on a slow machine.
	uallab flap link 4/1 --times 1000 &
	local flapper=$!
	await_event links_held_down '"links":\["4/1"\]'
	eventually json_is '.[1].drained' driver ports 4
	json_is '.held_down_until != ""' ualctl link show 4/1 -o json
	kill "$flapper"
	# It may have ended between changing the link and noting that.
	uallab fail link 4/1
	uallab restore link 4/1
	eventually json_is '.state == "up"' ualctl link show 4/1 -o json
	change link undrain 4/1
	await_status '.held_down_links == 0'
	every_port_receives 4
	finish_traffic
}

test_a_frozen_agent_turns_unknown_and_its_traffic_goes_on() {
	start_traffic 0 4
	uallab freeze node1
	eventually json_is '.health == "unknown" and .last_contact != ""' ualctl vpod show serve -o json
	expect_exit 0 'serve +ready +unknown .* [0-9ms]+ ago' ualctl vpod list
	traffic_flows
	uallab thaw node1
	await_whole_rack
	finish_traffic
}

test_changes_succeed_with_a_dead_node_and_an_unreachable_switch() {
	local stale
	change vpod create old --accels 3,7,9
	stale=$(bridge -n tray0-sw0 vlan show)
	start_traffic 1 5
	uallab fail node node2
	# Once the switches have shown that the node has lost power, its members leave without force.
	await_status '.links.up == 32'
	uallab fail switch tray0-sw0 --management

	change vpod delete old
	# Until the manager misses the node's agent too, 7 might still reach 9 through that switch.
	eventually json_is '.state == "free"' ualctl accel show 7 -o json
	change vpod create new --accels 2,7
	change vpod move train serve --accels 4
	expect_eq "$stale" "$(bridge -n tray0-sw0 vlan show)" "the tables of the unreachable switch"
	json_is '.state == "quarantined"' ualctl accel show 9 -o json
	can_reach 2 7
	cannot_reach 3 7

	uallab restore all
	await_whole_rack
	devices_hold '{train: [0, 8], serve: [1, 4, 5], new: [2, 7]}'
	cannot_reach 9 7
	can_reach 0 8
	finish_traffic
}

# The last of its file: it leaves the cables swapped.
test_swapped_cables_are_followed() {
	start_traffic 0 4
	uallab swap 4/0 5/1
	await_event links_moved 4/0
	eventually json_is '.state == "up" and .switch == "tray1-sw1"' ualctl link show 4/0 -o json
	await_whole_rack
	devices_hold '{train: [0, 4, 8], serve: [1, 5]}'
	finish_traffic
}
