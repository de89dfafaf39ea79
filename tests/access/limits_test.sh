# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# shellcheck source=tests/access/lib.sh
source "$TOP/tests/access/lib.sh"

test_each_limit_of_a_client_binds_it_and_no_other() {
	local name
	start_simulator
	for name in t{0..5} calm; do issue tenant "$name"; done
	client limits.py "$api"
	logged 'hung up on tenant "t0".*unfinished messages'
	logged 'hung up on tenant "t1".*compresses'
}

test_a_node_is_slowed_down() {
	start_rack
	sim cut node node0
	client nodes.py "$nodes" sim/tls/node0 Rates
}

# How many of the flood's changes have been made.
flood_changes() {
	grep -c 'asked by tenant "loud"' manager.log
}

test_a_flood_starves_neither_another_client_nor_failure_handling() {
	local flood before round
	start_rack 'tenants: [{name: loud, max_accelerators: 1}, {name: calm, max_accelerators: 4}]'
	issue tenant loud
	issue tenant calm
	as loud vpod create noise --accels 7
	client flood.py "$api" loud noise >flood &
	flood=$!
	eventually grep -q '^OK' flood
	eventually grep -q 'calls in progress' flood

	before=$(flood_changes)
	for round in 0 1 2; do
		as calm vpod create work --accels 0,4 --timeout 300
		sim fail link "0/$round"
		eventually json_is '.health == "degraded"' as calm vpod show work -o json
		sim restore link "0/$round"
		eventually json_is '.health == "healthy"' as calm vpod show work -o json
		as calm vpod delete work --timeout 300
	done
	(($(flood_changes) > before)) || fail "the flood had stopped"
	touch stop
	wait $flood
	expect_eq '' "$(grep 'tenant "calm".* limit' manager.log)" "the other tenant's refusals"
}

# The manager is frozen while 60 changes and then a failure reach it.
test_a_failure_does_not_queue_behind_a_clients_changes() {
	local ahead
	start_rack 'tenants: [{name: loud, max_accelerators: 1}]'
	issue tenant loud
	as loud vpod create noise --accels 7
	ualctl vpod create work --accels 0,4
	client burst.py "$api" loud noise "$manager" "$to_sim" 'fail link 0/0'
	logged 'work.*degraded'
	expect_eq 61 "$(flood_changes)" changes
	ahead=$(sed '/work.*degraded/q' manager.log | grep -c 'asked by tenant "loud"')
	((ahead < 30)) || fail "$ahead changes came before the failure"
}
