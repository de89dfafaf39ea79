# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash disable=SC2016 # the roll's shell expands its commands
# tray, switch and node roll.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

note='echo $UALINK_PART >>ran'
# The same, and at tray1 it waits until the file "go" exists.
held="$note"'; while [ $UALINK_PART = tray1 ] && [ ! -e go ]; do sleep 0.1; done'

# roll KIND COMMAND [OPTION...]
roll() {
	ualctl "$1" roll --settle 0 --exec "${@:2}"
}

# ran_is NAMES: the parts that the command has run on.
ran_is() {
	expect_eq "$1" "$(paste -sd' ' ran)"
}

drained() {
	json 'map(.part.name) | join(" ")' drain list
}

# Starts a tray roll, and returns once it has recorded that the command runs on tray1. Sets $roller.
start_held_roll() {
	ualctl tray roll --settle 0 --exec "$held" >held.out 2>held.err &
	roller=$!
	eventually json_is '.drain_reason | test("pid=[0-9]+,")' ualctl tray show tray1 -o json
}

# ends STATUS PATTERN: the roll in the background.
ends() {
	local status=0
	wait "$roller" || status=$?
	expect_eq "$1" "$status"
	expect_match "$2" "$(<held.err)"
}

# Devices that can fail, and the script ./sim.sh, by which a roll's command makes them.
start_failing_rack() {
	start_devices small-8
	start_manager_of_devices
	await_links 48
	ualctl vpod create train --accels 0,4
	printf '#!/bin/sh\necho "$*" >sim.in\nread -r answer <sim.out\n[ "$answer" = ok ]\n' >sim.sh
	chmod +x sim.sh
}

test_each_part_is_drained_alone_while_its_command_runs() {
	local kind
	start_racks a b
	unset UALCTL_SERVER
	ualctl context use a
	for kind in tray switch node; do
		roll "$kind" 'echo "$UALINK_DOMAIN $UALINK_KIND $UALINK_PART/$UALINK_SWITCHES/$(
			ualctl drain list -o json | jq -r "map(.part.name) | join(\",\")")" >>ran; echo noise' \
			--context b -o json >"$kind.json"
	done
	expect_eq 'b tray tray0/tray0-sw0 tray0-sw1/tray0
b switch tray2-sw1/tray2-sw1/tray2-sw1
b node b2//b2' "$(sed -n '1p; 9p; 11p' ran)"
	expect_eq 11 "$(grep -cE '^b \w+ (\S+)/.*/\1$' ran)"
	json_is '.drained == "" and .error == "" and
		(.parts | map([.state, .links, .probed_links]) | unique) == [["done", 16, 16]]' cat tray.json
	json_is 'all(.parts[]; .probed_links == 24)' cat node.json
	expect_eq '[][]' "$(json . vpod list --all-contexts)$(json . drain list --all-contexts)"
}

test_a_failed_command_leaves_its_part_drained() {
	local flaky="$note"'; [ $UALINK_PART != tray1 ] || [ -e go ] || exit 7'
	start_manager small-8
	exits 1 '^ualctl: tray1: the command exited with status 7; it stays drained; to go on, repeat the roll' \
		roll tray "$flaky"
	expect_eq tray1 "$(drained)"
	expect_exit 0 'drained +tray tray1 \(roll stopped' ualctl status
	refused 1 'has left tray1 drained; go on there with --from tray1' roll tray "$note"
	refused 1 'has left tray1 drained' roll tray "$flaky" --from tray2
	refused 1 'has left tray1 drained; finish that roll' roll switch "$flaky"
	roll tray "$flaky" -o json >out || expect_eq 1 $?
	json_is '.drained == "tray1" and (.parts | map(.state)) == ["skipped", "failed", "pending"]' cat out

	stop_manager KILL || true
	start_manager small-8
	touch go
	roll tray "$flaky"
	ran_is 'tray0 tray1 tray1 tray1 tray2'
	rm go ran
	# A roll that has ended starts again, and a corrected command goes on where it is told to.
	exits 1 'status 7' roll tray "$flaky"
	roll tray "$note" --from tray1
	ran_is 'tray0 tray1 tray1 tray2'
	expect_eq '' "$(drained)"
}

test_nothing_starts_unless_every_part_could_be_drained() {
	local before
	start_manager small-8
	ualctl vpod create train --accels 0-1 --floor 5/6
	ualctl vpod create serve --accels 2,4 --floor 5/6
	before=$(json .etag status)
	refused 1 'nothing was changed: .*floor[^-]*$' roll tray "$note"
	refused 1 'would cut vpod' roll node "$note"
	refused 1 'tray "tray7": not found' roll tray "$note" --only 'tray[0,7]'
	refused 1 'not among the parts' roll tray "$note" --only tray0 --from tray1
	refused 2 '--exec is required' ualctl tray roll
	refused 2 'includes the 30s of --settle' ualctl tray roll --exec true --part-timeout 5
	expect_eq 'would roll tray0-sw0, tray0-sw1' "$(roll switch "$note" --dry-run --only 'tray0-sw[0-1]')"
	expect_eq "$before" "$(json .etag status)"

	ualctl vpod delete train
	ualctl vpod delete serve
	ualctl switch drain tray1-sw1 --reason fan
	refused 1 "tray1 is drained already.*--only 'tray\[0,2\]' rolls" roll tray "$note"
	[[ ! -e ran ]]
	roll tray "$note" --only 'tray[0,2]'
	ran_is 'tray0 tray2'
	expect_eq tray1-sw1 "$(drained)"
}

