# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash disable=SC2016 # the roll's shell expands its commands
# Rolls that cut the power of real parts.

teardown() {
	local part
	uallab restore all
	for part in $(ualctl drain list -o json | jq -r '.[].part | "\(.kind)/\(.name)"'); do
		ualctl undrain "${part%/*}" "${part#*/}" --no-wait
	done
	reset_rack
}

# With the file "stuck" that names a part, that part's power stays off.
power_cycle='uallab fail $UALINK_KIND $UALINK_PART && echo $UALINK_PART >>cycled &&
	until ualctl $UALINK_KIND show $UALINK_PART | grep -q "^health  *\(down\|unknown\)"; do sleep 0.2; done &&
	! grep -qsx $UALINK_PART stuck && uallab restore $UALINK_KIND $UALINK_PART'

drained() {
	ualctl drain list -o json | jq -r 'map(.part.name) | join(" ")'
}

test_every_tray_is_power_cycled_under_traffic() {
	local roll=(ualctl tray roll --settle 0 --part-timeout 600 --exec "$power_cycle")
	ualctl vpod create train --accels 0,4 --floor 2/3
	start_traffic 0 4 4 0
	echo tray1 >stuck
	expect_exit 1 'tray1: the command exited with status 1; it stays drained; to go on, repeat the roll' "${roll[@]}"
	expect_eq tray1 "$(drained)"
	traffic_flows

	rm stuck
	"${roll[@]}" -o json >roll.json
	json_is '.parts | map([.state, .links, .probed_links]) == [["skipped", 0, 0], ["done", 16, 4], ["done", 16, 4]]' \
		cat roll.json
	expect_eq 'tray0 tray1 tray1 tray2' "$(paste -sd' ' cycled)"
	expect_eq '' "$(drained)"
	every_port_receives 4
	finish_traffic
	json_is '. == []' ualctl event list --kind vpod_below_floor -o json
}

test_a_switch_that_returns_silent_stays_drained() {
	ualctl vpod create train --accels 0,4
	expect_exit 1 'tray0-sw0: 6 of 8 links work \(link .* probes were lost\); it stays drained' \
		ualctl switch roll --settle 0 --part-timeout 600 --exec 'uallab fail switch $UALINK_PART --silent'
	expect_eq tray0-sw0 "$(drained)"
}

test_a_free_node_is_rebooted_and_probed() {
	ualctl node roll --only node1 --settle 0 --part-timeout 600 --expect-restart --exec "$power_cycle" \
		-o json >roll.json
	json_is '.parts | map([.state, .links, .probed_links]) == [["done", 24, 24]]' cat roll.json
	json_is '. == []' ualctl vpod list -o json
}
