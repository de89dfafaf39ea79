# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# What the agent reads of a network card's transceiver, against what ethtool reads.

# shellcheck source=tests/lab/contract/lib.sh
source "$TOP/tests/lab/contract/lib.sh"

teardown() {
	remove_namespace host
	eventually test ! -e /sys/class/ualink/ualink0
	eventually busybox rmmod optics_standin
}

test_the_agent_reads_transceivers_and_fec_as_ethtool_does() {
	busybox insmod "$UALLAB_MODULES/../../standin/$UALLAB_KERNEL/optics_standin.ko"
	ip netns add host
	ip link set optics0 netns host
	ip -n host link add plain up type veth peer name other
	# The agent waits for lldpd, which here hears nothing.
	ip netns exec host lldpd -d -L /bin/true -I none -u "$PWD/lldpd.socket" 2>lldpd.log &
	# `ip netns exec` would hide debugfs.
	busybox nsenter -n/run/netns/host /usr/bin/python3 "$TOP/tests/lab/health/ethtool_test.py"
}
