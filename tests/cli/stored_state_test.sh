# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# What earlier releases stored. Each file in states/ is the dump of a real state directory.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"

test_format_1_opens_whole() {
	mkdir state
	sqlite3 state/state.db <"$TOP/tests/cli/states/format-1.sql"
	# The second start reads what the first has made of it.
	for _ in first second; do
		start_manager small-8
		expect_eq '["train","6c66ccb8-1","6c66ccb8.1",2,"ready",[0,1,2,5],{"team":"vision"}]' \
			"$(json '.[] | [.name, .uid, .etag, .vlan, .state, .accelerators, .labels]' vpod list)"
		expect_eq 6c66ccb8-1 "$(json .uid \
			vpod create train --accels 0-2,5 --label team=vision --request-id first)"
		expect_eq '[7]' "$(json .accelerators vpod delete gone --request-id second)"
		stop_manager TERM
	done
	start_manager small-8
	ualctl vpod delete train --etag 6c66ccb8.1
}

test_format_2_opens_whole() {
	mkdir state
	sqlite3 state/state.db <"$TOP/tests/cli/states/format-2.sql"
	for _ in first second; do
		start_manager small-8
		expect_eq '["train","00419540-1","00419540.1",2,"ready",[0,1,2,5],"vision","5/6",false,""]' \
			"$(json '.[] | [.name, .uid, .etag, .vlan, .state, .accelerators, .labels.team,
				.bandwidth_floor, .encrypted, .tenant]' vpod list)"
		expect_eq 00419540-1 "$(json .uid \
			vpod create train --accels 0-2,5 --label team=vision --floor 5/6 --request-id first)"
		expect_eq '["7/1"]' "$(json 'map(.part.name)' drain list)"
		expect_eq 'link 7/1 is to be drained' "$(json '.[11].message' event list)"
		stop_manager TERM
	done
}

test_format_3_opens_whole() {
	mkdir state
	sqlite3 state/state.db <"$TOP/tests/cli/states/format-3.sql"
	echo 'tenants: [{name: acme, max_accelerators: 4}]' >ualfmd.yaml
	for _ in first second; do
		start_manager small-8 --config ualfmd.yaml
		expect_eq '["train","ready",[0,1,2],"vision",true,"acme"]' \
			"$(json '.[] | [.name, .state, .accelerators, .labels.team, .encrypted, .tenant]' vpod list)"
		expect_eq '[0,1,2]' "$(json .accelerators vpod create train --accels 0-2 \
			--label team=vision --encrypt --tenant acme --request-id first)"
		expect_eq '["7/1"]' "$(json 'map(.part.name)' drain list)"
		expect_eq '["acme",""]' "$(json 'map(.tenant)' node list)"
		stop_manager TERM
	done
}

test_format_4_opens_whole() {
	mkdir state
	sqlite3 state/state.db <"$TOP/tests/cli/states/format-4.sql"
	echo 'tenants: [{name: acme, max_accelerators: 4}]' >ualfmd.yaml
	for _ in first second; do
		start_manager small-8 --config ualfmd.yaml
		expect_eq '["train","57b26f9b-1","57b26f9b.1","ready",[0,1,2],"vision",true,"acme"]' \
			"$(json '.[] | [.name, .uid, .etag, .state, .accelerators, .labels.team, .encrypted,
				.tenant]' vpod list)"
		expect_eq '[5,6]' "$(json .accelerators vpod delete gone --request-id fifth)"
		expect_eq '["7/1"]' "$(json 'map(.part.name)' drain list)"
		expect_eq '["acme",""]' "$(json 'map(.tenant)' node list)"
		expect_eq 'link 7/1 is to be drained' "$(json '.[19].message' event list)"
		expect_eq '[[4,5],[4,5,6],[5,6]]' "$(json '.members | map(.accelerators)' vpod report gone)"
		stop_manager TERM
	done
}

test_a_backup_of_format_4_is_restored_whole() {
	echo 'tenants: [{name: acme, max_accelerators: 4}]' >ualfmd.yaml
	start_manager small-8 --config ualfmd.yaml
	base64 -d "$TOP/tests/cli/states/format-4.backup.base64" | ualctl restore -
	expect_eq '["train",[0,1,2],"vision",true,"acme"]' \
		"$(json '.[] | [.name, .accelerators, .labels.team, .encrypted, .tenant]' vpod list)"
	expect_eq '["7/1"]' "$(json 'map(.part.name)' drain list)"
}

# What the samples of format 5 have.
expect_format_5() {
	expect_eq '["train",[0,1,2],"vision",true,"acme","5/6",[]]' \
		"$(json '.[] | [.name, .accelerators, .labels.team, .encrypted, .tenant, .bandwidth_floor,
			.tests]' vpod list)"
	expect_eq '[["7/1",""]]' "$(json 'map([.part.name, .reason])' drain list)"
	expect_eq '[["acme",3,["node0"]]]' "$(json 'map([.name, .used_accelerators, .nodes])' tenant list)"
	expect_eq '[[4,5],[4,5,6]]' "$(json '.members | map(.accelerators)' vpod report gone)"
	expect_eq vpod_created "$(json '.[0].kind' event list --label job=7)"
}

test_format_5_opens_whole() {
	mkdir state
	sqlite3 state/state.db <"$TOP/tests/cli/states/format-5.sql"
	echo 'tenants: [{name: acme, max_accelerators: 4}]' >ualfmd.yaml
	for _ in first second; do
		start_manager small-8 --config ualfmd.yaml
		expect_format_5
		expect_eq '[4,5,6]' "$(json .accelerators vpod delete gone --request-id last)"
		stop_manager TERM
	done
	expect_eq 6 "$(sqlite3 state/state.db "select value from records where key = 'format'")"
}

test_a_backup_of_format_5_is_restored_whole() {
	echo 'tenants: [{name: acme, max_accelerators: 4}]' >ualfmd.yaml
	start_manager small-8 --config ualfmd.yaml
	base64 -d "$TOP/tests/cli/states/format-5.backup.base64" | ualctl restore -
	expect_format_5
}
