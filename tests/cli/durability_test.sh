# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The manager's promises through crashes, a full disk and lost state, on devices that outlive it.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/timeouts.sh
source "$TOP/tests/cli/timeouts.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

start_rack() {
	start_devices small-8
	start_manager_of_devices
	await_links 48
	await_whole_rack
}

restart_manager() {
	stop_manager KILL || true
	start_manager_of_devices
}

# SEED repeats a run's changes, and the delays before its kills.
test_200_changes_through_kills_lose_none_and_the_watcher_misses_nothing() {
	local seed=${SEED:-$RANDOM}
	echo "SEED=$seed"
	start_devices small-8
	(exec_python "$TOP/tests/cli/crashes.py" "$seed" 200)
}

test_a_watcher_resumes_by_itself_and_is_told_of_lost_state() {
	start_rack
	local status=0 since
	since=$(json .revision status)
	ualctl event watch --since "$since" --vpod a -o json >events 2>err &
	local watcher=$!
	ualctl vpod create a --accels 0 >/dev/null
	eventually grep -q vpod_ready events
	restart_manager
	await_whole_rack
	ualctl vpod create b --accels 1 >/dev/null
	ualctl vpod delete a >/dev/null
	eventually grep -q vpod_gone events
	expect_eq "$(json . event list --since "$since" --vpod a)" \
		"$(jq -sc 'map(del(.epoch)) | (.. | numbers) += 0' events)"
	grep -q 'went away' err

	stop_manager KILL || true
	rm -r state
	start_manager_of_devices
	wait "$watcher" || status=$?
	expect_eq 1 "$status"
	expect_match 'revision.*; ' "$(tail -n 1 err)"

	await_status '.writes_held != "" and .links.up == 48'
	expect_match 'WRITES HELD.*adopt would +create vpod "b": accelerator 1' "$(ualctl status)"
	ualctl adopt >/dev/null
	refused 1 "revision $since.*; " ualctl event watch --since "$since"
}

watch_from_the_start() {
	ualctl event watch --since 0 "$@" >out 2>err
}

test_only_a_given_timeout_ends_a_watch() {
	start_manager small-8
	briefly watch_from_the_start
	expect_match '^1  [0-9T:-]+Z  info ' "$(<out)"
	briefly refused 3 'fewer events came than --count' ualctl event watch --vpod none --count 1
	kill -STOP "$manager"
	refused 3 'no answer from the manager' ualctl event watch --timeout 1
}

test_a_slow_watcher_blocks_nobody() {
	start_manager small-8
	(exec_python "$TOP/tests/cli/slow_watcher.py")
}

# The limit makes each write past it fail, as a full disk does.
test_a_full_disk_refuses_changes_and_loses_nothing() {
	start_devices small-8
	trap '' XFSZ
	ualfmd --config sim/ualfmd.yaml --state-dir state --listen "$UALCTL_SERVER" \
		--node-listen "unix:$PWD/nodes.sock" &> >(cat >manager.log) &
	manager=$!
	await_links 48
	await_whole_rack
	ualctl vpod create kept --accels 0,4 >/dev/null
	local before writes
	before=$(intent) writes=$(sim count writes)
	prlimit --pid "$manager" --fsize=1000:
	refused 1 'state.*; ' ualctl vpod create lost --accels 1 --request-id again
	refused 1 'state.*; ' ualctl vpod delete kept
	expect_eq "$before $writes" "$(intent) $(sim count writes)"

	prlimit --pid "$manager" --fsize=unlimited:
	ualctl vpod create lost --accels 1 --request-id again >/dev/null
	prlimit --pid "$manager" --fsize=1000:
	refused 1 'state.*; ' ualctl vpod delete kept
	restart_manager
	await_whole_rack
	expect_eq '["kept","lost"]' "$(json 'map(select(.state == "ready").name)' vpod list)"
}

test_every_start_order_converges() {
	start_rack
	ualctl vpod create a --accels 3-4 >/dev/null
	local order step part
	for order in {manager,nodes,trays}\ {manager,nodes,trays}\ {manager,nodes,trays}; do
		[[ $order == *manager* && $order == *nodes* && $order == *trays* ]] || continue
		stop_manager KILL || true
		for part in 'node node'{0,1} 'tray tray'{0..2}; do sim fail "$part"; done
		expect_eq 0 "$(sim count ports)"
		for step in $order; do
			[[ $step != manager ]] || start_manager_of_devices
			for part in 'node node'{0,1} 'tray tray'{0..2}; do
				[[ $step != "${part% *}s" ]] || sim restore "$part"
			done
		done
		await_whole_rack
		expect_eq '2 12' "$(sim count members) $(sim count ports)" "$order"
	done
}

test_a_part_that_is_gone_is_forgotten() {
	start_rack
	sim fail node node1
	await_status '.nodes.up == 1'
	# A node that still has carrier cannot be forgotten.
	eventually json_is 'length == 24' ualctl link list --state down -o json
	ualctl node forget node1 --dry-run >out
	expect_match '^would forget it, so that node1 is forgotten$' "$(<out)"
	expect_eq 2 "$(json .nodes.total status)"
	ualctl forget node node1 --request-id gone >first
	ualctl forget node node1 --request-id gone | diff first -
	await_status '[.nodes.total, .accelerators.total, .health] == [1, 4, "healthy"]'
}
