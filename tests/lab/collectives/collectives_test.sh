# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# libualink's groups, by the program of tests/collectives.

# The longest timeout, so that a busy machine is no dead peer.
setup() {
	set_timeout 30000
	ualctl vpod create job --accels 0-7 --timeout 120
}

teardown() {
	set_timeout 10000
	reset_rack
}

test_three_ranks_against_the_reference_and_messages() {
	gtests collectives_test 'Ranks/*/3:Messages.*'
}

test_groups_of_1_to_16_against_the_reference() {
	gtests collectives_test 'Ranks/*:LongVectors.*'
}

test_the_reference_holds_under_loss_duplication_and_reordering() {
	uallab impair node node1 --loss 5 --duplicate 5 --reorder 5
	gtests collectives_test 'Ranks/*/5:Messages.*'
	counter_reaches 0 tx_retransmits 1
}

test_dead_slow_and_mistaken_ranks() {
	gtests collectives_test 'Failures.*'
}

test_a_silent_node_ends_an_allreduce() {
	local job status=0
	ualperf allreduce --accels 0,1,4 --size 4K --seconds 3600 --ready ready 2>errors &
	job=$!
	eventually test -s ready
	set_timeout 1000
	uallab fail node node1 --silent
	eventually test -s errors
	wait "$job" || status=$?
	expect_eq 1 "$status" "the exit status"
	expect_match 'rank [0-2] on accelerator [014]: the peer did not answer' "$(<errors)"
}

test_without_a_grant_the_hosts_reduce_and_the_digest_follows_the_ranks() {
	local run=(ualperf allreduce --size 40004 --seconds 0.1 -o json)
	{
		"${run[@]}" --accels 0,1,4 --reduce switch
		"${run[@]}" --accels 2,5,6 --reduce hosts
		"${run[@]}" --accels 0,1,4,5
	} >reports
	json_is 'all(.reduced_by == "hosts" and .switch_failures == 0)
		and .[0].digest == .[1].digest and .[0].digest != .[2].digest' jq -s . reports
}
