# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# ualswitchd on a real bridge. Each test has a namespace with the ports swp1 to swp4, whose far
# ends are h1 to h4. `expect_path "h2 swp1"` means that a frame entered at swp1 and came out at h2.

NS=switch-test
SOCKET=unix:/run/switch-test/gnmi.sock
NI='/network-instances/network-instance[name=DEFAULT]'
M1=02:55:00:00:00:01 M2=02:55:00:00:00:02 M3=02:55:00:00:00:03 M4=02:55:00:00:00:04
STRANGER=02:55:00:00:00:99

inside() { ip netns exec $NS "$@"; }
gnmi() { ualgnmi $SOCKET "$@"; }
port() { echo "/interfaces/interface[name=$1]"; }
access() { echo "/interfaces/interface[name=$1]/ethernet/switched-vlan/config"; }
entry() { echo "$NI/fdb/mac-table/entries/entry[mac-address=$1][vlan=$2]"; }
value_is() { [[ $(gnmi get "$2") == "$1" ]]; }
heard() { grep -qF -- "$1" changes; }

floods() { [[ $(inside ualframe h1 $M1 $M2) == "h2 swp1" ]]; }

# Leaves in the file `events` what the kernel announces from now on.
monitor() {
	stdbuf -oL ip -n $NS -oneline monitor link neigh >events &
	eventually monitor_is_current
}

# Makes a change on lo, and says whether the monitor hears it.
monitor_is_current() {
	local mtu=$((2000 + RANDOM))
	ip -n $NS link set lo mtu $mtu && sleep 0.2 && grep -q "mtu $mtu " events
}

# expect_path ARRIVALS INTERFACE FROM TO [VLAN]
expect_path() {
	expect_eq "$1" "$(inside ualframe "${@:2}")" "frame ${*:2}"
}

# Prints commands for `ip -batch`.
cables() {
	local n
	for n; do
		echo "link add swp$n up type veth peer name h$n"
		echo "link set h$n up"
	done
}

write_config() {
	cat >switch.yaml <<-END
		name: tray1-sw0
		domain: test
		profile: ualoe
		tray: 1
		slot: 0
		ports: [swp*]
		listen: $SOCKET
		lldpd_socket: /run/switch-test/lldpd.socket
		runtime_dir: /run/switch-test
	END
}

# start_agent [FLAG...]
# shellcheck disable=SC2120 # the flags are optional
start_agent() {
	ip netns exec $NS ualswitchd --config switch.yaml "$@" 2> >(tee -a agent.log >&2) &
	agent=$!
	eventually gnmi get /system/state/hostname
}

kill_agent() {
	kill -KILL "$agent"
	wait "$agent" || true
}

subscribe() {
	ualgnmi $SOCKET subscribe "$@" >>changes &
	eventually heard synchronized
	: >changes
}

# join PORT VLAN MAC: adds to the array `operations`.
join() {
	operations+=(replace "$(access "$1")" "{\"access-vlan\": $2}"
		replace "$(entry "$3" "$2")/interface/interface-ref/config/interface" "\"$1\"")
}

# swp1 and swp2 in VLAN 10, swp3 and swp4 in VLAN 20.
start_with_two_vlans() {
	local operations=(replace "$NI/vlans" '{"vlan": [{"vlan-id": 10, "config": {"name": "train"}},
		{"vlan-id": 20, "config": {"name": "serve"}}]}')
	join swp1 10 $M1
	join swp2 10 $M2
	join swp3 20 $M3
	join swp4 20 $M4
	start_agent
	eventually value_is $'"UP"\n"UP"\n"UP"\n"UP"' "$(port '*')/state/oper-status"
	gnmi set election-id 5 "${operations[@]}"
}

kernel_tables() {
	bridge -n $NS vlan show
	bridge -n $NS fdb show br br0 state static | sort
}

is_secured() {
	json_is '.[0] | .master == "br0" and .locked and
		([.learning, .flood, .mcast_flood, .bcast_flood] | any | not)' \
		bridge -n $NS -d -j link show dev "$1"
}

setup() {
	mkdir /run/switch-test
	ip netns add $NS
	{
		echo "link set lo up"
		cables 1 2 3 4
	} | ip -n $NS -batch -
	write_config
}

teardown() {
	remove_namespace $NS
	rm -rf /run/switch-test
}

