# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The real ualfmd, with one node on a stand-in for a SONiC switch.

# shellcheck source=tests/makers/lib.sh
source "$TOP/tests/makers/lib.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

GRANTED='swp1 2;swp2 2;swp1 02:55:00:00:00:00;swp2 02:55:00:00:00:01;'

# start_rack [OPTION...]: of the stand-in.
start_rack() {
	start_switch sonic "$@"
	start_node 'swp{}'
}

await_counters() {
	eventually json_is "any(.switch_end.total.rx_frames // 0 | tonumber >= $1)" ualctl link counters -o json
}

test_a_vpod_reaches_the_asic_and_survives_either_restart() {
	local writes
	start_rack
	write_config 'insecure: true'
	run_manager
	create_vpod
	expect_eq "$GRANTED" "$(switch forwarding)"
	expect_eq '["sonic","SONiC.202411.0"]' "$(json '[.dialect, .software_version]' switch show tray1-sw0)"
	expect_gaps 'does not lock' floods learns 'no master arbitration'
	json_is 'all(.message | test("somebody else|not answer") | not)' ualctl event list -o json

	writes=$(switch writes)
	stop_manager KILL || true
	run_manager
	await_whole_rack
	expect_eq "$writes" "$(switch writes)"

	switch reboot
	eventually forwards "$GRANTED"
	await_whole_rack
	switch member swp3 2 untagged
	eventually json_is 'any(.message | test("somebody else"))' ualctl event list -o json
	ualctl vpod delete train --timeout 120
	eventually forwards ''
}

# The whole write takes 28 s, and the manager waits 20 s. slow_rack.sh has a whole rack.
test_a_slow_write_shows_progress_and_is_not_cut_off() {
	start_switch sonic --ports 6 --seconds-per-key 4
	start_node 'swp{}' 2 3
	write_config 'insecure: true'
	run_manager
	await_links 6
	ualctl vpod create train --size 2 --no-wait
	await_status 'tostring | test("of 7 entries are written")'
	ualctl status --wait --timeout 120 >/dev/null
	expect_eq '["ready","healthy"]' "$(json '[.state, .health]' vpod show train)"
	json_is 'all(.message | test("did not confirm") | not)' ualctl event list -o json
}

test_an_old_release_is_kept_out_by_name() {
	start_rack --release 202405
	write_config 'insecure: true'
	run_manager
	await_status '.kept_out | tostring | test("SONiC.202405.0 is too old; upgrade it to 202411")'
}

test_a_removal_counts_only_once_it_is_saved() {
	start_rack
	write_config 'insecure: true'
	run_manager
	create_vpod
	switch saving fails
	ualctl vpod remove train --accels 1 --no-wait
	await_status 'tostring | test("cannot save its configuration")'
	accelerator_is 1 quarantined

	switch saving works
	eventually accelerator_is 1 free
	expect_eq 'swp1 2;' "$(switch saved)"
}

test_a_leaver_stays_in_quarantine_until_the_switch_has_cut_it_off() {
	start_rack
	write_config 'insecure: true'
	run_manager
	create_vpod
	switch stop
	await_status '.unreachable != []'
	stop_manager KILL || true
	write_config $'insecure: true\ndevice_timeout_seconds: 10'
	run_manager
	await_status '.nodes.up == 1'
	ualctl vpod remove train --accels 1 --no-wait
	eventually json_is '.pending | tostring | test("only it can cut off")' ualctl vpod show train -o json
	accelerator_is 1 quarantined

	switch start >/dev/null
	eventually accelerator_is 1 free
	switch reboot
	eventually forwards 'swp1 2;swp1 02:55:00:00:00:00;'
}

test_the_switchs_own_vlan_stays() {
	start_rack
	switch member swp4 100 untagged
	write_config 'insecure: true'
	run_manager
	await_status '.links.up == 4'
	ualctl adopt --timeout 120
	create_vpod
	expect_match 'swp4 100;' "$(switch forwarding)"
	refused 1 'out of VLAN 100 of tray1-sw0.*--force' ualctl vpod add train --accels 3
	ualctl vpod delete train --timeout 120
	eventually forwards 'swp4 100;'
}

