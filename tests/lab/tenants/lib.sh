# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# For tests on three-nodes.yaml in which the victim's window is on accelerator 4 of node1, and the
# test is root on node2. Frames are in hexadecimal; Documentation/reference/transport.md has the offsets.
# shellcheck source=tests/lab/three_nodes.sh
source "$TOP/tests/lab/three_nodes.sh"

# record HOST FILE: until the test ends.
record() {
	ip netns exec "$1" ualforge record >"$2" 2>"$2.log" &
	eventually grep -q listening "$2.log"
}

# requests FILE FROM: those that accelerator FROM sent. A line that is still being written is left out.
requests() {
	head -n "$(wc -l <"$1")" "$1" | grep -E "^\S+ .{38}03.{8}$(printf %04x "$2")"
}

# export_window ACCEL SIZE: sets $handle.
export_window() {
	ualperf export --on "$1" --size "$2" >"window$1" &
	eventually test -s "window$1"
	handle=$(<"window$1")
}

# window_holds NUMBER: it has eight bytes. Accelerator 5 reads it, which takes no frame.
window_holds() {
	[[ $(ualperf access --from 5 --handle "$handle" --op load) == *"done: 0x$1" ]]
}

# record_add FROM: FROM adds one to the window. Sets $frame to the request, and $port to its port.
record_add() {
	record "node$(($1 / 4))" "add$1"
	ualperf access --from "$1" --handle "$handle" --op add
	read -r port frame < <(eventually requests "add$1" "$1" && requests "add$1" "$1")
}

# put OFFSET HEX: into $frame.
put() {
	frame=${frame::2*$1}$2${frame:2*$1+${#2}}
}

# Makes $frame a request that the target has yet to run.
renew() {
	local next
	printf -v next %016x $((16#${frame:128:16} + 1))
	put 56 "$next$next"
}

# Prints $frame with a right CRC.
sealed() {
	ualforge seal <<<"$port $frame"
}

send_from() {
	ip netns exec "$1" ualforge send
}

# refused_as COUNTER: sends the frames of its input from node2. The target counts each, so.
refused_as() {
	local frames before
	frames=$(cat) before=$(counter 4 "$1")
	send_from node2 <<<"$frames"
	eventually counter_reaches 4 "$1" $((before + $(wc -l <<<"$frames")))
}
