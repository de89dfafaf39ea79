# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Wrong LLDP on small-8, through the real lldpd, under checked traffic.

# lldp HOST ARGUMENT...
lldp() {
	lldpcli -u "/run/uallab/$1/lldpd.socket" "${@:2}"
}

# port_ids ifname|macaddress: what node1 sends.
port_ids() {
	lldp node1 configure lldp portidsubtype "$1"
	lldp node1 update
}

# strays SECONDS: on every link of accelerator 4, and on tray0-sw0's ends of its links.
strays() {
	ip netns exec node1 "$TOP/tests/lab/send_lldp.py" "$1" a0p{0..5}
	ip netns exec tray0-sw0 "$TOP/tests/lab/send_lldp.py" "$1" swp{1..8}
}

hears_a_stray() {
	[[ $(lldp "$1" -f keyvalue show neighbors) == *port.mac=02:fe:* ]]
}

teardown() {
	strays 0
	port_ids ifname
	reset_rack
}

test_stray_senders_and_mac_port_ids_change_nothing() {
	local before
	ualctl vpod create pod --accels 0,4
	await_whole_rack
	before=$(device_state)
	start_traffic 0 4

	strays 600
	eventually hears_a_stray node1
	eventually hears_a_stray tray0-sw0
	# Each switch reports in order, so the warning also shows that the strays have been reported.
	port_ids macaddress
	await_status 'any(.warnings[]; .detail | test("24 links up.*MAC address"))'
	ualctl doctor >findings || (($? == 1))
	! grep -E 'swapped|moved' findings || fail "the doctor blames the cables"
	traffic_flows

	port_ids ifname
	await_status '.warnings == []'
	finish_traffic
	expect_eq "$before" "$(device_state)"
	json_is 'length == 0' ualctl event list --kind links_moved -o json
}
