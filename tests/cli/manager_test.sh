# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# A manager that is absent, frozen, restarted, doubled or given bad files.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"

# For a start that must be refused; the timeout only ends one that wrongly succeeds.
try_manager() {
	timeout 60 ualfmd --simulate "${1:-$TOP/racks/small-8.yaml}" --listen unix:other.sock \
		--state-dir state
}

test_absent_manager_fails_at_once() {
	# Waiting for it would take an hour, and end with status 3.
	refused 1 'cannot reach the manager at unix:.*api.sock: No such file.*; start ualfmd' \
		ualctl --timeout 3600 accel list -o json
	refused 1 'nothing was changed: cannot reach' ualctl --timeout 3600 vpod create a --size 1
	refused 3 'timed out after 2s: no answer from the manager' ualctl status --wait --timeout 2

	start_manager small-8
	stop_manager KILL || true
	refused 1 'Connection refused; start ualfmd' ualctl --timeout 3600 status
}

test_server_option_beats_the_environment() {
	start_manager small-8
	refused 1 'unix:other.sock' ualctl status --server unix:other.sock
	expect_eq small "$(UALCTL_SERVER=unix:other.sock json .domain status --server unix:api.sock)"
}

test_plain_text_needs_the_flag_even_on_loopback() {
	local address
	address=$(free_address)
	local start=(ualfmd --simulate "$TOP/racks/small-8.yaml" --listen "$address" --state-dir state)
	refused 1 '127.0.0.1.*--tls.*--insecure' timeout 60 "${start[@]}"
	"${start[@]}" --insecure &>manager.log &
	export UALCTL_SERVER=localhost:${address#*:}
	refused 2 'localhost.*--tls.*--insecure' ualctl status
	ualctl --insecure status --wait --timeout 300
	expect_eq ready "$(json .state vpod create a --size 1 --insecure)"
}

test_output_that_cannot_be_written() {
	refused 1 'could not be written' bash -c 'ualctl --version >/dev/full'
}

test_frozen_manager_times_out() {
	start_manager small-8
	kill -STOP "$manager"
	refused 3 'timed out after 1s: no answer from the manager.*; check' ualctl vpod list --timeout 1
	refused 3 'no answer from the manager' ualctl status --wait --timeout 1
	refused 3 'nothing was changed: timed out' ualctl vpod create a --size 1 --timeout 1
	# Longer than gRPC's own limit on a handshake.
	refused 3 'timed out after 21s' ualctl status --timeout 21
	kill -CONT "$manager"
	expect_eq '[]' "$(json . vpod list)"
}

test_restart_keeps_vpods() {
	start_manager small-8
	ualctl vpod create train --accels 0-2,7 --label team=vision >/dev/null
	ualctl vpod create gone --accels 3 >/dev/null
	ualctl vpod delete gone >/dev/null
	local before
	before=$(intent)
	stop_manager TERM
	start_manager small-8
	expect_eq "$before" "$(intent)"
}

test_kill_keeps_what_was_acknowledged() {
	local id uid
	for id in 0 1 2 3; do
		start_manager small-8
		uid=$(json .uid vpod create "v$id" --accels $id --request-id "r$id" --no-wait)
		stop_manager KILL || true
	done
	start_manager small-8
	ualctl vpod delete v1 --no-wait >/dev/null
	stop_manager KILL || true
	start_manager small-8
	expect_eq '["v0 ready [0]","v2 ready [2]","v3 ready [3]"]' \
		"$(json 'map("\(.name) \(.state) \(.accelerators)")' vpod list)"
	expect_eq "$uid" "$(json .uid vpod create v3 --accels 3 --request-id r3)"
}

test_waiting_client_outlasts_a_restart() {
	start_manager small-8
	ualctl status --wait --expect-accels 72 --timeout 300 -o json >out &
	local client=$!
	stop_manager TERM
	rm -r state
	start_manager helios-72
	wait $client
	expect_eq helios "$(jq -r .domain out)"
}

test_second_manager_on_a_state_directory() {
	start_manager small-8
	ualctl vpod create a --size 1 >/dev/null
	refused 1 "state.*$manager.*; " try_manager
	expect_eq ready "$(json .state vpod show a)"
}

test_second_manager_on_a_socket() {
	start_manager small-8
	ualctl vpod create a --size 1 >/dev/null
	refused 1 'api.sock.*; ' timeout 60 ualfmd --simulate "$TOP/racks/small-8.yaml" \
		--listen "$UALCTL_SERVER" --state-dir other
	expect_eq ready "$(json .state vpod show a)"
}

test_corrupt_database_is_kept() {
	start_manager small-8
	ualctl vpod create a --size 1 >/dev/null
	stop_manager TERM
	local database=(state/*.db) damaged
	cp "${database[0]}" good
	seq 10000 >not-a-database
	head -c 5000 good >cut-short
	cat <(head -c 4096 good) <(tail -c +4097 good | tr '\0-\377' x) >pages-overwritten

	for damaged in not-a-database cut-short pages-overwritten; do
		cp $damaged "${database[0]}"
		refused 1 "${database[0]}.*; " try_manager
		cmp $damaged "${database[0]}"
	done
	cp good "${database[0]}"
	start_manager small-8
	expect_eq ready "$(json .state vpod show a)"
}

# broken_rack PATTERN SED_SCRIPT
broken_rack() {
	sed "$2" "$TOP/racks/small-8.yaml" >rack.yaml
	refused 1 "rack.yaml.*$1" try_manager rack.yaml
}

test_broken_rack_files() {
	refused 1 'absent.yaml.*No such file' try_manager absent.yaml
	broken_rack 'name: missing' d
	broken_rack 'nodes' '/^nodes/d'
	broken_rack '4.*nodes' 's/^nodes.*/nodes: two/'
	broken_rack '4.*nodes' 's/^nodes.*/nodes: 0/'
	broken_rack '1,?024' 's/^nodes.*/nodes: 257/'
	broken_rack 'profile' 's/ualoe/token-ring/'
	broken_rack 'colour' '2i colour: red'
	broken_rack '[0-9]' 's/^nodes.*/nodes: [2/'
	[[ ! -e state ]] || fail "a refused start made the state directory"
}
