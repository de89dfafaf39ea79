# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Forged frames in a plain vPod. The forger has seen a member's request, with its handle and context.
# Of its accelerators, 8 is in another vPod, and 9 and 10 are members. A forged request that runs
# uses up its sender's next sequence number, so each test has senders of its own.
# shellcheck source=tests/lab/tenants/lib.sh
source "$TOP/tests/lab/tenants/lib.sh"

setup_file() {
	reset_rack
	change apply --prune --force -f - <<-END
		vpods:
		  - {name: victim, accelerators: 0 1 4 5 9 10}
		  - {name: other, accelerators: 6 8}
	END
}

setup() {
	set_timeout 30000
	export_window 4 8
}

# variants PORT ID: $frame as it is, from ID's address, and from ID's address and ID.
variants() {
	local frame=$frame
	echo "$1 $frame"
	put 10 "$2"
	echo "$1 $frame"
	put 24 "$2"
	echo "$1 $frame"
}

# with_tags TAGS...: each frame of the input as it is, and with each of these before its EtherType.
with_tags() {
	local port frame tags
	while read -r port frame; do
		for tags in '' "$@"; do echo "$port ${frame::24}$tags${frame:24}"; done
	done
}

test_no_address_id_or_vlan_tag_gets_a_frame_through_the_switch() {
	local vlans theirs ours
	vlans=$(ualctl vpod list -o json | jq -r 'sort_by(.name) | map(.vlan) | @tsv')
	printf -v ours 8100%04x "${vlans%$'\t'*}"
	printf -v theirs 8100%04x "${vlans#*$'\t'}"
	record_add 0
	renew
	# A flow label, by which the target's node knows these frames.
	put 15 0bad
	record node1 arrived

	{
		variants "$port" 0008
		echo "a1${port#a0} $frame"
	} | ualforge seal | with_tags "$theirs" 81000000 "$ours$theirs" "88a8${ours:4}$theirs" >forged
	expect_eq 20 "$(wc -l <forged)" "forged frames"
	send_from node2 <forged
	window_holds 1

	put 15 100d
	sealed | send_from node0
	eventually window_holds 2
	eventually grep -q '88b5..100d' arrived
	expect_eq 0 "$(grep -c '88b5..0bad' arrived)" "forged frames that reached the target's node"
}

test_the_target_refuses_a_member_with_anothers_id_context_or_vpod() {
	local own
	record_add 1
	renew
	variants "$port" 0009 | ualforge seal >forged
	sed -n 2p forged | refused_as rx_bad_source
	sed -n 3p forged | refused_as rx_bad_context

	record_add 9
	renew
	own=$frame
	put 28 "$(printf %08x "$(driver show 6 | jq .vpod)")"
	sealed | refused_as rx_wrong_vpod
	window_holds 2

	frame=$own
	sealed | send_from node2
	eventually window_holds 3
}

test_replays_and_guessed_handles_change_nothing() {
	local bit at byte
	record_add 10
	for _ in {1..10}; do echo "$port $frame"; done | refused_as rx_duplicates

	# Every handle that is one bit from the true one.
	for bit in {0..127}; do
		renew
		at=$((96 + bit / 8))
		printf -v byte %02x $((16#${frame:2*at:2} ^ 1 << bit % 8))
		echo "$port ${frame::2*at}$byte${frame:2*at+2}"
	done >guesses
	ualforge seal <guesses | refused_as rx_bad_handle
	window_holds 1

	renew
	sealed | send_from node2
	eventually window_holds 2
}
