# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Encrypted vPods, as ualctl shows them.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"
# shellcheck source=tests/cli/timeouts.sh
source "$TOP/tests/cli/timeouts.sh"
# shellcheck source=tests/cli/ualsim.sh
source "$TOP/tests/cli/ualsim.sh"

test_a_key_changes_on_request_and_when_a_member_leaves() {
	start_manager small-8
	expect_eq 'encrypted vpod "a" is ready: accelerators 0-1,4' "$(ualctl vpod create a --accels 0,1,4 --encrypt)"
	expect_eq '[true,1,[]]' "$(json '[.encrypted, .key_count, .key_pending]' vpod show a)"
	expect_eq 2 "$(json .key_count vpod rotate-key a)"
	expect_match 'would get a new key' "$(ualctl vpod rotate-key a --dry-run)"
	expect_eq 3 "$(json .key_count vpod remove a --accels 1)"
	expect_eq 2 "$(json length event list --kind key_rotated)"
	expect_eq 2 "$(json length event list --kind Key-Rotated)"

	ualctl vpod create plain --accels 7
	refused 2 'is not encrypted.*--encrypt' ualctl vpod rotate-key plain
}

test_a_layout_keeps_it_encrypted() {
	start_manager small-8
	ualctl vpod create a --accels 0,4 --encrypt
	ualctl vpod list -o yaml >layout.yaml
	expect_eq 'no difference' "$(ualctl apply -f layout.yaml)"
	sed -i /encrypted/d layout.yaml
	refused 2 'is encrypted, and that cannot change' ualctl apply -f layout.yaml
}

test_a_restart_keeps_the_key_and_a_silent_member_holds_up_the_next() {
	start_devices small-8
	start_manager_of_devices
	await_links 48
	ualctl vpod create a --accels 0,4 --encrypt
	stop_manager KILL || true
	start_manager_of_devices
	await_links 48
	expect_eq '["ready",1]' "$(json '[.state, .key_count]' vpod show a)"

	sim cut node node1
	eventually json_is '.state == "unreachable"' ualctl node show node1 -o json
	briefly exits 3 'waiting for node1' ualctl vpod rotate-key a --request-id once
	sim restore node node1
	eventually json_is '.key_count == 2 and .key_pending == []' ualctl vpod show a -o json
}

test_no_key_goes_out_in_plain_text() {
	start_manager small-8 --insecure
	refused 1 'plain text; give the manager tls' ualctl vpod create secret --size 2 --encrypt
}
