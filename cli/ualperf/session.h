// SPDX-License-Identifier: Apache-2.0
// What the timed commands share: a window between two accelerators, and the span of a run.
#pragma once

#include <chrono>
#include <ualink/ualink.hpp>

#include "cli/ualperf/commands.h"
#include "lib/collectives/accelerator.h"

namespace ualink::perf {

using Clock = std::chrono::steady_clock;

inline double Seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

// A window on --to, imported by --from.
struct Connection {
  Connection(const Options& options, size_t length);

  Accelerator from;
  Accelerator to;
  Window window;
  Import import;
};

// The span of a run: from now until --seconds have passed, or a signal asks it to stop.
class Run {
 public:
  explicit Run(const Options& options);

  bool Over(Clock::time_point now) const;
  double Elapsed() const { return Seconds(Clock::now() - start_); }
  // Writes the --ready file, the first time.
  void Announce(Handle handle);

 private:
  Clock::time_point start_ = Clock::now();
  Clock::time_point end_;
  std::string ready_path_;
};

}  // namespace ualink::perf
