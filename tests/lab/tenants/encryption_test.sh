# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Encrypted vPods under the real manager. UALLAB_ROTATIONS sets the number of rotations.
# shellcheck source=tests/lab/tenants/lib.sh
source "$TOP/tests/lab/tenants/lib.sh"

# What `ualperf access` stores.
payload=$(printf 'ff%.0s' {1..16})
# The netlink attributes SECRET_KEY and SECRET, up to the secret itself.
before_secret='0C001800.{16}24001900'

setup_file() {
	modprobe nlmon
	printf 'netns exec %s ip link add name nlmon up type nlmon\n' node0 node2 | ip -batch -
	reset_rack
}

setup() {
	set_timeout 30000
}

teardown() {
	uallab restore all
	delete_all_vpods
}

create_private() {
	change vpod create private --accels 0,4,5,8 --encrypt
}

# Root on a node can see every secret that the node is given.
sniff_netlink() {
	ip netns exec "$1" tcpdump -Z root --immediate-mode -U -i nlmon -w "$1.pcap" 2>"$1.log" &
	eventually grep -q listening "$1.log"
}

# secrets_of NODE COUNT: prints them, if it has had so many.
secrets_of() {
	basenc --base16 -w0 "$1.pcap" | grep -oP "$before_secret\K.{64}" | uniq >"$1.secrets"
	(($(wc -l <"$1.secrets") >= $2)) && cat "$1.secrets"
}

# read_secrets NODE COUNT: sets $secrets.
read_secrets() {
	eventually secrets_of "$@"
	mapfile -t secrets <"$1.secrets"
}

key_count() {
	ualctl vpod show private -o json | jq .key_count
}

holds_one_key() {
	json_is '.encryption | .send != "0" and (.slots | index("0"))' driver show "$1"
}

# store_seen_by_a_switch FROM TO FILE: the requests of a store of 64 KiB, as one switch had them.
store_seen_by_a_switch() {
	export_window "$2" 64K
	record tray0-sw0 "$3.all"
	ualperf access --from "$1" --handle "$handle" --length 64K
	eventually awk 'length > 8192 { full = 1 } END { exit !full }' "$3.all"
	requests "$3.all" "$1" >"$3"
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

test_replayed_changed_and_plain_frames_change_nothing() {
	local recorded
	sniff_netlink node2
	create_private
	export_window 4 8
	record_add 8
	recorded=$frame
	for _ in {1..10}; do echo "$port $frame"; done | refused_as rx_replayed
	put 40 "$(printf %016x $((16#${frame:80:16} + 1000)))"
	refused_as rx_bad_tag <<<"$port $frame"

	read_secrets node2 1
	read -r port frame < <(ualforge open "${secrets[0]}" <<<"$port $recorded")
	renew
	put 20 01
	put 40 "$(printf %016x $((16#${frame:80:16} + 1000)))"
	sealed | refused_as rx_not_encrypted
	window_holds 1

	ualforge seal "${secrets[0]}" <<<"$port $frame" | send_from node2
	eventually window_holds 2
}

test_rotations_lose_nothing_and_a_rebooted_member_rejoins() {
	local rotations=${UALLAB_ROTATIONS:-10} first round bad_tags
	create_private
	first=$(key_count) bad_tags=$(counter 4 rx_bad_tag)
	start_traffic 0 4 4 0
	for ((round = 0; round < rotations; round++)); do change vpod rotate-key private; done
	expect_eq $((first + rotations)) "$(key_count)" "keys so far"
	holds_one_key 4
	expect_eq "$bad_tags" "$(counter 4 rx_bad_tag)" "frames with a bad tag"

	uallab fail node node2
	uallab restore node node2
	eventually holds_one_key 8
	can_reach 8 4
	(($(key_count) > first + rotations)) || fail "the rebooted member was given a used key"
	traffic_flows
	finish_traffic
}

# as_protobuf_prints HEX
as_protobuf_prints() {
	local at byte
	for ((at = 0; at < ${#1}; at += 2)); do
		byte=$((16#${1:at:2}))
		case $byte in
		9) printf '\\t' ;;
		10) printf '\\n' ;;
		13) printf '\\r' ;;
		34 | 39 | 92) printf '\\%b' "\\x${1:at:2}" ;;
		*) if ((byte < 32 || byte > 126)); then printf '\\%03o' $byte; else printf %b "\\x${1:at:2}"; fi ;;
		esac
	done
	echo
}

# shows_a_secret FILE: raw, or in the text that a program might make of it.
shows_a_secret() {
	local secret
	for secret in "${secrets[@]}"; do
		echo "$secret"
		basenc -d --base16 <<<"$secret" | base64
		as_protobuf_prints "$secret"
	done >texts
	basenc --base16 -w0 "$1" >"$1.hex"
	LC_ALL=C grep -qaiFf texts "$1" "$1.hex"
}

test_no_key_is_in_a_log_event_dump_metric_backup_or_bundle() {
	local config=/run/uallab/manager/config.yaml log logs=()
	uallab stop manager
	grep -q ^metrics_listen "$config" || echo 'metrics_listen: 127.0.0.1:9341' >>"$config"
	uallab start manager
	await_whole_rack
	sniff_netlink node0
	create_private
	change vpod rotate-key private
	read_secrets node0 2

	mkdir seen
	ualctl event list -o json >seen/events
	ualctl vpod show private -o json >seen/vpod
	curl -sSf --noproxy '*' http://127.0.0.1:9341/metrics >seen/metrics
	grep -l private seen/{events,metrics} | wc -l | grep -qx 2
	ualctl backup seen/backup
	for log in /run/uallab/{manager,node0}/ual*.log; do logs+=(--log "$log"); done
	ualctl support-bundle -f bundle.tar.gz "${logs[@]}"
	tar -xf bundle.tar.gz -C seen
	driver show 0 >seen/driver
	dmesg >seen/kernel
	# The logs and the manager's database too.
	find seen /run/uallab /sys/class/ualink/ualink0/ -type f -readable -exec cat {} + >all 2>/dev/null || true
	# All netlink on that node, replies and dumps too, but for the requests that brought the secrets.
	basenc --base16 -w0 node0.pcap | sed -E "s/$before_secret.{64}//g" >>all

	shows_a_secret node0.pcap || fail "the search misses a secret that is there"
	! shows_a_secret all || fail "a secret has leaked"
}
