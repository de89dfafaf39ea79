# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# status, list and show. Scripts rely on these JSON shapes: a key may be added, but none may change.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/timeouts.sh
source "$TOP/tests/cli/timeouts.sh"

# The keys of an object with their types; for a list, every distinct such shape.
readonly shape='[if type == "array" then .[] else . end
	| [to_entries[] | "\(.key):\(.value | type)"] | join(" ")] | unique[]'
readonly counts='[.accelerators, .nodes, .trays, .switches, .links | "\(.up)/\(.total)"] | join(" ")'

# has_shape OBJECT NAME KEY:TYPE...: in `list` and in `show`.
has_shape() {
	expect_eq "${*:3}" "$(json "$shape" "$1" list)"
	expect_eq "${*:3}" "$(json "del(.history, .hardware) | $shape" "$1" show "$2")"
}

test_json_shapes() {
	start_manager small-8
	ualctl vpod create plain --accels 0 >/dev/null
	ualctl vpod create labelled --accels 3-4 --label a=b >/dev/null
	has_shape accel 0 id:number guid:string node:string index:number state:string vpod:string \
		health:string stations:object links:object memory_bytes:number open_windows:number \
		drained:boolean fitness:string fitness_detail:string working_links:number drain_reason:string
	has_shape station 0/0 name:string accelerator:number index:number node:string health:string \
		links:object ports:array switches:array drained:boolean drain_reason:string
	has_shape link 0/0 name:string accelerator:number port:number station:number node:string \
		node_port:string switch:string switch_port:string tray:string state:string \
		detail:string speed_mbps:number drained:boolean held_down_until:string source:string \
		fault:string out_of_use:boolean drain_reason:string
	has_shape switch tray0-sw0 name:string tray:string index:number state:string detail:string \
		health:string links:object address:string software_version:string last_contact:string \
		drained:boolean versions:object dialect:string warnings:array code:string drain_reason:string
	has_shape tray tray0 name:string index:number health:string links:object switches:array \
		drained:boolean drain_reason:string
	has_shape node node0 name:string slot:number state:string detail:string health:string \
		links:object accelerators:array software_version:string last_contact:string \
		drained:boolean versions:object capabilities:array warnings:array tenant:string \
		fitness:string fitness_detail:string code:string drain_reason:string
	has_shape vpod plain name:string uid:string state:string accelerators:array nodes:array \
		health:string bandwidth:string bandwidth_ratio:number detail:string pending:array \
		labels:object vlan:number open_windows:number etag:string create_time:string \
		bandwidth_floor:string bandwidth_floor_ratio:number weak_members:array last_contact:string \
		tenant:string encrypted:boolean key_count:number key_time:string key_pending:array \
		findings:array tests:array reduce:boolean reduce_engines:number reduce_slots:number \
		reduce_detail:string

	local vpod
	vpod=$(json "$shape" vpod list)
	expect_eq "$vpod" "$(json "$shape" vpod create dry --size 1 --dry-run)"
	expect_eq "$vpod" "$(json "$shape" vpod create new --size 1 --no-wait)"
	expect_eq "$vpod" "$(json "$shape" vpod delete plain)"

	local status=(domain:string profile:string version:string capabilities:array simulated:boolean
		settled:boolean health:string accelerators:object links:object nodes:object
		switches:object trays:object vpods:object free_accelerators:array pending:array
		unreachable:array kept_out:array writes_held:string etag:string revision:number
		epoch:string term:number differences:array drained:array held_down_links:number modules:array
		warnings:array observe_only:boolean unchecked_links:number findings:array
		writes_held_code:string tenant:string drains:array)
	expect_eq "${status[*]}" "$(json "$shape" status)"
	expect_eq "${status[*]}" "$(json "$shape" status --wait)"
}

test_status() {
	start_manager small-8
	expect_eq '8/8 2/2 3/3 6/6 48/48' "$(json "$counts" status)"
	expect_eq '["small","ualoe","healthy",true,true,[],[],[]]' "$(json \
		'[.domain, .profile, .health, .simulated, .settled, .pending, .unreachable, .kept_out]' status)"
	expect_eq "$(ualctl --version)" "ualctl $(json .version status)"
	expect_eq '[]' "$(json '["etag","labels","request-id","validate-only","vpods"] - .capabilities' status)"
}

test_status_wait_says_what_is_lacking() {
	start_manager small-8
	briefly exits 3 '8 of 9 accelerators are known' ualctl status --wait --expect-accels 9 -o json
	expect_eq false "$(jq .settled out)"
	briefly exits 3 '48 of 49 links are up' ualctl status --wait --expect-links 49
}

test_show_agrees_with_list() {
	start_manager small-8
	expect_eq "$(json '.[5]' accel list)" "$(json . accel show 5)"
	expect_eq "$(json '.[17]' station list)" "$(json . station show 5/2)"
	expect_eq "$(json '.[33]' link list)" "$(json 'del(.history, .hardware)' link show 5/3)"
	expect_eq "$(json '.[3]' switch list)" "$(json . switch show tray1-sw1)"
	expect_eq "$(json '.[2]' tray list)" "$(json . tray show tray2)"
	expect_eq "$(json '.[1]' node list)" "$(json . node show node1)"
}

