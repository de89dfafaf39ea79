# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# ualperf, the example, the tracepoints and the dissector, on the real rack.
# shellcheck source=tests/lab/datapath/rack.sh
source "$TOP/tests/lab/datapath/rack.sh"

teardown() {
	set_timeout 10000
	delete_all_vpods
}

test_example_and_measurements() {
	local pair=(--from 0 --to 4 --seconds 0.1 -o json)
	expect_exit 0 '^accelerator 4 got: hello from the other side' example_message 0 4
	{
		ualperf verify "${pair[@]}"
		ualperf bw "${pair[@]}" --size 4K --depth 8
		ualperf bw "${pair[@]}" --op load --size 1001
		ualperf atomic "${pair[@]}" --size 4 --words 3
		ualperf lat "${pair[@]}"
		ualperf allreduce --accels 0-1,4 --size 40004 --seconds 0.1 -o json
		ualperf allreduce --accels 0-6 --size 8 --seconds 0.1 -o json
	} >reports
	# shellcheck disable=SC2016 # jq's variables
	json_is 'def near($x): (. / $x - 1 | fabs) < 1e-9;
		. as [$verify, $store, $load, $add, $lat, $three, $seven]
		| ($verify | .ok and .operations == .stores + .loads + .atomics and .longest_stall_ms > 0)
		and all($store, $load, $add; (.operations * .size / .seconds) as $rate
			| .operations > 0 and (.bytes_per_second | near($rate)))
		and [$store.size, $load.operation, $add.operation] == [4096, "load", "add"]
		and ($lat | 0 < .min_us and .min_us <= .median_us and .median_us <= .max_us)
		and ($three | .ranks == 3 and (.algorithm_bytes_per_second * .time_us | near(40004e6)))
		and ($three | .bus_bytes_per_second / .algorithm_bytes_per_second | near(4 / 3))
		and ($seven | .ranks == 7 and .iterations > 0)
		and all($three, $seven; .reduced_by == "hosts" and .host_bytes == .iterations * .size)
		and all($verify, $store, $load, $add, $lat; .local == false)
		and [$three.local_hops, $seven.local_hops] == [2, 18]' jq -s . reports
}

test_a_local_copy_is_called_one() {
	local command
	for command in verify bw atomic lat; do
		expect_exit 0 'uses no link$' ualperf "$command" --from 0 --to 1 --seconds 0.01
	done
	json_is .local ualperf lat --from 0 --to 1 --seconds 0.01 -o json
	expect_exit 0 '2 of 2 hops: .*uses no link$' ualperf allreduce --accels 0-1 --size 8 --seconds 0.01
}

# Sets $server to its process ID, and $at to what follows an ID to name it.
start_server() {
	ualperf serve --bind 127.0.0.1 --port 0 >server 2>server.errors &
	server=$!
	eventually grep -q listening server
	port=$(grep -o '[0-9]*$' server)
	at=@127.0.0.1:$port
}

holds_no_window() {
	json_is '.windows == 0' driver show "$1"
}

test_every_measurement_runs_against_a_server() {
	start_server
	local pair=(--from 0 --to "4$at" --seconds 0.1 -o json)
	{
		ualperf verify "${pair[@]}"
		ualperf bw "${pair[@]}" --size 4K --depth 8 --queues 3
		ualperf bw "${pair[@]}" --op load --size 1001 --queues 2
		ualperf atomic "${pair[@]}" --words 3 --queues 2
		ualperf lat "${pair[@]}" --op store
		ualperf allreduce --accels "0$at,1,4-5$at" --size 40004 --seconds 0.1 -o json
	} >reports
	json_is '(.[:5] | all(.operations > 0 and .local == false)) and .[0].ok and .[1].queues == 3
		and (.[4] | .min_us <= .mean_us and .mean_us <= .max_us)
		and (.[5] | .ranks == 4 and .iterations > 0 and .local_hops == 4)' jq -s . reports
	meddle_with atomic --from 0 --to "4$at" --words 128
	eventually holds_no_window 4
	kill "$server"
	wait "$server"
	expect_eq "" "$(<server.errors)"
}

# ask LINE: the server's answer.
ask() {
	local socket
	exec {socket}<>"/dev/tcp/127.0.0.1/$port"
	echo "$1" >&"$socket"
	head -n1 <&"$socket"
	exec {socket}>&-
}

