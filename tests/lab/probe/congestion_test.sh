# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Accelerator 4 has one link in use, and the switch's port to it is slow.

SWITCH=tray0-sw0 PORT=swp5

setup() {
	local port
	ualctl vpod create crowded --accels 0,1,4,5
	for port in {1..5}; do ualctl drain link "4/$port"; done
	tc -n $SWITCH qdisc add dev $PORT root tbf rate 20mbit burst 32k limit 1m
}

teardown() {
	local port
	tc -n $SWITCH qdisc del dev $PORT root
	for port in {1..5}; do ualctl undrain link "4/$port" --no-wait; done
	reset_rack
}

test_ping_and_the_doctor_name_a_congested_port() {
	local bulk detail="^congested: $SWITCH $PORT queues [0-9]+ KiB for link 4/0$"
	json_is 'all(.detail == "")' ualctl ping 1 4 -o json
	ualperf bw --from 0 --to 4 --queues 4 --depth 4 --batch 1 --seconds 3600 &
	bulk=$!

	eventually json_is "map(select(.detail != \"\")) | length == 1 and
		(.[0] | .result == \"ok\" and .queue_out_bytes >= 65536 and (.detail | test(\"$detail\")))" \
		ualctl ping 1 4 -o json
	eventually json_is ".[0] | .queue_back_bytes >= 65536 and (.detail | test(\"$detail\"))" \
		ualctl ping 4 1 -o json
	json_is 'all(.detail == "")' ualctl ping 1 5 -o json
	expect_exit 0 '6 of 6 paths work' ualctl ping 1 4

	eventually doctor_says "$SWITCH $PORT is congested, with up to [0-9]+ KiB waiting for accelerator 4"
	kill "$bulk"
	wait "$bulk"
}

# It finds no fault.
doctor_says() {
	local output
	output=$(ualctl doctor) || fail "$output"
	expect_match "$1" "$output"
}
