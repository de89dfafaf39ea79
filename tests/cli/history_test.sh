# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# What the manager remembers: events, each link's hours, and each vPod's story.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/jobs.sh
source "$TOP/tests/cli/jobs.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

# await_event KIND ARGUMENT...
await_event() {
	eventually json_is 'length > 0' ualctl event list --kind "$@" -o json
}

# The losses of carrier that the filters find.
losses() {
	json 'map(.links[0] // .trays[0]) | join(" ")' event list --kind links_down "$@"
}

tells_the_story() {
	expect_eq '0/0 tray1' "$(losses)"
	expect_eq 0/0 "$(losses --link 0/0)"
	expect_eq tray1 "$(losses --link 4/1)"
	expect_eq 0/0 "$(losses --node node0)"
	expect_eq 0/0 "$(losses --tray tray0)"
	expect_eq tray1 "$(losses --switch tray1-sw0)"
	expect_eq tray1 "$(losses --label job=2)"
	expect_eq tray1 "$(losses --last 1)"
	expect_eq tray1 "$(losses --since "$between")"
	expect_eq 0/0 "$(losses --since 1h --until "$between")"
	expect_eq '[["one","1"]]' "$(json 'map([.vpods[0], .labels.job])' event list --kind vpod_gone --label job=1)"

	expect_eq '[false,"1","1/2",[[0,1],[0,1,2]]]' \
		"$(json '[.exists, .labels.job, .lowest_bandwidth, [.members[].accelerators]]' vpod report one)"
	expect_eq 2 "$(json '.faults | map(select(.kind == "links_down")) | length' vpod report one)"
	expect_match 'lowest bandwidth +1/2.*MEMBERS.* 0-2.*link 0/0 lost carrier' "$(ualctl vpod report one)"

	expect_eq '[17,"0/0",1,["link_down"]]' \
		"$(json '[length, (.[0] | .name, .flaps, .findings)]' link list --worst --since 7d)"
	expect_eq 8 "$(json length link list --worst --node node1)"
	expect_match '^LINK .*0/0 +up .* _+[#*_]+ rising' "$(ualctl link list --worst --count 1)"
	expect_eq '[1,true]' "$(json '.history | [([.hours[].flaps] | add), any(.events[]; .links == ["0/0"])]' \
		link show 0/0)"
	expect_match '30 days .* 1 flap.*HOUR.*link 0/0 lost carrier' "$(ualctl link show 0/0)"
	expect_match '30 days +no trouble' "$(ualctl link show 4/0)"
}

test_the_story_outlives_its_vpods_many_jobs_a_restart_and_the_state_itself() {
	local between revision
	start_devices small-8
	start_manager_of_devices
	await_links 48
	ualctl vpod create one --accels 0,1 --label job=1
	ualctl vpod add one --accels 2
	ualctl vpod create two --accels 4,5 --label job=2
	sim fail link 0/0
	await_event links_down
	await_event finding_opened --link 0/0
	eventually json_is '.[0].findings == ["link_down"]' ualctl link list --worst -o json
	between=$(date -u +%FT%T.%NZ) revision=$(json .revision status)
	sim fail tray tray1
	await_event links_down --tray tray1
	eventually json_is '.bandwidth == "1/2"' ualctl vpod show one -o json
	sim restore all
	await_links 48
	await_event links_up --link 0/0
	run_jobs
	(($(sqlite3 -cmd '.timeout 9000' state/state.db "SELECT count(*) FROM records WHERE key GLOB 'history/faults/*'") > 0))
	expect_eq 4 "$(json length event list --label job=1.7)"
	expect_eq true "$(json 'map(.revision) == [range(1; length + 1)]' event list)"
	expect_eq "$((revision + 1))" "$(json .revision event watch --since "$revision" --count 1)"

	stop_manager TERM
	start_manager_of_devices
	await_links 48
	tells_the_story

	ualctl backup rack.backup
	stop_manager TERM
	rm -r state
	start_manager_of_devices
	await_status '.links.up == 48'
	ualctl restore rack.backup --force
	eventually ualctl adopt
	await_links 48
	tells_the_story
	expect_eq 3 "$(json length event list --kind manager_started)"
}

test_a_name_that_is_used_again_has_a_report_for_each_vpod() {
	local between
	start_manager small-8
	ualctl vpod create job --accels 0
	ualctl vpod delete job
	between=$(date -u +%FT%T.%NZ)
	ualctl vpod create job --accels 1
	expect_eq '[true,1,[1],"1/1",[]]' \
		"$(json '[.exists, .earlier_vpods, .members[].accelerators, .lowest_bandwidth, .faults]' vpod report job)"
	expect_eq '[false,0,[0]]' \
		"$(json '[.exists, .earlier_vpods, .members[].accelerators]' vpod report job --until "$between")"

	refused 1 'vpod "job": not found.* before that time' ualctl vpod report job --until 1d
	refused 1 'node "nodx": not found' ualctl event list --node nodx
	refused 2 '--since "soon": give an age' ualctl event list --since soon
	refused 2 'add --worst' ualctl link list --since 7d
}

is_a_day_behind() {
	ualctl vpod create after --accels 1 && ualctl vpod delete after &&
		json_is 'now - (.[-1].time | fromdate) > 23 * 3600' ualctl event list --vpod after -o json
}

# As when NTP steps the clock. The steady clock, and so every deadline, stays as it is.
test_times_follow_a_step_of_the_wall_clock() {
	local library=(/usr/lib/*/faketime/libfaketimeMT.so.1)
	echo +0 >offset
	start_devices small-8
	LD_PRELOAD=${library[0]} FAKETIME_TIMESTAMP_FILE=$PWD/offset FAKETIME_CACHE_DURATION=1 \
		FAKETIME_DONT_FAKE_MONOTONIC=1 ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0 \
		start_manager_of_devices
	await_links 48
	ualctl vpod create before --accels 0
	echo -1d >offset
	eventually is_a_day_behind
	expect_eq 2 "$(json length event list --vpod before --since 1h)"
	expect_eq healthy "$(json .health status)"
}
