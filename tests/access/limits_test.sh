# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# shellcheck source=tests/access/lib.sh
source "$TOP/tests/access/lib.sh"

test_each_limit_of_a_client_binds_it_and_no_other() {
	local name
	start_simulator
	for name in t{0..5} calm; do issue tenant "$name"; done
	(exec_client limits.py "$api")
	logged 'hung up on tenant "t0".*unfinished messages'
	logged 'hung up on tenant "t1".*compresses'
}

few_threads() {
	(($(grep -oP '^Threads:\s*\K\d+' "/proc/$manager/status") < 400))
}

test_a_client_that_does_not_read_cannot_take_the_threads() {
	rack=helios-72 start_simulator
	issue viewer deaf
	issue viewer calm
	exec_client rude.py deaf "$api" deaf &
	logged 'viewer "deaf" .* does not read its refusals'
	eventually few_threads
	as calm status
}

test_silent_connections_keep_nobody_out() {
	start_simulator
	issue viewer calm
	exec_client rude.py silent "$api" >rude &
	eventually grep -q sent rude
	as calm status
}

test_a_node_is_slowed_down() {
	start_rack
	sim cut node node0
	(exec_client nodes.py "$nodes" sim/tls/node0 Rates)
}

# How many of the flood's changes have been made.
flood_changes() {
	grep -c 'asked by .* "loud"' manager.log
}

test_a_flood_starves_neither_another_client_nor_failure_handling() {
	local flood before round
	start_rack 'share_nodes: true' \
		'tenants: [{name: loud, max_accelerators: 1}, {name: calm, max_accelerators: 4}]'
	issue tenant loud
	issue tenant calm
	as loud vpod create noise --accels 7
	exec_client flood.py "$api" loud noise >flood &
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

a_report_is_unread() {
	ss -Htn state established src "$nodes" | awk '$1 > 0 { found = 1 } END { exit !found }'
}

# The failure comes while the manager is frozen in the middle of 250 changes.
test_a_failure_does_not_queue_behind_a_clients_changes() {
	local burst waiting overtaken
	start_rack
	issue admin loud
	ualctl vpod create noise --accels 7
	ualctl vpod create work --accels 0,4
	exec_client burst.py "$api" loud noise 250 "$manager" >burst &
	burst=$!
	eventually grep -q stopped burst
	waiting=$((250 - $(flood_changes)))
	sim fail link 0/0
	eventually a_report_is_unread
	kill -CONT "$manager"
	wait $burst
	logged 'work.*degraded'
	overtaken=$(sed '1,/work.*degraded/d' manager.log | grep -c '"loud"' || true)
	echo "the failure overtook $overtaken of $waiting changes"
	# On a busy machine, too few may have been left to tell.
	((waiting < 100 || overtaken > waiting / 4))
}
