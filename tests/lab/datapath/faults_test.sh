# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# `ualperf verify` through every failure of the real rack.
# shellcheck source=tests/lab/datapath/rack.sh
source "$TOP/tests/lab/datapath/rack.sh"

teardown() {
	set_timeout 10000
	uallab mtu 9000
	reset_rack
}

# survives PATHS_LEFT FAULT...: the driver sees the fault, and takes the paths back after it.
survives() {
	eventually paths_up 6
	uallab fail "${@:2}"
	eventually paths_up "$1"
	traffic_flows
	uallab restore "$2" "$3"
}

bad_links_at_mtu() {
	local name
	local -A before
	for name in tx_retransmits rx_duplicates rx_reordered rx_bad_crc; do
		before[$name]=$(counter 0 "$name")
	done
	uallab mtu "$1"
	uallab impair all --loss 5 --duplicate 2 --reorder 25 --corrupt 2 --direction to-node
	start_traffic 0 4 4 0
	traffic_flows
	for name in "${!before[@]}"; do eventually counter_reaches 0 "$name" $((before[$name] + 1)); done
	finish_traffic
}

test_bad_links_at_mtu_1500_and_9000() {
	bad_links_at_mtu 1500
	bad_links_at_mtu 9000
}

# Traffic runs both ways, so each fault is at the near end of one stream and the far end of the other.
test_each_part_failing_loudly() {
	start_traffic 0 4 4 0
	survives 5 link 0/1
	survives 4 station 4/2
	survives 5 switch tray0-sw0
	survives 4 tray tray1
	eventually paths_up 6
	finish_traffic
}

test_each_part_failing_silently() {
	start_traffic 0 4 4 0
	survives 5 link 4/3 --silent
	survives 4 station 0/0 --silent
	survives 5 switch tray2-sw1 --silent
	survives 4 tray tray0 --silent
	eventually paths_up 6
	finish_traffic
}

test_all_paths_but_one_dead() {
	start_traffic 0 4 4 0
	uallab fail station 0/0
	uallab fail station 4/1 --silent
	uallab fail link 4/4
	eventually paths_up 1
	traffic_flows
	finish_traffic
}

test_failover_needs_no_daemon() {
	start_traffic 0 4 4 0
	uallab stop all
	! ualctl status --timeout 1 || fail "the manager still answers"
	traffic_flows
	survives 4 station 0/1
	survives 4 tray tray2 --silent
	eventually paths_up 6
	finish_traffic
}

test_with_no_path_left_verify_fails_and_says_so_until_one_returns() {
	start_traffic 0 4 4 0
	uallab fail node node1 --silent
	set_timeout 500
	# shellcheck disable=SC2154 # start_traffic sets it
	wait "${traffic[0]}" && fail "verify passed with no path"
	wait "${traffic[1]}" && fail "verify passed with no path"
	json_is '.ok == false' cat 0-4.json
	expect_exit 1 '^ualperf: accelerator 0 cannot import from accelerator 4: no answer' \
		ualperf verify --from 0 --to 4 --seconds 1
	set_timeout 30000
	uallab restore node node1
	await_whole_rack
	ualperf verify --from 0 --to 4 --seconds 0.2
}
