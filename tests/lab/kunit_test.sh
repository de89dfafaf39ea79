# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The KUnit suites. They need the debug kernel.

run_suites_in() {
	dmesg --clear
	insmod "$UALLAB_MODULES/$1.ko"
	dmesg --notime >log
	rmmod "$1"
	grep -E '^ *(not ok|#)' log
	grep -qE '^ok [0-9]+ ' log || fail "$1 ran no suite"
	! grep -qE '^ *not ok' log || fail "a case of $1 failed"
}

test_core() {
	run_suites_in ualink_test
}

test_ethernet_provider() {
	insmod "$UALLAB_MODULES/ualink_fuzz_knobs.ko"
	run_suites_in ualink_eth_test
	rmmod ualink_fuzz_knobs
}
