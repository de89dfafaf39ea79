# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The same suites on both stores, and a domain's move from one to the other.
# shellcheck source=tests/ha/lib.sh
source "$TOP/tests/ha/lib.sh"

test_both_stores_keep_the_contract() {
	start_etcd 1
	ETCD_URL=$store store_contract
}

# By themselves these run on SQLite.
test_the_suites_of_the_api_pass_on_etcd() {
	start_etcd 1
	ETCD_URL=$store "$TOP/tests/lab/run" "$TOP"/tests/cli/{vpod,change}_test.sh
	expect_match /records/vpod/ "$(ask_etcd get --prefix --keys-only /)"
}

vpods() {
	json 'map([.name, .state, .accelerators, .labels, .vlan])' vpod list
}

# move_to STORE: as operate/high-availability.md says.
move_to() {
	ualctl backup rack.backup
	end_process "${heads[0]}"
	store=$1 start_head 0 --state-dir "state$SECONDS"
	eventually ualctl status
	ualctl restore rack.backup
	eventually ualctl adopt --timeout 300
	await_links 48
}

test_backup_and_restore_move_a_domain_there_and_back() {
	local before
	start_etcd 1 tls
	start_rack small-8 1
	store=sqlite start_head 0 --state-dir state
	await_links 48
	ualctl vpod create train --accels 0-2,4 --label team=a
	ualctl drain link 7/0
	before=$(vpods)
	refused 1 'no manager stands by' ualctl manager handover
	expect_eq '[["head0","leader",1]]' "$(json 'map([.name, .role, .term])' manager list)"

	for destination in "$store" sqlite; do
		move_to "$destination"
		expect_eq "$before" "$(vpods)"
		expect_eq '["7/0"]' "$(json '.drained | map(.name)' status)"
		expect_eq 4 "$(sim count members)"
		expect_eq vpod_created "$(json '.[0].kind' event list --label team=a)"
	done
	expect_match /ualink/small/records/vpod/ "$(ask_etcd get --prefix --keys-only /)"
}

# Each of these changes has more keys or more bytes than etcd takes at once.
test_the_largest_rack_stays_within_the_limits_of_etcd() {
	local i simulate=(ualfmd --simulate "$TOP/racks/ualink-1024.yaml" --listen "$UALCTL_SERVER") before
	start_etcd 1
	"${simulate[@]}" --state-dir state &>>manager.log &
	manager=$!
	{
		echo vpods:
		for i in {0..255}; do
			echo "- {name: v$i, accelerators: $((4 * i))-$((4 * i + 3)), labels: {$(printf "k%s: %063d, " {1..50}{,})}}"
		done
	} >layout.yaml
	ualctl_after_election apply -f layout.yaml >/dev/null
	ualctl backup rack.backup
	before=$(vpods)
	stop_manager TERM

	echo 'lease_seconds: 60' >ualfmd.yaml
	for i in restore restart; do
		"${simulate[@]}" --config ualfmd.yaml --store "$store" --insecure &>>manager.log &
		manager=$!
		if [[ $i == restore ]]; then
			ualctl_after_election restore rack.backup >/dev/null
			eventually ualctl adopt --timeout 300
		fi
		ualctl status --wait --expect-accels 1024 --timeout 300
		expect_eq "$before" "$(vpods)"
		stop_manager TERM
	done
	(($(stat -c %s rack.backup) > 1572864)) || fail "the state would fit one request"
}
