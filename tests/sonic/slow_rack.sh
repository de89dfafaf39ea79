# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# A whole rack's 216 links on a SONiC switch that takes 4 s a key. It runs for a quarter of an hour,
# nearly all of it idle, so only `make test-all` has it.

# shellcheck source=tests/makers/lib.sh
source "$TOP/tests/makers/lib.sh"

test_a_whole_rack_is_written_with_the_default_timeouts() {
	start_switch sonic --ports 216 --seconds-per-key 4
	start_node 'swp{}' 54 4
	write_config 'insecure: true'
	run_manager
	await_links 216
	ualctl vpod create rack --size 54 --no-wait
	eventually json_is '.pending | tostring | test("of 217 entries are written")' ualctl vpod show rack -o json
	ualctl status --wait --timeout 1800 >/dev/null
	expect_eq '["ready","healthy"]' "$(json '[.state, .health]' vpod show rack)"
	expect_eq 432 "$(switch forwarding | tr -cd ';' | wc -c)"
	json_is 'all(.message | test("did not confirm|not answer") | not)' ualctl event list -o json
}
