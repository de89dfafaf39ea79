# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash disable=SC2119
# ualctl's counters and checks, against ualfmd on simulated devices.
# shellcheck source=tests/monitoring/lib.sh
source "$TOP/tests/monitoring/lib.sh"

test_a_simulated_rack_answers_from_its_tables() {
	start_manager helios-72
	ualctl vpod create train --accels 0-7
	expect_eq '[36,["ok"],true]' "$(json '[length, (map(.result) | unique), .[0].simulated]' ping 0 7)"
	expect_match '36 of 36 paths work, on simulated devices$' "$(ualctl ping 1 2 -c 255)"
	expect_match '288 of 288 links work, on simulated' "$(ualctl vpod probe train)"
	expect_eq '[true,true,8,0]' \
		"$(json '[.passed, .simulated, .members, .elapsed_seconds]' vpod allreduce train)"

	eventually json_is 'all(.probes.sent > 0 and .node_end.rates.tx_frames > 0 and
		.node_end.total.tx_frames == .switch_end.total.rx_frames)' \
		ualctl link counters --vpod train -o json
	expect_eq '[2592,288]' "$(json '[length, (map(select(.probes.sent > 0)) | length)]' link counters)"
	expect_eq "$(json 'map(.name)' link list --tray tray1 --node node3)" \
		"$(json 'map(.name)' link counters --tray tray1 --node node3)"
	expect_eq '[]' "$(json . link counters --errors)"
	expect_match 'rx_damaged +0 +0 +0 +0' "$(ualctl link counters 5/3)"
	ualctl link counters | awk 'length > 80 { exit 1 }'
}

test_a_simulated_all_reduce_needs_a_path_between_every_pair() {
	local link
	start_manager small-8
	ualctl vpod create train --accels 0,1,4,5
	expect_match 'each member has a path to every other' "$(ualctl vpod allreduce train)"
	# 0 and 4 are then on no common switch, though each still reaches the members beside it.
	for link in 0/{0..2} 4/{3..5}; do ualctl link drain "$link" --force; done
	expect_exit 1 'accelerator 0 has no path to accelerator 4' ualctl vpod allreduce train
}

test_what_cannot_be_checked_is_refused() {
	start_manager small-8
	ualctl vpod create train --accels 0,4
	ualctl vpod create alone --accels 1
	refused 1 'accelerator 2: in no vpod' ualctl ping 0 2
	refused 1 '0 is in vpod "train" and 1 is in "alone"' ualctl ping 0 1
	refused 1 'accelerator 9: not found' ualctl ping 0 9
	refused 2 'out of range' ualctl ping 0 65540
	refused 2 'no path to itself' ualctl ping 0 0
	refused 2 'TO "node1"' ualctl ping 0 node1
	refused 2 'give 1 to 255' ualctl ping 0 4 --count 256
	refused 2 'needs two members' ualctl vpod probe alone
	refused 1 'not found' ualctl vpod allreduce nothing
	refused 2 'at most 16777216 bytes' ualctl vpod allreduce train --bytes 16777217
	refused 1 'link 0/6: not found' ualctl link counters 0/6
	refused 1 'switch "x": not found' ualctl link counters --switch x
	refused 2 'ACCEL/PORT' ualctl link counters 5
}

test_switches_are_read_over_gnmi_and_a_frozen_one_delays_no_other() {
	local writes
	start_rack
	writes=$(sim count writes)
	eventually json_is 'all(.switch_end.rates and .node_end == null)' ualctl link counters -o json
	sim freeze switch tray0-sw0
	eventually json_is 'group_by(.switch) | map(.[0].switch_end.age_seconds) |
		.[0] > 5 and (.[1:] | max) < 4' ualctl link counters -o json
	expect_eq "$writes" "$(sim count writes)" "writes to devices"
}

test_a_node_that_lies_or_does_not_answer_harms_only_itself() {
	start_rack
	eventually json_is '.[0].switch_end' ualctl link counters 0/0 -o json
	(stand_in_agent lie)
	expect_eq '[0]' "$(json 'map(select(.node_end).accelerator) | unique' link counters)"
	refused 1 'node1: its agent measures nothing' ualctl ping 4 0

	stand_in_agent measure &
	eventually json_is 'map(.name) == ["4/3", "0/2", "0/3", "1/3", "4/2", "5/2", "6/2"]' \
		ualctl link counters --errors -o json
	expect_match '^LINK[^/]*/S[^/]*/S[^/]*4/3 ' "$(ualctl link counters --errors)"
	refused 1 'node0: its agent did not answer in time' ualctl ping 0 4
	sim windows 3 1
	eventually json_is '.open_windows == 1' ualctl vpod show pod -o json
	refused 1 'programs have windows open' ualctl vpod allreduce pod
	stop_manager TERM
}
