# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# What an operator sees of the election.
# shellcheck source=tests/ha/lib.sh
source "$TOP/tests/ha/lib.sh"

test_a_standby_says_who_leads_and_the_lead_is_handed_over() {
	local first next term etag
	start_domain 1 3 'lease_seconds: 60'
	first=$(leader) next=$(((first + 1) % 3)) term=$(json .term status)
	eventually json_is "any(.term == $term)" at "$next" manager list -o json
	refused 1 "head$next is a standby; head$first leads, at ${apis[first]}; give --server all" \
		at "$next" vpod create early --size 1
	expect_match "head$first +leader +$term +${apis[first]}" "$(at "$next" manager list)"

	ualctl vpod create train --size 2 --request-id one -o json >answer
	etag=$(json .etag vpod show train)
	ualctl event watch --since 0 -o json >events 2>/dev/null &
	expect_eq "head$next leads, in term $((term + 1))" "$(at "$next" manager handover "head$next")"
	expect_eq "head$next leads, in term $((term + 1))" "$(ualctl manager handover "${apis[next]}")"
	eventually stands_by "$first"
	expect_eq "$(jq -c '[.uid, .accelerators]' answer)" \
		"$(json '[.uid, .accelerators]' vpod create train --size 2 --request-id one)"
	ualctl vpod add train --size 1 --etag "$etag"
	refused 1 'etag' ualctl vpod add train --size 1 --etag "$etag"
	eventually grep -q vpod_changed events
	json_is 'map(.revision) == [range(1; length + 1)]' jq -s . events
	grep -q "head$next has taken the lead, in term $((term + 1))" events
	grep -q "asks that head$next take the lead" manager.log

	refused 1 'manager "head9": not found' ualctl manager handover head9
	expect_match "^head[^$next] leads, in term $((term + 2))" "$(ualctl manager handover)"
	# A manager that is stopped does not keep the lead for the rest of its lease.
	first=$(leader)
	kill "${heads[first]}"
	wait "${heads[first]}"
	WAIT_TIMEOUT=30 eventually json_is "all(.name != \"head$first\")" ualctl manager list -o json
	ualctl_after_election vpod delete train
}

test_a_leader_that_thaws_changes_no_device() {
	local old writes late
	start_domain 1 2 'lease_seconds: 4'
	old=$(leader)
	# It is frozen with a change to pursue, and a caller waits for it.
	sim cut node node1
	ualctl vpod create doomed --accels 0-1
	sim freeze tray tray0
	ualctl vpod add doomed --accels 2 --no-wait
	kill -STOP "${heads[old]}"
	at "$old" vpod create late --accels 3 --timeout 300 2>late.err &
	late=$!
	sim restore all

	ualctl_after_election vpod delete doomed
	ualctl vpod create train --accels 0-7 --timeout 300
	await_links 48
	writes=$(sim count writes)
	kill -CONT "${heads[old]}"
	eventually stands_by "$old"
	if wait "$late"; then fail "the thawed leader took a change"; fi
	expect_match 'nothing was changed: .* is a standby' "$(<late.err)"
	expect_eq "$writes" "$(sim count writes)" writes
	expect_eq '[["train","ready"]]' "$(json 'map([.name, .state])' vpod list)"
	grep -q "head$old no longer leads" manager.log
}

test_without_a_quorum_changes_are_refused_and_no_device_is_written_to() {
	local writes
	start_domain 3 2
	ualctl_after_election vpod create train --accels 0,4
	end_process "${members[0]}"
	ualctl_after_election vpod create serve --accels 1,5
	await_links 48
	ualctl event watch --since 0 -o json >events 2>/dev/null &
	eventually test -s events
	end_process "${members[1]}"
	eventually json_is '.writes_held | contains("no quorum of etcd answers")' \
		sh -c 'ualctl status -o json 2>stale.err'
	expect_match '^ualctl: this may be out of date: no quorum' "$(<stale.err)"
	refused 1 "nothing was changed: no quorum of etcd answers \(.*${etcd_clients[0]}: Connection refused" \
		ualctl vpod create late --size 1 --timeout 4

	# Only the lapse of its lease keeps the last leader from programming an empty switch.
	writes=$(sim count writes)
	sim replace switch tray0-sw0
	eventually json_is '.pending | any(.name == "tray0-sw0")' sh -c 'ualctl status -o json 2>/dev/null'
	ualctl backup rack.backup 2>/dev/null
	expect_eq "$writes" "$(sim count writes)" writes

	start_member 0
	ualctl_after_election vpod create late --size 1
	await_links 48
	expect_eq 30 "$(sim count ports)"
	eventually grep -q '"late"' events
	json_is 'map(.revision) == [range(1; length + 1)]' jq -s . events
}