test_forwards_nothing_until_asked() {
	# The control: an ordinary bridge floods this very frame.
	ip -n $NS -batch - <<-END
		link add plain up type bridge
		link set swp1 master plain
		link set swp2 master plain
	END
	eventually floods
	ip -n $NS link del plain

	stdbuf -oL bridge -n $NS monitor fdb >entries &
	monitor
	start_agent
	expect_path swp1 h1 $M1 $M2
	expect_path swp1 h1 $M1 ff:ff:ff:ff:ff:ff
	is_secured swp1
	# Nor was there a moment with a default VLAN, which would have left its mark here.
	eventually grep -q 'dev swp4 master br0' entries
	! grep 'dev swp. vlan ' entries || fail "a port was in a VLAN"
}

test_forwards_only_between_static_macs_of_one_vlan() {
	start_with_two_vlans
	expect_path "h2 swp1" h1 $M1 $M2
	expect_path "h4 swp3" h3 $M3 $M4
	expect_path "h2 swp1" h1 $M1 $M2 10

	expect_path swp1 h1 $M1 $M3
	expect_path swp1 h1 $M1 $M3 20
	expect_path swp1 h1 $M4 $M3 20
	expect_path swp1 h1 $STRANGER $M2
	expect_path swp2 h2 $M1 $M1
	expect_path swp1 h1 $M1 $STRANGER
	expect_path swp1 h1 $M1 ff:ff:ff:ff:ff:ff
	expect_path swp1 h1 $M1 01:00:5e:00:00:01
	expect_path swp1 h1 $M1 01:80:c2:00:00:00

	# A link-local frame passes the lock, but must not open it for its sender.
	expect_path swp1 h1 $STRANGER 01:80:c2:00:00:0e
	expect_path swp1 h1 $STRANGER $M2
}

test_moves_a_port_and_deletes_a_vlan() {
	start_with_two_vlans
	local operations=(delete "$(entry $M2 10)")
	join swp2 20 $M2
	gnmi set "${operations[@]}"
	expect_path "h3 swp2" h2 $M2 $M3
	expect_path swp2 h2 $M2 $M1
	expect_path swp1 h1 $M1 $M2

	gnmi set delete "$NI/vlans" delete "$NI/fdb/mac-table" delete "$(access '*')"
	expect_path swp2 h2 $M2 $M3
	expect_eq "[]" "$(bridge -n $NS -j vlan show)"
	expect_eq "" "$(bridge -n $NS fdb show br br0 state static)"
}

test_undoes_a_set_that_the_kernel_refuses() {
	start_with_two_vlans
	# A VLAN device cannot have a larger MTU than the device below it.
	modprobe 8021q
	ip -n $NS -batch - <<-END
		link add lower type veth peer name other
		link add link lower name swpv type vlan id 7
	END
	eventually is_secured swpv
	local before operations=(delete "$(entry $M2 10)" update "$NI/vlans/vlan[vlan-id=30]" '{}'
		update "$(port swp1)/config/enabled" false)
	join swp2 30 $M2
	before=$(kernel_tables && gnmi get "$NI")

	expect_exit 1 'cannot set the MTU of port swpv to 9014: .*the Set was undone' \
		gnmi set "${operations[@]}" update "$(port swpv)/config/mtu" 9014
	expect_eq "$before" "$(kernel_tables && gnmi get "$NI")"
	eventually value_is '"UP"' "$(port swp1)/state/oper-status"
	expect_path "h2 swp1" h1 $M1 $M2

	gnmi set "${operations[@]}" update "$(port swpv)/config/mtu" 1414
	json_is '.[0].mtu == 1400' ip -n $NS -j link show swpv
	json_is '.[0].vlans[0].vlan == 30' bridge -n $NS -j vlan show dev swp2
}

# The kernel announces a change of carrier up to a second late, or as soon as it is asked for that
# one interface.
flush_link_events() {
	printf 'link show %s\n' h{1..4} swp{1..4} br0 | ip -n $NS -batch - >/dev/null
}

# expect_no_writes COMMAND...
expect_no_writes() {
	flush_link_events
	monitor
	"$@"
	eventually monitor_is_current
	! grep -v ' lo: ' events || fail "$* wrote to the kernel"
}

