// SPDX-License-Identifier: Apache-2.0
// What the timed commands share: a window between two accelerators, and the span of a run.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <ualink/ualink.hpp>

#include "cli/ualperf/commands.h"
#include "cli/ualperf/remote.h"
#include "cli/ualperf/report.h"
#include "lib/perf/accelerator.h"

namespace ualink::perf {

using Clock = std::chrono::steady_clock;

inline constexpr std::string_view kLocalCopy = "a copy within one machine, which uses no link";

inline double Seconds(Clock::duration time) { return std::chrono::duration<double>(time).count(); }

// If this machine lacks it, the error also says how to name one on another.
Accelerator OpenOnThisMachine(const Place& place);

// A window that --from has imported: one on --to, here or on another machine, or that of --handle.
class Connection {
 public:
  Connection(const Options& options, size_t length);

  const Device& device() const { return from_.device; }
  const Import& import() const { return import_; }
  Handle handle() const { return handle_; }
  // Such as "0 -> 4".
  const std::string& name() const { return name_; }
  // The exporter's own view. Empty unless this process is the exporter.
  std::span<std::byte> own_view() const {
    return own_window_ ? own_window_->bytes() : std::span<std::byte>();
  }

  // Through that view if there is one, and otherwise through the fabric. For one thread at a time.
  void Read(size_t offset, std::span<std::byte> bytes);
  void Write(size_t offset, std::span<const std::byte> bytes);

  // Prints the report of a run, and with it whether the run crossed a link.
  void Report(bool json, const std::string& text, std::vector<Field> fields) const;

 private:
  Handle Export(const Options& options, size_t length);

  Accelerator from_;
  std::optional<Window> own_window_;
  std::optional<Remote> remote_window_;
  Handle handle_;
  Import import_;
  Queue queue_;
  std::string name_;
};

// The span of a run: from now until --seconds have passed, a signal asks it to stop, or one of its
// threads fails.
class Run {
 public:
  explicit Run(const Options& options);

  bool Over(Clock::time_point now) const;
  double Elapsed() const { return Seconds(Clock::now() - start_); }
  // Writes the --ready file, the first time. For one thread.
  void Announce(Handle handle);

  // Calls `work` with each index below `count`, all at once. Then throws the first failure.
  void InThreads(size_t count, const std::function<void(size_t)>& work);
  const std::atomic<bool>& failed() const { return failed_; }

 private:
  Clock::time_point start_ = Clock::now();
  Clock::time_point end_;
  std::string ready_path_;
  std::atomic<bool> failed_ = false;
};

}  // namespace ualink::perf
