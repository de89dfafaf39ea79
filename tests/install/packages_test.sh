# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The Debian packages and their DKMS source, without installing them.

# shellcheck source=tests/install/lib.sh
source "$TOP/tests/install/lib.sh"
PATH=$PATH:/usr/sbin:/sbin
packages=$BUILD/deb-check
root=$packages.work/unpacked

setup_file() {
	local package
	use_default_flags
	"$TOP/debian/make-packages" "$packages"
	rm -rf "$root"
	mkdir "$root"
	for package in "$packages"/*.deb; do dpkg-deb -x "$package" "$root"; done
}

test_lintian_finds_nothing() {
	check_with_lintian "$packages"
}

test_everything_has_the_one_version() {
	local file
	for file in "$packages"/*.deb; do expect_eq "$VERSION" "$(dpkg-deb -f "$file" Version)" "$file"; done
	expect_eq "$VERSION" "$(pkg-config --modversion "$root"/usr/lib/*/pkgconfig/ualink.pc)"
	expect_eq "$VERSION" "$("$root/usr/bin/ualfmd" --version)"
}

test_build_depends_has_each_library_that_the_build_installs() {
	sed '/^\[deb\]/q' "$TOP/.ci/packages" | grep -oE '\S+-dev\b' | grep -vxE 'lib(gmock|gtest|elf|openmpi)-dev' >wanted
	expect_eq "" "$(grep -vxFf <(tr -d ' ,' <"$TOP/debian/control") wanted)" "missing"
}

# manual NAME: the page as a reader sees it.
manual() {
	MANWIDTH=1000 LC_ALL=C man -l "$root/usr/share/man/man"?"/$1".?.gz
}

test_manual_pages_have_every_flag_and_key() {
	local file name names text
	for file in "$root"/usr/*bin/* "$root"/etc/ualink/*; do
		text=$(manual "${file##*/}")
		if [[ -x $file ]]; then
			names=$(LD_LIBRARY_PATH=$BUILD/lib "$file" --help | grep -oE -- '--[a-z-]+|^Usage: \S+')
		else
			names=$(grep -oE '^#?[a-z_]+:' "$file")
		fi
		for name in ${names/Usage: /}; do expect_match "$name" "$text"; done
	done
	expect_match 'ualctl vpod create.*--accels' "$(manual ualctl)"
	expect_match 'ualperf verify.*--seed' "$(manual ualperf)"
}

test_the_installed_manual_has_no_dead_link() {
	[[ -s $root/usr/share/doc/ualink/README.md ]] || fail "the manual is missing, or compressed"
	"$TOP/.ci/links" "$root/usr/share/doc/ualink"
}

test_units_are_confined() {
	local limit
	for limit in ualfmd:25 ualnoded:40 ualswitchd:40; do
		systemd-analyze security --offline=true "--threshold=${limit#*:}" \
			"$root/lib/systemd/system/${limit%:*}.service"
	done
}

# builds_with_dkms KERNEL: one of the lab's, so never the one that runs here.
builds_with_dkms() {
	local kernel release module
	kernel=$("$TOP/lab/fetch-kernel" "$1")
	release=$(ls "$kernel/root/lib/modules")
	unset MAKEFLAGS MAKELEVEL
	dkms build "ualink/$VERSION" -k "$release" -j "${JOBS:-$(nproc)}" --dkmstree "$PWD" \
		--sourcetree "$root/usr/src" --kernelsourcedir "$kernel/build" ||
		fail "$(cat "ualink/$VERSION/build/make.log")"
	for module in ualink ualink_eth; do
		module=$(echo "ualink/$VERSION/$release"/*/module/"$module".ko*)
		expect_eq "$release" "$(modinfo -F vermagic "$module" | cut -d' ' -f1)" "kernel of $module"
		expect_eq "$VERSION" "$(modinfo -F version "$module")" "version of $module"
	done
	rm -rf "$PWD"
}

test_dkms_builds_for_linux_6_1() {
	builds_with_dkms stock
}

test_dkms_builds_for_linux_6_12() {
	builds_with_dkms 6.12
}

test_dkms_builds_for_the_newest_linux() {
	builds_with_dkms newest
}

test_only_the_compat_header_checks_kernel_versions() {
	cd "$root/usr/src/ualink-$VERSION" || return
	expect_eq kernel/compat.h "$(grep -rlE 'LINUX_VERSION_CODE|KERNEL_VERSION|PATCHLEVEL' kernel)"
}

test_the_tests_run_each_command_of_the_install_page() {
	local name
	grep -oP '^```sh test=\K.*' "$TOP/Documentation/operate/install.md" >blocks
	while read -r name; do
		grep -qrE "page $name([^a-z-]|$)" "$TOP/tests/install" || fail "no test runs the block $name"
	done <blocks
	expect_eq 1 "$(grep -c '^```sh$' "$TOP/Documentation/operate/install.md")" "blocks with no test, as mokutil's"
}
