# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# ualctl doctor and ualctl support-bundle, against the real manager.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

doctor_json() {
	ualctl doctor -o json || (($? == 1))
}

test_exit_status_text_and_json() {
	start_devices helios-72
	start_manager_of_devices
	await_links 2592
	ualctl vpod create train --accels 0-31 --timeout 300
	ualctl vpod create serve --accels 32-63 --timeout 300
	expect_exit 0 '^no findings in 2592 links' ualctl doctor
	expect_eq '[]' "$(ualctl doctor -o json)"

	sim fail tray tray3
	sim fail link 70/0
	eventually json_is 'map([.kind, .part, .links, .ambiguous, .parts]) == [
		["tray_down", "tray3", 432, false, [{kind: "tray", name: "tray3"}]],
		["link_down", "70/0", 1, false, [{kind: "link", name: "70/0"}]]]' doctor_json
	eventually json_is '.[0] | .next_step == "check its power" and .evidence[0] == "432 of 432 links have no carrier"
		and .affected == [{vpod: "train", bandwidth: "5/6"}, {vpod: "serve", bandwidth: "5/6"}]' doctor_json
	expect_exit 1 '^tray3 is down: 432 links; vpods train and serve at 5/6 bandwidth; check its power.*runbook +tray_down' \
		ualctl doctor
	expect_exit 1 '"part": ?"tray3"' ualctl doctor -o json

	sim restore all
	eventually ualctl doctor
	stop_manager TERM
	refused 1 'cannot reach the manager' ualctl doctor -o json
}

# Each secret has "hunter" in it.
write_secrets() {
	mkdir etc
	printf '%s\n' '-----BEGIN PRIVATE KEY-----' hunter1 '-----END PRIVATE KEY-----' >etc/server.pem
	ln -s server.pem etc/linked.yaml
	echo hunter2 >etc/ca.key
	mkfifo etc/pipe.yaml
	printf '%s\r\n' 'domain: rack1' 'Password : hunter3' 'tls:' '  private_key: |' '    hunter4' '' \
		'    hunter5' '  ca: ca.pem' 'tokens:' '# old' '- hunter6' 'store: https://admin:hunter7@etcd/' \
		'switches: [{name: a, "secret":hunter8}]' 'gnmi_port: 9339' >etc/ualfmd.yaml
	printf '%s\n' 'started' 'retry with API_KEY=hunter9' 'Authorization: Bearer hunter10' \
		'ran login --token hunter12' >extra.log
	printf '%s\n' hunter13 '-----END PRIVATE KEY-----' >etc/cut.yaml
}

test_a_bundle_has_the_state_and_no_secret() {
	start_manager small-8
	write_secrets
	ualctl vpod create train --size 4 --label team=vision --label api-token=hunter11 \
		--label key_count=hunter14 --label store=https://admin:hunter15@etcd/
	umask 0
	mkdir tmp
	TMPDIR=$PWD/tmp ualctl support-bundle -f case.tar.gz --config-dir etc --log extra.log -o json >result
	expect_eq 600 "$(stat -c %a case.tar.gz)" mode
	expect_eq '' "$(ls tmp)" 'temporary files'
	expect_eq '' "$(tar -tvf case.tar.gz | grep -vE '^[-d]rw[-x]------')" 'files that others may read'
	tar -xf case.tar.gz --strip-components=1 --one-top-level=case

	expect_exit 1 '^$' grep -r hunter case
	expect_match 'domain: rack1.*ca: ca.pem.*gnmi_port: 9339' "$(<case/config/ualfmd.yaml)"
	expect_match '^started' "$(<"case/logs/$PWD/extra.log")"
	json_is '.[0].labels == {"api-token": "[redacted]", key_count: "[redacted]",
		store: "https:// [redacted]", team: "vision"}' cat case/state/vpods.json
	json_is '.[0] | .key_count == 0 and .key_pending == []' cat case/state/vpods.json
	json_is 'length == 48' cat case/state/links.json
	json_is 'length == 48' cat case/state/counters.json
	json_is 'any(.kind == "vpod_created")' cat case/state/events.json
	json_is '. == []' cat case/state/findings.json
	json_is '.missing | map(select(startswith("logs/") | not)) ==
		["config/pipe.yaml: etc/pipe.yaml is not a regular file"]' cat result
}

test_a_bundle_is_made_without_a_manager() {
	write_secrets
	expect_exit 0 'could not get logs/.*absent.log: .*No such file.*could not get state/: cannot reach the manager' \
		ualctl support-bundle --config-dir etc --log absent.log
	expect_match 'config/ualfmd.yaml.*Could not get:.*state/: cannot reach' \
		"$(tar -xOf ualink-support-*.tar.gz --wildcards '*/MANIFEST')"
	refused 1 'absent/case.tar.gz: cannot write it' ualctl support-bundle -f absent/case.tar.gz

	start_manager small-8
	kill -STOP "$manager"
	expect_exit 0 'could not get state/: timed out' ualctl support-bundle --timeout 1
}

test_a_bundle_does_not_wait_for_a_journal_that_hangs() {
	mkdir bin
	printf '%s\n' '#!/bin/sh' 'exec sleep 3000' >bin/journalctl
	chmod +x bin/journalctl
	PATH=$PWD/bin:$PATH expect_exit 0 'could not get logs/kernel.log: journalctl timed out' \
		ualctl support-bundle --timeout 1
}
