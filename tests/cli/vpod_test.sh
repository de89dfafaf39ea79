# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Creating and deleting vPods.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"

test_create_and_delete() {
	start_manager small-8
	expect_eq '[]' "$(ualctl vpod list -o json)"
	expect_eq '["train","ready",[0,1,2,5],["node0","node1"],"healthy","1/1",1]' "$(json \
		'[.name, .state, .accelerators, .nodes, .health, .bandwidth, .bandwidth_ratio]' \
		vpod create train --accels '5, 0-2, 1')"
	expect_eq '["active","train"]' "$(json '[.state, .vpod]' accel show 5)"
	expect_eq '[3,4,6,7]' "$(json .free_accelerators status)"
	expect_eq true "$(json '.create_time | fromdate - now | fabs < 600' vpod show train)"

	expect_eq '["deleted",[0,1,2,5]]' "$(json '[.state, .accelerators]' vpod delete train)"
	expect_eq '[]' "$(ualctl vpod list -o json)"
	expect_eq '[["free",""]]' "$(json 'map([.state, .vpod]) | unique' accel list)"
	expect_eq ready "$(json .state vpod create train --accels 0-7)"
}

test_size_prefers_whole_nodes() {
	start_manager small-8
	ualctl vpod create one --accels 0 >/dev/null
	expect_eq '[4,5,6,7]' "$(json .accelerators vpod create four --size 4)"
	expect_eq '[1,2,3]' "$(json .accelerators vpod create rest --size 3)"
	expect_eq '["four","one","rest"]' "$(json 'map(.name)' vpod list)"
}

test_bad_input_changes_nothing() {
	start_manager small-8
	ualctl vpod create serve --accels 0-3 >/dev/null
	local before name
	before=$(intent)

	refused 1 'vpod "train": accelerator 3 belongs to vpod "serve"; free: 4-7' \
		ualctl vpod create train --accels 3-5
	refused 1 'accelerator 8.*; .*4-7' ualctl vpod create train --accels 7-8
	refused 2 'ID 1024 is too large; use IDs from 0 to 1023' ualctl vpod create train --accels 4,1024
	refused 2 'too large' ualctl vpod create train --accels 4-18446744073709551621
	refused 2 'range 7-4 runs backwards; ' ualctl vpod create train --accels 7-4
	refused 2 'expected an ID at "th"; ' ualctl vpod create train --accels 4th
	refused 1 'vpod "serve".*exists.*; ' ualctl vpod create serve --accels 4
	refused 1 'vpod "train".*5.*; .*4-7' ualctl vpod create train --size 5
	refused 1 '4294967295.*; .*4-7' ualctl vpod create train --size 4294967295
	for name in 'two words' a/b ../x train- $'a\nb' $'\e[2J' "x'; DROP TABLE vpods" é \
		"$(printf 'n%.0s' {1..64})"; do
		refused 2 '; use 1 to 63 letters' ualctl vpod create "$name" --accels 4
	done
	refused 2 'NAME is empty' ualctl vpod create '' --accels 4
	refused 2 'label.*"a b"' ualctl vpod create train --accels 4 --label 'a b=c'
	refused 2 'label.*256' ualctl vpod create train --accels 4 --label "a=$(printf '%0257d' 0)"
	refused 2 '64' ualctl vpod create train --accels 4 --label=key{0..64}=value
	refused 2 '128' ualctl vpod create train --accels 4 --request-id "$(printf '%0129d' 0)"
	refused 1 'vpod "train".*; ' ualctl vpod delete train

	expect_eq "$before" "$(intent)"
}

test_labels() {
	start_manager small-8
	local text=$'it\'s "é"\e[2J\n=;--'
	ualctl vpod create a --size 1 --label team=vision --label "example.org/note=$text" >/dev/null
	ualctl vpod create b --size 1 --label team=vision --label job=7 >/dev/null
	expect_eq "$text" "$(json '.labels["example.org/note"]' vpod show a)"
	[[ $(ualctl vpod show a) == *'\x1b[2J\x0a'* ]]
	expect_eq '["a","b"]' "$(json 'map(.name)' vpod list --label team=vision)"
	expect_eq '["b"]' "$(json 'map(.name)' vpod list --label team=vision --label job=7)"
	expect_eq '[]' "$(json . vpod list --label team=speech)"
}

