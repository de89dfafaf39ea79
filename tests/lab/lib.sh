# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# What every lab test may call. A test is a function test_* in a file *_test.sh; it runs under
# `set -e` in a scratch directory of its own. The file's optional functions: setup_file once, and
# setup and teardown around each test. $TOP is the source tree.

# Debian's jq takes a second to start in emulation, and gojq a fifth of that.
[[ -z ${UALLAB_KERNEL:-} ]] || jq() { gojq "$@"; }

fail() {
	echo "failed: $*" >&2
	exit 1
}

# skip REASON: ends a test that cannot run here. It is reported as skipped, not as passed.
skip() {
	echo "test skipped: $*"
	exit 0
}

needs_root() {
	((EUID == 0)) || skip "it needs root"
}

# expect_eq WANTED GOT [WHAT]
expect_eq() {
	[[ $2 == "$1" ]] || fail "${3:-value}: wanted \"$1\", got \"$2\""
}

# expect_match REGEX TEXT
expect_match() {
	[[ $2 =~ $1 ]] || fail "wanted a match of /$1/, got \"$2\""
}

# expect_exit STATUS REGEX COMMAND...: COMMAND exits so, and what it prints matches.
expect_exit() {
	local status=0 output
	output=$("${@:3}" 2>&1) || status=$?
	[[ $status == "$1" ]] || fail "${*:3}: wanted exit $1, got $status: $output"
	expect_match "$2" "$output"
}

# eventually COMMAND...: repeats COMMAND until it succeeds, for $WAIT_TIMEOUT seconds at most.
eventually() {
	local deadline=$((SECONDS + ${WAIT_TIMEOUT:-120})) output
	until output=$("$@" 2>&1); do
		((SECONDS < deadline)) || fail "never true: $* ${output:+($output)}"
		sleep 0.2
	done
}

# remove_namespace NAME, with its processes. One that the test has signalled may end meanwhile.
remove_namespace() {
	[[ -e /run/netns/$1 ]] || return 0
	ip netns pids "$1" | xargs -r kill -KILL 2>/dev/null || true
	ip netns del "$1"
}

# json_is FILTER COMMAND...: COMMAND prints JSON for which jq's FILTER is true.
json_is() {
	local json
	json=$("${@:2}") || return
	# jq 1.6 takes any filter to be true of no input.
	[[ $json ]] && jq -e "$1" <<<"$json" >/dev/null && return
	echo "not $1: ${json:0:1500}" >&2
	return 1
}

# gtests PROGRAM FILTER: runs those GoogleTest cases. A filter that matches nothing is a failure.
gtests() {
	timeout 900 "$1" --gtest_filter="$2" | tee output
	grep -q '^\[  PASSED  \] [1-9]' output && ! grep -q '^\[  FAILED' output
}

