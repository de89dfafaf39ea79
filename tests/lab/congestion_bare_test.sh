# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Accelerator 600 sends to 601 through ualswitchd's bridge, whose port swp2 to 601 is slow. The agent
# has only the capabilities of its unit.

EVENT=/sys/kernel/tracing/events/ualink_eth/ualink_eth_set_window
ALGORITHM=/sys/module/ualink_eth/parameters/congestion

setup() {
	local n
	mountpoint -q /sys/kernel/tracing || mount -t tracefs tracefs /sys/kernel/tracing
	mountpoint -q /sys/fs/bpf || mount -t bpf bpf /sys/fs/bpf
	printf 'netns add %s\n' slow slow1 slow2 | ip -batch -
	start_agent
	# The ports come later, and have carrier before the agent takes them. A restart finds them taken.
	eventually test -S gnmi.sock
	kill -STOP "$agent"
	for n in 1 2; do
		ip -n slow link add "swp$n" up mtu 9000 type veth peer name port mtu 9000 netns "slow$n"
		ip -n "slow$n" link set port up
		ualcfg -n "slow$n" new "0x60$n" port
		ualcfg -n "slow$n" set "0x60$n" --id $((599 + n)) --vpod 60 --members 600-601 --planes 0
	done
	eventually json_is 'all(.operstate == "UP")' ip -j -n slow link show type veth
	kill -CONT "$agent"
	eventually has_filter
	bridge -n slow -batch - <<-END
		vlan add dev swp1 vid 60 pvid untagged
		vlan add dev swp2 vid 60 pvid untagged
		fdb add 02:55:00:00:02:58 dev swp1 vlan 60 master static
		fdb add 02:55:00:00:02:59 dev swp2 vlan 60 master static
	END
	tc -n slow qdisc add dev swp2 root tbf rate 20mbit burst 32k limit 1m
	set_timeout 30000
}

teardown() {
	local name
	rm -f /sys/fs/bpf/window
	echo 0 >$EVENT/enable
	echo delay >$ALGORITHM
	set_timeout 10000
	ualcfg -n slow1 del 600 || true
	ualcfg -n slow2 del 601 || true
	for name in slow slow1 slow2; do remove_namespace $name; done
}

# start_agent [LINE]: of its configuration.
start_agent() {
	printf '%s\n' 'domain: test' 'tray: 0' 'slot: 0' 'ports: [swp*]' "listen: unix:$PWD/gnmi.sock" \
		"lldpd_socket: $PWD/absent.sock" "runtime_dir: $PWD" "${1:-}" >switch.yaml
	ip netns exec slow setpriv --bounding-set=-all,+net_admin,+net_raw,+bpf ualswitchd --config switch.yaml &
	agent=$!
}

kill_agent() {
	kill -KILL "$agent"
	wait "$agent" || true
}

filter() { tc -n slow filter show dev swp2 egress; }
has_filter() { [[ $(filter) == *ualink_marks* ]]; }
has_no_filter() { ! has_filter; }
has_another_filter() { has_filter && [[ $(filter) != "$1" ]]; }

# restart_agent [LINE]
restart_agent() {
	local old
	old=$(filter)
	kill_agent
	start_agent "$@"
	eventually has_another_filter "$old"
}

# start_bulk QUEUES
start_bulk() {
	rm -f ready
	ualperf bw --from 600 --to 601 --queues "$1" --depth 4 --batch 1 --seconds 3600 --ready ready &
	bulk=$!
	eventually test -s ready
}

# It checks what has arrived.
finish_bulk() {
	kill "$bulk"
	wait "$bulk"
}

# told REGEX: from now on, an ACK tells the sender's algorithm so.
told() {
	echo 1 >$EVENT/enable
	: >/sys/kernel/tracing/trace
	eventually grep -qE "from=600 to=601 .* $1" /sys/kernel/tracing/trace
	echo 0 >$EVENT/enable
}

# backlog_is FILTER: the bytes that really wait at the slow port.
backlog_is() {
	json_is ".[] | select(.kind == \"tbf\").backlog | $1" tc -n slow -s -j qdisc show dev swp2
}

# About the 128 KiB at which it marks.
MARKED='marked=1 queue=1[0-9]{5} locator=2$'

test_a_slow_port_marks_and_signals_in_both_encapsulations() {
	local mode n secret
	secret=$(printf '5e%.0s' {1..32})
	for mode in raw udp "udp --vpod 61 --keys 1 0 1 --secret 1 $secret" raw; do
		for n in 1 2; do
			# shellcheck disable=SC2086 # a list of words
			ualcfg -n "slow$n" set "0x60$n" --encapsulation $mode
		done
		start_bulk 4
		told "$MARKED"
		eventually backlog_is '. > 64000 and . < 200000'
		finish_bulk
	done
	json_is '.counters | .rx_bad_crc + .rx_bad_tag + .rx_bad_source + .rx_malformed == 0' \
		ualcfg -n slow2 show 601
}

test_marks_outlast_the_agent_and_can_be_turned_off() {
	start_bulk 4
	restart_agent
	told "$MARKED"
	expect_eq 1 "$(filter | grep -c ualink_marks)" filters
	finish_bulk

	kill_agent
	start_bulk 4
	told 'queue=[1-9]'
	start_agent 'mark_above_kib: 0'
	eventually has_no_filter
	eventually backlog_is '. > 220000'
	told 'marked=0 queue=0 '
	finish_bulk
}

# window_is FILTER: in frames of 8 KiB.
window_is() {
	json_is ".[0].window | $1" ualcfg -n slow1 peers 600
}

test_the_example_program_sets_the_window() {
	# With signals but no marks, the driver's algorithm keeps 16 frames in flight.
	restart_agent 'mark_above_kib: 992'
	start_bulk 1
	eventually window_is '. >= 14'
	example_attach_window "$UALLAB_BUILD/lib/window.bpf.o" /sys/fs/bpf/window
	eventually window_is '. <= 4'
	rm /sys/fs/bpf/window
	eventually window_is '. >= 14'
	finish_bulk
}

test_nscc_carries_checked_traffic() {
	expect_exit 1 'Invalid argument' tee $ALGORITHM <<<cubic
	echo nscc >$ALGORITHM
	expect_eq nscc "$(<$ALGORITHM)"
	ualperf verify --from 600 --to 601 --seconds 1
}

test_the_dissector_reads_signals() {
	local -A signalled=([raw]='ether proto 0x88b6' [udp]='udp[14] & 0x7c != 0')
	local mode rows
	start_bulk 4
	for mode in raw udp; do
		ualcfg -n slow1 set 600 --encapsulation $mode
		ip netns exec slow2 timeout 120 tcpdump -Z root -Q in -i port -c 3 -w $mode.pcap "${signalled[$mode]}"
	done
	finish_bulk
	{ cat raw.pcap && tail -c +25 udp.pcap; } >all.pcap
	rows=$(dissect all.pcap -eualink.{signal,udp}.locator)
	expect_eq 3 "$(grep -cE '^600 -> 601 REQUEST: [^;]*;2;;$' <<<"$rows")" "raw frames in $rows"
	expect_eq 3 "$(grep -cE '^600 -> 601 REQUEST: [^;]*;;2;' <<<"$rows")" "frames in UDP in $rows"
}