test_filters() {
	start_manager small-8
	ualctl vpod create a --accels 3-4 >/dev/null
	expect_eq '[4,5,6,7]' "$(json 'map(.id)' accel list --node node1)"
	expect_eq '[3,4]' "$(json 'map(.id)' accel list --vpod a)"
	expect_eq '[0,1,2]' "$(json 'map(.id)' accel list --state FREE --node node0)"
	expect_eq '["0/0","0/1","0/2"]' "$(json 'map(.name)' station list --accel 0)"
	expect_eq 12 "$(json length station list --node node1)"
	expect_eq '[0]' "$(json 'map(.accelerator) | unique' link list --accel 0)"
	expect_eq '["node1"]' "$(json 'map(.node) | unique' link list --node node1)"
	expect_eq '["tray2-sw1"]' "$(json 'map(.switch) | unique' link list --switch tray2-sw1)"
	expect_eq '["3/1","3/2","4/1","4/2"]' "$(json 'map(.name)' link list --tray tray1 --vpod a --state up)"
	expect_eq '["tray1-sw0","tray1-sw1"]' "$(json 'map(.name)' switch list --tray tray1)"

	local object
	for object in accel station switch tray node vpod; do
		expect_eq "$(json . $object list)" "$(json . $object list --health healthy)"
		expect_eq '[]' "$(ualctl $object list --health degraded -o json)"
	done
	expect_eq '[]' "$(ualctl link list --state down -o json)"
	expect_eq '[]' "$(ualctl switch list --state unreachable -o json)"
	expect_eq '[]' "$(ualctl node list --state unreachable -o json)"
	expect_eq '[]' "$(ualctl vpod list --state pending -o json)"
}

test_unknown_things() {
	start_manager small-8
	refused 1 'accelerator 8.*; ' ualctl accel show 8
	refused 2 '1024.*1023' ualctl accel show 1024
	refused 2 '65536.*1023' ualctl link show 65536/0
	refused 2 'ID "x".*whole number' ualctl accel show x
	refused 1 '0/3.*; ' ualctl station show 0/3
	refused 1 '0/6.*; ' ualctl link show 0/6
	refused 1 '0/65536.*; ' ualctl link show 0/65536
	refused 2 'PORT "1/2"' ualctl link show 0/1/2
	refused 2 '"dead".*up, down, unverified, unknown' ualctl link list --state dead
	refused 1 'accelerator 8.*; ' ualctl link list --accel 8
	local object
	for object in switch tray node vpod; do
		refused 1 "$object \"nosuch\".*; " ualctl $object show nosuch
		refused 1 "$object \"nosuch\".*; " ualctl link list --$object nosuch
	done
}

# Every link must be listed once, in order, and lead where the rack's wiring rule says.
# links_follow_the_rule ACCELERATORS STATIONS PORTS_PER_STATION TRAYS SWITCHES_PER_TRAY
links_follow_the_rule() {
	jq -nr "range($1) as \$a | range($2) as \$s | range($3) as \$p |
		\"\(\$a)/\(\$s * $3 + \$p) up tray\((\$s + \$p) % $4)-sw\(\$p % $5)\"" >expected
	json '.[] | "\(.name) \(.state) \(.switch)"' link list >actual
	cmp expected actual
}

test_helios_72() {
	start_manager helios-72
	expect_eq '72/72 18/18 6/6 12/12 2592/2592' "$(json "$counts" status --wait --expect-accels 72)"
	links_follow_the_rule 72 18 2 6 2
	expect_eq 1296 "$(json length station list)"
	expect_eq '[432]' "$(json 'map(.links.total) | unique' tray list)"
	expect_eq true "$(json 'map(.name) == [range(18) | "node\(.)"]' node list)"
}

test_ualink_1024() {
	start_manager ualink-1024
	expect_eq '1024/1024 256/256 18/18 72/72 73728/73728' "$(json "$counts" status --wait)"
	links_follow_the_rule 1024 18 4 18 4
	expect_eq true "$(json '.state == "ready" and .accelerators == [range(1024)]' \
		vpod create all --accels 0-1023 --timeout 300)"
}

test_tables_fit_a_terminal() {
	start_manager helios-72
	local ids command
	ids=$(seq -s, 0 2 71)
	ualctl vpod create scattered --accels "$ids" >/dev/null
	for command in status {accel,station,link,switch,tray,node,vpod}' list' 'vpod show scattered'; do
		on_terminal 80 "$command" >out
		[[ -s out ]]
		(($(wc -L <out) <= 80)) || fail "$command is too wide: $(head -n 5 out)"
	done
	# A pipe gets all of it.
	[[ $(ualctl vpod list) == *"$ids"* ]]
}
