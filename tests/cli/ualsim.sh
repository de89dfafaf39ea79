# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# For tests of the real ualfmd on devices that outlive it and can fail. Source lib.sh first.

# start_devices RACK [ARGUMENT...]: runs ualsim until the test ends.
start_devices() {
	local arguments=("${@:2}")
	[[ ${2:-} == --manager ]] || arguments+=(--manager "unix:$PWD/nodes.sock")
	mkfifo sim.in sim.out
	ualsim "$TOP/racks/$1.yaml" "${arguments[@]}" --dir sim <sim.in >sim.out 2>sim.log &
	exec {to_sim}>sim.in {from_sim}<sim.out
	read -ru "$from_sim" || fail "ualsim did not start: $(<sim.log)"
}

# start_manager_of_devices [ARGUMENT...]: sets $manager, and does not wait for it.
# shellcheck disable=SC2120 # the arguments are optional
start_manager_of_devices() {
	ualfmd --config sim/ualfmd.yaml --state-dir state --listen "$UALCTL_SERVER" \
		--node-listen "unix:$PWD/nodes.sock" "$@" &>>manager.log &
	# shellcheck disable=SC2034 # for stop_manager
	manager=$!
}

# sim WORD...: one command of ualsim. Prints its answer, unless that is "ok".
sim() {
	local answer
	echo "$*" >&"$to_sim"
	read -ru "$from_sim" answer || fail "ualsim has ended: $(tail -n 5 sim.log)"
	[[ $answer != error:* ]] || fail "sim $*: $answer"
	[[ $answer == ok ]] || echo "$answer"
}
