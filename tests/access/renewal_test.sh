# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Certificates that expire, and those that name their domain.
# shellcheck source=tests/access/lib.sh
source "$TOP/tests/access/lib.sh"

expiry_findings() {
	ualctl status -o json | jq '.findings | map(select(.kind == "certificate_expiring"))'
}

# Everything of the certificate that a renewal must keep.
contents() {
	openssl x509 -in "$1/tls.crt" -noout -subject -ext subjectAltName,extendedKeyUsage
}

test_expiry_is_a_finding_and_a_metric_until_it_is_renewed() {
	local address
	start_rack 'metrics_listen: 127.0.0.1:0'
	address=$(grep -oP 'serving metrics on \Khttps://\S+' manager.log)
	issue viewer prometheus --days 5
	issue node node1 --slot 1 --out sim/tls/node1 --days 29
	issue switch tray0-sw0 --host 127.85.0.1 --out sim/tls/tray0-sw0 --days 10
	issue node node0 --slot 0 --out sim/tls/node0 --days 31
	# scrape_has ROLE NAME DIRECTORY
	scrape_has() {
		curl -sS --noproxy '*' --cacert ca/ca.crt --cert prometheus/tls.crt --key prometheus/tls.key "$address" |
			awk -v series="{domain=\"small\",role=\"$1\",name=\"$2\"}" \
				'$1 == "ualink_certificate_expiry_timestamp_seconds" series { printf "%d\n", $2 }' |
			grep -x "$(date +%s -d "$(openssl x509 -in "$3/tls.crt" -noout -enddate | cut -d= -f2)")"
	}
	eventually scrape_has node node0 sim/tls/node0
	scrape_has manager manager sim/tls/manager
	scrape_has viewer prometheus prometheus
	eventually json_is '.[0].message | test("has 2 certificates to renew: that of switch \"tray0-sw0\"")' \
		expiry_findings
	eventually expect_exit 1 'ualctl pki renew' ualctl doctor

	ualctl pki renew sim/tls/{node1,tray0-sw0} --days 365 --ca ca
	eventually json_is '. == []' expiry_findings
	echo 'certificate_notice_days: 60' >>sim/ualfmd.yaml
	kill -HUP "$manager"
	eventually json_is '.[0].message | test("has 1 certificate to renew: that of node \"node0\"")' expiry_findings
}

test_renew_keeps_all_but_the_key_and_the_dates() {
	local holder
	ualctl pki init --ca ca
	issue manager head --host 192.0.2.1,head.example,2001:db8::1 --days 20
	issue node node3 --slot 3 --domain rack1 --days 20
	issue tenant acme --days 90
	issue admin gone --days 20
	revoke admin gone
	mkdir before
	cp -r head node3 acme before

	json_is 'map(.name) == ["node3", "head"]' ualctl pki renew --ca ca --days 100 -o json
	expect_exit 0 'no certificate expires within 30 days' ualctl pki renew --ca ca
	json_is 'map(.directory) == ["acme"]' ualctl pki renew acme --ca ca -o json
	for holder in head node3 acme; do
		expect_eq "$(contents before/$holder)" "$(contents $holder)"
		expect_exit 1 differ cmp {before/,}$holder/tls.key
		openssl verify -x509_strict -CAfile ca/ca.crt $holder/tls.crt
		openssl x509 -in $holder/tls.crt -checkend $((89 * 86400))
	done
	expect_exit 1 'will expire' openssl x509 -in acme/tls.crt -checkend $((91 * 86400))

	issue node node3 --slot 3 --domain rack2 --out elsewhere
	json_is 'map(.directory) == ["all/acme", "all/rack1/node3", "all/rack2/node3", "all/head"]' \
		ualctl pki renew --all --out all --ca ca -o json
	exits 1 'node "node3" in slot 3 is not renewed: .*for domain rack1' ualctl pki renew --all --domain rack2 --ca ca
}

test_renew_takes_only_a_good_certificate_with_its_key() {
	ualctl pki init --ca ca
	ualctl pki init --ca other
	issue admin alice
	issue tenant acme
	ca=other issue admin forged
	cp alice/tls.crt acme
	refused 1 'acme: .*admin "alice" does not go with the key there' ualctl pki renew acme --ca ca
	refused 1 'forged: .*is not from the CA in ca' ualctl pki renew forged --ca ca
	revoke admin alice
	refused 1 'was revoked' ualctl pki renew alice --ca ca
	refused 1 'absent/tls.crt: No such file' ualctl pki renew absent --ca ca
	refused 2 '--all is not for directories' ualctl pki renew alice --all --ca ca
	refused 1 'no certificate names the domain "rack9"' ualctl pki renew --domain rack9 --ca ca
	json_is 'length == 2' ualctl pki list --ca ca -o json
}

test_a_certificate_that_names_a_domain_is_good_only_there() {
	local long
	start_simulator
	issue admin here --domain small
	issue admin there --domain helios
	issue admin anywhere
	as here status
	as anywhere status
	refused 1 'it refuses TLS with there/tls.crt .*good only in domain "helios"' as there status
	logged 'admin "there" is good only in domain "helios", not in "small"'
	by_openssl outside /OU=ualink-admin/OU=ualink-domain-small/CN=outside tomorrow
	as outside status
	by_openssl two /OU=ualink-admin/OU=ualink-domain-small/OU=ualink-domain-helios/CN=two tomorrow
	refused 1 'does not name one domain' as two status

	issue manager head --host 127.0.0.1 --domain small
	refused 1 'manager "head" is good only in domain "small", not in "helios"' as there status
	as anywhere status
	refused 1 'head/tls.crt: .*good only in domain "small"; issue one with --domain helios' \
		ualfmd --simulate "$TOP/racks/helios-72.yaml" --tls head --check-config

	refused 1 'holds the certificate of admin "here" for domain small' issue admin here --domain helios
	json_is '.domain == "small"' ualctl pki issue admin here --ca ca -o json
	refused 2 '--domain "a b"' issue admin bad --domain 'a b'
	long=$(printf 'r%062d' 0)
	issue admin long --domain "$long"
	json_is ".[] | select(.name == \"long\").domain == \"$long\"" ualctl pki list --ca ca -o json
}

test_another_racks_devices_are_kept_out() {
	start_rack
	stop_manager TERM
	sed -i 's/^domain: .*/domain: helios/; s/^tls: .*/tls: head/' sim/ualfmd.yaml
	echo "switches: [{address: \"$(sim address tray0-sw0)\"}]" >>sim/ualfmd.yaml
	issue manager head --host 127.0.0.1
	rm -r state
	start_manager_of_devices --node-listen "$nodes"
	logged 'node "node0" in slot 0 is good only in domain "small", not in "helios"'
	logged 'switch "tray0-sw0" is good only in domain "small", not in "helios"'
}

test_revoking_a_device_takes_its_domain_where_several_have_that_name() {
	ualctl pki init --ca ca
	for domain in rack1 rack2; do
		issue node node0 --slot 0 --domain $domain --out $domain/node0
		issue admin alice --domain $domain --out $domain/alice
	done
	refused 2 'a node "node0" in each of rack1, rack2; say which' ualctl pki revoke node node0 --ca ca
	ualctl pki revoke node node0 --domain rack2 --ca ca
	ualctl pki revoke admin alice --ca ca
	json_is 'map(select(.state == "valid") | [.name, .domain]) == [["node0", "rack1"]]' \
		ualctl pki list --ca ca -o json
}
