# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# FUZZ_SEED and FUZZ_ROUNDS make it another run, or a longer one.
# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"

test_the_parsers_survive_mutations_of_real_files() {
	start_manager small-8
	ualctl vpod create train --accels 0-2,7 --label team=vision --encrypt --reduce >/dev/null
	ualctl vpod create serve --accels 4 >/dev/null
	ualctl link drain 4/1 >/dev/null
	ualctl backup backup >/dev/null
	ualctl vpod list -o yaml >layout.yaml
	ualctl cabling export --format csv | sed -n 1,6p >plan.csv
	ualctl cabling export --format dot | sed -n '1,5p;$p' >plan.dot
	cp "$TOP/racks/small-8.yaml" rack.yaml
	local daemon
	for daemon in ualfmd ualnoded ualswitchd; do
		sed -E 's/^#([a-z_]+:)/\1/; /^(#|$|tls|[a-z]+_group:|accelerators:)/d; s/^insecure.*/insecure: true/' \
			"$TOP/packaging/systemd/$daemon.yaml" >$daemon.yaml
	done
	sed -i 's|^switches.*|switches: [{address: 192.0.2.7, tray: 0, slot: 1}]|
		s|^tenants.*|tenants: [{name: a, max_accelerators: 4, nodes: [node0]}]|
		s|^management_prefixes.*|management_prefixes: [192.0.2.0/24, "2001:db8::/32"]|' ualfmd.yaml
	printf '%s\n' 'accelerators:' '  - {guid: 0x1, ports: [a, b], memory: 432GB}' >>ualnoded.yaml
	ualfuzz "${FUZZ_SEED:-1}" "${FUZZ_ROUNDS:-1000}"
}

test_yaml_that_would_take_for_ever_is_refused_at_once() {
	local level
	check() {
		refused 1 "$1" timeout 60 ualfmd --config bomb.yaml --check-config
	}
	echo 'a0: &a0 [x, x, x, x, x, x, x, x, x, x]' >bomb.yaml
	for level in {1..20}; do
		echo "a$level: &a$level [$(printf "*a$((level - 1)), %.0s" {1..9}) x]" >>bomb.yaml
	done
	check 'bomb.yaml:[0-9]+: .*aliases'
	echo 'switches: &a [*a]' >bomb.yaml
	check 'bomb.yaml:1: .*aliases'
	printf '[%.0s' {1..5000} >bomb.yaml
	check 'bomb.yaml:1: .*32 levels'
	echo ',' >bomb.yaml
	check 'bomb.yaml:1: '
	printf '%s\n' 'domain: &name rack1' 'tenants: [{name: *name, max_accelerators: 1}]' >bomb.yaml
	ualfmd --config bomb.yaml --check-config
}
