# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# lab/run itself, from the host. Every other lab test relies on what these check.

setup() {
	export UALLAB_BUILD=${UALLAB_BUILD:-$TOP/build}
}

test_the_command_has_the_callers_input_output_directory_and_status() {
	local status=0
	# shellcheck disable=SC2016 # the guest's shell expands it
	"$TOP/lab/run" --rack none -- bash -c 'echo "$(cat) $1"; echo err >/dev/stderr; echo kept >file; exit 7' \
		- "two words" <<<in >out 2>err || status=$?
	expect_eq "7 in two words err kept" "$status $(<out) $(tail -n1 err) $(<file)"
}

test_a_kernel_warning_fails_a_command_that_succeeded() {
	expect_exit 1 'WARNING: on purpose.*the kernel warned' \
		"$TOP/lab/run" --rack none -- sh -c 'echo "<4>WARNING: on purpose" >/dev/kmsg'
}

test_bad_arguments_are_refused_before_anything_boots() {
	sed 's/^nodes: .*/nodes: two/' "$TOP/racks/small-8.yaml" >rack.yaml
	expect_exit 1 '^uallab: rack.yaml:4: nodes: "two" is not allowed' "$TOP/lab/run" --rack rack.yaml
	expect_exit 1 'No such file' "$TOP/lab/run" --rack absent.yaml
	expect_exit 1 '73728 links.*--simulate' "$TOP/lab/run" --rack "$TOP/racks/ualink-1024.yaml"
	expect_exit 1 'unknown kernel "old"' "$TOP/lab/run" --kernel old
	expect_exit 2 'put -- before a command' "$TOP/lab/run" true
	expect_exit 1 'inside lab/run' "$UALLAB_BUILD/bin/uallab" fail tray tray0
}
