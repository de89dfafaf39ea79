# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# For `lab/run --rack none`: hosts dp0 and dp1, and a switch dpsw with one bridge for each of four
# planes. Device aSpP of slot S and plane P has its other end, sSpP, in the switch.
#
#   slot 0     on dp0, all planes      slots 2-8   on dp0, plane 0
#   slot 1     on dp1, all planes      a0tap, a1tap: their other ends are in no bridge

# Wires once a boot.
wire() {
	[[ ! -e /run/netns/dpsw ]] || return 0
	local -A ports=([dp0]=$(echo 0p{0..3} 0tap {2..8}p0) [dp1]=$(echo 1p{0..3} 1tap))
	local host port master offload
	printf 'netns add %s\n' dp0 dp1 dpsw | ip -batch -
	{
		printf 'link add br%s up type bridge mcast_snooping 0\n' {0..3}
		for host in dp0 dp1; do
			for port in ${ports[$host]}; do
				master="master br${port#?p}" offload=
				# A tap takes single frames, so the stack splits packets for it as a NIC would.
				[[ $port != *tap ]] || master='' offload='gso_max_segs 1'
				echo "link add s$port up mtu 9000 $master type veth" \
					"peer name a$port mtu 9000 $offload netns $host"
			done
		done
	} | ip -n dpsw -batch -
	for host in dp0 dp1; do
		# shellcheck disable=SC2086 # a list of words
		printf 'link set a%s up\n' ${ports[$host]} | ip -n "$host" -batch -
	done
}

# gtest FILTER: runs those of tests/datapath. A filter that matches nothing is a failure.
gtest() {
	wire
	datapath_test --gtest_filter="$1" | tee output
	grep -q '^\[  PASSED  \] [1-9]' output && ! grep -q '^\[  FAILED' output
}
