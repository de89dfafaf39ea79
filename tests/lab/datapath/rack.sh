# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# For tests on racks/small-8.yaml with its daemons, where accelerators 0 and 4 are on two nodes.

set_timeout() {
	echo "$1" >/sys/module/ualink_eth/parameters/timeout_ms
}

# Accelerator 7 stays outside. The longest timeout, so that a busy machine is no dead peer.
setup() {
	set_timeout 30000
	ualctl vpod create datapath --accels 0-6 --timeout 120
}

# count ACCEL NAME. jq is slow to start in emulation; an accelerator's own counters come first.
count() {
	[[ $(driver show "$1") =~ \"$2\":([0-9]+) ]] && echo "${BASH_REMATCH[1]}"
}

# count_exceeds ACCEL NAME VALUE
count_exceeds() {
	(($(count "$1" "$2") > $3))
}

# Verified traffic from 0 to 4 and back, until finish_both_ways. It yields to the commands.
start_both_ways() {
	nice -n 19 ualperf verify --from 0 --to 4 --seconds 3600 --ready out.ready >out.report &
	traffic=($!)
	nice -n 19 ualperf verify --from 4 --to 0 --seconds 3600 --ready back.ready >back.report &
	traffic+=($!)
	eventually test -s out.ready -a -s back.ready
}

# Returns once both ends have received another megabyte.
traffic_flows() {
	local at_0 at_4
	at_0=$(count 0 rx_bytes) at_4=$(count 4 rx_bytes)
	[[ ! -s out.report && ! -s back.report ]] || fail "the traffic has ended"
	eventually count_exceeds 0 rx_bytes $((at_0 + 1000000))
	eventually count_exceeds 4 rx_bytes $((at_4 + 1000000))
}

finish_both_ways() {
	kill "${traffic[@]}"
	wait "${traffic[0]}"
	wait "${traffic[1]}"
	expect_match 'none lost.*none lost' "$(cat out.report back.report)"
	rm out.ready back.ready
}

# paths_up N: exactly N of the six paths from 0 to 4 are in use, and the rest are known to be dead.
paths_up() {
	local pattern='"id":4,[^]]*"paths":\[([^]]*)' state up=0
	[[ $(driver peers 0) =~ $pattern ]] || return
	echo "${BASH_REMATCH[1]}"
	for state in ${BASH_REMATCH[1]//[\",]/ }; do
		case $state in
		up) up=$((up + 1)) ;;
		down | unused) ;;
		*) return 1 ;;
		esac
	done
	((up == $1))
}