# Starts the agent, and sets what start_with_two_vlans has set already.
resume() {
	start_agent
	gnmi set election-id 5 replace "$(access swp1)" '{"access-vlan": 10}'
}

test_restart_writes_nothing_and_forgets_nothing() {
	start_with_two_vlans
	ip -n $NS link set swp4 down
	eventually json_is '.[0].operstate == "LOWERLAYERDOWN"' ip -n $NS -j link show h4
	eventually value_is false "$(port swp4)/config/enabled"
	local before
	before=$(gnmi get "$NI" /ualink "$(port '*')/config" "$(access '*')")
	kill_agent
	expect_path "h2 swp1" h1 $M1 $M2

	# With a delay, the kernel would announce each port again at some time in this test.
	json_is '.[0].linkinfo.info_data.forward_delay == 0' ip -n $NS -d -j link show br0
	expect_no_writes resume

	expect_eq "$before" "$(gnmi get "$NI" /ualink "$(port '*')/config" "$(access '*')")"
	expect_match '"name":"train"' "$before"
	expect_exit 1 'election ID 4:0 is below 5:0' gnmi set election-id 4
}

test_reports_hand_edits_and_can_remove_them() {
	start_with_two_vlans
	subscribe "$(port '*')/ethernet/switched-vlan/state" "$NI"
	expect_path swp1 h1 $STRANGER $M3 20

	bridge -n $NS -batch - <<-END
		vlan add dev swp1 vid 20-22
		fdb add $STRANGER dev swp1 master static vlan 20
		fdb del $M2 dev swp2 master vlan 10
		vlan del dev swp4 vid 20
	END
	eventually heard "$(port swp4)/ethernet/switched-vlan/state/access-vlan deleted"
	eventually heard "$(port swp1)/ethernet/switched-vlan/state/trunk-vlans [10,20,21,22]"
	eventually heard "$NI/vlans/vlan[vlan-id=21]/state/vlan-id 21"
	eventually heard "$(entry $STRANGER 20)/interface/interface-ref/config/interface \"swp1\""
	eventually heard "$(entry $M2 10)/interface/interface-ref/config/interface deleted"
	expect_path "h3 swp1" h1 $STRANGER $M3 20

	# M4 is now an orphan, which the kernel does not let go in the usual way.
	gnmi set delete "$(entry $STRANGER 20)" delete "$(entry $M4 20)" \
		replace "$(access swp1)" '{"access-vlan": 10}'
	eventually heard "$NI/vlans/vlan[vlan-id=21]/state/vlan-id deleted"
	expect_path swp1 h1 $STRANGER $M3 20
	json_is "[.[].mac] | sort == [\"$M1\", \"$M3\"]" bridge -n $NS -j fdb show br br0 state static
}

test_puts_right_what_was_loosened_by_hand() {
	start_with_two_vlans
	kill -STOP "$agent"
	bridge -n $NS link set dev swp1 locked off learning on
	bridge -n $NS link set dev swp2 flood on bcast_flood on
	expect_path "h2 swp1" h1 $STRANGER $M2
	expect_path "h2 swp1" h1 $M1 ff:ff:ff:ff:ff:ff
	kill -CONT "$agent"
	eventually is_secured swp1
	eventually is_secured swp2
	expect_path swp1 h1 $STRANGER $M2
	expect_path swp1 h1 $M1 ff:ff:ff:ff:ff:ff
	expect_path "h2 swp1" h1 $M1 $M2
	eventually grep -q 'port swp1 was unlocked' agent.log

	ip -n $NS link set br0 type bridge vlan_filtering 0 vlan_default_pvid 1
	eventually json_is '.[0].linkinfo.info_data | .vlan_filtering == 1 and .vlan_default_pvid == 0' \
		ip -n $NS -d -j link show br0
	# The default VLAN took each port's PVID with it. That shows, so a manager can repair it.
	eventually value_is '"TRUNK"' "$(access swp1)/interface-mode"
	gnmi set replace "$(access swp1)" '{"access-vlan": 10}'
	expect_path "h2 swp1" h1 $M1 $M2

	ip -n $NS link del br0
	eventually is_secured swp4
	expect_exit 1 'has no value' gnmi get "$NI/fdb/mac-table" "$(access '*')/access-vlan"
}

