# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash disable=SC2034
# Managers head0, head1 and so on, on a real etcd and ualsim's devices. All of it has TLS.
# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"
# shellcheck source=tests/ha/etcd.sh
source "$TOP/tests/ha/etcd.sh"

# start_rack RACK HEADS: only the devices, which dial that many managers. Sets $apis.
start_rack() {
	local i nodes=()
	apis=()
	for ((i = 0; i < $2; i++)); do apis+=("$host:1934$i") nodes+=("$host:1935$i"); done
	ualctl pki init --ca ca >/dev/null
	ualctl pki issue admin admin --ca ca >/dev/null
	start_devices "$1" --manager "$(with_commas "${nodes[@]}")" --ca ca
	UALCTL_SERVER=$(with_commas "${apis[@]}")
	export UALCTL_SERVER UALCTL_TLS=$PWD/admin
}

# start_head INDEX [ARGUMENT...]: with the store $store.
start_head() {
	ualfmd --config sim/ualfmd.yaml --name "head$1" --listen "${apis[$1]}" --node-listen "$host:1935$1" \
		--store "$store" "${store_options[@]}" "${@:2}" &> >(sed -u "s/^/head$1 /" >>manager.log) &
	heads[$1]=$!
}

# await_heads COUNT: so many are in the election, and one of them takes calls.
await_heads() {
	eventually json_is "length == $1 and any(.role == \"leader\")" ualctl manager list -o json
	ualctl status --wait --timeout 300 >/dev/null
}

# start_domain MEMBERS HEADS [LINE...]: small-8, with these lines in the managers' file.
start_domain() {
	local i
	start_etcd "$1" tls
	start_rack small-8 "$2"
	printf '%s\n' "${@:3}" >>sim/ualfmd.yaml
	for ((i = 0; i < $2; i++)); do start_head "$i"; done
	await_heads "$2"
	await_links 48
}

# The index of the manager that leads.
leader() {
	json 'map(select(.role == "leader").name[4:])[]' manager list
}

# at INDEX ARGUMENT...: ualctl, with that manager alone.
at() {
	ualctl --server "${apis[$1]}" "${@:2}"
}

# stands_by INDEX
stands_by() {
	[[ $(at "$1" status 2>&1) == *"head$1 is a standby"* ]]
}

# ualctl_after_election ARGUMENT...: ualctl, however long an election takes on a busy machine.
ualctl_after_election() {
	ualctl status --wait --timeout 300 >/dev/null
	ualctl "$@" --timeout 300
}