test_a_roll_that_stops_between_two_parts_goes_on_there() {
	local busy="$note"'; [ -e go ] || ualctl vpod create job --nodes node1 >/dev/null'
	start_manager small-8
	exits 1 '^ualctl: node1: that would cut vpod "job".*--from node1' roll node "$busy"
	expect_eq '' "$(drained)"
	ualctl vpod delete job
	touch go
	expect_eq 'would roll node0, node1' "$(roll node "$note" --dry-run)"
	roll node "$busy"
	ran_is 'node0 node1'
}

test_an_interrupted_roll_lets_its_command_finish() {
	start_manager small-8
	start_held_roll
	refused 1 "still at work on tray1, as process $roller" roll tray "$held"
	kill -TERM "$roller"
	eventually grep -q interrupted held.err
	touch go
	ends 1 'interrupted; '
	roll tray "$held"
	ran_is 'tray0 tray1 tray2'
	expect_eq '' "$(drained)"
}

test_a_killed_roll_goes_on_once_its_command_has_ended() {
	local reason
	start_manager small-8
	start_held_roll
	kill -KILL "$roller"
	ends 137 '^$'
	refused 1 'still at work on tray1' roll tray "$held" --take-over
	touch go
	eventually roll tray "$held" --dry-run

	reason=$(json .drain_reason tray show tray1)
	ualctl tray drain tray1 --reason "${reason/host=/host=other.}"
	refused 1 'on other.*repeat with --take-over' roll tray "$held"
	roll tray "$held" --take-over
	ran_is 'tray0 tray1 tray1 tray2'
}

test_a_command_that_outlasts_its_time_is_not_killed() {
	start_manager small-8
	exits 3 'tray1: timed out: the command still runs, as process [0-9]+; it stays drained' \
		roll tray "$held; touch ended" --only tray1 --part-timeout 5
	refused 1 'still at work on tray1' roll tray "$held; touch ended" --only tray1
	touch go
	eventually test -e ended
}

test_a_drain_that_somebody_has_taken_is_not_lifted() {
	start_manager small-8
	start_held_roll
	ualctl tray drain tray1 --reason 'smoke: keep out'
	touch go
	ends 1 'somebody else has drained it, with the reason "smoke: keep out"'
	expect_eq 'smoke: keep out' "$(json .drain_reason tray show tray1)"
	ran_is 'tray0 tray1'
}

test_the_manager_may_restart_meanwhile() {
	start_manager small-8
	start_held_roll
	stop_manager KILL || true
	touch go
	start_manager small-8
	ends 0 '^$'
	ran_is 'tray0 tray1 tray2'
}

test_the_command_waits_for_the_drain_to_be_confirmed() {
	start_failing_rack
	sim freeze node node1
	exits 3 'tray0: timed out' roll tray "$note" --part-timeout 5
	[[ ! -e ran ]]
}

test_a_part_must_come_back_with_the_links_that_it_had() {
	local broken="$note"'; ./sim.sh fail link 4/1; until ualctl link list --state down | grep -q ^4/1; do sleep 0.1; done'
	start_failing_rack
	sim fail link 5/1
	eventually json_is '.state == "down"' ualctl link show 5/1 -o json
	exits 3 'tray1: timed out: 14 of 15 links work \(link 4/1: .*it stays drained' \
		roll tray "$broken" --only tray1 --part-timeout 10
	sim restore link 4/1
	expect_exit 0 'the command has succeeded already.*back with 15 working links; not probed' \
		roll tray "$broken" --only tray1
	ran_is tray1
}

test_a_part_that_goes_down_after_its_command_is_waited_for() {
	local option device
	start_failing_rack
	for option in --settle=10 --expect-restart; do
		rm -f ran
		[[ $option == --settle* ]] || option+=' --settle=0'
		# shellcheck disable=SC2086 # two words
		ualctl tray roll --only tray1 --exec 'echo $UALINK_ADDRESSES >ran' $option >held.out 2>held.err &
		roller=$!
		eventually grep -q 'waiting until it is back' held.out
		for device in tray1-sw0 tray1-sw1; do
			sim fail switch "$device"
			eventually json_is '.state == "unreachable"' ualctl switch show "$device" -o json
			expect_eq tray1 "$(drained)"
			sim restore switch "$device"
			eventually json_is '.state == "ready" and .health == "healthy"' ualctl switch show "$device" -o json
			[[ $option != --settle* ]] || break
		done
		ends 0 '^$'
		rm held.out
	done
	ran_is "$(json 'map(.address | sub(":.*"; "")) | join(" ")' switch list --tray tray1)"
	exits 3 'tray2-sw0 has not restarted' roll switch true --only tray2-sw0 --expect-restart --part-timeout 5
}
