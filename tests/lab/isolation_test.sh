# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Accelerator 0, in vPod "other", holds a valid handle of a window on 4, in vPod "victim". Root on
# 0's node can make its driver believe anything, so each test does that and takes one more defence
# away. Each ends by removing the last one: the same store must then land.

setup() {
	ualctl vpod create victim --accels 1,4
	ualctl vpod create other --accels 0,5
	victim=$(driver show 4 | jq .vpod)
	ualperf export --on 4 >window &
	exporter=$!
	eventually test -s window
	handle=$(head -n1 window)
}

teardown() {
	set_timeout 10000
	reset_rack
}

window_is() {
	local lines
	lines=$(wc -l <window)
	kill -USR1 "$exporter"
	eventually awk -v lines="$lines" 'END { exit NR == lines }' window
	expect_match "^$1" "$(tail -n1 window)"
}

# store_fails FROM REGEX
store_fails() {
	# Only the wait for silence is cut short: a refusal may be late on a busy machine.
	[[ $2 != 'no answer' ]] || set_timeout 2000
	expect_exit 1 "$2" ualperf access --from "$1" --handle "$handle"
	set_timeout 10000
	window_is unchanged
}

store_lands() {
	ualperf access --from "$1" --handle "$handle"
	window_is changed
}

# Accelerator 1 imports the window now, and stores into it when $importer gets SIGUSR1.
import_early() {
	ualperf access --from 1 --handle "$handle" --wait >early 2>&1 &
	importer=$!
	eventually grep imported early
}

# The daemons would undo the edits that follow, so they go first.
take_over_the_source() {
	ualctl link list --accel 0 -o json >links
	ualctl vpod list -o json >vpods
	driver show 0 >accelerator
	uallab kill all
	driver set 0 --vpod "$victim" --members 0,1,4
}

admit_the_source_at_the_target() {
	driver set 4 --members 0,1,4
}

admit_the_source_at_the_switches() {
	local switch port plane old new
	read -r old new < <(jq -r 'map(.vlan) | @tsv' vpods)
	while read -r switch port plane; do
		bridge -n "$switch" -batch - <<-END
			vlan del dev $port vid $old
			vlan add dev $port vid $new pvid untagged
			fdb replace $(printf '02:55:%02x:%02x:00:00' $((plane >> 8)) $((plane & 255))) dev $port vlan $new master static
		END
	done < <(jq -r --slurpfile held accelerator \
		'.[] | [.switch, .switch_port, $held[0].ports[.port].plane] | @tsv' links)
}

frames_seen_by_the_target() {
	driver show 4 | jq '[.counters | to_entries[] | select(.key | startswith("rx_")).value] | add'
}

test_the_source_refuses_by_itself() {
	store_fails 0 'not in this vPod'
	store_fails 5 'not in this vPod'
	store_lands 1
}

test_the_switch_alone_stops_it() {
	local seen sent
	take_over_the_source
	admit_the_source_at_the_target
	seen=$(frames_seen_by_the_target) sent=$(counter 0 tx_frames)
	store_fails 0 'no answer'
	(($(counter 0 tx_frames) > sent)) || fail "the source sent nothing"
	expect_eq "$seen" "$(frames_seen_by_the_target)" "frames that reached the target"

	admit_the_source_at_the_switches
	store_lands 0
}

test_the_target_alone_stops_it() {
	local refused
	take_over_the_source
	admit_the_source_at_the_switches
	refused=$(counter 4 rx_not_member)
	store_fails 0 'no answer'
	(($(counter 4 rx_not_member) > refused)) || fail "the target refused no frame"

	admit_the_source_at_the_target
	store_lands 0
}

test_the_target_refuses_a_neighbour_on_its_own_node() {
	uallab kill manager
	driver set 5 --vpod "$victim" --members 1,4,5
	store_fails 5 'vPod'

	driver set 4 --members 1,4,5
	store_lands 5
}

test_with_all_links_down_nothing_crosses_between_nodes() {
	local importer
	import_early
	uallab fail all
	store_fails 1 'no answer'
	set_timeout 2000
	kill -USR1 "$importer"
	! wait "$importer" || fail "a store through an earlier import succeeded"
	set_timeout 10000
	window_is unchanged

	uallab restore all
	await_whole_rack
	window_is unchanged
	store_lands 1
}

test_deleting_a_vpod_cuts_its_open_imports() {
	local importer
	import_early
	eventually json_is '.open_windows == 1' ualctl vpod show victim -o json
	expect_exit 1 '--force' ualctl vpod delete victim
	ualctl vpod delete victim --force
	ualctl vpod create successor --accels 1,4
	kill -USR1 "$importer"
	! wait "$importer" || fail "a store through an import from the deleted vPod succeeded"
	store_fails 1 'window'
	ualperf verify --from 1 --to 4 --seconds 1
}
