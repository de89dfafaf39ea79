# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# ualctl pki, judged by the openssl command.
# shellcheck source=tests/access/lib.sh
source "$TOP/tests/access/lib.sh"

verify() {
	openssl verify -x509_strict -crl_check -CAfile ca/ca.crt -CRLfile ca/ca.crl "$@"
}

test_certificates_say_what_the_manual_does() {
	umask 0
	ualctl pki init --ca ca
	issue node node3 --slot 3 --days 10
	issue manager head --host '192.0.2.1, head.example' --host 2001:db8::1
	expect_eq '600 600 600' "$(stat -c %a ca/ca.key {node3,head}/tls.key | xargs)"
	expect_eq 'subject=OU = ualink-node, OU = ualink-slot-3, CN = node3' \
		"$(openssl x509 -in node3/tls.crt -noout -subject -nameopt oneline)"
	verify -purpose sslclient node3/tls.crt
	expect_exit 2 purpose verify -purpose sslserver node3/tls.crt
	verify -purpose sslserver -verify_ip 2001:db8::1 -verify_hostname head.example head/tls.crt
	openssl x509 -in node3/tls.crt -checkend $((9 * 86400))
	expect_exit 1 'will expire' openssl x509 -in node3/tls.crt -checkend $((11 * 86400))
	json_is 'map([.role, .name, .slot, .state]) ==
		[["node", "node3", 3, "valid"], ["manager", "head", null, "valid"]]' ualctl pki list --ca ca -o json
}

test_nothing_is_overwritten_or_made_by_mistake() {
	ualctl pki init --ca ca
	issue admin alice
	local before
	before=$(find . -type f -path './*/*' -exec md5sum {} + | sort)
	refused 1 'ca/ca.key: it exists, and a CA is never overwritten' ualctl pki init --ca ca
	refused 1 'alice/ca.crt: it exists' ualctl pki init --ca alice
	refused 1 "holds a CA's key" issue admin bob --out ca
	refused 1 'holds the certificate of admin "alice"' issue admin bob --out alice
	refused 1 'absent: No such file.*pki init' ualctl pki issue admin bob --ca absent
	refused 2 '--slot is for a node' issue node node0
	refused 2 '--slot is for a node' issue tenant acme --slot 1
	refused 2 'at most 1023' issue node node0 --slot 1024
	refused 2 '--host is for a manager' issue switch sw
	refused 2 'without a port' issue switch sw --host 192.0.2.7:9339
	refused 2 'use one of admin' issue root bob
	refused 2 'name "../bob"' issue admin ../bob
	refused 2 '--days' issue admin bob --days 0
	refused 1 'viewer "alice" has no certificate' ualctl pki revoke viewer alice --ca ca
	expect_eq "$before" "$(find . -type f -path './*/*' -exec md5sum {} + | sort)"
}

test_revocations_add_up_even_at_once() {
	local name runs=()
	ualctl pki init --ca ca
	for name in a b c d; do issue tenant $name; done
	cp -r d old-d
	issue tenant d
	for name in a b c; do
		revoke tenant $name &
		runs+=($!)
	done
	wait "${runs[@]}"
	ualctl pki revoke tenant d --ca ca --serial "$(openssl x509 -in old-d/tls.crt -noout -serial | cut -d= -f2)"
	for name in a b c old-d; do expect_exit 2 revoked verify $name/tls.crt; done
	verify d/tls.crt
	json_is '.revoked == []' ualctl pki revoke tenant a --ca ca -o json
}

test_files_go_to_the_owner_of_the_directory() {
	needs_root
	ualctl pki init --ca ca
	install -d -o 60010 head
	issue manager head --host 192.0.2.1
	expect_eq '60010 600' "$(stat -c '%u %a' head/tls.key)"
}
