# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# ualfmd and ualsim, over the node protocol and gNMI.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

start_with_vpod() {
	start_devices small-8
	start_manager_of_devices
	await_links 48
	await_whole_rack
	ualctl vpod create train --accels 2-5 --timeout 300
}

held() { echo "$(sim count members) $(sim count ports) $(sim count macs)"; }
holds() { [[ $(held) == "$1" ]]; }

test_a_vpod_reaches_the_devices_and_a_restart_writes_nothing() {
	local writes
	start_with_vpod
	expect_eq "4 24 24" "$(held)"
	await_whole_rack
	writes=$(sim count writes)
	((writes >= 8 + 6)) || fail "only $writes writes to 8 accelerators and 6 switches"
	stop_manager KILL || true
	start_manager_of_devices
	await_whole_rack
	expect_eq "$writes" "$(sim count writes)"
}

test_each_fault_shows_and_is_repaired() {
	local guid
	start_with_vpod
	sim fail station 2/1
	sim fail link 7/5
	await_status '.links.up == 45'
	sim fail tray tray1
	await_status '.switches.up == 4'
	expect_eq "4 16 16" "$(held)"
	sim cut node node1
	await_status '.nodes.up == 1'
	expect_eq "4 16 16" "$(held)"
	sim restore all
	await_whole_rack
	expect_eq "4 24 24" "$(held)"

	guid=$(json '.[0].guid' accel list)
	sim replace node node0
	sim replace switch tray2-sw0
	eventually json_is ".[0].guid != \"$guid\"" ualctl accel list -o json
	eventually holds "4 24 24"
	sim swap 0/0 7/1
	eventually json_is '.[0].switch == "tray1-sw1"' ualctl link list -o json
	sim windows 3 2
	eventually json_is '.[3].open_windows == 2' ualctl accel list -o json
}

test_a_frozen_device_takes_its_write_late() {
	start_with_vpod
	sim freeze switch tray0-sw0
	sim freeze node node0
	ualctl vpod delete train --request-id once --no-wait
	exits 3 . ualctl vpod delete train --request-id once --timeout 1
	eventually holds "2 4 4"
	sim restore all
	eventually holds "0 0 0"
}

test_a_mistake_is_answered() {
	printf '%s\n' $' FAIL  Link 7/5\r' '' 'fail link 8/0' 'cut link 0/0' 'fail tray 1' explode |
		ualsim "$TOP/racks/small-8.yaml" --manager "unix:$PWD/nodes.sock" --dir sim >out
	diff - out <<-'END'
		ready
		ok

		error: the rack has no link "8/0"; name one from 0/0 to 7/5
		error: cannot cut a link; name a switch, tray or node
		error: the rack has no tray "1"; name one from tray0 to tray2
		error: "explode" is no command; see ualsim --help
	END
}

test_a_job_outlives_its_nodes_agent() {
	start_devices small-8
	start_manager_of_devices
	await_links 48
	ualctl vpod create train --accels 0,4
	sim windows 0 3
	sim cut node node0
	await_status '.unreachable != []'
	refused 1 'node0 does not report accelerator 0, .*--force' ualctl vpod delete train
	expect_eq '[["open_windows",[0]]]' \
		"$(json '.losses | map([.kind, .accelerators])' vpod delete train --force --dry-run)"
	expect_eq 2 "$(sim count members)"
}
