# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# shellcheck source=tests/access/lib.sh
source "$TOP/tests/access/lib.sh"

test_every_rpc_as_every_caller_is_as_the_manual_says() {
	start_rack 'tenants: [{name: tenant, max_accelerators: 4}]'
	issue_callers sim/tls/{manager,tray0-sw0}
	matrix API="$api" Nodes="$nodes" Switch="$(sim address tray0-sw0)"
	logged 'refused 127.0.0.1: it speaks plain text'
	logged 'refused 127.0.0.1: it shows no certificate'
	logged 'admin "expired" expired at 20'
	logged 'admin "revoked" was revoked at 20'
	logged 'admin "foreign" comes from an unknown CA, "/CN=UALink CA .*manager/ca.crt'
	logged '"/OU=admin/CN=roleless" does not name one role'
}

test_a_tenant_has_its_own_vpods_quota_and_request_ids() {
	local uid
	printf '%s\n' 'share_nodes: true' 'tenants:' '- {name: acme, max_accelerators: 3}' \
		'- {name: zenith, max_accelerators: 2}' >ualfmd.yaml
	start_simulator --config ualfmd.yaml
	issue tenant acme
	issue tenant zenith
	issue tenant stranger
	ualctl vpod create operator --accels 7
	uid=$(as acme vpod create train --accels 0,1 --request-id first -o json | jq -r .uid)
	as zenith vpod create serve --accels 4 --request-id first

	json_is ".uid == \"$uid\"" as acme vpod create train --accels 0,1 --request-id first -o json
	json_is 'map([.name, .tenant]) == [["train", "acme"]]' as acme vpod list -o json
	json_is 'length == 3' ualctl vpod list -o json
	json_is 'tostring | test("node[01]|serve\"|operator") | not' as acme status -o json
	refused 1 '^ualctl: vpod "serve"' as acme vpod show serve
	refused 1 'vpod "serve"' as acme vpod delete serve
	refused 1 'vpod "operator"' as acme vpod add operator --accels 2
	refused 1 'quota' as acme vpod add train --accels 2,3
	refused 1 'may not act for another' as acme vpod create gift --accels 2 --tenant zenith
	refused 1 'stranger' as stranger vpod create any --size 1
	refused 1 'tenant "acme" at ipv4:127.* may not call ListLinks; that takes the role admin or viewer' \
		as acme link list

	as acme vpod add train --accels 2
	as acme vpod label train team=vision
	as acme vpod remove train --accels 0
	as acme vpod delete train
	expect_eq '["operator","serve"]' "$(json 'map(.name)' vpod list)"
	logged 'train.*asked by tenant "acme" at ipv4:127.0.0.1'
}

test_free_is_what_the_caller_could_take() {
	echo 'tenants: [{name: acme, max_accelerators: 4, nodes: [node1]}]' >ualfmd.yaml
	start_simulator --config ualfmd.yaml
	issue tenant acme
	as acme vpod create train --size 1
	json_is '.free_accelerators == [0, 1, 2, 3]' ualctl status -o json
	json_is 'map(.fitness) == ["fit", "reserved"]' ualctl node list -o json
	expect_exit 0 'skipped accelerators 5-7: reserved for a tenant.*small: passed' ualctl accept
	json_is '.health == "healthy" and .free_accelerators == [5, 6, 7]' as acme status --wait -o json
	expect_exit 0 $'health +healthy\ntenant +acme\nvpods +1/1 ready\nfree +5-7$' as acme status
}

test_the_simulator_takes_whole_nodes_from_the_file() {
	echo 'whole_nodes: true' >ualfmd.yaml
	start_simulator --config ualfmd.yaml
	refused 1 'node0' ualctl vpod create half --accels 0,1
	ualctl vpod create whole --accels 0-3
}

test_a_group_is_a_tenant_on_the_unix_socket() {
	needs_root
	local member=(setpriv --reuid 60010 --regid 60010 --groups 60005 ./ualctl)
	chmod 755 .
	cp "$(command -v ualctl)" .
	printf '%s\n' 'tenants: [{name: acme, max_accelerators: 1}]' 'admin_group: 60001' \
		'tenant_groups: {acme: 60005}' >ualfmd.yaml
	start_simulator --config ualfmd.yaml
	ualctl vpod create operator --accels 7
	"${member[@]}" vpod create own --size 1
	json_is 'map([.name, .tenant]) == [["own", "acme"]]' "${member[@]}" vpod list -o json
	refused 1 'tenant "acme" as .*uid 60010.* may not call Backup' "${member[@]}" backup /dev/null
}

test_a_node_speaks_only_for_its_name_and_slot() {
	start_rack
	sim cut node node0
	(exec_client nodes.py "$nodes" sim/tls/node0 Claims)
	logged 'ended the session of node "node0" in slot 0 at .*not of "node1" in slot 1'
	expect_eq 1 "$(grep -c 'node1 is connected' manager.log)" "node1's sessions"
}

test_metrics_are_for_admins_and_viewers() {
	local address holder
	start_simulator --metrics-listen 127.0.0.1:0
	issue_callers head
	address=$(grep -oP 'serving metrics on \Khttps://\S+' manager.log)
	scrape() {
		curl -s --noproxy '*' -o page -w '%{http_code}' --cacert ca/ca.crt "$@" "$address" || true
	}
	for holder in admin/200 viewer/200 tenant/403 node/403 manager/403 {expired,revoked,foreign}/000; do
		rm -f page
		expect_eq "${holder#*/}" "$(scrape --cert "${holder%/*}/tls.crt" --key "${holder%/*}/tls.key")" "$holder"
		[[ $holder != */200 ]] || grep -q '^ualink_links{state="up"} 48' page
	done
	expect_eq 000 "$(scrape)" "no certificate"
	expect_eq 000 "$(address=${address/https/http} scrape)" "plain text"
}
