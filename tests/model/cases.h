// SPDX-License-Identifier: Apache-2.0
// The cases behind the model_* rows of `make bench`. The tests run them for less time.
#pragma once

#include "tests/model/stream.h"

namespace ualink::model {

// The payload rate of one stream, once it has had time to start.
double SteadyGigabits(const Layout& layout, Time duration, const Load& load = {.depth = 256});

// The longest stall of a stream that loses one request after running for `before`.
Time StallAfterOneLoss(const Layout& layout, Time before, const Load& load = {});

// The same if the first plane falls silent for good.
Time StallAfterDeadPath(const Layout& layout, const Load& load = {.depth = 256});

struct IncastResult {
  double gigabits;
  double dropped;              // the share of frames, from the first on
  double fairness;             // Jain's index
  size_t longest_queue_bytes;  // after the start
  size_t p99_queue_bytes;      // of those that frames of data met
};

// Every other host stores to host 0, or host 0 loads from every other. Each starts `stagger` after
// the one before, and imports only then.
IncastResult Incast(const Layout& layout, Time duration, ualink_opcode opcode = UALINK_OP_STORE,
                    Time stagger = {});

struct SlowPortResult {
  double least, most;  // of the senders' shares, where the mean is 1
  double efficiency;   // payload, for each byte sent
};

// The lab's Paths.SevenSendersShareARateLimitedPort: seven senders, 10 Mbit/s, 45 frames. The
// seed chooses the delays, and how far apart the senders start.
SlowPortResult ShareSlowPort(uint64_t seed);

double JainsIndex(const std::deque<Stream>& streams);

}  // namespace ualink::model
