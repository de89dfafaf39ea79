# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# What the tests of ualctl and ualfmd --simulate add to tests/lab/lib.sh. They use the lab's runner,
# but need no virtual machine.

setup() {
	scratch=$PWD
	export UALCTL_SERVER=unix:$scratch/api.sock UALCTL_CONFIG=$scratch/contexts.yaml
	trap clean_up EXIT
}

clean_up() {
	local pid
	for pid in $(jobs -p); do
		kill -KILL "$pid" || true
		wait "$pid" || true
	done 2>/dev/null
	[[ ! -f manager.log ]] || tail -n 20 manager.log
	rm -rf "$scratch"
}

# start_manager RACK [ARGUMENT...]: runs ualfmd on simulated devices, until it knows them all. Sets $manager.
# Its state is in $ETCD_URL, if that is set.
start_manager() {
	launch_manager "$@"
	ualctl status --wait --timeout 300 >/dev/null
}

# The same, and it does not wait.
launch_manager() {
	local rack=$TOP/racks/$1.yaml where=(--state-dir state)
	[[ -z ${ETCD_URL:-} ]] || where=(--store "$ETCD_URL/${PWD##*/}" --insecure)
	ualfmd --simulate "$rack" --listen "$UALCTL_SERVER" "${where[@]}" "${@:2}" &>>manager.log &
	manager=$!
}

# start_racks NAME...: a manager and a context for each. Rack "a" has the nodes a1 and a2. Sets $managers.
# They serve metrics at $METRICS, if that is set.
start_racks() {
	local name
	managers=()
	for name; do
		sed "s/^name: .*/name: $name\nnode_names: ${name}[1-2]/" "$TOP/racks/small-8.yaml" >"$name.yaml"
		ualfmd --simulate "$name.yaml" --listen "unix:$name.sock" --state-dir "$name" \
			${METRICS:+--insecure --metrics-listen "$METRICS"} &>>manager.log &
		managers+=($!)
		ualctl context add "$name" --server "unix:$name.sock" >/dev/null
	done
	ualctl status --all-contexts --wait --expect-links 48 --timeout 300 >/dev/null
}

# stop_manager SIGNAL: gives the manager's exit status.
stop_manager() {
	kill "-$1" "$manager"
	wait "$manager" 2>/dev/null
}

# exec_python ARGUMENT...: replaces this shell, with the API's modules ready to import.
# Debian's gRPC modules are installed for Debian's Python, which need not be the first on PATH.
exec_python() {
	generate_python ualink/fabric/v1/fabric.proto
	PYTHONPATH=. exec /usr/bin/python3 "$@"
}

# json FILTER ARGUMENT...: ualctl's JSON through jq, on one line.
json() {
	local output
	output=$(ualctl -o json "${@:2}") || fail "ualctl ${*:2} exited $?"
	# Arithmetic makes jq 1.7 print 1.0 as 1, which jq 1.6 always does.
	jq -cr "($1) | (.. | numbers) += 0" <<<"$output"
}

# exits STATUS PATTERN COMMAND...: it must exit so, with one line on standard error that matches
# the extended regular expression. Its standard output is left in the file `out`.
exits() {
	local status=0
	"${@:3}" >out 2>err || status=$?
	((status == $1)) || fail "${*:3}: exited $status, not $1: $(<err)"
	(($(wc -l <err) == 1)) || fail "${*:3}: not one line: $(<err)"
	grep -qE -- "$2" err || fail "${*:3}: no match for '$2' in: $(<err)"
}

# As `exits`, and it must print no result.
refused() {
	exits "$@"
	[[ ! -s out ]] || fail "${*:3}: printed $(<out)"
}

# Everything that a change could touch.
intent() {
	json . vpod list
	json . accel list
}

# on_terminal COLUMNS ARGUMENT...
on_terminal() {
	TERM=xterm script -qec "stty cols $1; ualctl ${*:2}" /dev/null </dev/null | tr -d '\r'
}
