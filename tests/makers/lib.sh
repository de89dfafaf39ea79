# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# For tests of the real ualfmd with one node on a stand-in for another maker's switch.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"

# switch WORD...: one command of the stand-in. Prints its answer, if it has one.
switch() {
	local answer
	echo "$*" >&"$to_switch"
	read -ru "$from_switch" answer || fail "the stand-in has ended"
	[[ -z $answer ]] || echo "$answer"
}

forwards() { [[ $(switch forwarding) == "$1" ]]; }

# start_switch SCRIPT [OPTION...]: one of tests/support/switches. Sets $port.
start_switch() {
	mkfifo switch.in switch.out
	/usr/bin/python3 -B "$TOP/tests/support/switches/$1_main.py" "${@:2}" <switch.in >switch.out &
	exec {to_switch}>switch.in {from_switch}<switch.out
	read -ru "$from_switch" port || fail "the stand-in did not start"
}

# start_node PORT_NAME [ACCELERATORS LINKS]: cabled to the switch's ports in order. PORT_NAME has {}
# for a port's number.
start_node() {
	local count=${2:-4} links=${3:-1} n
	/usr/bin/python3 -B "$TOP/tests/support/switches/node.py" "unix:$PWD/nodes.sock" "$1" "$count" "$links" &
	for ((n = 0; n < count * links; n++)); do
		switch hear "${1/'{}'/$((n + 1))}" cc:dd "a$((n / links))p$((n % links))" node0
	done
}

# write_config KEYS [KEYS_OF_THE_SWITCH]
write_config() {
	cat >ualfmd.yaml <<-END
		domain: test
		state_dir: $PWD/state
		listen: $UALCTL_SERVER
		node_listen: unix:$PWD/nodes.sock
		switches: [{address: "127.0.0.1:${port:-1}", tray: 0, slot: 0${2:+, $2}}]
		$1
	END
}

# shellcheck disable=SC2120 # the arguments are optional
run_manager() {
	ualfmd --config ualfmd.yaml "$@" &>>manager.log &
	# shellcheck disable=SC2034 # for stop_manager
	manager=$!
}

create_vpod() {
	await_whole_rack
	ualctl vpod create train --accels 0-1 --timeout 120
}

# expect_gaps PHRASE...: status warns of these parts of the isolation, and of no others.
expect_gaps() {
	local gap
	ualctl status >status.txt
	for gap; do
		grep -q "tray1-sw0: .*$gap" status.txt || fail "status lacks \"$gap\": $(<status.txt)"
	done
	expect_eq $# "$(json '.warnings | length' switch show tray1-sw0)"
}

accelerator_is() { json_is ".state == \"$2\"" ualctl accel show "$1" -o json; }