# told_to ROLE INDEX: what that manager answers to the tenant or the node, with the metadata.
told_to() (
	local address=${apis[$2]} directory=acme
	[[ $1 == tenant ]] || address=$host:1935$2 directory=sim/tls/node0
	generate_python ualink/fabric/v1/fabric.proto
	PYTHONPATH=. exec /usr/bin/python3 -B "$TOP/tests/ha/refusals.py" "$1" "$address" "$directory"
)

test_tenants_and_nodes_learn_only_how_to_find_the_leader() {
	local first other answers
	start_domain 1 2 'tenants: [{name: acme, max_accelerators: 4}]' 'lease_seconds: 8'
	ualctl pki issue tenant acme --ca ca >/dev/null
	first=$(leader) other=$((1 - first))
	eventually stands_by "$other"
	expect_match "NOT_LEADER.*ualink-leader=${apis[first]}" "$(told_to tenant "$other")"
	answers=$(told_to node "$other")
	expect_match NOT_LEADER "$answers"
	[[ $answers != *"$host"* && $answers != *head[01]* ]] || fail "a node was told: $answers"

	# The leader's lease still holds, so it takes this change and fails to store it.
	end_process "${members[0]}"
	answers=$(told_to tenant "$first")
	eventually grep -q "head$other .*no quorum of etcd answers (${etcd_clients[0]}" manager.log
	eventually grep -q "head$first .*no quorum of etcd answers (${etcd_clients[0]}" manager.log
	answers+=$(for i in 0 1; do told_to tenant $i && told_to node $i; done)
	expect_match 'CreateVpod[^/]*NO_QUORUM' "$answers"
	expect_match 'Session[^/]*NO_QUORUM' "$answers"
	[[ $answers != *"$host"* ]] || fail "etcd's address is in: $answers"
	refused 1 "${etcd_clients[0]}" at "$first" vpod create late --size 1 --timeout 2
}

test_mistakes_are_named() {
	local simulate=(ualfmd --simulate "$TOP/racks/small-8.yaml" --listen "$UALCTL_SERVER")
	refused 1 'no such kind of store' "${simulate[@]}" --store redis://x
	refused 1 'only the first member has a scheme' "${simulate[@]}" --store etcd://a,etcd://b
	refused 1 '"a:b" is not a member' "${simulate[@]}" --store etcd://a:b
	refused 1 'must name 1 to 16' "${simulate[@]}" --store etcd:///x
	refused 1 'a prefix is names' "${simulate[@]}" --store 'etcd://a/b c'
	refused 1 'etcd needs a certificate' "${simulate[@]}" --store "etcd://$host"
	refused 1 'only observes' "${simulate[@]}" --store "etcd://$host" --insecure --observe-only
	"${simulate[@]}" --store " ETCD://$host, [::1] ,/a//b/ " --insecure --check-config

	start_etcd 1 tls
	ualctl pki init --ca ca >/dev/null
	ualctl pki issue manager stranger --ca ca --host "$host" >/dev/null
	refused 1 "stranger/tls.crt: it is from the rack's CA" \
		"${simulate[@]}" --store "$store" --store-tls stranger --tls stranger --check-config
	"${simulate[@]}" --store "$store" "${store_options[@]}" --tls stranger --check-config
	"${simulate[@]}" --store "$store" --store-tls stranger &>>manager.log &
	eventually grep -q "no quorum of etcd answers (${etcd_clients[0]}: .* comes from an unknown CA" manager.log
	end_process $!

	ask_etcd put /ualink/small/records/format 1000
	expect_exit 1 "etcd's /ualink/small/: a newer ualfmd wrote this state" \
		"${simulate[@]}" --store "$store" "${store_options[@]}"
	expect_eq /ualink/small/records/format "$(ask_etcd get --prefix --keys-only /)"
}

test_the_manuals_example() {
	ln -s "$TOP/racks" .
	mkdir empty
	awk '/^```/ { if (inside) exit; inside = 1; next } inside' \
		"$TOP/Documentation/operate/high-availability.md" >example.sh
	# shellcheck disable=SC2016 # for the inner shell
	(cd empty && exec timeout 300 bash -ec 'trap "kill \$(jobs -p) 2>/dev/null || true" EXIT; source ../example.sh') >out
	expect_match 'head[12] +leader.*head[12] leads, in term [0-9]+.*"train" is ready' "$(<out)"
}
