# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The daemons as a service manager, a journal and several users see them.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/lab/notify.sh
source "$TOP/tests/lab/notify.sh"

# write_config [LINE...]
write_config() {
	printf '%s\n' 'domain: rack1' "listen: $UALCTL_SERVER" "state_dir: $PWD/state" "$@" >ualfmd.yaml
}

start_configured_manager() {
	ualfmd --config ualfmd.yaml "$@" &>>manager.log &
	eventually ualctl vpod list
}

needs_root_and_namespaces() {
	needs_root
	unshare -mn true || skip "it needs mount and network namespaces"
}

# as GROUPS ARGUMENT...: ualctl as another user, who need not reach the build directory.
as() {
	setpriv --reuid 60010 --regid 60010 --groups "$1" ./ualctl "${@:2}"
}

test_the_manager_is_ready_once_it_answers_and_its_status_is_live() {
	play_systemd
	ualfmd --simulate "$TOP/racks/small-8.yaml" --listen "$UALCTL_SERVER" --state-dir state &>manager.log &
	manager=$!
	notified '^READY=1'
	ualctl vpod list
	notified '^STATUS=small, term 1: 8 accelerators, ([0-9]+) of \1 links up, 0 vPods'
	ualctl vpod create train --size 2
	notified '1 vPods \(0 not healthy\)'
	stop_manager TERM
	notified '^STOPPING=1'
	expect_eq 1 "$(grep -c READY notified)"
	(($(grep -c WATCHDOG=1 notified) > 1))
}

test_a_node_without_accelerators_is_ready_and_says_what_to_do() {
	play_systemd
	ualnoded --config "$TOP/packaging/systemd/ualnoded.yaml" &
	notified '^READY=1'
	notified "^STATUS=idle: list this host's accelerators in .*ualnoded.yaml"
}

test_a_manager_that_cannot_listen_takes_no_term_and_is_never_ready() {
	play_systemd
	write_config "node_listen: unix:$PWD/taken"
	touch taken
	refused 1 'taken: that path exists' timeout 60 ualfmd --config ualfmd.yaml
	[[ ! -s notified && ! -e api.sock ]]
	start_configured_manager --node-listen unix:nodes.sock
	notified '^STATUS=rack1, term 1:'
}

test_flags_replace_keys() {
	write_config
	UALCTL_SERVER=unix:other.sock start_configured_manager --listen unix:other.sock --state-dir other
	[[ -d other && ! -e state && ! -e api.sock ]]
}

test_readers_read_admins_change_and_others_do_neither() {
	needs_root_and_namespaces
	chmod 755 .
	cp "$(command -v ualctl)" .
	write_config 'admin_group: 60001' 'reader_group: 60002'
	start_configured_manager
	refused 1 'Permission denied' as 60003 vpod list
	expect_eq '[]' "$(as 60002 vpod list -o json)"
	refused 1 '\(uid 60010, pid [0-9]+, "ualctl"\) may not change the fabric' as 60002 vpod delete a
	# These get as far as looking for it.
	refused 1 '^ualctl: vpod "a"' as 60003,60001 vpod delete a
	refused 1 '^ualctl: vpod "a"' ualctl vpod delete a
}

test_by_default_only_root_and_whoever_started_the_manager_change_the_fabric() {
	needs_root_and_namespaces
	local server tcp starter=(setpriv --reuid 60020 --regid 60020 --clear-groups)
	chmod 777 .
	cp "$(command -v ualctl)" "$(command -v ualfmd)" "$TOP/racks/small-8.yaml" .
	umask 0
	"${starter[@]}" ./ualfmd --simulate small-8.yaml --state-dir state --listen "$UALCTL_SERVER" \
		--listen 127.0.0.1:0 --insecure &>manager.log &
	ualctl status --wait --timeout 300
	eventually grep -q 'Fabric on 127' manager.log
	tcp=$(grep -oP 'Fabric on \K127\S+' manager.log)
	for server in "$UALCTL_SERVER" "$tcp"; do
		"${starter[@]}" ./ualctl --server "$server" --insecure vpod create a --size 1
		ualctl --server "$server" --insecure vpod delete a
	done
	refused 1 'may not change the fabric' as 60020 --server "$tcp" --insecure vpod create b --size 1
	refused 1 'Permission denied' as 60020 vpod list
}

test_who_may_open_accelerators_cannot_read_the_fabric() {
	needs_root_and_namespaces
	local devices line
	chmod 755 .
	cp "$(command -v ualctl)" .
	mkdir -p root/etc
	systemd-sysusers --root "$PWD/root" - <"$TOP/packaging/systemd/ualink.sysusers"
	gid() { grep "^$1:" root/etc/group | cut -d: -f3; }
	devices=$(grep -oP 'GROUP="\K[^"]+' "$TOP/udev/60-ualink.rules")
	# start_with LINE: on a machine that has the packages' groups.
	start_with() {
		write_config 'admin_group: ualink-admin' "$1"
		unshare -m sh -ec 'mount --bind root/etc/group /etc/group; exec ualfmd --config ualfmd.yaml' \
			&>>manager.log &
		manager=$!
		eventually ualctl vpod list
	}
	line=$(grep -h '^reader_group:' "$TOP/packaging/systemd/ualfmd.yaml" "$TOP/Documentation/operate/install.md" | uniq)
	start_with "$line"
	refused 1 'Permission denied' as "$(gid "$devices")" vpod list
	expect_eq '[]' "$(as "$(gid ualink-reader)" vpod list -o json)"
	stop_manager TERM

	start_with "reader_group: $devices"
	refused 1 'Permission denied' as "$(gid "$devices")" vpod list
	grep -q "reader_group: $devices is ignored" manager.log
}

