# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# ualctl accept. tests/lab/doctor/ runs it on real frames.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

# Those that did not pass.
flaws() {
	jq -r '[.checks[] | select(.result != "pass") | "\(.name) \(.result)"] | join(", ")' report.json
}

# left VPODS DRAINS
left() {
	expect_eq "$1" "$(json 'map(.name) | join(" ")' vpod list)" vpods
	expect_eq "$2" "$(json '.drained | map(.name) | join(" ")' status)" drains
}

is_drained() {
	[[ $(ualctl drain list -o json) != '[]' ]]
}

# A dry run queues behind a change that was on its way, or is still being stored.
await_changes() {
	ualctl vpod create none --size 1 --dry-run &>/dev/null || true
}

# Holds the test while its tray is drained, by stopping it and looking. Sets $run.
stop_during_a_drain() {
	for _ in {1..50}; do
		ualctl accept --drain-trays --report report.json &>accept.log &
		run=$!
		while kill -STOP "$run" 2>/dev/null; do
			if is_drained && await_changes && is_drained; then return; fi
			kill -CONT "$run" 2>/dev/null || true
		done
	done
	fail "never saw a drain: $(<accept.log)"
}

test_a_sound_rack_passes() {
	start_manager helios-72
	ualctl cabling export >plan.dot
	expect_exit 0 'pass +cabling +2592 of 2592.*pass +paths +2592 of 2592.*pass +drain tray5 +at 5/6.*helios: passed' \
		ualctl accept --plan plan.dot --expect-accels 72 --drain-trays
	expect_match 'helios: passed.*simulated: no frame.*node17 +agent .*tray5-sw1 +software' \
		"$(cat ualink-acceptance-*.txt)"
	left '' ''
	expect_eq passed "$(json .verdict accept 2>/dev/null)"
}

test_tenants_and_drains_are_left_alone() {
	local before
	start_manager small-8
	ualctl vpod create train --accels 0-3
	ualctl tray drain tray2
	before=$(json . vpod show train)
	expect_exit 0 'not tested: tray2.*skipped accelerators 0-3: in vpod train' ualctl accept
	expect_exit 1 'would cost bandwidth in vpod train.*small: incomplete' \
		ualctl accept --drain-trays --report report.json
	expect_eq 'drains skipped' "$(flaws)"
	expect_eq "$before" "$(json . vpod show train)"
	expect_eq tray2 "$(json 'map(.trays[]) | join(" ")' event list --kind part_drained)"

	ualctl vpod add train --accels 4-6
	expect_exit 1 'fewer than two' ualctl accept --report report.json
	expect_eq 'paths skipped, all-reduce skipped' "$(flaws)"
	ualctl vpod delete train
	expect_exit 1 'somebody has drained it' ualctl accept --drain-trays --report report.json
	expect_eq 'drain tray2 skipped' "$(flaws)"
	left '' tray2
}

test_faults_fail_their_checks() {
	start_devices small-8
	start_manager_of_devices
	await_links 48
	ualctl cabling export >plan.dot
	sim swap 0/0 7/0
	sim fail link 4/2
	eventually expect_exit 1 'are swapped.*is down' ualctl doctor
	expect_exit 1 '9 accelerators were expected.*links 0/0 and 7/0 are swapped.*link 4/2 is down.*small: failed' \
		ualctl accept --expect-accels 9 --report report.json
	expect_match '^inventory fail, cabling fail, paths fail.*faults fail$' "$(flaws)"
	expect_exit 1 'fail +cabling +45 of 48' ualctl accept --plan plan.dot
	left '' ''
}

test_a_drain_made_during_the_run_is_not_undone() {
	start_manager helios-72
	stop_during_a_drain
	until [[ $(json '.drained[].name' status) == tray[0-3] ]]; do
		kill -CONT "$run"
		wait "$run"
		stop_during_a_drain
	done
	ualctl tray drain tray5
	kill -CONT "$run"
	wait "$run" || true
	expect_match 'skipped +drain tray5 +somebody has drained it' "$(<accept.log)"
	left '' tray5
}

test_an_interrupted_run_cleans_up() {
	local status=0
	start_manager helios-72
	stop_during_a_drain
	kill -INT "$run"
	kill -CONT "$run"
	wait "$run" || status=$?
	expect_eq 1 "$status" 'exit status'
	expect_match 'skipped +faults +interrupted.*pass +clean-up.*incomplete' "$(<accept.log)"
	left '' ''
}

test_a_killed_run_is_undone_by_the_next() {
	start_manager helios-72
	stop_during_a_drain
	refused 1 "another acceptance test may be running, as process $run" ualctl accept
	kill -KILL "$run"
	wait "$run" || true
	expect_match 'tray[0-5]' "$(json '.drained[].name' status)"
	expect_exit 0 'undid what an earlier run had left.*pass +paths +2592 of 2592' ualctl accept
	left '' ''

	ualctl vpod create ualctl-accept --size 2 --label accept/host=elsewhere --label accept/pid=1
	refused 1 'process 1 on elsewhere.*--take-over' ualctl accept
	ualctl accept --take-over
	left '' ''
}

test_bad_input_changes_nothing() {
	local etag
	refused 1 'cannot reach the manager' ualctl accept
	start_manager small-8
	ualctl vpod create ualctl-accept --size 2
	etag=$(json .etag status)
	refused 1 'was not made by this test' ualctl accept --take-over
	echo 'graph {' >broken.dot
	refused 2 'broken.dot' ualctl accept --plan broken.dot
	refused 1 'absent/report: cannot write it' ualctl accept --report absent/report
	refused 2 '--probes 256 is too much' ualctl accept --probes 256
	expect_eq "$etag" "$(json .etag status)"
	expect_eq '' "$(find . -name 'ualink-acceptance-*')" reports
}
