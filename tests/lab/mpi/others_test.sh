# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# The same libualink-fi.so under conda-forge's libfabric 2 and MPIs. See install-others.
# shellcheck source=tests/lab/mpi/lib.sh
source "$TOP/tests/lab/mpi/lib.sh"

use() {
	[[ -x $UALLAB_BUILD/mpi/check-$1 ]] || skip "conda-forge's $1 needs micromamba"
	PATH=$(readlink -f "$UALLAB_BUILD/mpi/$1")/bin:$PATH
}

check() {
	on_the_fabric 2000000 "$@" | tee output
	grep -q '^4 ranks checked' output
}

test_open_mpi_5() {
	use openmpi
	check four_ranks "$UALLAB_BUILD/mpi/check-openmpi"
}

test_mpich() {
	local id programs=()
	use mpich
	printf '#!/bin/sh\nexec uallab on "$@"\n' >launcher
	chmod +x launcher
	for id in 0 1 4 5; do programs+=(: -n 1 -env FI_UALINK_ACCEL "$id" "$UALLAB_BUILD/mpi/check-mpich"); done
	export MPIR_CVAR_CH4_NETMOD=ofi MPIR_CVAR_NOLOCAL=1
	check timeout 900 mpiexec -launcher rsh -launcher-exec "$PWD/launcher" -localhost 198.18.0.1 \
		-hosts node0:2,node1:2 "${programs[@]:1}"
}
