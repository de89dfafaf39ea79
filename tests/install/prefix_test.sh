# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# `make install` from a clone of the last commit, by a user who is not root.

# shellcheck source=tests/install/lib.sh
source "$TOP/tests/install/lib.sh"
unset MAKEFLAGS MAKELEVEL BUILD

# as_user SCRIPT: in the clone.
as_user() {
	local user=()
	((EUID != 0)) || user=(setpriv --reuid nobody --regid nogroup --clear-groups)
	"${user[@]}" env -C source HOME="$PWD" bash -ec "$1"
}

clone_and_build() {
	git clone -q "file://$TOP" source
	# Built here, where ccache has the objects.
	make -C source TARGETS=product
	((EUID != 0)) || chown -R nobody .
}

check_programs() {
	local prefix=$PWD/ualink
	export UALCTL_SERVER=unix:$PWD/socket
	"$prefix/bin/ualfmd" --simulate "$prefix/share/ualink/racks/small-8.yaml" \
		--listen "$UALCTL_SERVER" --state-dir state &
	"$prefix/bin/ualctl" status --wait --expect-accels 8 --timeout 300
	"$prefix/bin/ualctl" vpod create train --size 4
	kill $!
	wait $!
	expect_match "libualink.so.1 => $prefix/" "$(ldd "$prefix/bin/ualperf")"
	expect_match "ExecStart=$prefix/bin/ualfmd" "$(<"$prefix/lib/systemd/system/ualfmd.service")"
}

check_library() {
	local program
	mkdir project
	cat >project/CMakeLists.txt <<-END
		cmake_minimum_required(VERSION 3.25)
		project(message C)
		find_package(ualink $VERSION REQUIRED)
		add_executable(message $PWD/ualink/share/doc/ualink/examples/message.c)
		target_link_libraries(message ualink::ualink)
	END
	cmake -S project -B project -G Ninja "-DCMAKE_PREFIX_PATH=$PWD/ualink"
	ninja -C project
	for program in ./message project/message; do
		expect_exit 1 '^message: open the receiver: .*no such accelerator' "$program" 1022 1023
	done
}

test_make_install() {
	clone_and_build
	as_user "$(page prefix)"
	expect_exit 1 '^$' grep -v "^$PWD/ualink/" source/build/install_manifest.txt
	expect_eq "" "$(find source/build -name '*_test' -type f -o -name uallab -type f)" "built in vain"
	"$TOP/.ci/links" ualink/share/doc/ualink

	mv source/build/lib{,.hidden}
	check_programs
	check_library
	mv source/build/lib{.hidden,}

	as_user 'make install DESTDIR=~/staged PREFIX=/opt/ualink'
	expect_eq "$(cd ualink && find . | sort)" "$(cd staged/opt/ualink && find . | sort)" "staged files"
	expect_eq "" "$(grep -rlF "$PWD/staged" staged)" "files that name DESTDIR"

	touch ualink/bin/another
	as_user 'make uninstall PREFIX=~/ualink; make uninstall DESTDIR=~/staged PREFIX=/opt/ualink'
	expect_eq ualink/bin/another "$(find ualink staged ! -type d)" "left by uninstall"
	rm -rf "$PWD"
}
