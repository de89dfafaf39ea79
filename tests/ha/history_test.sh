# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# 1,000 changes on three managers and three members of etcd, with a fault in each 50.
# shellcheck source=tests/ha/lib.sh
source "$TOP/tests/ha/lib.sh"

# Each manager reaches etcd through a relay of its own.
start_relayed_head() {
	store=etcd://$(with_commas "$host:124$1"{0,1,2}) start_head "$1"
}

# await_changes COUNT
await_changes() {
	local i
	for ((i = 0; i < $1; i++)); do read -ru "$from_clients" || fail "the clients: $(<clients.log)"; done
}

# Some changes are under way when the fault comes, and these can only come after it.
finish_round() {
	echo 20 >&"$to_clients"
	await_changes 45
}

# Each of these makes a fault, calls its argument, and mends the fault. $head leads.
kill_leader() {
	end_process "${heads[head]}"
	"$@"
	start_relayed_head "$head"
}

# while_stopped PID COMMAND...
while_stopped() {
	kill -STOP "$1"
	"${@:2}"
	kill -CONT "$1"
}

freeze_leader() {
	while_stopped "${heads[head]}" "$@"
}

cut_leader_off() {
	while_stopped "${relays[head]}" "$@"
}

kill_member() {
	end_process "${members[member]}"
	"$@"
	start_member "$member"
}

freeze_member() {
	while_stopped "${members[member]}" "$@"
}

# As when a machine dies that had both.
kill_both_leaders() {
	kill_member kill_leader "$@"
}

is_without_quorum() {
	[[ $(at "$head" manager list --timeout 1 2>&1) == *'no quorum'* ]]
}

lose_quorum() {
	local other=$(((member + 1) % 3))
	end_process "${members[other]}"
	kill_member eventually is_without_quorum
	start_member "$other"
	"$@"
}

hand_over() {
	ualctl manager handover --timeout 300
	"$@"
}

test_no_change_is_lost_or_doubled_and_no_watch_has_a_gap() {
	local i fault head member summary
	start_etcd 3 tls
	start_rack small-8 3
	for i in 0 1 2; do
		python3 "$TOP/tests/ha/relay.py" "$host" "124${i}0:12370" "124${i}1:12371" "124${i}2:12372" &
		relays[i]=$!
		start_relayed_head "$i"
	done
	await_links 48
	generate_python ualink/fabric/v1/fabric.proto
	mkfifo allowed made
	PYTHONPATH=. /usr/bin/python3 -B "$TOP/tests/ha/clients.py" "${SEED:-1}" "${apis[@]}" \
		<allowed >made 2>clients.log &
	exec {to_clients}>allowed {from_clients}<made

	for fault in {kill_leader,freeze_leader,cut_leader_off,kill_member}{,,,} kill_both_leaders \
		freeze_member lose_quorum hand_over; do
		await_etcd
		await_heads 3
		head=$(leader) member=$(etcd_leader)
		echo "$SECONDS s: $fault, with head$head and member$member leading"
		echo 30 >&"$to_clients"
		await_changes 5
		"$fault" finish_round
	done
	echo end >&"$to_clients"
	read -ru "$from_clients" summary || fail "the history: $(<clients.log)"
	echo "$summary" | tee "${SUMMARY:-summary}"
	expect_match '^1001 changes, .* ([0-9]+) terms, ([0-9]+) members' "$summary"
	((BASH_REMATCH[1] >= 14)) || fail "the faults did not move the lead"
	i=${BASH_REMATCH[2]}
	await_links 48
	eventually json_is 'all(.state == "ready")' ualctl vpod list -o json
	expect_eq "$i $((6 * i))" "$(sim count members) $(sim count ports)" "what the devices hold"
}
