/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Usage, under mpirun: bench_mpi SECONDS WORK...
 *
 * For each of latency, rate, fetch_op, allreduce and bandwidth, rank 0 prints NAME UNIT VALUE
 * BYTES, where BYTES is the payload that went to the last rank. `sweep` prints the ping-pong's MB/s
 * for each size from 1 byte to 16 MiB. All but allreduce take two ranks.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_BYTES (16 << 20)
#define RATE_WINDOW 64
#define BANDWIDTH_WINDOW 4
#define BANDWIDTH_BYTES (1 << 20)

static char buffer[MOST_BYTES];
static int rank;
static double seconds;
static MPI_Win counter;

static void ping_pong(int bytes) {
  if (rank == 0) MPI_Send(buffer, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
  MPI_Recv(buffer, bytes, MPI_BYTE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(buffer, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

static void stream(int messages, int bytes) {
  MPI_Request requests[RATE_WINDOW];
  for (int i = 0; i < messages; ++i) {
    char* place = buffer + (size_t)i * bytes;
    if (rank == 0) MPI_Isend(place, bytes, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &requests[i]);
    if (rank == 1) MPI_Irecv(place, bytes, MPI_BYTE, 0, 0, MPI_COMM_WORLD, &requests[i]);
  }
  MPI_Waitall(messages, requests, MPI_STATUSES_IGNORE);
  if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(NULL, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
}

static void stream_small(int bytes) { stream(RATE_WINDOW, bytes); }

static void stream_large(int bytes) { stream(BANDWIDTH_WINDOW, bytes); }

static void fetch_and_add(int bytes) {
  static long added;
  long one = bytes / (long)sizeof(long), earlier;
  if (rank != 0) return;
  MPI_Fetch_and_op(&one, &earlier, MPI_LONG, 1, 0, MPI_SUM, counter);
  MPI_Win_flush(1, counter);
  if (earlier != added++) MPI_Abort(MPI_COMM_WORLD, 1);
}

static void allreduce(int bytes) {
  MPI_Allreduce(MPI_IN_PLACE, buffer, bytes / (int)sizeof(long), MPI_LONG, MPI_BXOR,
                MPI_COMM_WORLD);
}

/* Doubles the rounds until they take half the time, and gives the seconds for one. */
static double measure(void (*round)(int), int bytes, long* rounds) {
  round(bytes);
  for (*rounds = 1;; *rounds *= 2) {
    MPI_Barrier(MPI_COMM_WORLD);
    double taken = -MPI_Wtime();
    for (long i = 0; i < *rounds; ++i) round(bytes);
    taken += MPI_Wtime();
    MPI_Bcast(&taken, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    if (taken >= seconds / 2) return taken / (double)*rounds;
  }
}

static void report(const char* name, const char* unit, double value, long bytes) {
  if (rank == 0) printf("%s %s %f %ld\n", name, unit, value, bytes);
  fflush(stdout);
}

static double measure_fetch_op(long* rounds) {
  long* word;
  MPI_Win_allocate(sizeof(*word), sizeof(*word), MPI_INFO_NULL, MPI_COMM_WORLD, &word, &counter);
  *word = 0;
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock_all(0, counter);
  const double each = measure(fetch_and_add, 8, rounds);
  MPI_Win_unlock_all(counter);
  MPI_Win_free(&counter);
  return each;
}

static void run(const char* work) {
  long rounds;
  double each;
  if (strcmp(work, "latency") == 0) {
    each = measure(ping_pong, 8, &rounds);
    report("mpi_latency", "us", each / 2 * 1e6, rounds * 8);
  } else if (strcmp(work, "rate") == 0) {
    each = measure(stream_small, 8, &rounds);
    report("mpi_rate", "k/s", RATE_WINDOW / each / 1e3, rounds * RATE_WINDOW * 8);
  } else if (strcmp(work, "fetch_op") == 0) {
    each = measure_fetch_op(&rounds);
    report("mpi_fetch_op", "us", each * 1e6, rounds * 8);
  } else if (strcmp(work, "allreduce") == 0) {
    each = measure(allreduce, 8, &rounds);
    report("mpi_allreduce", "us", each * 1e6, rounds * 8);
  } else if (strcmp(work, "bandwidth") == 0) {
    const long bytes = (long)BANDWIDTH_WINDOW * BANDWIDTH_BYTES;
    each = measure(stream_large, BANDWIDTH_BYTES, &rounds);
    report("mpi_bandwidth", "MB/s", (double)bytes / each / 1e6, rounds * bytes);
  } else if (strcmp(work, "sweep") == 0) {
    for (int bytes = 1; bytes <= MOST_BYTES; bytes *= 2) {
      char name[32];
      snprintf(name, sizeof(name), "mpi_sweep_%d", bytes);
      each = measure(ping_pong, bytes, &rounds);
      report(name, "MB/s", 2.0 * bytes / each / 1e6, rounds * bytes);
    }
  } else {
    fprintf(stderr, "bench_mpi: no work is called \"%s\"\n", work);
    MPI_Abort(MPI_COMM_WORLD, 2);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  seconds = argc > 1 ? atof(argv[1]) : 0;
  memset(buffer, 1, sizeof(buffer));
  for (int i = 2; i < argc; ++i) run(argv[i]);
  return MPI_Finalize();
}
