# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Members, labels, layouts and drains.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/timeouts.sh
source "$TOP/tests/cli/timeouts.sh"

start_with_two() {
	start_manager small-8
	ualctl vpod create a --accels 0-1 >/dev/null
	ualctl vpod create b --accels 4 >/dev/null
}

members() {
	json 'map({(.name): .accelerators}) | add' vpod list
}

test_members_by_id_guid_and_node() {
	start_with_two
	local guid
	guid=$(json .guid accel show 3)
	expect_eq '["ready",[0,1,2,3]]' "$(json '[.state, .accelerators]' vpod add a --accels "2, ${guid^^}")"
	expect_eq '[4,5,6,7]' "$(json .accelerators vpod add b --accels node1)"
	expect_eq '[[0,1,2],"ready",[3,4,5,6,7]]' "$(json \
		'[.source.accelerators, .target.state, .target.accelerators]' vpod move a b --guids "$guid")"
	expect_eq '[3]' "$(json .accelerators vpod remove b --nodes node1)"
	expect_eq 3 "$(json '.accelerators | length' vpod add b --size 2)"
	expect_eq 'vpod "a" is ready: no accelerators' "$(ualctl vpod remove a --accels 0-2)"
	refused 1 '"node9".*; ' ualctl vpod add a --accels node9
	refused 1 'accelerator 0.*; ' ualctl vpod move b a --accels 0
}

# Each line is a change that can follow those before it.
every_change() {
	cat <<-END
		vpod create c --accels 7
		vpod add a --accels 2
		vpod remove a --accels 0
		vpod move a b --accels 1
		vpod set a --floor 60%
		vpod label a team=vision
		apply -f layout.yaml
		vpod delete z
		tray drain tray1
		undrain tray tray1
		restore old.backup --force
		adopt
		reset --force
	END
}

test_every_change_takes_a_dry_run_an_etag_and_a_request_id() {
	start_with_two
	ualctl backup old.backup >/dev/null
	echo 'vpods: [{name: z, size: 2}]' >layout.yaml
	local words etag after n=0
	etag=$(json .etag status)
	while read -ra words; do
		n=$((n + 1))
		ualctl "${words[@]}" --dry-run >out
		grep -q would out || fail "${words[*]} --dry-run: $(<out)"
		refused 1 'etag.*; ' ualctl "${words[@]}" --etag stale
		ualctl "${words[@]}" --etag "$etag" --request-id "r$n" >first
		after=$(json .etag status)
		[[ $after != "$etag" ]] || fail "${words[*]} changed nothing"
		ualctl "${words[@]}" --etag "$etag" --request-id "r$n" | diff first -
		etag=$after
	done < <(every_change)
	((n > 0)) || fail "no change was tried"
	expect_eq "$etag" "$(json .etag status)"
}

test_labels_and_floor() {
	start_with_two
	ualctl vpod set a --label x=1=2 --label y= --label z=3 --floor 0.8 >/dev/null
	expect_eq 'vpod "a" is changed: floor 4/5; labels w=a-, x=1=2, y=' "$(ualctl vpod label a z- w=a-)"
	expect_eq '["0/1",["w","x"]]' \
		"$(json '[.bandwidth_floor, (.labels | keys)]' vpod set a --floor none --remove-label y)"
}

test_wait() {
	start_with_two
	expect_eq ready "$(json .state vpod wait a)"
	refused 1 'vpod "c": there is none' ualctl vpod wait c
	briefly exits 3 'nobody has deleted it' ualctl vpod wait a --gone
	ualctl vpod wait a --gone --timeout 300 -o json >out &
	ualctl vpod delete a >/dev/null
	wait $!
	expect_eq deleted "$(jq -r .state out)"
}

test_apply_shows_the_difference_and_makes_it() {
	start_with_two
	cat >layout.yaml <<-END
		vpods:
		  - name: a
		    accelerators: [1, 4-5]
		  - name: c
		    size: 2
		    bandwidth_floor: 50%
		    labels: {Team: 7}
	END
	expect_eq '[["change","a",[4,5],[0]],["delete","b",[],[4]],["create","c"]]' "$(json \
		'.differences | map([.kind, .vpod, .added, .removed]) | .[2] |= .[:2]' apply -f layout.yaml --prune --dry-run)"
	expect_eq '{"a":[0,1],"b":[4]}' "$(members)"
	expect_eq '["ready","deleted","ready"]' "$(json '.vpods | map(.state)' apply -f - --prune <layout.yaml)"
	expect_eq '[[1,4,5],"1/2",{"Team":"7"}]' \
		"$(json '[.[0].accelerators, .[1].bandwidth_floor, .[1].labels]' vpod list)"
	expect_eq 'no difference' "$(ualctl apply -f layout.yaml)"
}

test_apply_keeps_and_lists_what_the_file_lacks() {
	start_with_two
	echo 'vpods: [{name: c, size: 1}]' >layout.yaml
	expect_match 'kept, .*--prune.*: a, b' "$(ualctl apply -f layout.yaml)"
	expect_eq '["a","b"]' "$(json .kept apply -f layout.yaml)"
	expect_eq '["a","b","c"]' "$(json 'map(.name)' vpod list)"
}

