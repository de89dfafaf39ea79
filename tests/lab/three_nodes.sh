# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# For tests on three-nodes.yaml. Node 0 has accelerators 0-3, node 1 has 4-7, and node 2 has 8-11.

export WAIT_TIMEOUT=300

# Only a test that fails leaves the rack broken, and each command is slow in emulation.
setup() {
	# A busy machine is no dead peer.
	set_timeout 30000
	local status
	status=$(ualctl status -o json) || true
	[[ $status == *'"health": "healthy"'*'"drained": []'*'"held_down_links": 0'* ]] || reset_rack
	change apply --prune --force -f - <<-END
		vpods:
		  - {name: train, accelerators: 0 4 8}
		  - {name: serve, accelerators: 1 5}
	END
}

change() {
	ualctl "$@" --timeout "$WAIT_TIMEOUT"
}

# await_event KIND REGEX: each kind is caused by one test only.
await_event() {
	eventually lists_event "$@"
}

lists_event() {
	[[ $(ualctl event list --kind "$1" -o json) =~ $2 ]]
}

# cannot_reach FROM TO
cannot_reach() {
	expect_exit 1 'vPod' ualperf verify --from "$1" --to "$2" --seconds 1
}

can_reach() {
	ualperf verify --from "$1" --to "$2" --seconds 0.2
}

# devices_hold JSON: these vPods, as {"NAME": [ID, ...]}, are the manager's. Each driver has exactly
# its vPod's members, and each switch port exactly its vPod's VLAN and one address.
devices_hold() {
	local host
	ualctl vpod list -o json >vpods
	json_is "map({(.name): .accelerators}) | add == $1" cat vpods
	expect_eq "$(jq -c '. as $vpods | range(12) as $id |
		[$id, [$vpods[].accelerators | select(index($id)) | .[]]]' vpods)" \
		"$(for host in node{0..2}; do ualcfg -n "$host" show; done |
			jq -sc 'add | map([.id, .members]) | sort[]')" "the drivers' members"

	ualctl link list -o json | jq -r --slurpfile vpods vpods '.[] as $link | $vpods[0][] |
		select(.accelerators | index($link.accelerator)) | [$link.switch, $link.switch_port, .vlan] |
		"\(join(" ")) port", "\(join(" ")) \($link.accelerator)"' | sort >wanted
	for host in tray{0,1}-sw{0,1}; do
		bridge -n "$host" -batch - <<<$'vlan show\nfdb show' | read_tables "$host"
	done | sort | diff wanted -
}

# Gives "SWITCH PORT VLAN port" for each VLAN of a port, and "SWITCH PORT VLAN ID" for each address.
read_tables() {
	local line port
	while IFS= read -r line; do
		if [[ $line =~ ^.{12}(..):(..)\ dev\ ([^ ]+)\ vlan\ ([0-9]+).*static ]]; then
			echo "$1 ${BASH_REMATCH[*]:3} $((16#${BASH_REMATCH[1]}${BASH_REMATCH[2]}))"
		elif [[ $line =~ ^(swp[0-9]+)?\ +([0-9]+) ]]; then
			port=${BASH_REMATCH[1]:-$port}
			echo "$1 $port ${BASH_REMATCH[2]} port"
		fi
	done
}
