# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The driver's management interface, with no daemon.

setup() {
	ip -batch - <<-END
		netns add host
		link add cable up type veth peer name port netns host
	END
	ip -n host link set port up
	ualcfg -n host new 0xabc port
}

teardown() {
	ip netns del host
	eventually test ! -e /sys/class/ualink/ualink0
	eventually test ! -e /sys/class/net/cable
}

unprivileged() {
	ip netns exec host setpriv --bounding-set -net_admin "$@"
}

test_changes_need_cap_net_admin() {
	expect_exit 1 'not permitted' unprivileged ualcfg set 0xabc --id 3
	expect_exit 1 'not permitted' unprivileged ualcfg del 0xabc
	expect_exit 1 'not permitted' unprivileged ualcfg new 0xdef none
	json_is 'length == 1 and .[0].config_writes == 0' unprivileged ualcfg show
}

test_a_bad_configuration_is_refused_whole() {
	ualcfg -n host set 0xabc --term 5 --id 3 --vpod 9 --members 3,1023 --planes 7 --domain-id 12
	expect_exit 1 'ualcfg: .' ualcfg -n host set 0xabc --id 1024
	expect_exit 1 'term' ualcfg -n host set 0xabc --term 4 --planes 8 --domain-id 13
	expect_exit 1 'member' ualcfg -n host set 0xabc --members 4 --planes 8
	json_is '[.term, .id, .vpod, .members, .ports[0].plane, .config_writes, .domain_id] ==
		[5, 3, 9, [3, 1023], 7, 1, "12"]' ualcfg -n host show 0xabc
	json_is 'length == 0' ualcfg show
}

test_a_device_serves_a_port_or_a_bridge_but_not_both() {
	ip -n host link add switch type bridge
	expect_exit 2 busy ip -n host link set port master switch
	ualcfg -n host bind 0xabc 0 none
	ip -n host link set port master switch
	expect_exit 1 'bridge, bond or macvlan' ualcfg -n host bind 0xabc 0 port
	ip -n host link set port nomaster
	ualcfg -n host bind 0xabc 0 port
}

test_keys_are_read_back_by_id_and_erased_with_the_vpod() {
	local set=(ualcfg -n host set 0xabc) secret
	secret=$(printf '5e%.0s' {1..32})
	expect_exit 1 'needs a vPod' "${set[@]}" --keys 0 0 0
	"${set[@]}" --id 3 --vpod 9 --members 3 --keys 11 12 11 --secret 11 "$secret"
	expect_exit 1 'only one slot' "${set[@]}" --keys 11 11 11
	expect_exit 1 'send key' "${set[@]}" --keys 11 0 12
	expect_exit 1 'with encryption' "${set[@]}" --plain --secret 11 "$secret"
	expect_exit 1 'cannot turn plain' "${set[@]}" --plain
	json_is '.can_encrypt and .encryption == {slots: ["11", "0"], send: "11"}' unprivileged ualcfg show 0xabc
	"${set[@]}" --vpod 10
	json_is '.encryption == {slots: ["0", "0"], send: "0"}' ualcfg -n host show 0xabc
}

test_link_changes_are_announced() {
	eventually json_is '.ports[0].carrier' ualcfg -n host show 0xabc
	ualcfg -n host monitor >events 2>started &
	eventually test -s started
	ip link set cable down
	eventually json_is '.event == "port_change" and .ifname == "port" and .carrier == false' tail -n1 events
	ip link set cable up
	eventually json_is '.event == "port_change" and .carrier' tail -n1 events
}

test_the_udev_rule_names_the_device_and_gives_it_to_the_group() {
	grep -q ^ualink: /etc/group || echo ualink:x:4242: >>/etc/group
	mkdir -p /run/udev/rules.d
	cp "$TOP/udev/60-ualink.rules" /run/udev/rules.d/
	# Only our rule: the distribution's are slow to read in emulation.
	mount -t tmpfs tmpfs /lib/udev/rules.d
	udevadm test /sys/class/ualink/ualink0
	umount /lib/udev/rules.d
	expect_eq "ualink 660" "$(stat -Lc '%G %a' /dev/ualink/by-guid/0x0000000000000abc)"
}
