# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The files that the node agent keeps for Kubernetes and for container runtimes.

teardown() {
	reset_rack
}

# Each CDI device of node1 that is named by a GUID must be the device with that GUID.
cdi_is_true() {
	local guid path count=0
	while read -r guid path; do
		[[ -c $path && $(<"/sys/class/ualink/${path##*/}/guid") == "$guid" ]] || return
		count=$((count + 1))
	done < <(jq -r '.devices[] | select(.name | startswith("0x"))
		| "\(.name) \(.containerEdits.deviceNodes[0].path)"' /run/uallab/node1/ualink.json)
	((count == 4))
}

test_labels_and_devices_follow_the_vpod_and_a_power_cycle() {
	local labels=/run/uallab/node1/ualink names
	eventually grep -x '.*membership=none' $labels
	ualctl vpod create train --accels 4-7 --timeout 120
	eventually grep -x '.*membership=whole' $labels
	eventually grep -x 'accelerator.topograph.run/sub-domain=.*-train' $labels
	eventually cdi_is_true
	cp $labels before
	names=$(jq -c '[.devices[].name]' $labels.json)

	uallab fail node node1
	rm $labels $labels.json
	uallab restore node node1
	eventually cmp before $labels
	eventually cdi_is_true
	expect_eq "$names" "$(jq -c '[.devices[].name]' $labels.json)"
}