test_a_server_serves_only_its_own_vpod_and_outlasts_bad_requests() {
	local proof
	start_server
	ualctl vpod create other --accels 7 --timeout 120
	expect_exit 1 '^ualperf: 127.0.0.1: accelerator 4 cannot import from accelerator 7: it is not in this vPod' \
		ualperf bw --from 7 --to "4$at"
	expect_exit 1 '^ualperf: 127.0.0.1: accelerator 99: this machine has no such' \
		ualperf bw --from 0 --to "99$at"

	ualperf export --on 0 >window &
	eventually test -s window
	proof="ualperf/2 4 $(<window)"
	expect_match '^error .*same release' "$(ask 'GET / HTTP/1.0')"
	expect_match '^error a line exceeds 1024' "$(ask "$(printf %01025d 0)")"
	expect_match '^error .*cannot import' "$(ask "ualperf/2 4 $(printf %032d 0) window 8")"
	expect_match '^error .*size is "1073741825"' "$(ask "$proof window 1073741825")"
	expect_match '^error .*ranks is "2"' "$(ask "$proof rank 2 2 8")"
	expect_match '^ok [0-9a-f]{32}$' "$(ask "$proof window 8")"

	kill "$server"
	wait "$server"
	expect_exit 1 "127.0.0.1: cannot connect to port $port: .*run 'ualperf serve' there$" \
		ualperf lat --from 0 --to "4$at"
	expect_exit 2 'names no machine' ualperf lat --from 0 --to 4@127.0.0.1:x
	expect_exit 2 'at least one of this machine' ualperf allreduce --accels "4-5$at"
}

start_allreduce() {
	rm -f ready
	ualperf allreduce --accels "0,4-5$at" --size 4K --seconds 3600 --ready ready >report 2>errors &
	client=$!
	eventually test -s ready
}

test_an_allreduce_ends_at_both_ends_when_either_does() {
	local client status=0
	start_server
	start_allreduce
	kill "$client"
	wait "$client"
	expect_match 'all correct' "$(<report)"

	start_allreduce
	kill -KILL "$client"
	eventually holds_no_window 4
	eventually holds_no_window 5

	start_allreduce
	kill -KILL "$server"
	eventually test -s errors
	wait "$client" || status=$?
	expect_eq 1 "$status" "the exit status"
}

# meddle_with COMMAND...: a third accelerator stores into its window, and it must notice.
meddle_with() {
	local victim status=0
	rm -f ready
	ualperf "$@" --seconds 3600 --ready ready >report 2>errors &
	victim=$!
	eventually test -s ready
	# The victim may be gone before the last of this has landed.
	ualperf access --from 1 --handle "$(<ready)" --length 1024 || true
	eventually test -s errors
	wait "$victim" || status=$?
	expect_eq 1 "$status" "the exit status"
	expect_match '^ualperf: .*wrong data' "$(<errors)"
}

test_checks_notice_a_foreign_store() {
	meddle_with verify --from 0 --to 4 -o json
	json_is '.ok == false and (.error | test("wrong data"))' cat report
	meddle_with atomic --from 0 --to 4 --words 128
}

test_verify_and_the_rates_check_an_exported_window() {
	ualperf export --on 4 --size 1M >window &
	eventually test -s window
	json_is '.ok and .operations > 0' \
		ualperf verify --from 0 --handle "$(head -n1 window)" --seconds 0.1 -o json
	meddle_with verify --from 0 --handle "$(head -n1 window)"
	# Each starts from what the one before has left there.
	local exported=(--from 0 --handle "$(head -n1 window)" --seconds 0.01)
	ualperf atomic "${exported[@]}"
	ualperf bw "${exported[@]}" --op load --depth 2
	ualperf lat "${exported[@]}" --op add
	expect_exit 1 'export one with --size 8M$' ualperf bw "${exported[@]}"
}

test_refusals_are_one_line_and_touch_nothing() {
	local exporter
	ualperf export --on 4 --size 64 --rights read,write >window &
	exporter=$!
	expect_exit 1 '^ualperf: accelerator 99: this machine has no such accelerator; .*has; .*ID@HOST$' \
		ualperf verify --from 0 --to 99
	expect_exit 1 '^ualperf: accelerator 7 cannot export .*: the accelerator is in no vPod; ' \
		ualperf verify --from 0 --to 7
	ualctl vpod create other --accels 7 --timeout 120
	expect_exit 1 '^ualperf: accelerator 0 cannot import from accelerator 7: it is not in this vPod' \
		ualperf verify --from 0 --to 7

	eventually test -s window
	local access=(ualperf access --from 0 --handle "$(<window)")
	expect_exit 1 'store failed: the bytes lie outside the window; it had no effect$' \
		"${access[@]}" --offset 57
	expect_exit 1 'add failed: the window does not grant that right; it had no effect$' \
		"${access[@]}" --op add
	kill -USR1 "$exporter"
	eventually grep -qx unchanged window
	"${access[@]}" --offset 56
	expect_exit 0 'done: 0xffffffff00000000$' "${access[@]}" --op load --offset 52
	kill -INT "$exporter"
	wait "$exporter"
	expect_match 'changed: 8 bytes$' "$(<window)"
}

