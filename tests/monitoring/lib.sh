# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

# start_rack [ARGUMENT...]: ualfmd with these arguments, on ualsim's small-8, all in the vPod "pod".
start_rack() {
	start_devices small-8
	start_manager_of_devices "$@"
	await_links 48
	ualctl vpod create pod --accels 0-7 >/dev/null
}

# stand_in_agent MODE: replaces this shell with node0's stream of measurements, which ualsim lacks.
stand_in_agent() {
	generate_python ualink/telemetry/v1/{,node_}telemetry.proto
	# shellcheck disable=SC2046 # a word for each GUID
	PYTHONPATH=. exec /usr/bin/python3 "$TOP/tests/support/stand_in_agent.py" "$1" \
		"unix:$PWD/nodes.sock" $(json '.[].guid' accel list)
}
