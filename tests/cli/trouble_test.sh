# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# What ualctl says when things go wrong at a chosen moment, which only a stand-in can arrange.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/timeouts.sh
source "$TOP/tests/cli/timeouts.sh"

start_stand_in() {
	mkfifo started
	exec_python "$TOP/tests/support/stand_in_manager.py" "$UALCTL_SERVER" >started 2>manager.log &
	read -r <started
}

test_status_lists_devices_in_trouble() {
	start_stand_in
	briefly exits 3 'still waiting for node\[0-2\]: has not confirmed; ' ualctl status --wait
	expect_eq 'modules       0.1 loaded, 0.2 installed; needs a reload: node0, node2
modules       0.2 loaded and installed: node1
held down     2 flapping links
pending       node[0-2]: has not confirmed
unreachable   tray1-sw0: connection refused
kept out      odd\x1b[2J: other\x0adomain' "$(tail -n 6 out)"
	expect_eq '{"kind":"node","name":"node0","detail":"has not confirmed","code":"unspecified","since":""}' \
		"$(json '.pending[0]' status)"
}

test_colour_only_where_wanted() {
	start_stand_in
	[[ $(NO_COLOR='' on_terminal 80 status) == *$'\e[1;31munreachable'* ]]
	[[ $(NO_COLOR=1 on_terminal 80 status) != *$'\e'* ]]
}

test_create_waits_until_ready() {
	start_stand_in
	expect_eq 'vpod "slow" is ready: accelerators 0-3; health degraded, 5/6 bandwidth' \
		"$(ualctl vpod create slow --accels 0-3)"
	expect_eq '["5/6",true]' "$(json '[.bandwidth, .bandwidth_ratio == 5 / 6]' vpod create b --size 1)"
}

test_timeout_says_what_is_pending() {
	start_stand_in
	briefly exits 3 'waiting for node\[0-2\]: has not confirmed; the change is stored' \
		ualctl vpod create stuck --accels 0 -o json
	expect_eq pending "$(jq -r .state out)"
	expect_eq pending "$(json .state vpod create stuck --accels 0 --no-wait)"

	refused 1 'windows are open' ualctl vpod delete stuck
	briefly exits 3 'waiting for node\[0-2\]' ualctl vpod delete stuck --force -o json
	expect_eq deleting "$(jq -r .state out)"
}

test_timeout_says_whether_the_change_is_stored() {
	start_stand_in
	briefly refused 3 'outcome is unknown.*--request-id "ualctl-[0-9a-f]{24}"' \
		ualctl vpod create unanswered --size 1
	briefly refused 3 'the change is stored, but not confirmed' \
		ualctl vpod create unconfirmed --size 1
}

test_interrupted_change_is_repeated_with_its_request_id() {
	start_stand_in
	expect_eq ready "$(json .state vpod create interrupted --size 1)"
}

test_failed_list_prints_no_part_of_it() {
	start_stand_in
	refused 1 'second\\x0apage' ualctl link list -o json
}

test_server_without_the_call() {
	start_stand_in
	refused 1 'does not offer ListTrays; ' ualctl tray list
	refused 1 'does not offer Watch; .*upgrade' ualctl event watch
	refused 1 'does not offer Drain; ' ualctl drain tray tray0
}

test_an_earlier_manager_gets_no_request_that_it_would_misread() {
	start_stand_in
	refused 1 'nothing was changed: .* without --prune; upgrade' ualctl apply -f - <<<'vpods: [{name: b, size: 1}]'
	refused 1 'nothing was changed: .* without --force; upgrade' ualctl adopt
	refused 1 'with --replaced; upgrade' ualctl backup --replaced copy
}

test_apply_makes_only_the_change_that_it_showed() {
	start_stand_in
	exits 1 'nothing was changed: somebody else changed the domain' ualctl apply -f - --prune <<<'vpods: []'
	expect_eq 'delete vpod "a"' "$(<out)"
}
