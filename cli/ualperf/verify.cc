// SPDX-License-Identifier: Apache-2.0
#include "cli/ualperf/report.h"
#include "cli/ualperf/session.h"
#include "cli/ualperf/verifier.h"
#include "lib/perf/failure.h"

namespace ualink::perf {
namespace {

// Leaves in `longest_stall` the longest time in which no operation completed.
void Drive(const Device& from, Handle handle, Verifier& verifier, Run& run,
           Clock::duration& longest_stall) {
  Queue queue(from, Verifier::kMaxPending);
  // The driver fails what it cannot finish, so a much longer silence is a lost completion.
  const uint64_t stall_limit_ms = 3 * uint64_t{from.Query().timeout_ms} + 30'000;
  std::vector<ualink_cqe> space(Verifier::kMaxPending);

  Clock::time_point progress = Clock::now();
  // A signal can end the run at any instant, so each iteration checks only once.
  for (bool over = false; !over || verifier.pending() > 0; over = run.Over(progress)) {
    if (!over) {
      for (const ualink_sqe& sqe : verifier.Start(Clock::now())) *queue.Next() = sqe;
    }
    queue.Submit(1, stall_limit_ms * 1'000'000);
    const Clock::time_point now = Clock::now();
    const std::span<ualink_cqe> completions = queue.Reap(space);
    longest_stall = std::max(longest_stall, now - progress);
    if (completions.empty()) {
      if (now - progress < std::chrono::milliseconds(stall_limit_ms)) continue;
      throw Failure("{} operations neither completed nor failed in {} ms", verifier.pending(),
                    stall_limit_ms);
    }
    progress = now;
    for (const ualink_cqe& cqe : completions) verifier.Complete(cqe, now);
    run.Announce(handle);
  }
  verifier.CheckIdleLanes();
}

void RunAndReport(const Options& options, const Connection& connection, Verifier& verifier) {
  Run run(options);
  Clock::duration longest_stall{};
  std::string error;
  try {
    Drive(connection.device(), connection.handle(), verifier, run, longest_stall);
  } catch (const std::runtime_error& failure) {
    error = failure.what();
  }

  const Verifier::Totals& totals = verifier.totals();
  const double seconds = run.Elapsed();
  const double stall_ms = Seconds(longest_stall) * 1e3;
  connection.Report(
      options.json,
      fmt::format("{} operations ({} stores, {} loads, {} atomics; {:.1f} MB) in "
                  "{:.1f} s, {}; longest stall {:.1f} ms",
                  totals.operations(), totals.stores, totals.loads, totals.atomics,
                  totals.bytes / 1e6, seconds,
                  error.empty() ? "none lost, doubled or corrupted" : "then a failure", stall_ms),
      {{"ok", error.empty()},
       {"error", error},
       {"operations", totals.operations()},
       {"stores", totals.stores},
       {"loads", totals.loads},
       {"atomics", totals.atomics},
       {"bytes", totals.bytes},
       {"seconds", seconds},
       {"longest_stall_ms", stall_ms},
       {"slowest_operation_ms", Seconds(totals.slowest) * 1e3}});
  if (!error.empty()) throw Failure("{}: {}", connection.name(), error);
}

}  // namespace

void Verify(const Options& options) {
  Connection connection(options, Verifier::kWindowBytes);
  Region buffer(connection.device(), Verifier::kBufferBytes);
  Verifier::Memory memory = {connection.own_view(), connection.import().fd(), buffer.bytes(),
                             buffer.fd()};
  // Where the exporter's view is out of reach, loads on a second queue stand in for it.
  std::vector<std::byte> copy;
  if (memory.window.empty()) {
    copy.resize(Verifier::kWindowBytes);
    memory.window = copy;
    memory.refresh = [&](size_t offset, size_t length) {
      connection.Read(offset, std::span(copy).subspan(offset, length));
    };
  }
  Verifier verifier(memory, options.seed);
  if (!copy.empty()) connection.Write(0, copy);
  RunAndReport(options, connection, verifier);
}

}  // namespace ualink::perf
