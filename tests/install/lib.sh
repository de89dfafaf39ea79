# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash disable=SC2034
# What the tests of installation share. $TOP is the source tree.

BUILD=${UALLAB_BUILD:-$TOP/build}
WORK=$BUILD/install-test
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/ualink-install
VERSION=$(<"$TOP/VERSION")
NEXT_VERSION=$VERSION.1

# The install page's commands are the tests' own: this prints the block marked test=NAME. Callers
# lose its status, so for a block that is missing it prints a command that fails.
page() {
	sed -n "/^\`\`\`sh test=$1\$/,/^\`\`\`\$/{//!p}" "$TOP/Documentation/operate/install.md" | grep . ||
		echo "echo 'the install page has no block $1' >&2; exit 1"
}

# Packages are made with the flags of `make`, not dpkg's, so that ccache has every object.
use_default_flags() {
	export DEB_{C,CXX,CPP}FLAGS_SET='' UALINK_WERROR=ON
}

# check_with_lintian DIRECTORY
check_with_lintian() {
	lintian --allow-root --fail-on error,warning "$1"/*.changes
}
