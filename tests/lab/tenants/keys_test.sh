# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Replays, rotations, and where keys must not be.
# shellcheck source=tests/lab/tenants/encrypted.sh
source "$TOP/tests/lab/tenants/encrypted.sh"

key_count() {
	ualctl vpod show private -o json | jq .key_count
}

holds_one_key() {
	json_is '.encryption | .send != "0" and (.slots | index("0"))' driver show "$1"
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
	local rotations=100 first round bad_tags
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
	ualctl pki issue viewer scraper --ca /run/uallab/ca
	curl -sSf --noproxy '*' --cacert scraper/ca.crt --cert scraper/tls.crt --key scraper/tls.key \
		https://127.0.0.1:9341/metrics >seen/metrics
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

	grep -qa ualink_vpod_ready all || fail "what was gathered is not in the search"
	shows_a_secret node0.pcap || fail "the search misses a secret that is there"
	! shows_a_secret all || fail "a secret has leaked"
}
