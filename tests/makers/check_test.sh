# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# ualctl switch check, with no manager.

# shellcheck source=tests/makers/lib.sh
source "$TOP/tests/makers/lib.sh"

check() { ualctl switch check "127.0.0.1:$port" "$@"; }
answers() { json "[.abilities[] | select(.answer == \"$1\").name]" switch check "127.0.0.1:$port" --insecure; }

test_says_what_eos_lacks_and_sends_no_set() {
	start_switch openconfig eos
	switch hear Ethernet1/1 cc:dd a0p0 node0
	expect_match '^usable +yes.*static addresses +no: it would forward by learning' "$(check --insecure)"
	expect_eq '["static addresses","locked ports","corrected errors"]' "$(answers no)"
	check --insecure -o json >report.json
	json_is 'any(.paths[]; .reading == "refused" and (.path | endswith("switched-vlan/state/access-vlan")))' \
		cat report.json
	! grep -E 'tray1|node0|aa:bb|cc:dd|SW-1|MOD-1|127\.0' report.json || fail "the report identifies the switch"
	expect_eq 0 "$(switch sets)"
}

test_does_not_vouch_for_what_a_target_may_ignore() {
	start_switch openconfig srlinux --ignoring --no-capabilities
	expect_eq unknown "$(json .usable switch check "127.0.0.1:$port" --insecure)"
	expect_match 'finding its dialect' "$(answers no)"
}

test_fails_on_sr_linux() {
	start_switch openconfig srlinux
	exits 1 'has no OpenConfig VLANs' check --insecure
	grep -qE '^VLANs +no' out
}

test_gives_a_report_on_a_target_that_is_no_switch() {
	start_switch openconfig openconfig --lack interfaces
	exits 1 'streams no OpenConfig oper-status' check --insecure -o json
	json_is '.usable == "no" and (.models | length) == 6' cat out
}

test_fails_on_an_old_sonic() {
	start_switch sonic --release 202405
	exits 1 'SONiC.202405.0 is too old; upgrade it to 202411' check --insecure
}

test_logs_in_over_tls() {
	ualctl pki init --ca ca
	ualctl pki issue viewer me --ca ca --out me
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=sonic \
		-keyout sonic.key -out sonic.crt 2>/dev/null
	start_switch sonic --tls me/ca.crt sonic.crt sonic.key --user-auth password
	(umask 077 && echo 'wrong secret' >password)
	local login=(--tls me --switch-ca sonic.crt --user admin --password-file password)
	refused 1 'refuses the login.*check --user' check "${login[@]}"
	! grep secret err || fail "the password got out"
	echo 'right secret' >password
	refused 1 certificate check --tls me --user admin --password-file password
	expect_match '^usable +yes.*dialect +sonic.*corrected errors +yes' "$(check "${login[@]}")"
	expect_eq 0 "$(switch sets)"
}

test_refuses_bad_arguments() {
	start_switch openconfig junos
	refused 2 'insecure' check
	refused 2 'needs both --user and --password-file' check --insecure --user admin
	refused 2 'switch-ca.*--tls' check --insecure --switch-ca ca.crt
	refused 2 'nonsense' ualctl switch check nonsense
	switch stop
	refused 1 "switch 127.0.0.1:$port: " check --insecure
}
