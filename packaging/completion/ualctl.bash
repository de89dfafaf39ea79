# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# ualctl knows its own commands, and asks the manager for the names of vPods, nodes and switches.

_ualctl() {
	# shellcheck disable=SC2034 # _init_completion sets all four
	local cur prev words cword
	# An address such as unix:PATH stays one word.
	_init_completion -n := || return
	local program=${words[0]}
	__expand_tilde_by_ref program
	mapfile -t COMPREPLY < <("$program" __complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null)
	if [[ ${COMPREPLY[0]-} == :files ]]; then
		COMPREPLY=()
		_filedir
	fi
}

complete -F _ualctl ualctl