test_tracepoints_follow_an_operation_and_a_failover() {
	local tracing=/sys/kernel/debug/tracing/instances/datapath event
	mkdir "$tracing"
	echo 1 | tee "$tracing"/events/ualink{,_eth}/enable
	example_message 0 4
	cat "$tracing/trace" >events
	expect_match 'ualink_submit: .* opcode=2 peer=4 offset=8 length=40' "$(<events)"
	expect_match 'ualink_complete: .* opcode=3 peer=4 offset=0 length=8 status=0' "$(<events)"

	echo 0 | tee "$tracing"/events/{ualink,ualink_eth/ualink_eth_{send,receive,window}}/enable
	start_traffic 0 4 4 0
	uallab fail link 4/0 --silent
	eventually paths_up 5
	finish_traffic
	uallab restore all
	cat "$tracing/trace" >>events
	rmdir "$tracing"
	for event in send receive lost path; do
		grep -q "ualink_eth_$event: " events || fail "no event ualink_eth_$event"
	done
}

# capture FILE SNAP_LENGTH
capture() {
	ip netns exec node0 tcpdump -Z root --immediate-mode -U -i any -s "$2" -w "$1" \
		'ether proto 0x88b5' 2>"$1.log" &
	captures+=($!)
	eventually grep -q listening "$1.log"
}

test_dissector_reads_a_reduction() {
	local captures=() rows n=$'\n'
	ualctl vpod set datapath --reduce
	capture engine 9000
	eventually json_is '.reduced_by == "switches"' \
		ualperf allreduce --accels 3,6 --reduce switch --size 20 --seconds 0.001 -o json
	kill "${captures[@]}"
	wait "${captures[@]}"
	rows=$(dissect engine -eualink.{slots,size,datatype,reduction})$n
	expect_match "engine -> 3 OFFER;32;+$n" "$rows"
	expect_match "3 -> engine CONTRIBUTION: chunk 0, rank 0 of 2;;20;6;1;$n" "$rows"
	expect_match "engine -> 3 RESULT: chunk 0, rank 0 of 2;;20;6;1;$n" "$rows"
}

# tshark is slow to start in emulation, so it reads one file: the example's frames as they were,
# then with a byte of the message changed, then cut short, then with imports marked as encrypted.
test_dissector_reads_a_real_capture() {
	local captures=() rows n=$'\n'
	[[ ${UALLAB_ENCAPSULATION:-raw} == raw ]] || skip "it captures and edits raw frames"
	capture whole 2000
	capture short 100
	example_message 0 4
	ualperf lat --from 0 --to 4 --op add --seconds 0.001
	# This store comes last: once the file has it, it has the rest.
	ualperf export --on 4 >window &
	eventually test -s window
	ualperf access --from 0 --handle "$(<window)" --length 32
	eventually env LC_ALL=C grep -qaP '\xff{32}' whole
	kill "${captures[@]}"
	wait "${captures[@]}"
	{
		cat whole
		LC_ALL=C sed 's/hello from/jello from/' whole | tail -c +25
		tail -c +25 short
		LC_ALL=C sed 's/\xf0\x02\x01\x00\x00\x00\x30/\xf0\x02\x01\x02\x01\x00\x20/g' whole | tail -c +25
	} >all.pcap

	rows=$(dissect all.pcap -eualink.{kind,size,address,atomic,operand,window_length,rights,data})$n
	local ello=656c6c6f2066726f6d'[0-9a-f]{60}' request='0 -> 4 REQUEST' one='sequence [0-9]+, transactions 1'
	expect_match "0 -> 4 IMPORT;+$n" "$rows"
	expect_match "4 -> 0 IMPORT_REPLY: done;+128;0x06;;$n" "$rows"
	expect_match "$request: $one;1,3;40;8;;;;;68$ello;$n" "$rows"
	expect_match "$request: $one;1,4;8;0;1;0x0+1;+$n" "$rows"
	expect_match "4 -> 0 ACK: base [0-9]+, results 1;+0{16};$n" "$rows"
	expect_match "$request .bad CRC.: $one;1,3;40;8;;;;;6a$ello;Bad CRC$n" "$rows"
	expect_match "$request;[^$n]*Malformed or cut short" "$rows"
	expect_match "0 -> 4 IMPORT: encrypted, slot 1;+$n" "$rows"
	[[ $rows != *Lua* ]] || fail "the dissector raised an error: $rows"
	! grep 'Bad CRC' <<<"$rows" | grep -v ";6a" || fail "a good frame has a bad CRC"
}
