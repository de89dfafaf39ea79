// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <ualink/group.h>

#include <optional>
#include <string>
#include <vector>

namespace ualink::perf {

enum class Operation { kStore, kLoad, kAdd };

inline const char* Name(Operation operation) {
  return operation == Operation::kStore ? "store" : operation == Operation::kLoad ? "load" : "add";
}

inline constexpr uint64_t kLargestSize = uint64_t{1} << 30;
inline constexpr uint16_t kDefaultPort = 9343;

// An accelerator: its ID or the path of its device; and if it is on another machine, where that
// machine's `ualperf serve` listens.
struct Place {
  std::string accelerator;
  std::string host;
  uint16_t port = kDefaultPort;

  bool remote() const { return !host.empty(); }
  bool operator==(const Place&) const = default;
};

struct Options {
  std::string from;
  Place to;
  std::optional<ualink_handle> handle;
  std::vector<Place> ranks;  // At least one is on this machine.
  ualink_reducer reducer = UALINK_REDUCER_AUTO;
  bool json = false;
  double seconds = 3;
  std::string ready_path;
  uint64_t seed = 1;

  Operation operation = Operation::kStore;
  std::optional<uint64_t> size;
  uint32_t depth = 128;
  uint32_t batch = 32;
  uint32_t words = 1;
  uint32_t queues = 1;

  uint32_t rights = UALINK_RIGHTS_ALL;
  uint64_t offset = 0;
  double import_seconds = 0;
  bool wait = false;

  std::string bind;
  uint16_t port = kDefaultPort;
};

// Each prints its report, and throws Failure or ualink::Error if it fails.
void Verify(const Options& options);
void Bandwidth(const Options& options);
void AtomicRate(const Options& options);
void Latency(const Options& options);
void AllReduce(const Options& options);
void Serve(const Options& options);
void Export(const Options& options);
void Access(const Options& options);

}  // namespace ualink::perf
