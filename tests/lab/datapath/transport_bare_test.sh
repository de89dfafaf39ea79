# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The driver under faults. Meant for the debug kernel: only that one can fail allocations.
# shellcheck source=tests/lab/datapath/wiring.sh
source "$TOP/tests/lab/datapath/wiring.sh"

test_single_frames_lost_changed_or_repeated() {
	gtest 'Frames.*'
}

test_paths_that_fail_or_fill() {
	gtest 'Paths.*'
}

test_nonsense_in_frames_and_netlink() {
	gtest 'Fuzz*'
}

test_failing_allocations() {
	[[ $UALLAB_KERNEL == debug ]] || fail "this needs lab/run --kernel debug"
	gtest 'NoMemory.*'
}
