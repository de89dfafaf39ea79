# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# For checks of what ualctl says at its timeout, when the manager has answered before that.

# briefly CHECK...: with a short --timeout at its end. A busy machine may let that pass before the
# answer, so CHECK must be safe to repeat with a longer one. It leaves ualctl's errors in `err`.
briefly() {
	local seconds
	for seconds in 1 4 16; do
		("$@" --timeout $seconds) && return
		grep -q 'timed out' err || break
	done
	fail "$*"
}
