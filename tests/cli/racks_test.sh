# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# --all-contexts, and the manual's page on several racks.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

# The page's blocks marked sh and console run in one shell, and the latter print what they show.
test_the_manuals_operator_of_four_racks() {
	local port page=$TOP/Documentation/operate/racks.md
	port=$(free_address)
	sed "s/19342/${port#*:}/g" "$page" >page.md
	awk '/^```/ { block = $0; next }
		block == "```sh" { print }
		block == "```console" && sub(/^\$ /, "") {
			shown = $0
			gsub(/\047/, "\047\\\047\047", shown)
			print "echo \047$ " shown "\047 >&3; { " $0 "; } >&3 2>&3 || echo \"(exit status $?)\" >&3"
		}' page.md >script
	awk '/^```/ { inside = $0 == "```console"; next } inside' page.md >expected
	mkdir example
	ln -s "$TOP/racks" .
	(cd example && env -u UALCTL_SERVER -u UALCTL_CONFIG bash -e ../script 3>../actual)
	sed -Ei "s|$PWD/example|/home/alice/site|g; s/[0-9-]{10}T[0-9:]{8}Z/TIME/; s/ipv4:[0-9.:]+/PEER/; s/ +/ /g" \
		expected actual
	diff -u expected actual
}

test_a_frozen_rack_delays_no_other() {
	local asker status=0
	start_racks a b c
	kill -STOP "${managers[0]}"
	# The others' rows appear on a terminal while it is still frozen.
	TERM=xterm script -qfec 'stty cols 80; ualctl status --all-contexts --timeout 300' screen </dev/null &
	asker=$!
	eventually grep -q '^c  *healthy' screen
	eventually grep -q 'still waiting for a' screen
	ualctl status --all-contexts --timeout 1 -o json >out 2>err || status=$?
	expect_eq 3 "$status"
	json_is '.[] | select(.rack == "a") | .error | test("timed out after 1s")' cat out
	kill -CONT "${managers[0]}"
	wait "$asker"
	grep -q '^a  *healthy' screen
}

test_each_command_shows_a_rack_that_is_down() {
	local command words
	start_racks a b
	ualctl --context a vpod create train --size 4
	kill -KILL "${managers[1]}"
	wait "${managers[1]}" || true
	for command in status doctor top 'vpod list' 'event list' 'link list --worst' 'node list' \
		'vpod fit --size 4' 'topology export'; do
		read -ra words <<<"$command"
		exits 1 '^ualctl: b: cannot reach' ualctl "${words[@]}" --all-contexts -o json
		json_is '(.[-1] | keys == ["error", "rack"] and .rack == "b") and all(.[:-1][]; .rack == "a")' cat out
		[[ ${words[0]} != topology ]] || continue
		exits 1 '^ualctl: b: cannot reach' ualctl "${words[@]}" --all-contexts
		expect_match '^b +no answer' "$(tail -n 1 out)"
	done
	exits 1 'b: cannot reach' ualctl node list --all-contexts -o json
	expect_eq "$(json . --context a node list)" "$(jq -c '.[:-1] | map(del(.rack))' out)"
}

test_filters_and_mistakes() {
	start_racks a b
	expect_eq '["b"]' "$(json 'map(.rack) | unique' link list --node b1 --all-contexts)"
	refused 1 '^ualctl: node "c1": not found' ualctl link list --node c1 --all-contexts
	refused 2 '^ualctl: --accel "x"' ualctl link list --accel x --all-contexts
	refused 2 'each rack has its own revisions' ualctl event list --since 7 --all-contexts
	refused 2 'a layout is of one rack' ualctl vpod list -o yaml --all-contexts
	refused 2 'a picture is of one rack' ualctl topology export --format svg --all-contexts

	# Neither of these is a rack that merely lacks what a filter names.
	echo '  - {name: c, server: "localhost:1", tls: absent}' >>"$UALCTL_CONFIG"
	exits 1 '^ualctl: c: .*absent/ca.crt' ualctl vpod list --all-contexts
	sed -i 's/, tls: absent//' "$UALCTL_CONFIG"
	exits 1 '^ualctl: c: .*TCP needs a certificate' ualctl vpod list --all-contexts

	sed -i '$d' "$UALCTL_CONFIG"
	ualctl context add again --server unix:a.sock
	refused 1 'two contexts lead to a domain "a"' ualctl topology export --format slurm --blocks rack --all-contexts
}

fits() {
	json 'map(select(.fits).rack) | join(" ")' vpod fit --size "$1" --all-contexts
}

test_fit_ranks_by_bandwidth_then_nodes_then_room() {
	start_racks a b c d
	ualctl --context a tray drain tray0
	ualctl --context b vpod create split --accels 0,1,4,5
	ualctl --context d vpod create half --accels 0-3
	expect_eq 'd c b a' "$(fits 4)"
	expect_eq 'c a' "$(fits 8)"
	expect_eq "$(json '.[0].accelerators' --context d vpod fit --size 3)" \
		"$(json .accelerators --context d vpod create three --size 3)"
	exits 1 'a vpod of 9 accelerators does not fit' ualctl vpod fit --size 9 --all-contexts
	refused 2 '--size is required' ualctl vpod fit --all-contexts
}

# flap LINK: in the rack of this directory.
flap() {
	sim fail link "$1"
	eventually json_is '.state == "down"' ualctl link show "$1" -o json
	sim restore link "$1"
	eventually json_is '.state == "up"' ualctl link show "$1" -o json
}

# flapping_rack NAME LINK...
flapping_rack() {
	local link
	mkdir "$1"
	cd "$1" || exit
	export UALCTL_SERVER=unix:$PWD/api.sock
	start_devices small-8
	start_manager_of_devices
	await_links 48
	ualctl context add "$1" --server "$UALCTL_SERVER"
	for link in "${@:2}"; do flap "$link"; done
	cd ..
}

a_second_has_passed_since() {
	(($(date +%s) > $1))
}

test_worst_links_and_events_are_ranked_across_racks() {
	flapping_rack a 0/0 1/1 1/1 1/1
	flapping_rack b 2/2 2/2
	eventually json_is '(map(.flaps) | sort) == [1, 2, 3]' ualctl link list --worst --all-contexts -o json
	json_is 'map(-.score) | . == sort' ualctl link list --worst --all-contexts -o json
	expect_eq 2 "$(json length link list --worst --count 2 --all-contexts)"

	ualctl --context b vpod create first --size 1
	eventually a_second_has_passed_since "$(date +%s)"
	ualctl --context a vpod create second --size 1
	ualctl --context a vpod create third --size 1
	expect_eq '["first","second","third"]' \
		"$(json 'map(.vpods[0])' event list --kind vpod_created --all-contexts)"
	expect_eq '["second","third"]' \
		"$(json 'map(.vpods[0])' event list --kind vpod_created --last 2 --all-contexts)"
	refused 1 'domain "small"' ualctl topology export --format slurm --all-contexts
}
