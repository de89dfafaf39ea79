# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# For tests on racks/small-8.yaml with its daemons, where accelerators 0 and 4 are on two nodes.

# Accelerator 7 stays outside. The longest timeout, so that a busy machine is no dead peer.
setup() {
	set_timeout 30000
	ualctl vpod create datapath --accels 0-6 --timeout 120
}

# paths_up N: exactly N of the six paths from 0 to 4 are in use, and the rest are known to be dead.
paths_up() {
	local pattern='"id":4,[^]]*"paths":\[([^]]*)' state up=0
	[[ $(driver peers 0) =~ $pattern ]] || return
	echo "${BASH_REMATCH[1]}"
	for state in ${BASH_REMATCH[1]//[\",]/ }; do
		case $state in
		up) up=$((up + 1)) ;;
		down | unused) ;;
		*) return 1 ;;
		esac
	done
	((up == $1))
}
