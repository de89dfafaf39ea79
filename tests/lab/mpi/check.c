/* SPDX-License-Identifier: Apache-2.0 */
/* Checked use of the parts of MPI that reach different calls of the provider. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define WORDS 100000
#define ADDS 50

#define CHECK(condition)                                                   \
  do {                                                                     \
    if (condition) break;                                                  \
    fprintf(stderr, "rank %d, line %d: %s\n", rank, __LINE__, #condition); \
    MPI_Abort(MPI_COMM_WORLD, 1);                                          \
  } while (0)

static int rank, ranks, next, previous;
static long out[WORDS], in[WORDS];

static void fill(int salt) {
  for (int i = 0; i < WORDS; ++i) out[i] = (long)rank << 40 | (long)salt << 20 | i;
}

static void expect(const long* got, int words, int from, int salt) {
  for (int i = 0; i < words; ++i) CHECK(got[i] == ((long)from << 40 | (long)salt << 20 | i));
}

static void check_messages(void) {
  for (int words = 1; words <= WORDS; words *= 10) {
    MPI_Request request;
    MPI_Message message;
    MPI_Status status;
    int count;
    fill(words);
    MPI_Isend(out, words, MPI_LONG, next, words % 999, MPI_COMM_WORLD, &request);
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &message, &status);
    MPI_Get_count(&status, MPI_LONG, &count);
    CHECK(count == words && status.MPI_SOURCE == previous && status.MPI_TAG == words % 999);
    MPI_Mrecv(in, words, MPI_LONG, &message, &status);
    MPI_Wait(&request, &status);
    expect(in, words, previous, words);

    fill(words + 1);
    MPI_Issend(out, words, MPI_LONG, next, 0, MPI_COMM_WORLD, &request);
    MPI_Recv(in, words, MPI_LONG, previous, 0, MPI_COMM_WORLD, &status);
    MPI_Wait(&request, &status);
    expect(in, words, previous, words + 1);
  }

  MPI_Request never;
  MPI_Status status;
  int canceled;
  MPI_Irecv(in, 1, MPI_LONG, previous, 1000, MPI_COMM_WORLD, &never);
  MPI_Cancel(&never);
  MPI_Wait(&never, &status);
  MPI_Test_cancelled(&status, &canceled);
  CHECK(canceled);
}

static void check_collectives(void) {
  const int each = WORDS / ranks;
  fill(0);
  MPI_Allgather(out, each, MPI_LONG, in, each, MPI_LONG, MPI_COMM_WORLD);
  for (int from = 0; from < ranks; ++from) expect(in + (size_t)from * each, each, from, 0);
}

static void check_one_sided(void) {
  MPI_Win window;
  long* memory = calloc(WORDS + 1, sizeof(long));
  const long one = 1;
  long tickets = 0, all_tickets, earlier;
  MPI_Win_create(memory, (WORDS + 1) * sizeof(long), sizeof(long), MPI_INFO_NULL, MPI_COMM_WORLD,
                 &window);
  fill(7);
  MPI_Win_lock_all(0, window);
  MPI_Put(out, WORDS, MPI_LONG, next, 1, WORDS, MPI_LONG, window);
  MPI_Win_flush(next, window);
  MPI_Get(in, WORDS, MPI_LONG, next, 1, WORDS, MPI_LONG, window);
  for (int i = 0; i < ADDS; ++i) {
    MPI_Fetch_and_op(&one, &earlier, MPI_LONG, 0, 0, MPI_SUM, window);
    MPI_Win_flush(0, window);
    tickets += earlier;
  }
  MPI_Win_unlock_all(window);
  MPI_Allreduce(&tickets, &all_tickets, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
  MPI_Win_free(&window);
  expect(in, WORDS, rank, 7);
  expect(memory + 1, WORDS, previous, 7);
  CHECK(all_tickets == (long)ADDS * ranks * (ADDS * ranks - 1) / 2);
  free(memory);
}

static void run(const char* name, void (*check)(void)) {
  if (rank == 0) fprintf(stderr, "checking: %s\n", name);
  check();
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  next = (rank + 1) % ranks;
  previous = (rank + ranks - 1) % ranks;
  run("messages", check_messages);
  run("collectives", check_collectives);
  run("one-sided", check_one_sided);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("%d ranks checked\n", ranks);
  return MPI_Finalize();
}
