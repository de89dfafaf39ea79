# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The lab's part of check-upstream, which prepares $UPSTREAM.

# shellcheck source=tests/lab/switch/bridge_bare_test.sh
source "$TOP/tests/lab/switch/bridge_bare_test.sh"

grpcurl() { inside "$UPSTREAM/grpcurl" "$@"; }

# documented N: the Nth block of commands under the heading "With grpcurl".
documented() {
	awk -v wanted="$1" '/^## / { inside = /With grpcurl/ } /^```$/ { printing = 0 }
		printing; inside && /^```sh/ { printing = ++block == wanted }' "$TOP/Documentation/hardware/switches.md"
}

test_grpcurl_gets_sets_and_subscribes() {
	start_with_two_vlans
	kill_agent
	bridge -n $NS vlan add dev swp3 vid 10
	ualctl pki init --ca ca
	ualctl pki issue switch tray1-sw0 --host 127.0.0.1 --ca ca --out switch
	ualctl pki issue admin alice --ca ca
	sed -i 's/^listen:.*/listen: 127.0.0.1:9339/' switch.yaml
	ip netns exec $NS ualswitchd --config switch.yaml --tls switch &
	ip netns exec $NS lldpd -d -L /bin/true -u /run/switch-test/lldpd.socket -I swp1,h1 2>/dev/null &
	eventually lldpcli -u /run/switch-test/lldpd.socket configure lldp tx-interval 1
	lldpcli -u /run/switch-test/lldpd.socket resume

	# shellcheck disable=SC2034 # for the documented commands
	SRC=$UPSTREAM/src TLS=alice SWITCH=127.0.0.1:9339
	eval "$(documented 1)"
	eventually call Capabilities '{}'
	call Capabilities '{}' >"$UPSTREAM/capabilities.json"
	expect_match '"stringVal": "tray1-sw0"' "$(eval "$(documented 2)")"
	expect_match '"op": "UPDATE"' "$(eval "$(documented 3)")"
	json_is '.[0].mtu == 4200' ip -n $NS -j link show swp1

	eval "$(documented 4)" >changes &
	eventually heard syncResponse
	! heard DOWN || fail "the port was down already"
	ip -n $NS link set h2 down
	eventually heard '"stringVal": "DOWN"'

	local claim='{"extension": [{"master_arbitration": {"election_id": {"high": 4}}}]}'
	expect_exit 71 'PermissionDenied.*4:0 is below 5:0' call Set "$claim"
	eventually json_is 'tostring | test("port-id")' call Get \
		'{"encoding": "PROTO", "path": [{"elem": [{"name": "lldp"}]}]}'
	for type in CONFIG ALL; do
		call Get "{\"encoding\": \"JSON_IETF\", \"type\": \"$type\", \"path\": [{}]}" |
			jq -r '.notification[0].update[0].val.jsonIetfVal' | base64 -d >"$UPSTREAM/${type,,}.json"
	done
}
