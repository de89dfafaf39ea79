# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The history in etcd, and an etcd that fills up or denies permission.
# shellcheck source=tests/ha/lib.sh
source "$TOP/tests/ha/lib.sh"
# shellcheck source=tests/cli/jobs.sh
source "$TOP/tests/cli/jobs.sh"

test_the_history_outlives_a_change_of_leader() {
	local before
	start_domain 1 2 'lease_seconds: 30'
	sim fail link 0/0
	eventually json_is 'length == 1' ualctl event list --kind links_down -o json
	run_jobs
	expect_match '/~history/faults/' "$(ask_etcd get --prefix --keys-only /)"
	eventually sh -c "ualctl link list --worst | grep -q 0/0"
	eventually has_key '/~history/links/'
	before=$(json 'map(.revision)' event list)
	eventually ualctl manager handover
	expect_eq "$before" "$(json "map(.revision)[:$(jq length <<<"$before")]" event list)"
	expect_eq '[["0/0",1]]' "$(json 'map([.name, .flaps])' link list --worst)"
	expect_eq 1.7 "$(json .labels.job vpod report job1.7)"
	if grep damaged manager.log; then fail "a segment was left out"; fi
}

has_key() {
	[[ $(ask_etcd get --prefix --keys-only /) == *"$1"* ]]
}

# fill_etcd MIB: with old values of one key.
fill_etcd() {
	local i
	for ((i = 0; i < $1; i++)); do head -c 1M /dev/zero | tr '\0' x | ask_etcd put filler >/dev/null || return; done
}

test_an_etcd_that_fills_up_is_a_finding_and_a_full_one_says_so() {
	ETCD_QUOTA_BACKEND_BYTES=$((32 << 20)) start_etcd 1 tls
	start_rack small-8 2
	echo 'lease_seconds: 30' >>sim/ualfmd.yaml
	start_head 0
	await_heads 1
	# The room that a value takes varies with the timing of etcd's commits.
	until (($(ask_etcd endpoint status -w json | jq '.[0].Status.dbSize') > 17 << 20)); do fill_etcd 1; done
	eventually json_is 'any(.finding == "store_filling")' ualctl event list -o json
	expect_exit 1 'etcd has used [5-9][0-9]% of its quota of 32 MiB' ualctl doctor
	ualctl_after_election vpod create early --size 1

	if fill_etcd 32; then fail "etcd never filled up"; fi
	refused 1 'nothing was changed: etcd is full; .*defrag' ualctl vpod create late --size 1
	start_head 1
	eventually grep -q 'head1 .*error: etcd is full' manager.log
	if grep 'no quorum' manager.log; then fail "a full etcd has a quorum"; fi

	# As operate/high-availability.md says.
	ask_etcd compact --physical "$(ask_etcd get x -w json | jq .header.revision)"
	ask_etcd defrag --cluster
	ask_etcd alarm disarm
	await_heads 2
	ualctl_after_election vpod create late --size 1
	eventually json_is 'any(.finding == "store_filling")' ualctl event list --kind finding_closed -o json
}

test_permission_denied_is_reported_as_that() {
	start_etcd 1 tls
	start_rack small-8 1
	ask_etcd user add root:secret
	ask_etcd user grant-role root root
	ask_etcd user add etcd --no-password
	ask_etcd role add rack
	ask_etcd user grant-role etcd rack
	ask_etcd auth enable
	start_head 0
	eventually grep -q 'error.*etcd denies permission' manager.log
	refused 1 'etcd denies permission' ualctl status --timeout 2

	ask_etcd --user root:secret role grant-permission rack --prefix readwrite /ualink/small/
	await_links 48
	ualctl_after_election vpod create train --size 1
}
