# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The driver's use of the kernel's devices and ciphers, which differ most from kernel to kernel.
# shellcheck source=tests/lab/datapath/wiring.sh
source "$TOP/tests/lab/datapath/wiring.sh"

teardown() {
	ualcfg -n dp0 del 0x1 2>/dev/null || true
	ualcfg -n dp1 del 0x2 2>/dev/null || true
}

test_encapsulations_vlans_and_offloads() {
	gtest 'Wire*'
}

# Each end sends in another encapsulation, and both send bulk.
test_encrypted_traffic() {
	local vpod=(--vpod 70 --members 700-701 --planes 0 --keys 1 0 1 --secret 1)
	vpod+=("$(printf '5e%.0s' {1..32})")
	wire
	set_timeout 30000
	ualcfg -n dp0 new 0x1 a0p0
	ualcfg -n dp1 new 0x2 a1p0
	ualcfg -n dp0 set 0x1 --id 700 "${vpod[@]}" --encapsulation udp
	ualcfg -n dp1 set 0x2 --id 701 "${vpod[@]}" --encapsulation raw
	ualperf verify --from 700 --to 701 --seconds 1
	json_is '.encapsulation == "udp" and .counters.rx_bad_tag == 0' ualcfg -n dp0 show 700
	json_is '.encryption.send == "1" and .counters.rx_bad_tag == 0' ualcfg -n dp1 show 701

	# The debug kernel has no code for AES-NI. Elsewhere, nothing else in the lab uses GCM.
	[[ $UALLAB_KERNEL != debug ]] || return 0
	expect_match 'gcm-(aesni|vaes)' "$(awk '$1 == "name" { name = $3 } $1 == "driver" { driver = $3 }
		$1 == "refcnt" && $3 > 2 && name ~ /^_*gcm/ { print driver }' /proc/crypto)"
}
