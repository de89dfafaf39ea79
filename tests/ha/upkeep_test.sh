# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Upgrades, reloads and revocations, where a standby has to follow.
# shellcheck source=tests/ha/lib.sh
source "$TOP/tests/ha/lib.sh"

test_format_5_opens_whole_in_etcd() {
	local key value
	start_etcd 1
	while read -r key value; do
		base64 -d <<<"$value" | ask_etcd put "$key" >/dev/null
	done <"$TOP/tests/cli/states/format-5.etcd"
	echo 'tenants: [{name: acme, max_accelerators: 4}]' >ualfmd.yaml
	launch_manager small-8 --config ualfmd.yaml --store "$store" --insecure
	expect_eq '["train",[0,1,2],true,"acme"]' \
		"$(ualctl_after_election vpod list -o json |
			jq -c '.[] | [.name, .accelerators, .encrypted, .tenant]')"
	expect_eq '[["7/1",""]]' "$(json 'map([.part.name, .reason])' drain list)"
	expect_eq '[4,5,6]' "$(json .accelerators vpod delete gone --request-id last)"
	expect_eq 6 "$(ask_etcd get --print-value-only /ualink/small/records/format)"
}

test_a_standby_follows_revocations_and_takes_the_lead_with_its_reloaded_file() {
	local first standby
	start_domain 1 2
	first=$(leader) standby=$((1 - first))
	ualctl pki issue admin mallory --ca ca
	at $standby --tls mallory manager list
	ualctl pki revoke admin mallory --ca ca --server "$UALCTL_SERVER"
	ualctl pki revoke node node1 --ca ca --server "$UALCTL_SERVER"
	eventually refused 1 'certificate revoked' at $standby --tls mallory manager list

	echo 'tenants: [{name: acme, max_accelerators: 4}]' >>sim/ualfmd.yaml
	kill -HUP "${heads[standby]}"
	eventually grep -q "head$standby .*reloaded the configuration: tenants changed" manager.log
	end_process "${heads[first]}"
	eventually json_is 'map(.name) == ["acme"]' ualctl tenant list -o json
	eventually grep -q "head$standby .*node0 is connected" manager.log
	eventually grep -q "head$standby .*node \"node1\" in slot 1 was revoked" manager.log
	expect_exit 1 '' grep "head$standby .*node1 is connected" manager.log
}
