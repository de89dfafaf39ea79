# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Unpacks Debian's packages into root/ of the current directory, and installs nothing.

die() {
	echo "lab: $*" >&2
	exit 1
}

unpack() {
	local deb
	apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$@" ||
		die "cannot download $*; run 'apt-get update' as root and try again"
	for deb in ./*.deb; do
		dpkg-deb -x "$deb" root
		rm "$deb"
	done
}

# From here on apt sees Debian 13 and its backports, on the host's mirror, with nothing installed.
use_backports() {
	local mirror suite keyring=/usr/share/keyrings/debian-archive-keyring.gpg
	# shellcheck disable=SC2016 # apt expands it
	mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
	[[ $mirror ]] || die "apt knows no Debian mirror; run 'apt-get update' as root and try again"
	mkdir -p apt/lists/partial
	for suite in trixie trixie-backports; do
		echo "deb [arch=amd64 signed-by=$keyring] $mirror $suite main"
	done >apt/sources.list
	cat >apt/apt.conf <<-END
		Dir::Etc::SourceList "$PWD/apt/sources.list";
		Dir::Etc::SourceParts "/dev/null";
		Dir::Etc::Preferences "/dev/null";
		Dir::Etc::PreferencesParts "/dev/null";
		Dir::State "$PWD/apt";
		Dir::State::status "/dev/null";
		Dir::Cache "$PWD/apt";
		APT::Default-Release "trixie-backports";
		APT::Sandbox::User "$(id -un)";
	END
	export APT_CONFIG=$PWD/apt/apt.conf
	apt-get update -qq --error-on=any || die "cannot get trixie-backports from $mirror"
}
