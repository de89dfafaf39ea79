# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The doctor and the acceptance test, on real frames, bridges and LLDP.

teardown() {
	reset_rack
}

# The doctor exits 1 when it has findings.
findings() {
	ualctl doctor -o json || (($? == 1))
}

# says FINDINGS
says() {
	json_is "map(.kind + \" \" + .part) | join(\", \") == \"$1\"" findings
}

test_nothing_is_found_under_load() {
	ualctl vpod create train --accels 0-7
	start_traffic 0 4
	# A short queue overflows, and frames overtake each other.
	uallab impair node node0 --rate 20 --queue 8 --delay 1 --reorder 20
	for _ in 1 2 3; do
		await_rise 0 tx_retransmits 20
		eventually probes_rise
		expect_exit 0 'no findings in 48 links' ualctl doctor
	done
	await_rise 4 rx_reordered
	finish_traffic
}

probes_rise() {
	json_is 'all(.probes.sent > 2)' ualctl link counters -o json
}

test_a_failed_tray() {
	ualctl vpod create train --accels 0,4
	ualctl vpod create serve --accels 1,5
	uallab fail tray tray1
	eventually says 'tray_down tray1'
	eventually expect_exit 1 '^tray1 is down: 16 links; vpods train and serve at 2/3 bandwidth; check its power' \
		ualctl doctor
	uallab restore tray tray1
	eventually says ''
}

test_a_silent_link() {
	ualctl vpod create train --accels 0,4
	uallab fail link 4/1 --silent
	eventually says 'silent 4/1'
	json_is '.[0].affected == [{vpod: "train", bandwidth: "5/6"}]' findings
	uallab restore link 4/1
	eventually says ''
}

test_a_link_with_2_percent_loss() {
	ualctl vpod create train --accels 0-7
	start_traffic 1 5
	uallab impair link 5/2 --loss 2
	PATIENCE=300 eventually says 'frame_loss 5/2'
	finish_traffic
}

test_swapped_cables() {
	ualctl vpod create train --accels 0-7
	uallab swap 0/0 7/3
	eventually says 'cables_swapped 0/0 and 7/3'
	uallab swap 0/0 7/3
	eventually says ''
}

test_accept_passes_with_drains() {
	ualctl cabling export >plan.dot
	ualctl accept --plan plan.dot --expect-accels 8 --drain-trays --bytes 16384 --report report.json
	json_is '.verdict == "passed" and (.simulated | not) and (.parts | length) == 8 and
		([.checks[] | select(.summary | test("^at 2/3 bandwidth: 8 members"))] | length) == 3' \
		cat report.json
	json_is '.vpods.total == 0 and .drained == []' ualctl status -o json
}

test_accept_finds_a_bad_link_beside_a_tenant() {
	ualctl vpod create train --accels 0,4
	start_traffic 0 4
	uallab impair link 6/3 --loss 5
	expect_exit 1 'fail +paths.*link 6/3 .*skipped accelerators 0,4: in vpod train.*small: failed' \
		ualctl accept --bytes 16384 --report report.json
	json_is '[.checks[] | select(.name == "paths") | .failures | length] == [1]' cat report.json
	finish_traffic
	json_is 'map(.name) == ["train"]' ualctl vpod list -o json
}
