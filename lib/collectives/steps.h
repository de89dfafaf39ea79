/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A collective is a number of steps. In each, every rank sends every other a piece, which may be
 * empty. The piece's flag has the step's number, a hash of the call, and whether the sender sees
 * reduction engines. So ranks that disagree find out, and no step is needed to ask.
 */
#pragma once

#include "lib/collectives/group.h"

/* What passes between this rank and one rank, which may be itself, in one step. */
struct route {
  struct iovec source; /* goes to that rank; one buffer at most */
  struct iovec target; /* for what comes from it */
  bool reduces;        /* all ranks' pieces have the same target, and are combined into it */
};

struct schedule {
  struct route (*route)(const struct schedule* schedule, size_t step, uint32_t rank);
  size_t steps;
  /* Step s may send what step s - in_flight has received. At most STEPS_IN_FLIGHT. */
  size_t in_flight;
  enum ualink_datatype type;
  enum ualink_reduction op;
};

/* Returns once all that this rank has sent has arrived, too. */
int run_steps(struct ualink_group* group, const struct schedule* schedule);
