# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# ualctl top, in a real terminal: a tmux server of the test's own.
# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

term() {
	tmux -S tmux.sock -f /dev/null "$@"
}

start_terminal() {
	trap 'term kill-server || true; clean_up' EXIT
	term new-session -d -x 80 -y 24 "PS1='$ ' HISTFILE= exec sh"
}

shows() {
	local screen
	screen=$(term capture-pane -p "${@:2}")
	grep -qE -- "$1" <<<"$screen" || fail "no '$1' in: $screen"
}

# run_top [VARIABLE=VALUE]: leaves its process ID in `pid`, and then its exit status in `status`.
run_top() {
	rm -f pid status
	echo "echo \$\$ >pid; exec env ${1:-} ualctl top --interval 0.2" >top.sh
	term send-keys "clear; stty -g >before; sh top.sh" Enter
	eventually shows "^q quit"
}

# ends_with STATUS: and the terminal is as it was.
ends_with() {
	eventually test "!" -e "/proc/$(<pid)"
	term send-keys "s=\$?; stty -g >after; echo \$s >status" Enter
	eventually test -s status
	expect_eq "$1" "$(<status)" "exit status"
	cmp before after
	expect_eq "0 1" "$(term display-message -p '#{alternate_on} #{cursor_flag}')" "screen, cursor"
}

test_it_follows_the_rack_the_terminal_and_the_manager() {
	start_devices helios-72
	start_manager_of_devices
	await_links 2592
	ualctl vpod create train --accels 0-35
	start_terminal
	run_top NO_COLOR=1
	shows '^helios HEALTHY  links 2592/2592'
	shows '^t5-sw1  \.{72}$'

	sim fail tray tray3
	eventually shows '^t3-sw0  X{72}$'
	eventually shows '^A train  degraded: 5/6 bandwidth'
	! term capture-pane -pe | grep $'\e' || fail "colour despite NO_COLOR"
	term resize-window -x 130 -y 30
	eventually shows '^tray3-sw0 (XXXX ){18} +0/216'

	stop_manager KILL || true
	eventually shows 'MANAGER LOST'
	shows '^tray3-sw0 XXXX'
	start_manager_of_devices
	eventually shows '^helios [A-Z]+  links'

	kill -STOP "$manager"
	eventually shows 'no answer from the manager'
	term send-keys q
	WAIT_TIMEOUT=15 ends_with 0
}

test_it_gives_the_terminal_back() {
	start_manager small-8
	start_terminal
	run_top
	shows $'\e\\[32m' -e
	term send-keys C-c
	ends_with 130
	run_top
	kill -TERM "$(<pid)"
	ends_with 143

	run_top
	term send-keys C-z
	eventually shows Stopped
	term send-keys fg Enter
	eventually shows "^q quit"
	term send-keys q
	ends_with 0
}

test_one_frame_in_a_pipe() {
	refused 1 "cannot reach the manager" ualctl top
	start_manager helios-72
	ualctl top >frame
	expect_eq 12 "$(grep -cE '^t[0-5]-sw[01]  \.{72}$' frame)" "rows"
	! grep -E $'\e|.{81}' frame || fail "colour, or a long line"
}

test_all_racks_on_one_screen() {
	start_racks a b c
	start_terminal
	term resize-window -x 80 -y 4
	term send-keys "ualctl top --all-contexts --interval 0.2; echo \$? >status" Enter
	eventually shows '^b +healthy +48/48 up'
	shows 'arrows scroll +2 of 3 racks'
	term send-keys Down
	eventually shows '^c +healthy'
	term send-keys Up
	kill -KILL "${managers[2]}"
	eventually shows '^c +no answer' -S 1 -E 1
	term send-keys q
	eventually test -s status
	expect_eq 1 "$(<status)" "exit status"
}
