# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# What tenants and their operator see, and reloads of the file that lists them.
# shellcheck source=tests/access/lib.sh
source "$TOP/tests/access/lib.sh"

reloads() {
	grep -cE 'reloaded the configuration|the reload changed nothing' manager.log || true
}

has_reloads() {
	(($(reloads) == $1))
}

# reload LINE...: with these as the whole file. Returns once the manager has an event for it.
reload() {
	local before
	before=$(reloads)
	printf '%s\n' "$@" >ualfmd.yaml
	kill -HUP "$manager"
	eventually has_reloads $((before + 1))
}

last_event_is() {
	eventually json_is "map(select(.kind | startswith(\"config\")))[-1] |
		.severity == \"$1\" and (.message | test(\"$2\"))" ualctl event list -o json
}

start_with() {
	printf '%s\n' "$@" >ualfmd.yaml
	start_simulator --config ualfmd.yaml --metrics-listen 127.0.0.1:0
}

test_a_reload_adds_shrinks_and_removes_tenants() {
	start_with 'tenants: []'
	issue tenant acme
	refused 1 'has no quota' as acme vpod create train --size 2
	reload 'tenants: [{name: acme, max_accelerators: 3, nodes: [node1]}]' 'flap_count: 9'
	last_event_is info 'tenants, flap_count changed$'
	expect_eq '[0,1,2,3]' "$(json .free_accelerators status)"
	as acme vpod create train --size 2

	reload 'tenants: [{name: acme, max_accelerators: 1}]'
	last_event_is info 'over quota, and keeping their vpods: acme'
	refused 1 'its quota is 1' as acme vpod add train --size 1
	reload 'whole_nodes: true'
	expect_eq '[["acme",false,2,["train"]]]' "$(json 'map([.name, .configured, .used_accelerators, .vpods])' tenant list)"
	refused 1 'whole nodes' ualctl vpod create half --accels 0
	as acme vpod delete train
	ualctl node reclaim node1
	expect_eq '[]' "$(json . tenant list)"
	expect_eq 1 "$(json .term status)"
}

test_a_bad_file_changes_nothing_and_says_why() {
	local before
	start_with 'tenants: [{name: acme, max_accelerators: 3}]'
	before=$(json . tenant list)
	reload 'tenants: [{name: acme, max_accelerators: 8}]' 'flap_count: often'
	last_event_is warning 'changed nothing: ualfmd.yaml:2: flap_count'
	reload 'tenants: [{name: acme, max_accelerators: 8'
	last_event_is warning 'changed nothing: ualfmd.yaml:'
	rm ualfmd.yaml
	kill -HUP "$manager"
	last_event_is warning 'changed nothing: .*No such file'
	expect_eq "$before" "$(json . tenant list)"

	reload 'tenants: [{name: acme, max_accelerators: 8}]' 'first_vlan: 100' 'gnmi_port: 9339'
	last_event_is warning 'tenants changed; restart ualfmd to change first_vlan$'
	expect_eq 2 "$(json .vlan vpod create train --size 8 --tenant acme)"
}

test_every_key_changes_live_or_asks_for_a_restart() {
	local keys key
	keys=$(grep -oP '^#?\K[a-z_]+(?=:)' "$TOP/packaging/systemd/ualfmd.yaml")
	for key in $keys; do
		grep -qF "(\"$key\"," "$TOP/daemon/manager/reload.cc" || fail "a reload passes over $key"
	done
}

test_a_reload_changes_who_may_use_the_socket() {
	needs_root
	local member=(setpriv --reuid 60010 --regid 60010 --groups 60005 ./ualctl)
	local base=('tenants: [{name: acme, max_accelerators: 1}]' 'admin_group: 60001' 'reader_group: 60002')
	chmod 755 .
	cp "$(command -v ualctl)" .
	start_with "${base[@]}"
	refused 1 'Permission denied' "${member[@]}" status
	reload "${base[@]}" 'tenant_groups: {acme: 60005}'
	json_is '.tenant == "acme"' "${member[@]}" vpod create own --size 1 -o json
	"${member[@]}" event watch --since 0 >watch.out 2>watch.err &
	eventually test -s watch.out

	reload "${base[@]}"
	eventually grep -q 'the manager went away' watch.err
	refused 1 'Permission denied' "${member[@]}" status
}

