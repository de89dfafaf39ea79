/* SPDX-License-Identifier: Apache-2.0 */
/*
 * An ordinary MPI program, which knows nothing of UALink: checked all-reduces of 8 bytes to 256
 * KiB. Usage: example_mpi_allreduce [FILE]. With FILE it creates that, and goes on until it is
 * removed.
 */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#define MOST_WORDS 32768

static long mine[MOST_WORDS], sums[MOST_WORDS];

static void check_allreduce(long rank, long ranks, int words, long round) {
  for (int i = 0; i < words; ++i) mine[i] = (rank + 1) * (i + round);
  MPI_Allreduce(mine, sums, words, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  for (int i = 0; i < words; ++i) {
    if (sums[i] == ranks * (ranks + 1) / 2 * (i + round)) continue;
    fprintf(stderr, "rank %ld: word %d of %d is wrong\n", rank, i, words);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
}

int main(int argc, char** argv) {
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const char* marker = rank == 0 && argc > 1 ? argv[1] : NULL;

  long count = 0;
  for (int more = 1, first = 1; more; first = 0) {
    for (int words = 1; words <= MOST_WORDS; words *= 8) {
      check_allreduce(rank, ranks, words, ++count);
    }
    if (marker && first) {
      FILE* file = fopen(marker, "w");
      if (!file || fclose(file) != 0) MPI_Abort(MPI_COMM_WORLD, 1);
    }
    more = marker && access(marker, F_OK) == 0;
    MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD);
  }
  if (rank == 0) printf("%ld all-reduces of %d ranks, all correct\n", count, ranks);
  return MPI_Finalize();
}