test_converges_without_static_addresses() {
	start_rack --no-appl-db-writes --arbitration
	write_config 'insecure: true'
	run_manager
	create_vpod
	expect_eq 'swp1 2;swp2 2;' "$(switch forwarding)"
	expect_match 'tray1-sw0: takes no static addresses' "$(ualctl status)"

	stop_manager TERM
	run_manager
	await_whole_rack
	ualctl vpod delete train --timeout 120
	expect_eq '' "$(switch forwarding)"
}

test_says_why_a_routed_port_is_refused() {
	start_rack
	switch route swp2
	write_config 'insecure: true'
	run_manager
	await_whole_rack
	ualctl vpod create train --accels 0-1 --no-wait
	await_status 'tostring | test("refuses its tables: Ethernet8 is a router interface")'
	# It is written in pieces, so the first port may have joined.
	expect_match '^(swp1 2;)?$' "$(switch forwarding)"
}

test_an_observer_sends_sonic_no_set() {
	start_rack --arbitration
	switch member swp1 7 untagged
	write_config 'insecure: true'
	run_manager --observe-only
	await_status '.links.up == 4'
	await_counters 1
	stop_manager TERM
	run_manager --observe-only
	await_status '.links.up == 4'
	expect_eq 0 "$(switch sets)"

	stop_manager TERM
	rm -r state
	run_manager
	await_status '.links.up == 4'
	ualctl reset --force
	eventually forwards ''
	(($(switch sets) > 0))
}

# Each of a manager's Sets leaves its election ID in the agent's file.
test_an_observer_sends_ualswitchd_no_set() {
	start_devices small-8
	for _ in first again; do
		start_manager_of_devices --observe-only
		await_status '.links.up == 48'
		stop_manager TERM
	done
	expect_eq '' "$(find sim -name state.json)"

	rm -r state
	start_manager_of_devices
	await_links 48
	create_vpod
	expect_eq 6 "$(find sim -name state.json | wc -l)"
}

# The switch has a self-signed certificate, and takes the rack's CA for its clients.
start_rack_with_tls() {
	ualctl pki init --ca ca
	ualctl pki issue manager head --host 127.0.0.1 --ca ca --out head
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=sonic \
		-keyout sonic.key -out sonic.crt 2>/dev/null
	start_rack --tls head/ca.crt sonic.crt sonic.key "$@"
	tls="tls: $PWD/head"$'\n'"switch_ca: $PWD/sonic.crt"
}

test_logs_in_with_its_certificate() {
	start_rack_with_tls --user-auth cert --client head
	write_config "$tls"
	run_manager
	create_vpod
	expect_eq "$GRANTED" "$(switch forwarding)"
	# The switch hangs up between two readings.
	await_counters 2
	! grep 'cannot read its counters' manager.log || fail "a reading failed"
}

test_logs_in_with_a_token_and_tells_nobody_the_password() {
	start_rack_with_tls --user-auth jwt
	(umask 077 && echo 'wrong secret' >password)
	write_config "$tls" "user: admin, password_file: $PWD/password, login: token"
	run_manager
	await_status 'tostring | test("refuses the user or the password")'
	printf 'right secret\r\n' >password
	create_vpod
	await_counters 1
	ualctl event list >events.txt
	! grep -ra ' secret' manager.log events.txt state || fail "the password got out"
}

test_refuses_a_login_that_is_unsafe_or_incomplete() {
	refuses() {
		write_config "${3-insecure: true}" "$2"
		refused 1 "$1" ualfmd --config ualfmd.yaml --check-config
		! grep hunter2 err || fail "the password got out"
	}
	local login="user: admin, password_file: $PWD/password"
	refuses 'password_file.*cannot be read' "$login"
	(umask 022 && echo hunter2 >password)
	refuses 'open to every user' "$login"
	chmod o= password
	refuses insecure "$login" ''
	refuses 'password_file' 'user: admin'
	refuses 'user' "password_file: $PWD/password"
	refuses 'one of its own' 'user: admin, password: hunter2'
	refuses 'use password or token' "$login, login: jwt"
	refuses 'use openconfig or sonic' 'dialect: junos'
	write_config 'insecure: true' "$login, login: Token, dialect: SONiC"
	ualfmd --config ualfmd.yaml --check-config
}
