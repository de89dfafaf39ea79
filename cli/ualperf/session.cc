// SPDX-License-Identifier: Apache-2.0
#include "cli/ualperf/session.h"

#include <cstdio>
#include <fstream>
#include <utility>

#include "cli/ualperf/signals.h"
#include "lib/collectives/failure.h"

namespace ualink::perf {

Connection::Connection(const Options& options, size_t length)
    : from(options.from),
      to(options.to),
      window(to.Export(length)),
      import(from.Open(window.handle())) {}

Run::Run(const Options& options)
    : end_(start_ + std::chrono::nanoseconds(static_cast<int64_t>(options.seconds * 1e9))),
      ready_path_(options.ready_path) {}

bool Run::Over(Clock::time_point now) const { return now >= end_ || StopRequested(); }

void Run::Announce(Handle handle) {
  if (ready_path_.empty()) return;
  const std::string path = std::exchange(ready_path_, "");
  if (!(std::ofstream(path) << FormatHandle(handle) << std::endl)) {
    throw Failure("cannot write {}: {}; give --ready another path", path, std::strerror(errno));
  }
}

}  // namespace ualink::perf