test_follows_ports_that_come_fail_and_go() {
	start_with_two_vlans
	subscribe "$(port '*')/state/oper-status" "$NI/fdb"
	ip -n $NS -batch - <<-END
		$(cables 5)
		link add uplink type veth peer name unrelated
		link set uplink master br0
		link set h1 down
		link set swp2 down
		link set swp2 name swp22
		link del swp3
	END
	eventually heard "$(port swp5)/state/oper-status \"UP\""
	eventually heard "$(port swp1)/state/oper-status \"DOWN\""
	eventually heard "$(port swp3)/state/oper-status deleted"
	eventually heard "$(entry $M3 20)/state/vlan deleted"
	eventually heard "$(port swp2)/state/oper-status deleted"
	eventually heard "$(entry $M2 10)/interface/interface-ref/state/interface \"swp22\""
	is_secured swp5
	eventually is_secured uplink
	expect_exit 1 'has no value' gnmi get "$(port unrelated)"
	value_is false "$(port swp22)/config/enabled"

	gnmi set update "$(port swp22)/config/enabled" true
	eventually heard "$(port swp22)/state/oper-status \"UP\""
}

test_leaves_another_bridges_port_alone() {
	ip -n $NS link add plain type bridge
	ip -n $NS link set swp4 master plain
	start_agent
	eventually grep -q 'cannot use port swp4: it has another master' agent.log
	json_is '.[0].master == "plain"' ip -n $NS -j link show swp4
	ip -n $NS link set swp4 nomaster
	eventually is_secured swp4
}

test_reads_everything_again_after_an_overrun() {
	start_with_two_vlans
	subscribe "$NI/fdb"
	kill -STOP "$agent"
	{
		printf "link set dev swp1 cost %d\n" {1..7000}
		echo "fdb del $M1 dev swp1 master vlan 10"
		echo "fdb add $STRANGER dev swp3 master static vlan 20"
		echo "link set dev swp2 locked off"
	} | bridge -n $NS -batch -
	kill -CONT "$agent"

	eventually heard "$(entry $M1 10)/state/vlan deleted"
	eventually heard "$(entry $STRANGER 20)/state/vlan 20"
	eventually is_secured swp2
	eventually grep -q "missed some of the kernel's events" agent.log
	! heard $M2 || fail "an entry that did not change was sent again"
}

test_counts_frames() {
	start_with_two_vlans
	expect_path "h2 swp1" h1 $M1 $M2
	expect_path "h2 swp1" h1 $M1 $M2
	expect_eq $'"2"\n"120"\n"2"\n"0"' "$(gnmi get "$(port swp1)/state/counters/in-"{pkts,octets} \
		"$(port swp2)/state/counters/"{out,in}-pkts)"
}

test_reports_neighbours_from_an_lldpd_that_starts_later() {
	start_agent
	subscribe /lldp
	ip netns exec $NS lldpd -d -L /bin/true -u /run/switch-test/lldpd.socket -I swp1,h1 2>/dev/null &
	local control=(lldpcli -u /run/switch-test/lldpd.socket)
	eventually "${control[@]}" configure lldp portidsubtype ifname
	"${control[@]}" configure lldp tx-interval 1
	"${control[@]}" configure system hostname $'caf\xe9'
	"${control[@]}" resume

	local neighbor='/lldp/interfaces/interface[name=swp1]/neighbors/neighbor[id=1]/state'
	eventually heard "$neighbor/port-id \"h1\""
	eventually heard "$neighbor/system-name \"caf\\\\xe9\""
	eventually heard /lldp/state/chassis-id
	! heard 'name=h1' || fail "h1 is no port of the switch"
}

# Everything that the agent would set.
kernel_settings() {
	ip -n $NS -d -j link show | jq -c 'map([.ifname, .master, .flags,
		(.linkinfo | .info_data, .info_slave_data | objects |
			with_entries(select(.key | test("vlan|locked|learning|flood|snooping"))))])'
	kernel_tables
}

