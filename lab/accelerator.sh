# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash

# qemu_accelerator [CPUINFO [KVM_DEVICE]]: prints "kvm" or "tcg".
#
# Some virtual machines offer /dev/kvm though their CPU has no hardware virtualization. QEMU starts
# there, but an ordinary kernel does not boot.
# shellcheck disable=SC2120 # only tests give arguments
qemu_accelerator() {
	if [[ ${UALLAB_ACCEL:-} != tcg && -w ${2:-/dev/kvm} ]] &&
		grep -qE '^flags\s*:.* (vmx|svm)( |$)' "${1:-/proc/cpuinfo}"; then
		echo kvm
	else
		echo tcg
	fi
}
