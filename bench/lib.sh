# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# For the measurements that run on a rack in the lab.

# wire_tcp NODE_NUMBER...: TCP gets what the fabric has: one link from each node to a bridge, with
# the same MTU.
wire_tcp() {
	local node
	ip link add tcp up type bridge
	for node; do
		ip link add "tcp$node" up mtu 9000 master tcp type veth peer name data0 mtu 9000 netns "node$node"
		printf '%s\n' "address add 10.77.0.$((node + 1))/24 dev data0" 'link set data0 up' |
			ip -n "node$node" -batch -
	done
}

# received NAMESPACE PORT_REGEX: bytes.
received() {
	ip netns exec "$1" cat /proc/net/dev | awk -v ports="^$2:" '$1 ~ ports { sum += $2 } END { printf "%.0f", sum }'
}

# Leaves the CPUs to the ranks.
quiet_rack() {
	local thread
	uallab freeze all
	# These threads stand in for the switch, for both sides, and must not wait behind ranks that poll.
	for thread in $(pgrep ksoftirqd); do chrt --fifo -p 1 "$thread"; done
}
