# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Revocations that no file brings. tests/lab/access_test.sh has them on the real agents.
# shellcheck source=tests/access/lib.sh
source "$TOP/tests/access/lib.sh"

# That of start_rack.
restart_manager() {
	stop_manager KILL || true
	: >manager.log
	start_manager_of_devices --listen "$api" --node-listen "$nodes"
	eventually ualctl status
}

node_is() {
	json_is ".state == \"$2\"" ualctl node show "$1" -o json
}

# switch_refuses HOLDER
switch_refuses() {
	grep 'alert certificate revoked' <(openssl s_client -connect "$(sim address tray2-sw1)" -tls1_2 \
		-cert "$1/tls.crt" -key "$1/tls.key" 2>&1 </dev/null)
}

test_a_revoked_node_is_cut_off_and_stays_out_after_a_restart() {
	local files
	start_rack
	files=$(md5sum sim/tls/*/*)
	expect_exit 0 'revoked 1 of 1 for node "node1"; it is in force in domain small' \
		ualctl pki revoke node node1 --ca ca
	logged 'hung up on node "node1" in slot 1 .* was revoked'
	eventually node_is node1 unreachable
	json_is 'length == 1 and (.[0].caller | test("ualctl"))' \
		ualctl event list --kind revocations_stored -o json

	restart_manager
	logged 'refused 127.0.0.1: .*node "node1" in slot 1 was revoked'
	eventually node_is node0 ready
	expect_exit 1 '' grep 'node1 is connected' manager.log
	expect_eq "$files" "$(md5sum sim/tls/*/*)" 'the files'
	issue node node1 --slot 1 --out sim/tls/node1
	eventually node_is node1 ready
}

test_switches_get_the_list_also_after_they_were_away() {
	start_rack
	issue admin alice
	issue admin bob
	expect_exit 1 '' switch_refuses alice
	ualctl pki revoke admin alice --ca ca
	eventually switch_refuses alice

	sim cut switch tray2-sw1
	eventually json_is '.state == "unreachable"' ualctl switch show tray2-sw1 -o json
	ualctl pki revoke admin bob --ca ca
	sim restore all
	eventually switch_refuses bob
}

test_neither_an_older_list_nor_a_deleted_one_nor_a_backup_takes_a_revocation_back() {
	local step
	start_simulator
	issue admin alice
	issue admin bob
	issue admin carol
	ualctl pki revoke admin alice --ca ca
	cp ca/ca.crl older.crl
	ualctl backup older.backup
	revoke admin bob head
	eventually json_is 'length == 2' ualctl event list --kind revocations_stored -o json
	ualctl backup newer.backup
	refused 1 'is older than the one in force' ualctl pki publish older.crl
	json_is '. == {domain: "small", revoked_certificates: 2}' ualctl pki publish --ca ca -o json

	for step in 'rm head/ca.crl' 'cp older.crl head/ca.crl' 'ualctl restore older.backup --force'; do
		eval "$step"
		stop_manager KILL || true
		: >manager.log
		launch_manager small-8 --tls head --listen "$api"
		eventually as carol vpod list
		refused 1 'certificate revoked' as bob status
	done

	stop_manager TERM
	rm -r state
	launch_manager small-8 --tls head --listen "$api"
	eventually as bob status
	ualctl restore newer.backup
	eventually refused 1 'certificate revoked' as bob status
}

test_a_list_outlasts_a_time_in_which_its_ca_is_not_trusted() {
	start_simulator
	issue admin alice
	ualctl pki revoke admin alice --ca ca
	stop_manager TERM
	ualctl pki init --ca other
	ca=other issue manager head --host 127.0.0.1
	ca=other issue admin bob
	launch_manager small-8 --tls head
	eventually ualctl status
	ualctl pki revoke admin bob --ca other
	stop_manager TERM
	rm -r head
	issue manager head --host 127.0.0.1
	rm head/ca.crl
	launch_manager small-8 --tls head --listen "$api"
	eventually refused 1 'certificate revoked' as alice status
}

test_what_is_not_a_list_of_this_ca_is_refused() {
	ualctl pki init --ca ca
	issue viewer bob
	exits 0 'not in force until ualctl pki publish succeeds: cannot reach' ualctl pki revoke viewer bob --ca ca
	exits 1 'not in force' ualctl pki revoke viewer bob --ca ca --server "$UALCTL_SERVER" -o json
	json_is '.published == false' cat out
	refused 1 'cannot reach the manager' ualctl pki publish --ca ca
	start_manager small-8
	refused 1 'this manager has no TLS' ualctl pki publish --ca ca
	stop_manager TERM

	start_simulator
	ualctl pki init --ca other
	issue viewer carol
	refused 1 'signed by no CA in head/ca.crt' ualctl pki publish --ca other
	refused 1 'ca/ca.key: it holds no revocation list' ualctl pki publish ca/ca.key
	refused 1 'cut short' ualctl pki publish "$(head -c 200 ca/ca.crl >cut.crl && echo cut.crl)"
	for _ in {1..4000}; do echo ca/ca.crl; done | xargs cat >large.crl
	refused 1 'more than 1048576 bytes' ualctl pki publish large.crl
	refused 1 'may not call PublishRevocations' as carol pki publish --ca ca
	refused 2 'give one' ualctl pki publish ca/ca.crl --ca ca
}

test_a_list_from_openssl_is_published() {
	start_simulator
	by_openssl alice /OU=ualink-admin/CN=alice tomorrow
	as alice status
	openssl_ca -revoke alice/tls.crt
	# It has no number, so only its date can make it newer than the CA's first.
	openssl_ca -gencrl -crldays 1 -crl_lastupdate "$(date -ud '1 minute' +%Y%m%d%H%M%SZ)" -out outside.crl
	ualctl pki publish outside.crl
	refused 1 'certificate revoked' as alice status
}
