# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# What the real driver, agents and switches measure. Accelerators 3 and 7 stay free.

setup() {
	ualctl vpod create measured --accels 0-2,4-6
}

teardown() {
	reset_rack
}

# counters_are FILTER ARGUMENT...
counters_are() {
	eventually json_is "$1" ualctl link counters -o json "${@:2}"
}

test_both_ends_count_the_same_traffic() {
	counters_are 'all(.node_end and .switch_end and (.simulated | not))'
	start_traffic 0 4
	counters_are 'all(.node_end.rates.tx_bytes > 5000 and .switch_end.rates.rx_bytes > 5000)' --accel 0
	finish_traffic
	# A switch also counts LLDP, and each end is sampled at its own time.
	counters_are 'all(.node_end.recent.tx_bytes > 10000 and
		(.switch_end.recent.rx_bytes / .node_end.recent.tx_bytes | . > 0.9 and . < 1.1))' --accel 0
	counters_are 'all(.probes.sent > 0 and .probes.lost == 0)' --vpod measured
	counters_are 'all(.probes.sent == 0 and .node_end.rates.tx_frames == 0)' --accel 3
}

test_probes_leave_no_peer_and_stay_in_the_vpod() {
	json_is 'length == 6 and all(.result == "ok" and .answered == 10 and .round_trip_seconds > 0)' \
		ualctl ping 1 5 -o json
	ualctl ping 1 2
	json_is 'length == 0' driver peers 1
	json_is 'length == 0' driver peers 5
	expect_exit 1 'in no vpod' ualctl ping 1 7
	expect_exit 1 'not another member' driver ping 1 0 7
	expect_exit 1 'a port that exists' driver ping 1 6 5
	expect_exit 0 '10 of 10' driver ping 1 0 5
}

test_a_silent_link_is_found_unasked_and_by_ping() {
	uallab fail link 5/2 --silent
	counters_are 'map(select(.silent).name) == ["5/2"]'
	expect_exit 1 '1/2 +tray[0-9]-sw[0-9] +5/2 +silent +0/10.*5 of 6 paths work' ualctl ping 1 5
	ualctl ping 1 6
	expect_exit 1 $'\n5/2 [^\n]* silent .*35 of 36 links work' ualctl vpod probe measured
	expect_exit 0 '3 all-reduces .* all correct' ualctl vpod allreduce measured --rounds 3

	uallab restore link 5/2
	counters_are 'all(.probes.lost == 0 and (.silent | not))'
}

test_an_idle_link_that_loses_2_percent_is_found() {
	uallab impair link 6/1 --loss 2
	WAIT_TIMEOUT=400 counters_are '.[0].probes.lost >= 10 and (.[0].silent | not)' 6/1
}

test_the_all_reduce_keeps_out_of_a_vpod_in_use() {
	start_traffic 0 4
	eventually json_is '.open_windows > 0' ualctl vpod show measured -o json
	expect_exit 1 'programs have windows open' ualctl vpod allreduce measured
	finish_traffic
	eventually json_is '.open_windows == 0' ualctl vpod show measured -o json
	json_is '.passed and .members == 6 and .elapsed_seconds > 0' \
		ualctl vpod allreduce measured --bytes 100000 --rounds 5 -o json
	json_is 'all(.windows == 0)' ualcfg -n node0 show
}

test_an_all_reduce_that_cannot_finish_fails_and_closes_its_windows() {
	eventually json_is '.open_windows == 0' ualctl vpod show measured -o json
	uallab kill node1
	eventually json_is '.state == "unreachable"' ualctl node show node1 -o json
	expect_exit 1 'node1: its agent does not answer' ualctl vpod allreduce measured
	json_is 'all(.windows == 0)' ualcfg -n node0 show
	expect_exit 1 'node1: its agent does not answer' ualctl ping 4 0
	ualctl ping 0 4
}
