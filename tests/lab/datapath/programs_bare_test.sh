# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# What programs see of the driver. Quick, and meant for every kernel.
# shellcheck source=tests/lab/datapath/wiring.sh
source "$TOP/tests/lab/datapath/wiring.sh"

test_operations_and_ioctls() {
	gtest '-Lifetime.*:NoMemory.*:Paths.*:Frames.*:Counts.*:Fuzz*:Wire*'
}

test_a_process_is_held_to_its_counts() {
	[[ $UALLAB_KERNEL != debug ]] || skip "the debug kernel takes minutes to make so many objects"
	gtest 'Counts.*'
}

test_access_ends_while_traffic_runs() {
	gtest 'Lifetime.*'
}
