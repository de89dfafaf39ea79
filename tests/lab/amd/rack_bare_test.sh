# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The real manager, switches and agents, with the stand-in for AMD's driver in two nodes of two
# accelerators. Accelerator N is on PCI bus N + 1. Even ports go to sw0 and odd ones to sw1. Only
# node0's amdgpu takes a vPod. Accelerator 3's second station has a single port.

# shellcheck source=tests/lab/amd/lib.sh
source "$TOP/tests/lab/amd/lib.sh"

declare -A daemons

wire() {
	local accel port name
	echo node,node_port,switch,switch_port >plan.csv
	{
		printf 'netns add %s\n' sw0 sw1 node2
		for accel in 0 1 2 3; do
			for port in 0 1 2 3; do
				[[ $accel$port != 33 ]] || continue
				name=swp$accel$port
				echo "link add c$accel$port up type veth peer name $name netns sw$((port % 2))"
				echo "link set $name up" >>"raise$((port % 2))"
				echo "node$((accel / 2)),a$((accel % 2))p$port,sw$((port % 2)),$name" >>plan.csv
			done
		done
	} | ip -batch -
	ip -n sw0 -batch raise0
	ip -n sw1 -batch raise1
	load_standin
	add_gpu 1 0 1 c0{0..3}
	add_gpu 2 1 1 c1{0..3}
	add_gpu 3 2 0 c2{0..3}
	add_gpu 4 3 0 c3{0..2} -
}

write_settings() {
	local n
	for n in 0 1; do
		printf '%s\n' "name: sw$n" 'domain: test' "tray: $n" 'slot: 0' 'ports: swp*' \
			"listen: unix:$PWD/sw$n.sock" "runtime_dir: $PWD/sw$n" \
			"lldpd_socket: $PWD/lldpd$n.sock" >"sw$n.yaml"
		cat >"node$n.yaml" <<-END
			name: node$n
			domain: test
			slot: $n
			manager: unix:$PWD/nodes.sock
			backend: amd
			runtime_dir: $PWD/node$n
			cdi_directory: ""
			driver_timeout_seconds: 60
			accelerators:
			- {guid: ${n}1, pci_address: "0$((2 * n + 1)):00.1"}
			- {guid: ${n}2, pci_address: "0$((2 * n + 2)):00.1"}
		END
	done
	cat >manager.yaml <<-END
		domain: test
		listen: unix:$PWD/api.sock
		node_listen: unix:$PWD/nodes.sock
		switches: [{address: "unix:$PWD/sw0.sock"}, {address: "unix:$PWD/sw1.sock"}]
	END
	export UALCTL_SERVER=unix:$PWD/api.sock
}

# start_lldpd HOST: it gives the host's name as its chassis ID, and hears nothing.
start_lldpd() {
	echo "127.0.0.1 $1" >>/etc/hosts
	ip netns exec "$1" busybox unshare -u busybox sh -c "busybox hostname $1 &&
		exec lldpd -d -L /bin/true -I none -u $PWD/lldpd${1: -1}.sock" 2>/dev/null &
}

# start NAME [FLAG]
start() {
	local command
	case $1 in
	manager) command=(ualfmd --state-dir "$PWD/state${2:-}") ;;
	sw?) command=(ip netns exec "$1" ualswitchd) ;;
	node2) command=(ip netns exec "$1" ualnoded) ;;
	node?) command=("$TOP/tests/lab/amd/on-amd-host" ualnoded) ;;
	esac
	"${command[@]}" --config "$1.yaml" "${@:2}" 2> >(sed -u "s/^/$1: /" >&2) &
	daemons[$1]=$!
}

stop() {
	kill -KILL "${daemons[$1]}"
	wait "${daemons[$1]}" || true
}

setup() {
	local name
	wire
	write_settings
	start_lldpd sw0
	start_lldpd sw1
	for name in manager sw0 sw1 node0 node1; do start "$name"; done
	await_status '.accelerators.total == 4 and .switches.up == 2'
}

teardown() {
	local name
	for name in sw0 sw1 node2; do
		remove_namespace "$name"
	done
	unload_standin
	eventually test ! -e /sys/class/net/c00 -a ! -e /sys/class/net/c01 -a ! -e /sys/class/ualink/ualink0
}

# total NAME: of the four devices.
total() {
	echo $(($(held 1 "$1") + $(held 2 "$1") + $(held 3 "$1") + $(held 4 "$1")))
}

