# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The manager's memory stays bounded under ordinary use.
# shellcheck source=tests/monitoring/lib.sh
source "$TOP/tests/monitoring/lib.sh"

test_scrapes_and_the_doctor_keep_the_largest_rack_under_400_mb() {
	local peak
	peak=$("$TOP/bench/monitored-memory" ualink-1024 simulate 2)
	((peak < 400)) || fail "the manager peaked at $peak MB"
}

# layout VERSION: eight vPods with as many bytes of labels as they may have.
layout() {
	jq -n --arg version "$1" '{vpods: [range(8) | {name: "v\(.)", accelerators: "\(.)",
		labels: [range(64) | {key: ("k" * 120 + "\(.)"), value: ("v" * 250 + $version)}] | from_entries}]}'
}

# apply VERSION
apply() {
	layout "$1" >layout.yaml
	ualctl apply -f layout.yaml --request-id "apply-$1" --no-wait
}

test_a_repeat_whose_large_answer_was_dropped_is_not_applied_again() {
	local version before
	start_manager small-8
	for version in {1..45}; do apply "$version" >/dev/null; done
	before=$(intent)
	refused 1 'made earlier, and its answer is no longer kept' apply 1

	stop_manager TERM
	start_manager small-8
	refused 1 'made earlier, and its answer is no longer kept' apply 1
	apply 44 >/dev/null
	[[ $(intent) == "$before" ]] || fail "a repeat changed the vPods"
}
