# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# lab/run and the runners themselves, from the host. Every other lab test relies on what these check.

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

test_kvm_is_used_only_where_it_can_work() {
	# shellcheck source=lab/accelerator.sh
	source "$TOP/lab/accelerator.sh"
	unset UALLAB_ACCEL
	touch kvm
	printf 'flags\t\t: fpu vmx sse\n' >intel
	printf 'flags\t\t: fpu svm\n' >amd
	printf 'flags\t\t: fpu hypervisor svm_lock\n' >neither
	expect_eq kvm "$(qemu_accelerator intel kvm)"
	expect_eq kvm "$(qemu_accelerator amd kvm)"
	expect_eq tcg "$(qemu_accelerator neither kvm)"
	expect_eq tcg "$(qemu_accelerator intel absent)"
	expect_eq tcg "$(UALLAB_ACCEL=tcg qemu_accelerator intel kvm)"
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

run_tests() { ONLY='' "$TOP/tests/lab/run" "$@"; }

test_the_runner_fails_on_a_file_that_is_missing_or_has_no_test() {
	echo 'test_good() { true; }' >good_test.sh
	echo 'tset_typo() { true; }' >empty_test.sh
	expect_exit 0 '1 passed, 0 failed' run_tests good_test.sh
	expect_exit 1 'FAILED .*absent/a_test.sh' run_tests good_test.sh absent/a_test.sh
	expect_exit 1 'FAILED .*empty_test.sh' run_tests good_test.sh empty_test.sh
}

test_the_runner_takes_tests_by_name_and_counts_skips_apart() {
	printf '%s\n' 'test_good() { true; }' 'test_bad() { false; }' 'test_idle() { skip "no way"; }' >a_test.sh
	expect_exit 0 'test_idle: no way.*1 passed, 0 failed, 1 skipped' run_tests a_test.sh:test_good,test_idle
	expect_exit 1 'no test test_absent' run_tests a_test.sh:test_good a_test.sh:test_absent
}

list_tests() { ONLY='' "$TOP/tests/lab/all" --list "$@"; }

test_each_test_is_in_the_quick_set_or_in_the_rest() {
	list_tests >all
	list_tests --quick >quick
	list_tests --rest >rest
	diff <(sort all) <(sort quick rest)
	expect_eq "$(cut -d' ' -f1 all | sort -u)" "$(cut -d' ' -f1 quick | sort -u)" "boots with a quick test"

	echo 'rack failover_test.sh test_lin' >typo
	QUICK_FILE=$PWD/typo expect_exit 2 'test_lin" names no test' list_tests --quick
}

test_named_boots_run_all_their_tests_and_no_others() {
	list_tests | grep -E '^(rack|recovery|keys|debug) ' | sort >expected
	list_tests rack recovery+keys debug | sort | diff expected -
	list_tests keys | sort | diff <(grep '^keys ' expected) -
}

test_the_runner_ends_what_a_test_leaves_behind() {
	# Each is no job of the test's shell, and holds the lock for as long as it lives.
	cat >leaky_test.sh <<-END
		leak() { (exec 9>>"$PWD/lock" && flock -s 9 && { sleep 600 & }); }
		setup_file() { leak; }
		test_leak() { leak; (trap '' TERM && leak); ! flock -n "$PWD/lock" true; }
	END
	run_tests leaky_test.sh
	flock -w 60 lock true || fail "a process outlived its test"
}

test_switch_tables_fails_on_a_switch_that_it_cannot_read() {
	# shellcheck disable=SC2317,SC2154 # switch_tables calls it
	bridge() { [[ $readable == yes ]]; }
	readable=yes expect_exit 0 '^$' switch_tables
	readable=no expect_exit 1 'cannot read' switch_tables
}
