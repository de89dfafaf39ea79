#compdef ualctl
# SPDX-License-Identifier: Apache-2.0
# ualctl knows its own commands, and asks the manager for the names of vPods, nodes and switches.

local -a candidates
candidates=(${(f)"$(${~words[1]} __complete "${(@Q)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
if [[ $candidates[1] == :files ]]; then
	_files
else
	compadd -a candidates
fi