test_tenants_are_listed_with_quota_use_and_nodes() {
	local address
	start_with 'tenants:' '- {name: acme, max_accelerators: 3, max_vpods: 2, nodes: [node1]}' \
		'- {name: zenith, max_accelerators: 8}'
	issue tenant acme
	issue viewer viewer
	as acme vpod create train --size 2
	expect_eq "\
TENANT  ACCELERATORS  MAX  VPODS  MAX  NODES  RESERVED  FREE
acme    2             3    1      2    node1  node1     6-7
zenith  0             8    0      8    -      -         0-3" "$(ualctl tenant list)"
	expect_exit 0 'used accelerators +2.*vpods +train' as acme tenant show acme
	json_is 'map(.name) == ["acme"]' as acme tenant list -o json
	refused 1 'tenant "zenith": not found' as acme tenant show zenith
	refused 1 'tenant "nobody": not found' ualctl tenant show nobody
	expect_eq $'acme\nzenith' "$(ualctl __complete tenant show '')"

	address=$(grep -oP 'serving metrics on \Khttps://\S+' manager.log)
	curl -sS --noproxy '*' --cacert ca/ca.crt --cert viewer/tls.crt --key viewer/tls.key "$address" >page
	grep -E '^ualink_vpod_accelerators\{.*vpod="train",tenant="acme".*\} 2$' page
	grep -E '^ualink_tenant_accelerators\{.*tenant="acme".*\} 2$' page
	grep -E '^ualink_tenant_max_accelerators\{.*tenant="zenith".*\} 8$' page
}

test_a_tenant_watches_only_its_own_vpods() {
	start_with 'tenants: [{name: acme, max_accelerators: 4}, {name: zenith, max_accelerators: 4}]'
	issue tenant acme
	ualctl vpod create train --accels 0,1 --tenant acme
	start_watch acme
	ualctl vpod create secret --accels 4,5 --tenant zenith
	ualctl tray drain tray0 --reason secret
	ualctl vpod delete train
	eventually grep -q 'train is gone' acme.out
	expect_exit 1 '' grep -E 'secret|drained|\(by ' acme.out
	expect_eq "$(as acme event list -o json | jq '.[].revision')" "$(cut -d' ' -f1 acme.out)"
}

test_a_tenant_cannot_pass_its_vpod_off_as_the_operators_test() {
	local create=(vpod create ualctl-accept --size 1 --label "accept/host=$HOSTNAME"
		--label accept/pid=4194000 --label accept/drained=tray2)
	start_with 'tenants: [{name: acme, max_accelerators: 1}]'
	issue tenant acme
	ualctl tray drain tray2
	refused 1 "may not take the name of the operator's tests" as acme "${create[@]}"
	ualctl "${create[@]}" --tenant acme
	ualctl tray roll --only tray0 --settle 0 --exec true
	expect_eq '["tray2"]' "$(json 'map(.part.name)' drain list)"
	ualctl vpod show ualctl-accept
}

test_a_tenant_plans_within_its_quota() {
	start_with 'tenants: [{name: acme, max_accelerators: 3, nodes: [node1]}]'
	issue tenant acme
	json_is '[.size, .free, .accelerators] == [2, true, [4, 5]]' as acme vpod plan --weights 1GB --tp 2 -o json
	expect_eq "$(json .memory_bytes vpod plan --weights 1GB)" \
		"$(as acme vpod plan --weights 1GB -o json | jq .memory_bytes)"
	exits 1 'needs 4 accelerators .* the quota of acme has only 3' as acme vpod plan --weights 1GB --tp 4
	as acme vpod create train --size 2
	expect_exit 0 'free now +no: .*its quota is 3' as acme vpod plan --weights 1GB --tp 2
}
