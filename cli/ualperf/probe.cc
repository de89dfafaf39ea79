// SPDX-License-Identifier: Apache-2.0
// `export` and `access`: the two ends of one access, as separate programs.
#include <algorithm>

#include "cli/ualperf/report.h"
#include "cli/ualperf/session.h"
#include "cli/ualperf/signals.h"
#include "lib/perf/failure.h"

namespace ualink::perf {
namespace {

void ReportChanges(const Options& options, const Window& window) {
  const uint64_t changed = window.bytes().size() - std::ranges::count(window.bytes(), std::byte{0});
  Report(options.json, changed ? fmt::format("changed: {} bytes", changed) : "unchanged",
         {{"changed_bytes", changed}});
}

// Returns the word that an add found, or the first eight bytes that a load did.
uint64_t Perform(const Options& options, Queue& queue, const Import& import) {
  std::vector<std::byte> data(options.size.value_or(8), std::byte{0xff});
  uint64_t value = 0;
  switch (options.operation) {
    case Operation::kStore:
      queue.Store(import, options.offset, data);
      break;
    case Operation::kLoad:
      queue.Load(import, options.offset, data);
      std::memcpy(&value, data.data(), std::min(sizeof(value), data.size()));
      break;
    case Operation::kAdd:
      value = queue.Atomic(import, options.offset, data.size(), UALINK_ATOMIC_ADD, 1);
      break;
  }
  return value;
}

}  // namespace

void Export(const Options& options) {
  Window window =
      Accelerator(options.to.accelerator).Export(options.size.value_or(4096), options.rights);
  const std::string handle = FormatHandle(window.handle());
  Report(options.json, handle, {{"handle", handle}});
  while (AwaitSignal()) ReportChanges(options, window);
  ReportChanges(options, window);
}

void Access(const Options& options) {
  Accelerator from(options.from);
  Import import = from.Open(*options.handle, options.import_seconds);
  Queue queue(from.device, 1);
  Report(options.json, "imported", {{"imported", true}, {"length", import.length()}});
  if (options.wait && !AwaitSignal()) throw Failure("stopped before the access; send SIGUSR1");

  const bool store = options.operation == Operation::kStore;
  try {
    const uint64_t word = Perform(options, queue, import);
    const std::string value = store ? "" : fmt::format("{:#x}", word);
    Report(options.json, store ? "done" : "done: " + value, {{"done", true}, {"value", value}});
  } catch (const Error& error) {
    throw OperationFailure(fmt::format("the {}", Name(options.operation)), error.result());
  }
}

}  // namespace ualink::perf
