# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# How a group chooses between the switches and the hosts, on three nodes.

setup() {
	set_timeout 30000
	ualctl vpod create job --accels 0-8 --reduce --timeout 120
}

teardown() {
	set_timeout 10000
	reset_rack
}

test_the_switches_agree_with_the_reference() {
	gtests collectives_test 'Switches.Give*'
}

test_a_result_that_one_rank_lacks_is_redone_in_place() {
	gtests collectives_test 'Switches.AResult*'
}

# reduced_by ACCELS SIZE
reduced_by() {
	ualperf allreduce --accels "$1" --size "$2" --seconds 0.01 -o json | jq -r .reduced_by
}

is_left_to_the_switches() {
	[[ $(reduced_by "$@") == switches ]]
}

test_by_default_the_switches_reduce_only_where_that_saves_bytes() {
	eventually is_left_to_the_switches 0,4,8 256K
	expect_eq hosts "$(reduced_by 0,4,8 255K)" "a short vector"
	expect_eq hosts "$(reduced_by 0,4 256K)" "two ranks"
	expect_eq hosts "$(reduced_by 0-3 256K)" "one node"
	expect_eq hosts "$(reduced_by 0,1,4,5 256K)" "two nodes"
}
