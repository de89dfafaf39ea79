# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The contexts file, and which rack a command goes to.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"

test_which_rack_a_command_goes_to() {
	start_racks a b
	refused 1 'manager at unix:.*/api.sock' ualctl status
	unset UALCTL_SERVER
	ualctl context use a
	expect_eq a "$(json .domain status)"
	expect_eq b "$(json .domain status --context b)"
	expect_eq b "$(UALCTL_SERVER=unix:b.sock json .domain status)"
	expect_eq a "$(UALCTL_SERVER=unix:b.sock json .domain --context a status)"
	expect_eq b "$(json .domain --server unix:b.sock status)"
	expect_eq a "$(cd / && json .domain status)"
	UALCTL_SERVER=unix:b.sock exits 0 'UALCTL_SERVER goes before' ualctl context use a
	refused 2 'contradict' ualctl --context a --server unix:b.sock status
	refused 2 'contradict' ualctl --context a --all-contexts status
	refused 2 'does not take --all-contexts' ualctl vpod create x --size 1 --all-contexts
	refused 1 'context "c": .* has none' ualctl --context c status

	# The bundle runs other commands, which must go to the same rack.
	ualctl --context b support-bundle --file bundle.tar.gz
	json_is '.domain == "b"' tar -xOf bundle.tar.gz --wildcards '*/status.json'

	ualctl --context b vpod create train --size 1
	expect_eq $'a\nb' "$(ualctl __complete status --context '')"
	expect_eq b "$(ualctl __complete context remove b)"
	expect_eq train "$(ualctl __complete --context b vpod show '')"

	# A current context that is missing must not send a change to some other rack.
	sed -i 's/^current: a/current: gone/' "$UALCTL_CONFIG"
	refused 1 'context "gone"' ualctl vpod create x --size 1
	ualctl context use b
	expect_exit 0 'commands now go to the manager on this machine' ualctl context remove b
	expect_eq '[["a",false]]' "$(json 'map([.name, .current])' context list)"
}

test_the_file_is_kept_whole() {
	local i name
	unset UALCTL_CONFIG XDG_CONFIG_HOME
	export HOME=$PWD
	expect_eq '[]' "$(json . context list)"
	refused 1 'has no context; add each rack' ualctl status --all-contexts
	for i in {1..8}; do ualctl context add "rack$i" --server "[::1]:$i,[::1]:9" --insecure & done
	wait
	for name in null no 010; do ualctl context add "$name" --server "unix:$PWD/a: #b"; done
	json_is "length == 11 and (.[8:] | map([.name, .server])) ==
		([\"null\", \"no\", \"010\"] | map([., \"unix:$PWD/a: #b\"]))" ualctl context list -o json

	mv .config/ualink/contexts.yaml real.yaml
	chmod 640 real.yaml
	ln -s "$PWD/real.yaml" .config/ualink/contexts.yaml
	cp real.yaml before.yaml
	ualctl context add rack1 --server '[::1]:1,[::1]:9' --insecure
	refused 1 'replace it with --force' ualctl context add rack1 --server unix:x
	refused 2 'give its managers with --server' ualctl context add x
	refused 2 'TCP needs a certificate' ualctl context add x --server localhost:1
	refused 1 'absent/ca.crt: No such file' ualctl context add x --server localhost:1 --tls absent
	refused 2 'use 1 to 63 letters' ualctl context add 'a b' --server unix:x
	refused 1 'has none of that name' ualctl context remove x
	cmp before.yaml real.yaml
	ualctl context add rack1 --server unix:/x --force
	grep -q unix:/x real.yaml
	expect_eq 640 "$(stat -c %a real.yaml)"
	mkfifo pipe
	UALCTL_CONFIG=pipe refused 1 'not a regular file' ualctl context add x --server unix:x
}

test_a_bad_file_is_named_and_stops_only_what_needs_it() {
	local text problem
	start_manager small-8
	while IFS='|' read -r text problem; do
		printf '%b\n' "$text" | tee before >"$UALCTL_CONFIG"
		refused 2 "contexts.yaml:$problem" ualctl context add z --server unix:z
		cmp before "$UALCTL_CONFIG"
	done <<-'END'
		contexts: [{name: a}]|1: server: missing
		contexts: [{name: a, server: head}]|1: server: .*HOST:PORT
		contexts: [{name: a, server: "h:1", tls: d, insecure: true}]|1: insecure: contradicts
		contexts: [{name: a, server: "h:1", tls: [x, y]}]|1: tls: neither a directory
		contexts:\n- {name: a, server: "h:1"}\n- {name: a, server: "h:2"}|3: name: an earlier context
		clusters: []|1: unknown key "clusters"
	END
	ualctl status
	unset UALCTL_SERVER
	refused 2 'unknown key "clusters"' ualctl status
	ualctl pki init --ca ca
	ln -s loop loop
	UALCTL_CONFIG=loop/contexts.yaml expect_exit 1 "loop/contexts.yaml.*symbolic links" ualctl status

	{ echo contexts: && seq -f '- {name: r%g, server: "unix:x"}' 1000; } >"$UALCTL_CONFIG"
	refused 1 'may have 1000 contexts' ualctl context add z --server unix:z
	echo '- {name: z, server: "unix:x"}' >>"$UALCTL_CONFIG"
	refused 2 ':1002: name: past the limit of 1000' ualctl context list
}

test_a_directory_with_the_file_and_its_certificate_can_move() {
	ualctl pki init --ca ca
	ualctl pki issue admin alice --ca ca --out site
	UALCTL_CONFIG=site/contexts.yaml ualctl context add a --server localhost:1 --tls site/
	UALCTL_CONFIG=site/contexts.yaml UALCTL_TLS=site ualctl context add b --server localhost:2
	mv site moved
	expect_eq "[\"$PWD/moved\"]" "$(UALCTL_CONFIG=moved/contexts.yaml json 'map(.tls) | unique' context list)"
}
