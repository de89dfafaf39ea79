# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Who can read an encrypted vPod's frames.
# shellcheck source=tests/lab/tenants/encrypted.sh
source "$TOP/tests/lab/tenants/encrypted.sh"

# What `ualperf access` stores.
payload=$(printf 'ff%.0s' {1..16})

# has_a_long_request FILE FROM: fills FILE with the requests in FILE.all.
has_a_long_request() {
	requests "$1.all" "$2" >"$1" && awk 'length > 800 { full = 1 } END { exit !full }' "$1"
}

# store_seen_by_a_switch FROM TO FILE: the requests of a store of 64 KiB, as one switch had them.
store_seen_by_a_switch() {
	export_window "$2" 64K
	record tray0-sw0 "$3.all"
	ualperf access --from "$1" --handle "$handle" --length 64K
	eventually has_a_long_request "$3" "$1"
}

# readable FILE SECRET...: the number of its frames in which these secrets show the payload.
readable() {
	ualforge open "${@:2}" <"$1" >opened
	grep -c "$payload" opened || true
}

test_a_switch_sees_no_payload_and_a_member_that_left_reads_no_more() {
	sniff_netlink node0
	sniff_netlink node2
	create_private
	change vpod create open --accels 1,6
	store_seen_by_a_switch 1 6 plain
	grep -q "$payload" plain
	store_seen_by_a_switch 0 4 old

	change vpod remove private --accels 8
	eventually json_is '.key_count == 2 and .key_pending == []' ualctl vpod show private -o json
	json_is '.encryption == null' driver show 8
	store_seen_by_a_switch 0 5 new
	expect_eq 0 "$(cat old.all new.all | grep -c "$payload")" "frames that show the payload"

	read_secrets node2 1
	expect_eq "$(wc -l <old)" "$(readable old "${secrets[@]}")" "old frames that the leaver reads"
	expect_eq 0 "$(readable new "${secrets[@]}")" "new frames that the leaver reads"
	read_secrets node0 2
	expect_eq "$(wc -l <new)" "$(readable new "${secrets[@]}")" "new frames that a member reads"
}
