# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Tab, typed at a real bash and a real zsh.

# shellcheck source=tests/cli/lib.sh
source "$TOP/tests/cli/lib.sh"

# completed SHELL LINE...: each LINE as it stands after Tab.
completed() {
	local line
	{
		# Control-A goes to the start of the line.
		for line in "${@:2}"; do printf '%s\t\001echo >>lines \n' "$line"; done
		echo exit
	} >keys
	rm -f lines
	HOME=$PWD ZDOTDIR=$PWD TERM=xterm timeout 300 script -qec "$1 -i" /dev/null <keys >screen
	cat lines
}

check_completion() {
	local server=$UALCTL_SERVER
	start_manager small-8
	ualctl vpod create training --size 2
	ualctl vpod create serving --size 2
	touch layout.yaml
	unset UALCTL_SERVER
	expect_eq "ualctl status
ualctl vpod create
ualctl vpod create x --accels
ualctl apply -f layout.yaml
ualctl --server $server vpod show training
ualctl --server=$server vpod delete serving
ualctl --server unix:absent vpod show tr" "$(completed "$1" 'ualctl statu' 'ualctl vpod cr' \
		'ualctl vpod create x --acc' 'ualctl apply -f lay' "ualctl --server $server vpod show tr" \
		"ualctl --server=$server vpod delete s" 'ualctl --server unix:absent vpod show tr')"
}

test_bash() {
	printf 'source %q\n' /usr/share/bash-completion/bash_completion "$TOP/packaging/completion/ualctl.bash" >.bashrc
	check_completion bash
}

test_zsh() {
	cp "$TOP/packaging/completion/ualctl.zsh" _ualctl
	# shellcheck disable=SC2016 # zsh's variables
	echo 'fpath=($PWD $fpath); autoload compinit; compinit -u -D; bindkey -e' >.zshrc
	check_completion zsh
}