# remove_driver REFERENCES: the package's script, where the provider holds one of ualink.ko's
# references. Prints the modules that it asks to unload.
remove_driver() {
	mkdir -p modules/ualink/holders/ualink_eth modules/ualink_eth bin
	echo "$1" >modules/ualink/refcnt
	ln -sf /bin/echo bin/rmmod
	ln -sf /bin/false bin/ischroot
	ln -sf /bin/false bin/systemd-detect-virt
	# shellcheck disable=SC2016 # for the inner shell
	PATH=$PWD/bin:$PATH unshare -m sh -ec 'mount --bind modules /sys/module; mount -t tmpfs run /run
		mkdir -p /run/systemd/system; sh "$0" remove' "$TOP/debian/ualink-dkms.postrm" | xargs
}

test_removing_the_drivers_package_unloads_nothing_under_a_program() {
	needs_root_and_namespaces
	expect_eq 'ualink_eth ualink' "$(remove_driver 1)"
	expect_eq '' "$(remove_driver 2 2>err)"
	grep -q 'ualink_eth stays loaded' err
}

# Starts a journald that has a /run and a /var/log of its own. `beside_journald` runs in them.
start_journald() {
	systemd-id128 new >machine-id
	unshare -mn sh -ec 'mount -t tmpfs run /run; mount -t tmpfs log /var/log
		mount --bind machine-id /etc/machine-id; mkdir -p /run/systemd/journald.conf.d
		printf "[Journal]\nReadKMsg=no\nAudit=\n" >/run/systemd/journald.conf.d/test.conf
		exec /lib/systemd/systemd-journald' &
	beside_journald=(nsenter --mount --root --wd --target "$!")
	eventually grep -q journal "/proc/$!/comm"
	eventually "${beside_journald[@]}" test -S /run/systemd/journal/stdout
}

# start_manager_with_journal RACK_FILE: systemd sets JOURNAL_STREAM for a unit; systemd-cat does not.
start_manager_with_journal() {
	start_journald
	# shellcheck disable=SC2016 # for the inner shell
	"${beside_journald[@]}" systemd-cat sh -c 'JOURNAL_STREAM=$(stat -Lc %d:%i /dev/stderr) exec "$@"' - \
		ualfmd --simulate "$1" --listen "$UALCTL_SERVER" --state-dir "$PWD/state" &
	ualctl status --wait --timeout 300
}

entries() {
	"${beside_journald[@]}" journalctl -o json "$@" | jq -s .
}

test_each_event_is_one_entry_with_its_fields() {
	needs_root_and_namespaces
	start_manager_with_journal "$TOP/racks/small-8.yaml"
	ualctl vpod create train --accels 0,5 --request-id first
	ualctl vpod create serve --accels 1
	eventually json_is 'length == 1' entries UALINK_VPOD=serve UALINK_EVENT=vpod-ready
	json_is 'map(.UALINK_EVENT)[:2] == ["vpod-created", "vpod-ready"]' entries UALINK_VPOD=train
	json_is '.[0] | .UALINK_ACCEL == ["0", "5"] and .UALINK_REQUEST_ID == "first" and
		(.UALINK_CALLER | test("^root \\(uid 0, pid [0-9]+, \"ualctl\"\\)$"))' entries UALINK_VPOD=train
	json_is 'map(select(.MESSAGE | test("train")) | ._TRANSPORT) | unique == ["journal"]' entries
	json_is 'map(.UALINK_REVISION // empty | tonumber) | . == [range(1; length + 1)]' entries
}

test_an_event_with_more_fields_than_the_journal_takes_still_arrives() {
	needs_root_and_namespaces
	sed -E 's/^nodes: .*/nodes: 64/; s/^(accelerators_per_node): .*/\1: 16/
		s/^(stations_per.*|ports_per.*|switch.*): .*/\1: 1/' "$TOP/racks/small-8.yaml" >rack.yaml
	start_manager_with_journal "$PWD/rack.yaml"
	ualctl vpod create all --accels 0-1023 --no-wait
	eventually json_is 'length == 1 and (.[0].UALINK_OMITTED | tonumber) > 524' \
		entries UALINK_VPOD=all UALINK_EVENT=vpod-created
}

test_away_from_the_journal_an_event_is_one_line_with_the_caller() {
	JOURNAL_STREAM=1:1 start_manager small-8
	ualctl vpod create train --size 1
	expect_eq 1 "$(grep -cE "^[0-9T:.-]+Z .*train.*; asked by .*\(uid $EUID, " manager.log)"
}
