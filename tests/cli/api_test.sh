# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The API through a client generated from the proto file, and the examples in the manual.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"

# blocks LANGUAGE PAGE: the contents of a manual page's code blocks in that language.
blocks() {
	awk -v start="\`\`\`$1" '/^```/ { inside = $0 == start; next } inside' "$TOP/Documentation/$2"
}

test_generated_client() {
	start_manager helios-72
	(exec_python "$TOP/tests/cli/api_test.py" --quiet)
}

test_python_example() {
	start_manager small-8
	blocks python program/api.md >example.py
	expect_eq "$(blocks text program/api.md)" "$(exec_python example.py)"
}

# follows PAGE: its commands print what it says, but for versions, times and terms.
follows() {
	start_manager small-8
	blocks yaml "$1" >layout.yaml
	blocks console "$1" >expected
	local command
	grep '^\$ ' expected | while IFS= read -r command; do
		echo "$command"
		bash -c "${command#$ }" 2>&1 || true
	done >actual
	sed -Ei '/^(manager|modules)  /d; s/[0-9-]{10}T[0-9:]{8}Z/TIME/; s/term [0-9]+/term N/' expected actual
	diff -u expected actual
}

test_ualctl_examples() {
	follows operate/ualctl.md
}

test_vpod_examples() {
	follows operate/vpods.md
}

test_maintenance_examples() {
	follows operate/maintenance.md
}

test_rolling_examples() {
	follows operate/rolling.md
}

test_cabling_examples() {
	follows hardware/cabling.md
}

test_recovery_examples() {
	follows operate/recovery.md
}
