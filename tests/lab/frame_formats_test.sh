# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# What the manager chooses of the frames, and what it reports of them.

MANAGER_CONFIG=/run/uallab/manager/config.yaml

setup_file() {
	cp "$MANAGER_CONFIG" "$MANAGER_CONFIG.lab"
}

setup() {
	set_timeout 30000
	ualctl vpod create formats --accels 0,4 --timeout 120
}

teardown() {
	set_timeout 10000
	if ! cmp -s "$MANAGER_CONFIG.lab" "$MANAGER_CONFIG"; then
		cp "$MANAGER_CONFIG.lab" "$MANAGER_CONFIG"
		restart_manager
	fi
	reset_rack
}

restart_manager() {
	uallab stop manager
	uallab start manager
	await_whole_rack
}

# with_encapsulation WORD: the lab's own configuration, but for that key.
with_encapsulation() {
	sed "/^encapsulation:/d" "$MANAGER_CONFIG.lab"
	echo "encapsulation: $1"
}

test_the_encapsulation_changes_under_traffic() {
	local -A ether_types=([udp]=0x0800 [raw]=0x88b5)
	local word
	with_encapsulation tcp >bad.yaml
	expect_exit 1 'encapsulation: "tcp" is not known; write raw or udp' \
		ualfmd --config bad.yaml --check-config

	start_traffic 0 4
	for word in udp raw; do
		with_encapsulation "$word" >"$MANAGER_CONFIG"
		restart_manager
		traffic_flows
		ip netns exec node1 tcpdump -Z root -e -n -i a0p0 -c 20 'ether[0:2] = 0x0255' >frames
		expect_eq 20 "$(grep -c "ethertype .*(${ether_types[$word]})" frames)" "frames of type $word"
	done
	finish_traffic
}

test_status_names_a_peer_that_speaks_frame_version_1() {
	local plane vpod probe
	read -r plane vpod < <(driver show 0 | jq -r '"\(.ports[0].plane) \(.vpod)"')
	# From 4 to 0: the addresses, then a header of version 1, and zeros for the rest.
	printf -v probe '0255%04x0000 0255%04x0004 88b5 000000f0 01 04 0000 0020 0004 0000 %08x %0104d' \
		"$plane" "$plane" "$vpod" 0
	# Or 4 would be heard in today's version a moment later.
	uallab fail node node1 --silent
	ualforge seal <<<"swp1 ${probe// /}" | ip netns exec tray0-sw0 ualforge send
	await_status 'any(.warnings[]; .name == "node0" and (.detail | test("frame version 1.* accelerators 4$")))'
	expect_match 'frame version 1' "$(ualctl status)"

	uallab restore all
	await_status 'all(.warnings[]; .detail | test("frame version") | not)'
}
