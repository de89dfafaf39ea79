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
	ualctl vpod create pod --accels 0,4 --timeout 120
	start_traffic 0 4
	revoke node node1 /run/uallab/manager/tls
	await_status '.unreachable | length == 1'
	eventually grep -q 'kept out by the manager.*certificate revoked' /run/uallab/node1/ualnoded.log
	traffic_flows
	issue node node1 --slot 1 --out /run/uallab/node1/tls
	await_whole_rack
	finish_traffic
	delete_all_vpods
}
