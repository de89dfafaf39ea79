# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The data path between two kernels, through emulated NICs. Unlike a veth, such a NIC has several
# receive queues, completes later, and delivers a jumbo frame in fragments.
#
# Machine N has accelerator N on eth1, and the address 198.18.0.(N + 1) on eth0. Their taps and
# bridges are in a network namespace of their own.

SERVER=198.18.0.2

# Sets $network to a process in that namespace.
make_network() {
	local bridge machine
	for bridge in mgmt fabric; do
		echo "link add $bridge up type bridge mcast_snooping 0"
		for machine in 0 1; do
			echo "tuntap add $bridge$machine mode tap multi_queue vnet_hdr"
			echo "link set $bridge$machine up mtu 9000 master $bridge"
		done
	done >network.ip
	read -r network < <(unshare --map-root-user --net \
		sh -c 'ip -batch network.ip && echo $$ && exec sleep infinity') ||
		skip "it needs user namespaces and /dev/net/tun"
}

# boot N: a machine whose command is a shell, for `on`.
boot() {
	local fd
	mkfifo "commands$1" "output$1"
	UALLAB_MEMORY=1G nsenter --target "$network" --user --net --preserve-credentials \
		"$TOP/lab/run" --rack none --nic "mgmt$1" --nic "fabric$1" -- bash <"commands$1" >"output$1" &
	machines[$1]=$!
	exec {fd}>"commands$1"
	commands[$1]=$fd
	exec {fd}<"output$1"
	outputs[$1]=$fd
}

# on N SCRIPT: runs it there under `set -e`, with its output and its status.
on() {
	local line
	printf '(set -e; %s\n) </dev/null 2>&1; echo "status $?"\n' "$2" >&"${commands[$1]}"
	while read -r -t 900 line; do
		[[ $line != 'status '* ]] || return "${line#status }"
		echo "$line"
	done <&"${outputs[$1]}"
	fail "machine $1 did not finish: $2"
}

# A fixed key for RSS, so that every run spreads the lanes alike.
set_up() {
	local key
	key=$(sha512sum <<<key | cut -c1-80 | sed 's/../:&/g')
	on "$1" "
		ip link set eth0 address 52:54:00:00:00:0$1 up
		ip address add 198.18.0.$(($1 + 1))/24 dev eth0
		ip link set eth1 address 52:54:00:00:01:0$1 up
		ethtool -L eth1 combined 4
		ethtool -X eth1 equal 4 hkey ${key#:}
		echo 30000 >/sys/module/ualink_eth/parameters/timeout_ms
		ualcfg new 0x1$1 eth1
		ualcfg set 0x1$1 --id $1 --vpod 1 --members 0-1 --planes 0"
}

# measure FILTER COMMAND [OPTION...]: ualperf from machine 0 to machine 1, whose report passes.
measure() {
	json_is ".operations > 0 and .local == false and $1" \
		on 0 "ualperf ${*:2} --from 0 --to 1@$SERVER --seconds 0.5 -o json"
}

# A line FRAMES BYTES for each receive queue of machine 1.
queue_counters() {
	on 1 'ethtool -S eth1' | awk '/^rx_queue_.*_packets:/ { frames = $2 } /^rx_queue_.*_bytes:/ { print frames, $2 }'
}

# check_link ENCAPSULATION MTU
check_link() {
	local machine busy mean_bytes
	for machine in 0 1; do
		on "$machine" "ip link set eth1 mtu $2; ualcfg set $machine --encapsulation $1"
	done
	measure .ok verify
	measure true bw --op load --depth 8
	queue_counters >before
	measure true bw --queues 8 --depth 4 --batch 1
	queue_counters >after
	read -r busy mean_bytes < <(paste before after |
		awk '{ busy += $3 - $1 >= 20; frames += $3 - $1; bytes += $4 - $2 } END { print busy, int(bytes / frames) }')
	echo "$1, MTU $2: $busy receive queues in use, frames of $mean_bytes bytes"
	case $1 in
	raw) ((busy == 1)) || fail "this NIC spreads raw frames, so it shows nothing about UDP" ;;
	udp) ((busy > 1)) || fail "UDP used one receive queue" ;;
	esac
	((mean_bytes <= $2 + 14 && mean_bytes > $2 / 4)) || fail "the frames do not follow the MTU"
}

test_two_machines_exchange_checked_traffic() {
	local network machines=() commands=() outputs=() machine encapsulation
	# In the namespace nothing can be downloaded.
	"$TOP/lab/build-modules" stock
	make_network
	for machine in 0 1; do boot "$machine"; done
	for machine in 0 1; do set_up "$machine"; done
	on 1 "ualperf serve --bind $SERVER >/tmp/server 2>&1 &"
	eventually on 1 'grep listening /tmp/server'

	for encapsulation in raw udp; do
		check_link "$encapsulation" 1500
		check_link "$encapsulation" 9000
	done
	measure true atomic
	measure true lat
	json_is '.iterations > 0 and .local_hops == 0' \
		on 0 "ualperf allreduce --accels 0,1@$SERVER --size 64K --seconds 0.5 -o json"

	# lab/run fails if a kernel has warned.
	for machine in 0 1; do echo exit 0 >&"${commands[machine]}"; done
	for machine in 0 1; do wait "${machines[machine]}"; done
}
