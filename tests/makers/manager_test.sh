# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The real ualfmd, with one node on a scripted OpenConfig switch.

# shellcheck source=tests/makers/lib.sh
source "$TOP/tests/makers/lib.sh"

# start_rack MAKER [OPTION...]
start_rack() {
	start_switch openconfig "$@"
	port_name=$(switch port_name)
	start_node "$port_name"
	write_config 'insecure: true' "${dialect:+dialect: $dialect}"
	run_manager
}

port_of() { echo "${port_name/'{}'/$(($1 + 1))}"; }

# expect_members ACCELERATOR:VLAN...: the ports that pass frames, of those that have been in a vPod.
expect_members() {
	local member expected=
	for member; do expected+="$(port_of "${member%:*}") ${member#*:};"; done
	expect_eq "$expected" "$(switch forwarding | sed -E 's/[^;]*(:[^;]*){5};//g')"
}

expect_no_complaint() {
	expect_eq '[]' "$(json 'map(.message | select(test("somebody else|not answer|refuses")))' event list)"
}

# whole_life GAP...
whole_life() {
	local writes
	create_vpod
	expect_members 0:2 1:2
	ualctl vpod add train --accels 2 --timeout 120
	ualctl vpod remove train --accels 0-1 --timeout 120
	expect_members 2:2
	ualctl vpod create serve --accels 0,3 --timeout 120
	expect_members 0:3 2:2 3:3
	expect_gaps 'may flood, or have unlocked ports' "$@"

	writes=$(switch writes)
	stop_manager KILL || true
	run_manager
	await_whole_rack
	expect_eq "$writes" "$(switch writes)"

	ualctl vpod delete train --timeout 120
	ualctl vpod delete serve --timeout 120
	expect_eq '' "$(switch forwarding)"
	expect_eq '1 4094' "$(switch vlans)"
	json_is 'all(.state == "free")' ualctl accel list -o json
	expect_no_complaint
}

test_eos_that_refuses_what_it_lacks() {
	start_rack eos --arbitration
	whole_life 'learns addresses' 'takes no static addresses'
}

test_eos_that_ignores_what_it_lacks() {
	start_rack eos --ignoring
	whole_life 'learns addresses' 'takes no static addresses' 'no master arbitration'
}

test_junos_that_refuses_what_it_lacks() {
	start_rack junos --arbitration
	whole_life
}

test_junos_that_ignores_what_it_lacks() {
	start_rack junos --ignoring --streams JSON_IETF
	whole_life 'no master arbitration'
}

test_a_target_that_only_samples_and_has_no_capabilities_or_versions() {
	local dialect=openconfig
	start_rack openconfig --only-sample --no-capabilities --lack system/state/boot-time \
		--lack system/state/software-version
	create_vpod
	ualctl vpod delete train --timeout 120
	expect_eq '' "$(switch forwarding)"
}

test_a_target_that_answers_not_found_to_an_address() {
	start_rack openconfig --lack network-instances/network-instance/fdb/mac-table/entries/entry/config
	create_vpod
	expect_members 0:2 1:2
}

test_leavers_never_meet_on_a_target_that_cannot_suspend_a_vlan() {
	start_rack openconfig --never-suspends
	create_vpod
	ualctl vpod delete train --timeout 120
	expect_members 0:4094 1:4093
	ualctl vpod create serve --accels 1-2 --timeout 120
	expect_no_complaint
}

test_sr_linux_is_kept_out_for_its_lack_of_vlans() {
	start_rack srlinux
	await_status '.kept_out | tostring | test("has no OpenConfig VLANs")'
	expect_eq 0 "$(switch sets)"
}

test_sr_linux_that_ignores_vlans_is_found_out_by_the_first_write() {
	start_rack srlinux --ignoring
	await_whole_rack
	ualctl vpod create train --accels 0-1 --no-wait
	await_status 'tostring | test("refuses its tables: it has no OpenConfig VLANs")'
}

# start_three MAKER: leaves swp4 for an uplink.
start_three() {
	start_switch openconfig "$1" --port-name 'swp{}'
	start_node 'swp{}' 3
	write_config 'insecure: true'
	run_manager
	await_status '.links.up == 3'
}

test_a_leaver_is_taken_out_of_a_vlan_that_an_uplink_has_gained() {
	start_three junos
	ualctl vpod create train --accels 0-2
	switch stop
	await_status '.unreachable | length == 1'
	ualctl vpod delete train --timeout 120
	switch trunk swp4 1 2
	switch start
	await_status '.free_accelerators == [0, 1, 2]'
	expect_eq 'swp4 1;swp4 2;' "$(switch forwarding)"
}

test_a_leaver_is_parked_after_the_switch_has_lost_its_tables() {
	start_three eos
	ualctl vpod create train --accels 0-1
	switch stop
	await_status '.unreachable | length == 1'
	ualctl vpod remove train --accels 1 --no-wait
	switch reset
	eventually accelerator_is 1 free
	expect_exit 1 '' grep swp2 <<<"$(switch default_ports)"
}

test_a_trunk_with_no_list_keeps_vpods_off_the_switch() {
	start_three junos
	switch trunk swp4
	await_status '.warnings | tostring | test("swp4 that carries every VLAN")'
	ualctl vpod create train --accels 0-1 --no-wait
	await_status '.settled and (.warnings | tostring | test("swp4 that carries every VLAN"))'
	expect_eq '' "$(switch forwarding)"
	expect_eq swp3 "$(switch default_ports)"
	switch trunk swp4 1
	eventually forwards 'swp1 2;swp2 2;swp4 1;swp1 02:55:00:00:00:00;swp2 02:55:00:00:00:01;'
}