free_address() {
	python3 -c 'import socket; print("127.0.0.1:%d" % socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# generate_python PROTO...: its messages and gRPC stubs, in the current directory.
generate_python() {
	protoc -I "$TOP/proto" --python_out=. --grpc_out=. \
		--plugin=protoc-gen-grpc="$(command -v grpc_python_plugin)" "$@"
}

# dissect FILE -eFIELD...: a row for each frame, between its summary and its problems.
dissect() {
	# Wireshark 4.4 runs no script for root.
	cp "$TOP/integrations/wireshark/ualink.lua" .
	chmod a+rX . ualink.lua "$1"
	HOME=$PWD setpriv --reuid nobody --regid nogroup --clear-groups \
		tshark -n -X lua_script:ualink.lua -r "$1" -T fields -E 'separator=;' \
		-e _ws.col.Info "${@:2}" -e _ws.expert.message
}

# The rest needs a rack with four accelerators a node.

# driver VERB ACCEL [ARGUMENT...]: ualcfg, on the node that holds accelerator ACCEL.
driver() {
	ualcfg -n "node$(($2 / 4))" "$@"
}

# counter ACCEL NAME. jq is slow to start in emulation; an accelerator's own counters come first.
counter() {
	[[ $(driver show "$1") =~ \"$2\":([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

# counter_reaches ACCEL NAME VALUE
counter_reaches() {
	(($(counter "$1" "$2") >= $3))
}

# await_rise ACCEL COUNTER [BY]
await_rise() {
	local before
	before=$(counter "$1" "$2")
	eventually counter_reaches "$1" "$2" $((before + ${3:-1}))
}

every_port_receives() {
	local before
	before=$(driver ports "$1" | jq -c 'map(.counters.rx_bytes)')
	eventually json_is "[map(.counters.rx_bytes), $before] | transpose | all(.[0] > .[1] + 50000)" \
		driver ports "$1"
}

# set_timeout MILLISECONDS: after which an operation fails.
set_timeout() {
	echo "$1" >/sys/module/ualink_eth/parameters/timeout_ms
}

# await_status FILTER
await_status() {
	eventually json_is "$1" ualctl status -o json
}

# await_links COUNT: so many are up, and all is confirmed. To a new manager, the first node alone
# looks like a whole rack.
await_links() {
	ualctl status --wait --expect-links "$1" --timeout 300 >/dev/null
}

# Waits until every part is up and every device has confirmed what the manager wants.
await_whole_rack() {
	eventually json_is '.settled and .links.total > 0 and .links.up == .links.total and
		.unreachable + .kept_out == [] and all(.findings[]; .out_of_use | not)' \
		ualctl status --wait -o json
}

# Tests break links more often than the manager forgives.
end_hold_downs() {
	local node tray
	json_is '.held_down_links > 0 or .findings != []' ualctl status --wait -o json 2>/dev/null || return 0
	for node in /run/netns/node*; do ualctl undrain node "${node##*/}" --no-wait; done
	for tray in $(ualctl tray list -o json | jq -r '.[].name'); do
		ualctl undrain tray "$tray" --no-wait
	done
}

delete_all_vpods() {
	ualctl apply -f - --prune --force --timeout 120 <<<'vpods: []'
}

# For a teardown: back to a whole rack with no vPods.
reset_rack() {
	uallab restore all
	uallab start all
	end_hold_downs
	await_whole_rack
	delete_all_vpods
}

# start_traffic FROM TO [FROM TO]...: streams of checked traffic, which yield to the commands. They
# run until finish_traffic says whether all of it was right. $traffic has their process IDs.
start_traffic() {
	local stream
	traffic=() streams=()
	while (($#)); do
		stream=$1-$2
		rm -f "$stream.ready"
		nice -n 19 ualperf verify --from "$1" --to "$2" --seconds 3600 --ready "$stream.ready" \
			-o json >"$stream.json" &
		traffic+=($!) streams+=("$stream")
		shift 2
	done
	for stream in "${streams[@]}"; do eventually test -s "$stream.ready"; done
}

# Returns once the target of each stream has received another megabyte.
traffic_flows() {
	local stream
	for stream in "${streams[@]}"; do
		[[ ! -s $stream.json ]] || fail "the traffic has ended: $(<"$stream.json")"
		await_rise "${stream#*-}" rx_bytes 1000000
	done
}

finish_traffic() {
	local i
	kill "${traffic[@]}" || fail "the traffic ended early: $(cat ./*-*.json)"
	for i in "${!traffic[@]}"; do
		wait "${traffic[i]}" || fail "the traffic went wrong: $(<"${streams[i]}.json")"
		json_is '.ok and .stores > 0 and .loads > 0 and .atomics > 0' cat "${streams[i]}.json"
	done
}

# Every VLAN of a port, and every static entry. A failure also shows in the output, since
# "$(switch_tables)" as an argument loses the status.
switch_tables() {
	local switch
	for switch in /run/netns/tray*; do
		bridge -n "${switch##*/}" -batch - <<<$'vlan show\nfdb show' || exit
	done | sed -nE '/PVID|static/p' | sort || { echo "cannot read the switches' tables" && false; }
}

# Changes if anything is written to an accelerator, or if a switch's tables change.
device_state() {
	local node
	for node in /run/netns/node*; do
		ualcfg -n "${node##*/}" show
	done | jq -c '.[] | [.id, .config_writes]'
	switch_tables
}
