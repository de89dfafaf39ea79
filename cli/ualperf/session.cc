// SPDX-License-Identifier: Apache-2.0
#include "cli/ualperf/session.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <thread>
#include <utility>

#include "cli/ualperf/signals.h"
#include "lib/perf/failure.h"

namespace ualink::perf {

Accelerator OpenOnThisMachine(const Place& place) {
  return Accelerator(place.accelerator, "; for one on another machine, write ID@HOST");
}

Connection::Connection(const Options& options, size_t length)
    : from_(options.from),
      handle_(Export(options, length)),
      import_(from_.Open(handle_)),
      queue_(from_.device, 1),
      name_(fmt::format(
          "{} -> {}", options.from,
          own_window_ ? options.to.accelerator : std::to_string(ualink_handle_exporter(handle_)))) {
  if (import_.length() < length || import_.rights() != UALINK_RIGHTS_ALL) {
    throw Failure("the run needs a window of {} bytes with all rights; export one with --size {}M",
                  length, ((length - 1) >> 20) + 1);
  }
}

Handle Connection::Export(const Options& options, size_t length) {
  if (options.handle) return *options.handle;
  if (options.to.remote()) {
    return remote_window_.emplace(Remote::OpenWindow(options.to, from_, length)).handle();
  }
  return own_window_.emplace(OpenOnThisMachine(options.to).Export(length)).handle();
}

void Connection::Read(size_t offset, std::span<std::byte> bytes) try {
  if (!own_window_) return queue_.Load(import_, offset, bytes);
  std::ranges::copy(own_view().subspan(offset, bytes.size()), bytes.begin());
} catch (const Error& error) {
  throw OperationFailure("a load to check the window", error.result());
}

void Connection::Write(size_t offset, std::span<const std::byte> bytes) try {
  if (!own_window_) return queue_.Store(import_, offset, bytes);
  std::ranges::copy(bytes, own_view().subspan(offset).begin());
} catch (const Error& error) {
  throw OperationFailure("a store to prepare the window", error.result());
}

void Connection::Report(bool json, const std::string& text, std::vector<Field> fields) const {
  const bool local = (import_.properties() & UALINK_IMPORT_LOCAL) != 0;
  fields.insert(fields.end(), {{"local", local}});
  perf::Report(json,
               fmt::format("{}: {}{}{}", name_, text, local ? "; " : "", local ? kLocalCopy : ""),
               fields);
}

Run::Run(const Options& options)
    : end_(start_ + std::chrono::nanoseconds(static_cast<int64_t>(options.seconds * 1e9))),
      ready_path_(options.ready_path) {}

bool Run::Over(Clock::time_point now) const { return now >= end_ || StopRequested() || failed_; }

void Run::Announce(Handle handle) {
  if (ready_path_.empty()) return;
  const std::string path = std::exchange(ready_path_, "");
  if (!(std::ofstream(path) << FormatHandle(handle) << std::endl)) {
    throw Failure("cannot write {}: {}; give --ready another path", path, std::strerror(errno));
  }
}

void Run::InThreads(size_t count, const std::function<void(size_t)>& work) {
  std::exception_ptr first_failure;
  const auto catching = [&](const auto& step) {
    try {
      step();
    } catch (...) {
      if (!failed_.exchange(true)) first_failure = std::current_exception();
    }
  };
  std::vector<std::jthread> threads;
  catching([&] {
    for (size_t index = 1; index < count; ++index) {
      threads.emplace_back([&, index] { catching([&] { work(index); }); });
    }
    work(0);
  });
  threads.clear();
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace ualink::perf
