# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Certificates for tests, each in a directory of its holder's name, from the CA in $ca.

ca=ca

# issue ROLE NAME [OPTION...]
issue() {
	ualctl pki issue --ca "$ca" "$@" >/dev/null
}

# revoke ROLE NAME DIRECTORY...: tells no manager, but copies the list to those directories.
revoke() {
	local directory
	UALCTL_SERVER=unix:$PWD/absent.sock ualctl pki revoke --ca "$ca" "$1" "$2" &>/dev/null
	for directory in "${@:3}"; do
		cp "$ca/ca.crl" "$directory/new.crl"
		mv "$directory/new.crl" "$directory/ca.crl"
	done
}

# by_openssl DIRECTORY SUBJECT UNTIL [EXTENSION...]: UNTIL is as `date -d` takes it.
by_openssl() {
	local extension extensions=()
	for extension in "${@:4}"; do extensions+=(-addext "$extension"); done
	mkdir -p "$1" signed
	touch signed/index
	printf '%s\n' '[ca]' 'default_ca = own' '[own]' 'database = signed/index' 'new_certs_dir = signed' \
		'default_md = sha256' 'rand_serial = yes' 'unique_subject = no' 'copy_extensions = copy' \
		'x509_extensions = v3' 'policy = any' '[any]' 'commonName = optional' \
		'[v3]' 'subjectKeyIdentifier = hash' >signed/config
	openssl req -new -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "$2" "${extensions[@]}" \
		-keyout signed/key -out signed/request 2>/dev/null
	openssl_ca -batch -notext -preserveDN -in signed/request -out "$1/tls.crt" \
		-startdate 20200101000000Z -enddate "$(date -ud "$3" +%Y%m%d%H%M%SZ)"
	mv signed/key "$1/tls.key"
	cp "$ca/ca.crt" "$1"
}

openssl_ca() {
	openssl ca -config signed/config -cert "$ca/ca.crt" -keyfile "$ca/ca.key" "$@" 2>signed/log ||
		fail "openssl ca: $(<signed/log)"
}

# issue_callers DIRECTORY...: what matrix.py calls with. The directories are the servers'.
issue_callers() {
	local role
	for role in admin viewer tenant; do issue $role $role; done
	for role in manager switch; do issue $role "$role-caller" --out $role --host 127.0.0.1; done
	issue node node9 --slot 9 --out node
	issue admin revoked
	revoke admin revoked "$@"
	by_openssl expired /OU=ualink-admin/CN=expired yesterday
	by_openssl roleless /OU=admin/CN=roleless tomorrow
	# Unlike ours, it may be a client's, and so its role is what counts.
	by_openssl switch-client /OU=ualink-switch/CN=sw tomorrow
	ualctl pki init --ca foreign-ca >/dev/null
	ca=foreign-ca issue admin foreign
	cp "$ca/ca.crt" foreign
	rm foreign/ca.crl
}

# matrix LISTENER=ADDRESS...
matrix() {
	/usr/bin/python3 -B "$TOP/tests/access/matrix.py" "$TOP/Documentation/operate/access.md" "$@"
}