test_restore_keeps_the_events_and_a_copy_of_what_it_replaces() {
	local events revision
	start_manager small-8
	ualctl backup empty.backup
	ualctl vpod create a --accels 0-1 --label team=vision
	events=$(json length event list) revision=$(json .revision status)
	refused 1 'no restore has replaced' ualctl backup --replaced before.backup
	refused 1 'state is sound.*--force' ualctl restore empty.backup
	expect_match 'needs --force: .*state is sound' "$(ualctl restore empty.backup --force --dry-run)"
	ualctl restore empty.backup --force
	stop_manager TERM
	launch_manager small-8
	eventually json_is '.writes_held != ""' ualctl status -o json
	expect_eq true "$(json "length > $events and .[0].revision == 1" event list)"
	refused 1 'too old' ualctl event watch --since "$revision"
	expect_eq state_restored "$(json .kind event watch --since 0 --count 1)"
	expect_eq 'wrote before.backup: 8 accelerators, 1 vpod' "$(ualctl backup --replaced before.backup)"
	ualctl restore before.backup
	expect_eq vision "$(json .labels.team vpod show a)"
}

test_a_listed_layout_applies_with_no_difference() {
	start_with_two
	ualctl vpod set a --floor 5/6 --label $'x=\n  - name: evil\n"é\e[2J' --label 'null= ~ ' >/dev/null
	ualctl vpod remove b --accels 4 >/dev/null
	local before
	before=$(json 'map([.name, .accelerators, .labels, .bandwidth_floor])' vpod list)
	ualctl vpod list -o yaml >layout.yaml
	expect_eq 'no difference' "$(ualctl apply -f layout.yaml)"
	expect_eq 'no difference' "$({ printf '\xef\xbb\xbf'; sed 's/$/\r/' layout.yaml; } | ualctl apply -f -)"
	refused 2 'has no vpod; use --prune' ualctl apply -f - <<<'vpods: []'
	ualctl apply -f - --prune <<<'vpods: []' >/dev/null
	expect_eq null "$(members)"
	ualctl apply -f layout.yaml >/dev/null
	expect_eq "$before" "$(json 'map([.name, .accelerators, .labels, .bandwidth_floor])' vpod list)"
}

test_a_bad_layout_changes_nothing() {
	start_with_two
	ualctl vpod list -o yaml | head -n 4 >short.yaml
	refused 2 'short.yaml: it is cut short' ualctl apply -f short.yaml
	refused 2 'standard input: vpods: none is listed' ualctl apply -f - </dev/null
	refused 1 'absent.yaml: No such file' ualctl apply -f absent.yaml
	refused 2 'larger than the limit' ualctl apply -f /dev/zero
	echo 'vpods: [{name: x, nodes: node0}, {name: y, accelerators: 3}]' >twice.yaml
	refused 1 'nothing was changed: .*accelerator 3.*; ' ualctl apply -f twice.yaml
	expect_eq '{"a":[0,1],"b":[4]}' "$(members)"
}

test_drains_show_everywhere_and_survive_a_restart() {
	start_manager small-8
	ualctl vpod create a --accels 0,4 >/dev/null
	ualctl drain tray tray0 >/dev/null
	ualctl switch drain tray1-sw0 >/dev/null
	ualctl drain station 4/1 >/dev/null
	ualctl link drain 0/1 >/dev/null
	ualctl drain accel 7 >/dev/null
	refused 1 'would cut vpod "a".*--force' ualctl drain tray tray2
	refused 1 'would cut vpod "a".*--force' ualctl drain node node0
	refused 1 'tray9.*; ' ualctl drain tray tray9
	refused 1 'node1.*; ' ualctl forget node node1
	stop_manager KILL || true
	start_manager small-8
	expect_eq '["0/1","4/1","7","tray1-sw0","tray0"]' "$(json 'map(.part.name)' drain list)"
	expect_match 'drained +link 0/1, station 4/1, accelerator 7, switch tray1-sw0, tray tray0' "$(ualctl status)"
	expect_match 'DRAINED.tray0 .* yes.tray1 ' "$(ualctl tray list)"
	expect_eq 'switch tray0-sw0 is undrained: 8 links; still drained: accelerator 7, tray tray0' \
		"$(ualctl undrain switch tray0-sw0)"
}

test_a_backup_is_whole_or_not_there() {
	start_with_two
	expect_eq 'wrote rack.backup: 8 accelerators, 2 vpods' "$(ualctl backup rack.backup)"
	cp rack.backup good
	# The limit is on files, so the message must go through a pipe.
	expect_exit 1 'rack.backup: cannot write it: File too large' \
		prlimit --fsize=100 ualctl backup rack.backup
	cmp good rack.backup
	expect_eq rack.backup "$(echo rack.backup*)"
	mkfifo pipe
	refused 1 'pipe: cannot write it: it is not a regular file' ualctl backup pipe
	refused 1 'absent/x: cannot write it: No such file' ualctl backup absent/x

	head -c -1 good >short
	refused 2 'short: .*; ' ualctl restore short
	refused 2 'standard input: .*; ' ualctl restore - </dev/null
	ualctl backup - | ualctl restore - --force --dry-run >/dev/null
	json_is '.writes_held == ""' ualctl status -o json
}

test_completion_knows_live_names() {
	start_with_two
	expect_eq 'a b' "$(ualctl __complete vpod move a '' | xargs)"
	expect_eq 'tray1-sw0 tray1-sw1' "$(ualctl __complete drain switch tray1 | xargs)"
	kill -STOP "$manager"
	expect_eq '' "$(ualctl __complete link list --node '' 2>&1)"
}
