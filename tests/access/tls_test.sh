# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Handshakes, reloads and what is said when they fail.
# shellcheck source=tests/access/lib.sh
source "$TOP/tests/access/lib.sh"

served_serial() {
	openssl s_client -connect "$api" -cert alice/tls.crt -key alice/tls.key </dev/null 2>/dev/null |
		openssl x509 -noout -serial
}

test_the_manuals_example() {
	mkdir example
	ln -s "$TOP/racks" .
	# shellcheck disable=SC2016 # Markdown's
	sed -n '/^```sh$/,/^```$/{//!p}' "$TOP/Documentation/operate/access.md" |
		sed "s/127.0.0.1:19342/$(free_address)/" >script
	(cd example && bash -e ../script)
}

test_ualctl_says_what_is_wrong() {
	start_simulator
	issue_callers head
	as admin status
	UALCTL_TLS=viewer ualctl --server "$api" status
	as admin/ca.crt,admin/tls.crt,admin/tls.key status
	UALCTL_TLS=absent ualctl status

	refused 2 'TCP needs a certificate.*--tls.*--insecure' ualctl --server "$api" status
	refused 2 'contradict' as admin --insecure status
	refused 2 'neither a directory nor three files' as a,b status
	refused 1 'hung up on plain text; if it uses TLS' ualctl --server "$api" --insecure status
	refused 1 'absent/ca.crt: No such file' as absent status
	refused 1 'expired/tls.crt: .* expired at 20' as expired status --wait --timeout 3600
	refused 1 'it refuses TLS with revoked/tls.crt \(certificate revoked\)' \
		as revoked status --wait --timeout 3600
	refused 1 'foreign/tls.crt: .* comes from an unknown CA' as foreign status
	cat foreign-ca/ca.crt >>foreign/ca.crt
	refused 1 'it refuses TLS with foreign/tls.crt \(unknown CA\)' as foreign status
	cp foreign-ca/ca.crt foreign
	refused 1 'manager "head" comes from an unknown CA.*foreign/ca.crt' as foreign status
	api=localhost:${api#*:} refused 1 'is not for localhost; .*--host localhost' as admin status

	kill -STOP "$manager"
	refused 3 'timed out after 1s: no answer' as admin status --timeout 1
	stop_manager KILL || true
	refused 1 'Connection refused; start ualfmd' as admin status
	ualfmd --simulate "$TOP/racks/small-8.yaml" --state-dir state --listen "$api" --insecure &
	ualctl --server "$api" --insecure status --wait
	refused 1 'it speaks plain text|hung up before TLS' as admin status
}

# pose DIRECTORY: a TLS server with that certificate, at $api.
pose() {
	api=$(free_address)
	openssl s_server -quiet -www -accept "$api" -cert "$1/tls.crt" -key "$1/tls.key" &>/dev/null &
	eventually bash -c ": <>/dev/tcp/${api/://}"
}

test_no_other_role_can_pose_as_the_manager_or_as_a_switch() {
	local subject
	ualctl pki init --ca ca
	issue admin alice
	issue manager head --host 127.0.0.1
	for subject in node/OU=ualink-slot-0 tenant; do
		by_openssl poser "/OU=ualink-$subject/CN=poser" tomorrow subjectAltName=IP:127.0.0.1
		pose poser
		refused 1 "\"poser\".* is not a manager's" as alice status
	done
	printf '%s\n' 'domain: small' 'tls: head' 'switch_ca: ca/ca.crt' "switches: [{address: \"$api\"}]" >ualfmd.yaml
	ualfmd --config ualfmd.yaml --state-dir state --listen "$UALCTL_SERVER" &>manager.log &
	logged "no TLS with the switch at $api: .*poser.* is not a switch's"
}

test_a_vendors_switch_needs_switch_ca() {
	local address
	start_rack
	address=$(sim address tray0-sw0)
	stop_manager TERM
	# In front of that switch stands a proxy with the vendor's certificate.
	ualctl pki init --ca vendor-ca
	ca=vendor-ca by_openssl by-ca /O=Vendor/CN=sw tomorrow subjectAltName=IP:127.0.0.1
	ca=vendor-ca by_openssl no-address /O=Vendor/CN=sw tomorrow
	mkdir self-signed
	openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=sw -keyout self-signed/tls.key -out self-signed/tls.crt 2>/dev/null
	# dial CERTIFICATE SWITCH_CA PATTERN
	dial() {
		local proxy
		proxy=$(free_address)
		/usr/bin/python3 "$TOP/tests/access/vendor_proxy.py" "$proxy" "$1" "$address" sim/tls/manager &
		eventually bash -c ": <>/dev/tcp/${proxy/://}"
		printf '%s\n' 'domain: small' 'tls: sim/tls/manager' "switch_ca: \"$2\"" \
			"switches: [{address: \"$proxy\"}]" >vendor.yaml
		: >manager.log
		ualfmd --config vendor.yaml --state-dir "$(mktemp -dp .)" --listen "$UALCTL_SERVER" &>>manager.log &
		manager=$!
		logged "$3"
		stop_manager TERM
	}
	dial by-ca '' 'comes from an unknown CA'
	dial by-ca vendor-ca/ca.crt 'found tray0-sw0'
	dial no-address vendor-ca/ca.crt 'is not for 127.0.0.1'
	dial self-signed vendor-ca/ca.crt 'comes from an unknown CA'
	dial self-signed self-signed/tls.crt 'found tray0-sw0'
}

test_certificates_reload_and_a_broken_file_keeps_the_old_one() {
	local first
	start_simulator
	issue admin alice
	first=$(served_serial)
	start_watch alice
	issue manager head --host 127.0.0.1 --out next
	head -c 300 next/tls.crt >head/tls.crt
	logged 'going on with the certificate and key from before: head/tls.crt: .*cut short'
	cp next/tls.crt head
	expect_eq "$first" "$(served_serial)"
	logged 'does not go with the key in head/tls.key'
	cp alice/tls.{key,crt} head
	expect_eq "$first" "$(served_serial)"
	logged 'admin "alice" cannot replace that of manager "head"'
	cp next/tls.{key,crt} head
	expect_eq "$(openssl x509 -in next/tls.crt -noout -serial)" "$(served_serial)"

	issue admin bob
	revoke admin bob head
	refused 1 'certificate revoked' as bob status
	cp next/ca.crl head
	refused 1 'certificate revoked' as bob status
	for damage in 'rm head/ca.crl' ': >head/ca.crl' ': >head/ca.crt'; do
		eval "$damage"
		refused 1 'certificate revoked' as bob status
		as alice status
	done
	(($(grep -c 'going on with the CAs and revocations from before' manager.log) >= 2))
	kill -0 "$watch"
	expect_eq '' "$(<alice.err)" "the watch's losses"
}

test_a_new_ca_takes_over_without_a_restart() {
	start_simulator
	issue admin old
	ualctl pki init --ca new-ca
	ca=new-ca issue admin new
	cat ca/ca.crt >>new/ca.crt
	refused 1 'unknown CA' as new status
	tee -a old/ca.crt <new-ca/ca.crt >>head/ca.crt
	ca=new-ca issue manager head --host 127.0.0.1
	as new status
	start_watch old
	cp new-ca/ca.{crt,crl} head
	wait "$watch" && fail "the watch ended well"
	as new status
}

test_revocation_and_expiry_end_open_streams() {
	start_simulator
	issue viewer bob
	start_watch bob
	revoke viewer bob head
	wait "$watch" && fail "the watch ended well"
	grep 'certificate revoked' bob.err
	logged 'hung up on viewer "bob" at 127.0.0.1: .* was revoked at'

	by_openssl brief /OU=ualink-viewer/CN=brief '8 seconds'
	start_watch brief
	wait "$watch" && fail "the watch ended well"
	grep 'expired at' brief.err
	logged 'hung up on viewer "brief" at 127.0.0.1: .* expired at'
}

test_revoked_devices_lose_their_sessions_and_return_when_renewed() {
	start_rack
	revoke node node1 sim/tls/manager
	revoke switch tray0-sw0 sim/tls/manager
	eventually json_is '.unreachable | length == 2 and (tostring | test("tray0-sw0.*was revoked"))' \
		ualctl status -o json
	logged 'hung up on node "node1" in slot 1 .* was revoked'
	issue node node1 --slot 1 --out sim/tls/node1
	issue switch tray0-sw0 --host 127.85.0.1 --out sim/tls/tray0-sw0
	eventually json_is '.settled and .unreachable == []' ualctl status -o json
}

test_an_outside_ca_with_rsa_an_intermediate_and_its_own_list() {
	local ca=rack
	mkdir root rack
	openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=Root -keyout root/ca.key -out root/ca.crt
	ca=root by_openssl rack /CN=Rack 'next year' basicConstraints=critical,CA:TRUE
	mv rack/tls.key rack/ca.key
	mv rack/tls.crt rack/ca.crt
	by_openssl head /O=Example/OU=Fabrics/OU=ualink-manager/CN=head 'next month' subjectAltName=IP:127.0.0.1
	by_openssl alice '/OU=ualink-admin/CN=Alice Smith' tomorrow extendedKeyUsage=clientAuth
	ca=root by_openssl other /OU=ualink-admin/CN=other tomorrow
	cat rack/ca.crt >>other/ca.crt
	# This one trusts the root, and so needs the intermediate from the manager.
	cat rack/ca.crt >>head/tls.crt
	cat rack/ca.crt >>alice/tls.crt
	cp root/ca.crt alice
	sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' alice/*
	start_simulator
	as alice vpod create a --size 1
	logged 'asked by admin "Alice Smith"'
	refused 1 'unknown CA' as other status
	openssl_ca -revoke alice/tls.crt
	openssl_ca -gencrl -crlsec 1 -out head/ca.crl
	refused 1 'certificate revoked' as alice status
}

test_check_config_checks_the_files() {
	ualctl pki init --ca ca
	issue manager head --host 192.0.2.1
	issue switch sw --host 192.0.2.7
	issue node node3 --slot 3
	printf '%s\n' 'domain: a' 'node_listen: 192.0.2.1:9340' >ualfmd.yaml
	printf '%s\n' 'domain: a' 'tray: 0' 'slot: 0' 'ports: [swp*]' 'tls: [sw/ca.crt, sw/tls.crt, sw/tls.key]' >switch.yaml
	printf '%s\n' 'domain: a' 'name: node3' 'slot: 3' 'manager: 192.0.2.1:9340' 'accelerators:' 'tls: node3' >node.yaml
	manager() { ualfmd --config ualfmd.yaml --check-config "$@"; }
	manager --tls head
	UALINK_TLS=./head manager
	UALINK_TLS=./head ualswitchd --config switch.yaml --check-config
	ualnoded --config node.yaml --check-config

	refused 1 'sw/tls.crt: this is the certificate of switch "sw", not of a manager' manager --tls sw
	refused 1 'not of node "node3" in slot 4' ualnoded --check-config --config <(sed 's/slot: 3/slot: 4/' node.yaml)
	refused 1 'insecure: contradicts the key "tls"' ualnoded --check-config --config <(sed '1i insecure: true' node.yaml)
	by_openssl old /OU=ualink-manager/CN=head yesterday
	refused 1 'old/tls.crt: .* expired at' manager --tls old
	by_openssl half /OU=ualink-manager/CN=head tomorrow extendedKeyUsage=serverAuth
	refused 1 'half/tls.crt: .*purpose' manager --tls half
	by_openssl two /OU=ualink-manager/OU=ualink-admin/CN=head tomorrow
	refused 1 'does not name one role' manager --tls two
	by_openssl slotless /OU=ualink-node/CN=node3 tomorrow
	refused 1 'does not name one slot' ualnoded --config node.yaml --check-config --tls slotless

	# broken FILE PATTERN COMMAND...: with the command's output for that file.
	broken() {
		rm -rf copy
		cp -r head copy
		"${@:3}" >"copy/$1"
		refused 1 "copy/$1: .*$2" manager --tls copy
	}
	ualctl pki init --ca other
	broken tls.key 'has a passphrase' openssl pkey -in head/tls.key -aes128 -passout pass:word
	broken tls.crt 'no certificate in PEM form' openssl x509 -in head/tls.crt -outform DER
	broken ca.crt 'cut short' cat head/ca.crt <(head -c 8 other/ca.crt)
	broken ca.crt 'at most 4194304 bytes' head -c 5M /dev/zero
	broken ca.crl 'signed by no CA in copy/ca.crt' cat other/ca.crl
}