test_reduction_is_granted_and_taken_back() {
	start_manager small-8
	ualctl vpod create sums --accels 0,4 --reduce
	stop_manager TERM
	start_manager small-8
	eventually json_is '.reduce and .reduce_engines == 6 and .reduce_slots == 32' ualctl vpod show sums -o json
	expect_exit 0 'ENGINES' ualctl vpod list
	expect_exit 2 'not both' ualctl vpod set sums --reduce --no-reduce
	ualctl vpod set sums --no-reduce
	json_is '.reduce == false and .reduce_engines == 0' ualctl vpod show sums -o json
	expect_exit 0 'reduces in the switches' \
		ualctl apply -f - <<<'vpods: [{name: sums, accelerators: "0,4", reduce: true}]'
	eventually json_is '.reduce_engines == 6' ualctl vpod show sums -o json
}

test_dry_run() {
	start_manager small-8
	ualctl vpod create serve --accels 0-3 >/dev/null
	local before
	before=$(intent)
	expect_eq 'vpod "train" would be created: accelerators 4-7' \
		"$(ualctl vpod create train --size 4 --dry-run --request-id one)"
	expect_eq 'vpod "serve" would be deleted: accelerators 0-3' "$(ualctl vpod delete serve --dry-run)"
	refused 1 'belongs to vpod "serve"' ualctl vpod create train --accels 0 --dry-run
	expect_eq "$before" "$(intent)"
	expect_eq ready "$(json .state vpod create train --size 4 --request-id one)"
}

test_etag_guards_a_delete() {
	start_manager small-8
	local old
	old=$(json .etag vpod create a --size 1)
	ualctl vpod delete a --etag "$old" >/dev/null
	ualctl vpod create a --size 1 >/dev/null
	refused 1 'vpod "a".*etag.*; ' ualctl vpod delete a --etag "$old"
	expect_eq ready "$(json .state vpod show a)"
}

test_request_id_gives_the_first_result() {
	start_manager small-8
	local first
	first=$(json . vpod create a --size 2 --label x=1 --label y=2 --label z=3 --request-id make)
	expect_eq "$first" "$(json . vpod create a --size 2 --label z=3 --label y=2 --label x=1 --request-id make)"
	refused 2 '"make".*; ' ualctl vpod create b --size 2 --request-id make
	expect_eq '["a"]' "$(json 'map(.name)' vpod list)"

	# Late repeats must leave a later vPod of the same name alone.
	ualctl vpod delete a --request-id remove >/dev/null
	ualctl vpod create a --accels 7 >/dev/null
	expect_eq deleted "$(json .state vpod delete a --request-id remove)"
	refused 1 'deleted since' \
		ualctl vpod create a --size 2 --label x=1 --label y=2 --label z=3 --request-id make
	expect_eq '[["ready",[7]]]' "$(json 'map([.state, .accelerators])' vpod list)"
}

# race ARGUMENT...: twelve ualctl at once, with {} replaced by a number. Prints how many succeeded.
race() {
	seq 12 | xargs -P12 -I{} sh -c 'ualctl "$@" >/dev/null 2>&1; echo $?' - "$@" >statuses
	! grep -v '^[01]$' statuses || fail "unexpected exit status"
	grep -c '^0$' statuses
}

test_concurrent_creates_of_one_accelerator() {
	start_manager small-8
	expect_eq 1 "$(race vpod create 'v{}' --accels 3)"
	expect_eq '[[3]]' "$(json 'map(.accelerators)' vpod list)"
}

test_concurrent_creates_by_size() {
	start_manager small-8
	expect_eq 4 "$(race vpod create 'v{}' --size 2)"
	expect_eq '[0,1,2,3,4,5,6,7]' "$(json 'map(.accelerators[]) | sort' vpod list)"
	expect_eq 4 "$(json 'map(.vlan) | unique | length' vpod list)"
}

test_concurrent_repeats_of_one_request() {
	start_manager small-8
	expect_eq 12 "$(race vpod create v --size 2 --request-id once)"
	expect_eq 6 "$(json '.free_accelerators | length' status)"
}
