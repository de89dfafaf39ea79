# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# For tests on racks/small-8.yaml with a job on two accelerators of each node.

export FI_PROVIDER=ualink FI_PROVIDER_PATH=${UALLAB_BUILD:-}/lib/libfabric

# schedule_softirqs POLICY PRIORITY. These threads stand in for the switches, and must not wait
# behind ranks that poll.
schedule_softirqs() {
	local thread
	for thread in $(pgrep ksoftirqd); do chrt "$1" -p "$2" "$thread"; done
}

# The longest timeout, so that a busy machine is no dead peer.
setup() {
	set_timeout 30000
	schedule_softirqs --fifo 1
	ualctl vpod create job --accels 0,1,4,5 --timeout 120
}

teardown() {
	schedule_softirqs --other 0
	reset_rack
}

# bytes_sent PORT_REGEX NAMESPACE...
bytes_sent() {
	local name
	for name in "${@:2}"; do ip netns exec "${name##*/}" cat /proc/net/dev; done |
		awk -v ports="^$1:" '$1 ~ ports { sum += $10 } END { printf "%.0f\n", sum }'
}

# on_the_fabric BYTES COMMAND...: while COMMAND runs, the switches forward at least BYTES, and the
# nodes' management network less than that.
on_the_fabric() {
	local fabric management
	fabric=$(bytes_sent 'swp[0-9]+' /run/netns/tray*) management=$(bytes_sent mgmt0 /run/netns/node*)
	"${@:2}"
	fabric=$(($(bytes_sent 'swp[0-9]+' /run/netns/tray*) - fabric))
	management=$(($(bytes_sent mgmt0 /run/netns/node*) - management))
	echo "bytes on the fabric: $fabric, on the management network: $management"
	((fabric >= $1 && management < $1)) || fail "the fabric should have carried $1 bytes"
}

# ranks ACCELS PROGRAM...: on one CPU, where they yield to each other. On two, a busy host would
# make each message wait until it runs the other CPU.
ranks() {
	timeout 900 taskset 1 uallab mpirun --accels "$@"
}

four_ranks() {
	ranks 0,1,4,5 "$@"
}
