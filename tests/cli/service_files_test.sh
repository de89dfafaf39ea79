# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The files of packaging/systemd: configuration, units and catalog.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"

readonly daemons=(ualfmd ualnoded ualswitchd) files=$TOP/packaging/systemd

# The packaged file, with groups that every machine has.
default_config() {
	sed -E 's/^(admin|reader)_group: .*/\1_group: root/' "$files/$1.yaml"
}

# refuses DAEMON LINE PATTERN: with LINE first, in place of any other with its key.
refuses() {
	{
		echo "$2"
		default_config "$1" | grep -v "^${2%%:*}:"
	} >bad.yaml
	refused 1 "^$1: bad.yaml:1: $3" "$1" --config bad.yaml --check-config
}

test_default_files_pass_as_they_are_and_with_every_key_and_line_ending() {
	local daemon file
	ualctl pki init --ca ca
	ualctl pki issue manager ualfmd --ca ca --host 192.0.2.1
	ualctl pki issue switch ualswitchd --ca ca --host 192.0.2.7
	ualctl pki issue node node0 --ca ca --slot 0 --out ualnoded
	for daemon in "${daemons[@]}"; do
		default_config "$daemon" >plain.yaml
		sed -E 's/^#([a-z_]+:)/\1/; s/^(name: ).*/\1node0/' plain.yaml >full.yaml
		sed -i "s|^tls: .*|tls: $daemon|; s|^switch_ca: .*|switch_ca: ca/ca.crt|" full.yaml
		tr '\n' '\r' <full.yaml >cr.yaml
		sed '1s/^/\xef\xbb\xbf/; s/$/\r/' full.yaml >windows.yaml
		for file in plain full cr windows; do
			"$daemon" --config $file.yaml --check-config
		done
	done
}

test_default_files_show_every_key() {
	local daemon known
	for daemon in "${daemons[@]}"; do
		refuses "$daemon" 'colour: blue' 'unknown key "colour"'
		known=$(sed 's/.*the keys here are //; s/, /\n/g' err | sort)
		expect_eq "$known" "$(grep -oP '^#?\K[a-z_]+(?=:)' "$files/$daemon.yaml" | sort)" "$daemon"
	done
}

test_a_bad_value_is_refused_with_file_line_and_key() {
	local daemon
	for daemon in "${daemons[@]}"; do
		refuses "$daemon" 'insecure: perhaps' 'insecure: .*write true or false'
	done
	refuses ualfmd 'listen: []' 'listen: has no address'
	refuses ualfmd 'node_listen: 9340' 'node_listen: .*has no port'
	refuses ualfmd 'admin_group: no-such-group' 'admin_group: there is no group'
	refuses ualfmd 'state_dir: ""' 'state_dir: is empty'
	refuses ualfmd 'flap_count: 1' 'flap_count: .*from 2 to'
	refuses ualnoded 'slot: first' 'slot: "first" is not allowed'
	refuses ualswitchd 'tray: 127' 'tray: "127" is not allowed'
	printf 'domain: a\rreader_group: root\r' >cr.yaml
	refused 1 'cr.yaml:2: reader_group: .*set admin_group' ualfmd --config cr.yaml --check-config
}

test_plain_text_needs_the_key_or_the_flag() {
	local pair daemon key
	for pair in ualfmd/listen ualfmd/node_listen ualnoded/manager ualswitchd/listen; do
		daemon=${pair%/*} key=${pair#*/}
		refuses "$daemon" "$key: 127.0.0.1:9340" "$key: .*insecure: true"
		"$daemon" --config bad.yaml --check-config --insecure
		echo 'Insecure: Yes' >>bad.yaml
		"$daemon" --config bad.yaml --check-config
	done
}

test_the_packaged_manager_has_no_tcp_listener() {
	expect_eq '' "$(grep -E '^(node_)?listen:' "$files/ualfmd.yaml" | grep -v ': unix:')"
	grep -qx 'admin_group: ualink-admin' "$files/ualfmd.yaml"
}

test_units_are_confined() {
	local pair
	for pair in ualfmd/25 ualnoded/40 ualswitchd/40; do
		grep -qx LimitCORE=0 "$files/${pair%/*}.service"
		systemd-analyze security --offline=true --threshold="${pair#*/}" "$files/${pair%/*}.service"
	done
}

# "NAME ID" for each kind of entry in the source files.
kinds_in() {
	cat "$@" | tr -d ' \n' | grep -oP '\{"\K[a-z-]+","[0-9a-f]{32}' | sed 's/","/ /'
}

test_the_journal_has_the_apis_kinds_of_event() {
	expect_eq \
		"$(grep -oP '^ *EVENT_KIND_\K\w+(?= = [1-9])' "$TOP/proto/ualink/fabric/v1/fabric.proto" |
			tr 'A-Z_' 'a-z-' | sort)" \
		"$(kinds_in "$TOP/daemon/manager/core/event_journal.cc" | cut -d' ' -f1 | sort)"
}

test_catalog_and_manual_explain_each_kind_alike() {
	local name id text row
	kinds_in "$TOP/daemon/manager/core/event_journal.cc" "$TOP/common/base/journal_ids.h" >kinds
	install -D "$files/ualink.catalog" root/usr/lib/systemd/catalog/ualink.catalog
	journalctl --root="$PWD/root" --update-catalog
	journalctl --root="$PWD/root" --list-catalog >listed
	expect_eq "$(cut -d' ' -f2 kinds | sort)" "$(cut -d' ' -f1 listed | sort)" "the catalog's IDs"
	expect_eq "$(wc -l <kinds)" "$(grep -cE '[0-9a-f]{32}' "$TOP/Documentation/reference/events.md")" rows
	while read -r name id; do
		text=$(journalctl --root="$PWD/root" --dump-catalog "$id" | tr -d "'" | tr -s '\n' ' ')
		row=$(grep -F "\`$name\` \`$id\`" "$TOP/Documentation/reference/events.md" | tr -d "\`'")
		text=${text/"-- $id Subject:"/| $name $id |} text=${text/ Defined-By: ualink/.}
		expect_eq "${text/What to do:/|}|" "$row"
	done <kinds
}
