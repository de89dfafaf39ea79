# SPDX-License-Identifier: Apache-2.0
# shellcheck shell=bash
# Debian's Open MPI and programs on it, all unmodified, through `uallab mpirun`.
# shellcheck source=tests/lab/mpi/lib.sh
source "$TOP/tests/lab/mpi/lib.sh"

# Debian's example input, with a smaller matrix.
run_hpcc() {
	sed 's/^1000 \( *Ns\)/200 \1/; s/^80 \( *NBs\)/20 \1/' /usr/share/doc/hpcc/examples/_hpccinf.txt >hpccinf.txt
	four_ranks hpcc
	grep -E '^(Success|CommWorldProcs|HPL_N)=' hpccoutf.txt | tee summary
	expect_eq 'Success=1 CommWorldProcs=4 HPL_N=200' "$(xargs <summary)"
}

test_hpcc() {
	on_the_fabric 10000000 run_hpcc
}

test_hpcc_while_a_tray_fails() {
	run_hpcc &
	WAIT_TIMEOUT=900 await_rise 4 rx_bytes 1000000
	uallab fail tray tray1
	WAIT_TIMEOUT=900 await_rise 4 rx_bytes 1000000
	wait $!
}

test_hpcc_with_two_percent_loss() {
	local before
	before=$(counter 0 tx_retransmits)
	uallab impair node node1 --loss 2
	on_the_fabric 10000000 run_hpcc
	counter_reaches 0 tx_retransmits $((before + 1))
}

test_hpcc_in_an_encrypted_vpod() {
	delete_all_vpods
	ualctl vpod create private --accels 0,1,4,5 --encrypt --timeout 120
	on_the_fabric 10000000 run_hpcc
}

# Whatever MPI's algorithm, each of the two nodes must get the other's vectors, of 299,592 bytes.
test_an_allreduce_of_four_ranks() {
	on_the_fabric $((2 * 299592)) four_ranks example_mpi_allreduce | tee output
	grep -q '6 all-reduces of 4 ranks, all correct' output
}

test_probes_cancels_collectives_and_windows() {
	on_the_fabric 2000000 four_ranks mpi_check | tee output
	grep -q '^4 ranks checked' output
}

test_netpipe_finds_every_byte_intact() {
	on_the_fabric 2000000 ranks 0,4 NPopenmpi -i -n 3 -u 1100000 2>&1 | tee output
	(($(grep -c 'Integrity check passed' output) > 30)) && ! grep -qi fail output
}

test_a_rank_in_another_vpod_is_refused() {
	ualctl vpod create other --accels 7 --timeout 120
	! ranks 0,7 example_mpi_allreduce >output 2>&1 || fail "it ran"
	expect_match 'the peer on accelerator [07] is in vPod [0-9]+, and accelerator [07] is in vPod' "$(<output)"
}

# A melting crystal is chaotic, so one wrong bit would show in the last step's figures.
run_lammps() {
	four_ranks lmp -in "$TOP/tests/lab/mpi/melt.lammps" -log none | grep '^state '
}

test_lammps_gives_the_same_results_as_over_tcp() {
	on_the_fabric 2000000 run_lammps | tee fabric
	OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=mgmt0 run_lammps >tcp
	expect_match '^state 100 ' "$(<tcp)"
	expect_eq "$(<tcp)" "$(grep '^state ' fabric)"
}