test_observe_only_shows_anothers_bridge_and_changes_nothing() {
	start_agent --observe-only
	eventually value_is '"UP"' "$(port swp1)/state/oper-status"
	eventually grep -q 'no bridge br0 to observe' agent.log
	! ip -n $NS link show br0 2>/dev/null || fail "the bridge was made"
	kill_agent

	ip -n $NS -batch - <<-END
		link add br0 up type bridge vlan_filtering 1 vlan_default_pvid 7
		link set swp1 master br0
		link set swp2 master br0
	END
	bridge -n $NS fdb add $M2 dev swp2 master static vlan 7
	eventually floods
	local before
	before=$(kernel_settings)
	echo 'observe_only: true' >>switch.yaml
	start_agent
	value_is true /ualink/state/observe-only
	value_is '"UP"' "$(port swp1)/state/oper-status"
	value_is 7 "$(access swp1)/access-vlan"
	value_is '"swp2"' "$(entry $M2 7)/interface/interface-ref/state/interface"
	expect_eq '"DYNAMIC"' "$(gnmi get "$(entry '*' 7)/state/entry-type")"
	value_is '"swp1"' "$(entry $M1 7)/interface/interface-ref/state/interface"
	expect_exit 1 'only observes' gnmi set election-id 5
	expect_exit 1 'only observes' gnmi set delete "$(entry $M2 7)"
	value_is '"0"' /ualink/state/election-id-high
	expect_eq "$before" "$(kernel_settings)"

	ip -n $NS link set br0 type bridge vlan_default_pvid 8
	eventually value_is 8 "$(access swp1)/access-vlan"
}

test_takes_over_anothers_bridge_only_if_the_file_names_it() {
	ip -n $NS -batch - <<-END
		link add br0 up type bridge vlan_filtering 1
		link set swp1 master br0
		link set swp2 master br0
	END
	eventually floods
	refuses() {
		local before
		flush_link_events
		before=$(kernel_settings)
		expect_exit 1 'bridge br0 exists, and ualswitchd did not make it' \
			inside timeout 60 ualswitchd --config switch.yaml
		expect_eq "$before" "$(kernel_settings)"
	}
	refuses
	# The bridge's own settings are now ours, but its ports' are not.
	ip -n $NS link set br0 type bridge vlan_default_pvid 0 mcast_snooping 0
	refuses

	# The control, also for the comparison.
	local before
	before=$(kernel_settings)
	echo 'bridge: br0' >>switch.yaml
	start_agent
	is_secured swp1
	[[ $before != "$(kernel_settings)" ]] || fail "the comparison sees no change"
}

test_leaves_a_bridge_alone_that_took_the_place_of_its_own() {
	start_agent
	kill -STOP "$agent"
	ip -n $NS -batch - <<-END
		link del br0
		link add br0 up type bridge
		link set swp1 master br0
		link set swp2 master br0
	END
	kill -CONT "$agent"
	eventually grep -q 'ualswitchd did not make it' agent.log
	eventually floods
	ip -n $NS link del br0
	eventually is_secured swp1
}

test_knows_its_own_bridge_again() {
	start_with_two_vlans
	kill_agent
	bridge -n $NS link set dev swp1 locked off
	start_agent
	is_secured swp1

	# Older versions gave it no alias.
	kill_agent
	ip -n $NS link set br0 alias ''
	expect_no_writes resume
	expect_path "h2 swp1" h1 $M1 $M2
	ip -n $NS link set br0 type bridge mcast_snooping 1
	eventually grep -q 'restored the settings of bridge br0' agent.log
}

test_refuses_a_bad_start_and_changes_nothing() {
	refuses() {
		write_config
		sed -i "$2" switch.yaml
		expect_exit 1 "$1" inside "${@:3}" ualswitchd --config switch.yaml
		! ip -n $NS link show br0 2>/dev/null || fail "the bridge was made"
	}
	refuses 'ports.*no port is named' '/^ports/d'
	refuses 'tray' 's/^tray:.*/tray: -1/'
	refuses '--insecure' 's/^listen:.*/listen: 198.18.1.1:9339/'
	refuses 'interface h1 is not a bridge' '1i bridge: h1'
	refuses 'CAP_NET_ADMIN' '' setpriv --bounding-set -net_admin
	echo '{"format":' >/run/switch-test/state.json
	refuses 'state.json.*damaged' ''
	expect_eq '{"format":' "$(</run/switch-test/state.json)"

	rm /run/switch-test/state.json
	start_agent
	expect_exit 1 'another ualswitchd uses' inside ualswitchd --config switch.yaml
	kill -TERM "$agent"
	wait "$agent"
}
