# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash disable=SC2034
# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"
# shellcheck source=tests/access/certificates.sh
source "$TOP/tests/access/certificates.sh"

# await_listener SERVICE: where the manager last said that it serves it over TCP.
await_listener() {
	eventually grep -q "serving $1 on 127" manager.log
	grep -oP "serving $1 on \K127\S+" manager.log | tail -n 1
}

# start_simulator [ARGUMENT...]: small-8 or $rack, with the TLS directory "head". Sets $api.
# shellcheck disable=SC2120 # the arguments are optional
start_simulator() {
	[[ -d $ca ]] || ualctl pki init --ca $ca >/dev/null
	[[ -d head ]] || issue manager head --host 127.0.0.1
	ualfmd --simulate "$TOP/racks/${rack:-small-8}.yaml" --state-dir state --listen "$UALCTL_SERVER" \
		--listen 127.0.0.1:0 --tls head "$@" &>>manager.log &
	manager=$!
	ualctl status --wait --timeout 300 >/dev/null
	api=$(await_listener ualink.fabric.v1.Fabric)
}

# start_rack [LINE...]: ualsim's small-8, with TLS to every device and these lines in the manager's
# file. Sets $api and $nodes.
# shellcheck disable=SC2120
start_rack() {
	ualctl pki init --ca $ca >/dev/null
	nodes=$(free_address)
	start_devices small-8 --manager "$nodes" --ca $ca
	printf '%s\n' "$@" >>sim/ualfmd.yaml
	start_manager_of_devices --listen 127.0.0.1:0 --node-listen "$nodes"
	await_links 48
	api=$(await_listener ualink.fabric.v1.Fabric)
}

# as DIRECTORY ARGUMENT...: ualctl, over TLS.
as() {
	ualctl --server "$api" --tls "$@"
}

# start_watch HOLDER: returns once it has an event. Sets $watch.
start_watch() {
	# Not through `as`, or $watch would be a shell, and ualctl would outlive it.
	ualctl --server "$api" --tls "$1" event watch --since 0 >"$1.out" 2>"$1.err" &
	watch=$!
	eventually test -s "$1.out"
}

logged() {
	eventually grep -qE -- "$1" manager.log
}

# exec_client SCRIPT ARGUMENT...: replaces this shell with one of the Python programs here, so that
# one in the background ends with the test.
exec_client() {
	generate_python ualink/{fabric/v1/fabric,node/v1/node,telemetry/v1/{,node_}telemetry}.proto
	PYTHONPATH=. exec /usr/bin/python3 -B "$TOP/tests/access/$1" "${@:2}"
}
