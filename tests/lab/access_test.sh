# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The real daemons' TLS, with the lab's own CA.

# shellcheck source=tests/access/certificates.sh
source "$TOP/tests/access/certificates.sh"
ca=/run/uallab/ca

test_ualswitchd_follows_the_manuals_table() {
	issue_callers /run/uallab/tray0-sw0/tls
	matrix Switch=198.18.1.1:9339
	await_whole_rack
}

test_a_revoked_node_is_cut_off_and_returns_with_a_new_certificate() {
	local agent
	ualctl vpod create pod --accels 0,4 --timeout 120
	start_traffic 0 4
	ualctl pki revoke node node1 --ca $ca
	await_status '.unreachable | length == 1'
	eventually grep -q 'kept out by the manager.*revoked' /run/uallab/node1/ualnoded.log
	for agent in node0 tray0-sw0; do eventually cmp $ca/ca.crl /run/uallab/$agent/state/ca.crl; done
	# The agents refuse by the lists that they have kept, since no manager runs that could send any.
	uallab kill all
	uallab start tray0-sw0
	eventually expect_exit 1 'certificate revoked' openssl s_client -connect 198.18.1.1:9339 -tls1_2 \
		-cert /run/uallab/node1/tls/tls.crt -key /run/uallab/node1/tls/tls.key </dev/null
	: >/run/uallab/manager/ualfmd.log
	uallab start all
	eventually grep -q 'refused .*"node1" in slot 1 was revoked' /run/uallab/manager/ualfmd.log
	await_status '.unreachable | map(.name) == ["node1"]'
	kill -HUP "$(</run/uallab/node0/ualnoded.pid)"
	eventually grep -q 'SIGHUP changes nothing' /run/uallab/node0/ualnoded.log
	traffic_flows
	issue node node1 --slot 1 --out /run/uallab/node1/tls
	await_whole_rack
	finish_traffic
	delete_all_vpods
}