# await_link LINK STATE
await_link() {
	eventually json_is ".state == \"$2\"" ualctl link show "$1" -o json
}

# only_planned LINKS: no probe has crossed just these.
only_planned() {
	eventually json_is "map(select(.source == \"plan\").name) | join(\" \") == \"$1\"" \
		ualctl link list -o json
}

# set_vpod BUS VPOD [MEMBER...]: as the operator does with AMD's tools, where the agent cannot.
set_vpod() {
	local files=/sys/kernel/ifoe_standin/0000:0$1:00.0/ualink/tools
	echo "$2" >"$files/vpod_id"
	echo $(($# - 2)) >"$files/vpod_size"
	(($# == 2)) || echo "${*:3}" >"$files/vpod_active_accels"
	echo true >"$files/commit"
}

# await_vpod NAME JQ
await_vpod() {
	eventually json_is "$2" ualctl vpod show "$1" -o json
}

test_amd_nodes_are_run_by_the_manager() {
	local resets writes key
	# The plan has two of accelerator 1's cables the wrong way round.
	sed 's/swp10/swpX/; s/swp12/swp10/; s/swpX/swp12/' plan.csv | ualctl cabling assume -
	ualctl vpod create train --accels 0,2,3 --encrypt --no-wait
	await_vpod train '.state == "pending" and any(.pending[]; .detail // "" |
		test("accelerator 2 is in vPod 0 for amdgpu; .* set vPod 1 with the members 0,2-3"))'
	set_vpod 3 1 0 2 3
	set_vpod 4 1 0 2 3
	await_vpod train '.state == "ready"'
	holds 1 members 0,2-3
	holds 4 local 2-3

	resets=$(total resets) key=$(held 1 send)
	ualctl vpod rotate-key train
	[[ $(held 1 send) != "$key" ]] || fail "the key is the same"
	holds 4 send "$(held 1 send)"
	# Accelerator 3 lacks port 3, so its peers avoid that plane for it alone.
	holds 1 path.3.3 2
	holds 1 path.3.2 3
	ualctl drain link 0/0
	holds 1 path.0.2 1
	holds 3 path.0.0 1
	ualctl undrain link 0/0
	holds 1 path.0.2 0
	ip -n sw1 link set swp01 down
	eventually holds 1 path.1.2 0
	await_link 0/1 down
	ip -n sw1 link set swp01 up
	eventually holds 1 path.1.2 1
	# The agent moves its own paths before the manager has heard of the link.
	await_link 0/1 up
	ualctl status --wait
	expect_eq "$resets" "$(total resets)" resets

	writes=$(total writes)
	stop node0
	await_status '.nodes.up == 1'
	start node0
	await_status '.nodes.up == 2 and .settled'
	expect_eq "$writes" "$(total writes)" writes

	mkdir "$kfd/proc/100"
	echo 4096 >"$kfd/proc/100/vram_3"
	eventually json_is '.open_windows == 1' ualctl accel show 2 -o json
	expect_exit 1 'interrupts accelerators 0,2-3; .*--force' ualctl vpod add train --accels 1
	expect_exit 0 'interrupt.* 0,2-3' ualctl vpod add train --accels 1 --dry-run --force
	expect_eq "$resets" "$(total resets)" resets
	set_vpod 3 1 0 1 2 3
	set_vpod 4 1 0 1 2 3
	ualctl vpod add train --accels 1 --force
	holds 2 send "$(held 3 send)"
	expect_eq '0 1 2 3' "$(</sys/kernel/ifoe_standin/0000:01:00.0/ualink/vpod_active_accels)"
	only_planned '1/0 1/2'
	eventually json_is 'map(select(.name == "0/0"))[0].node_end.total.rx_frames | tonumber > 0' \
		ualctl link counters -o json
}

test_amd_gpus_are_not_free_until_amdgpu_agrees() {
	ualctl cabling assume plan.csv
	set_vpod 3 1 0 2 3
	set_vpod 4 1 0 2 3
	ualctl vpod create train --accels 0,2,3
	ualctl vpod remove train --accels 3 --no-wait
	eventually json_is '.state == "quarantined"' ualctl accel show 3 -o json
	expect_exit 1 'quarantined: it is still in vPod 1 for amdgpu' ualctl vpod create serve --accels 3
	eventually json_is 'map(.kind + " " + .part) | index("driver_disagrees node1")' \
		sh -c 'ualctl doctor -o json || true'

	# The leaver's own word is not enough, while the GPU beside it has it for a peer.
	set_vpod 4 0
	eventually sh -c 'ualctl vpod create serve --accels 3 2>&1 | grep "still a peer of accelerator 2"'
	await_vpod train '.state == "pending"'
	set_vpod 3 1 0 2
	await_vpod train '.state == "ready"'
	eventually json_is '.state == "free"' ualctl accel show 3 -o json
}

test_amd_error_rates_reach_the_doctor_and_the_history() {
	ualctl cabling assume plan.csv
	# That is 8e-5 of a port's 10 Gb/s.
	echo 400 >"$standin/0000:02:00.1/fec"
	# The counter has leapt, which a new manager does not see.
	stop manager
	start manager
	await_status '.findings | map(.kind + " " + .part) == ["degrading 1/1"]'
	expect_exit 1 'node0 a1p1 receives [789]\..e-05 of bits wrong' ualctl doctor
	json_is 'map(.serial) == ["GPU-0000:03:00.0", "GPU-0000:04:00.0"]' \
		ualctl hardware list --node node1 --kind accelerator -o json
	eventually json_is '.hardware[0].degrading and .hardware[0].temperature_c == null and
		.history.hours[0].signal.pre_fec_ber > 5e-5' ualctl link show 1/1 -o json
	expect_exit 0 'node0 +a1p1 .*e-05 degrading' ualctl link show 1/1
	expect_exit 0 '1/1 .*e-05' ualctl link list --worst
	expect_exit 1 'node9' ualctl hardware list --node node9
}

# All that a write would change, by each device's own account.
devices() {
	echo "amd: $(total writes) writes, $(total pings) pings"
	ualcfg -n node2 show | jq -c 'map([.config_writes, .ports[].ifname])'
	for name in sw0 sw1; do
		bridge -n "$name" -batch - <<<$'vlan show\nfdb show' | grep -E 'PVID|static' | sort
	done
}

test_amd_and_ualink_nodes_are_observed_with_no_write() {
	local name before
	ualctl cabling assume plan.csv
	ualctl vpod create train --accels 0,1
	set_vpod 3 2 2 3
	set_vpod 4 2 2 3
	ualctl vpod create serve --accels 2,3
	for name in manager sw0 sw1 node0 node1; do stop "$name"; done
	# What is left is as another manager would leave it: node1 has no record of ours, and node2 has
	# one accelerator of ualink.ko, one of whose ports is not bound. And a link has gone down.
	rm -r node1
	set_vpod 3 0
	set_vpod 4 0
	ip -n node2 link add first up type veth peer name second
	ualcfg -n node2 new 0x21 first none
	ualcfg -n node2 set 0x21 --id 40 --vpod 9 --members 40
	printf '%s\n' 'name: node2' 'domain: test' 'slot: 2' "manager: unix:$PWD/nodes.sock" \
		"lldpd_socket: $PWD/lldpd2.sock" 'cdi_directory: ""' \
		'accelerators: [{guid: 21, ports: [first, second]}, {guid: 22, ports: a}]' >node2.yaml
	start_lldpd node2
	ip -n sw1 link set swp01 down
	before=$(devices)

	echo 'observe_only: true' >>node1.yaml
	start node1
	for name in sw0 sw1 node2 manager node0; do start "$name" --observe-only; done
	await_status '.observe_only and .accelerators.total == 5 and .switches.up == 2'
	eventually json_is 'map([.name, .accelerators]) ==
		[["train", [0, 1]], ["vpod-1000002", [2, 3]], ["vpod-9", [40]]]' ualctl vpod list -o json
	expect_eq "$(grep -v swp01 plan.csv | sort)" "$(ualctl cabling export --format csv | sort)" cabling
	expect_exit 1 '0/1|a0p1' ualctl doctor
	eventually json_is 'map(select(.name == "0/0"))[0].node_end.age_seconds' ualctl link counters -o json
	expect_exit 1 'observ' ualctl vpod delete train --force
	expect_eq "$before" "$(devices)" devices

	# The control: each kind of agent has something to write, and does so once it may.
	for name in node0 node2; do
		stop "$name"
		start "$name"
	done
	eventually holds 1 path.1.1 0
	[[ $(devices) != "${before%%,*}"* ]] || fail "the count of writes has not risen"
	eventually json_is 'length == 2 and .[0].ports[1].ifname == "second"' ualcfg -n node2 show
}
