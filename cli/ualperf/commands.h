// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <ualink/ualink.h>

#include <optional>
#include <string>
#include <vector>

namespace ualink::perf {

enum class Operation { kStore, kLoad, kAdd };

inline const char* Name(Operation operation) {
  return operation == Operation::kStore ? "store" : operation == Operation::kLoad ? "load" : "add";
}

// An accelerator is named by its ID, or by the path of its device.
struct Options {
  std::string from;
  std::string to;
  std::vector<std::string> accelerators;
  bool json = false;
  double seconds = 3;
  std::string ready_path;
  uint64_t seed = 1;

  Operation operation = Operation::kStore;
  std::optional<uint64_t> size;
  uint32_t depth = 128;
  uint32_t batch = 32;
  uint32_t words = 1;

  uint32_t rights = UALINK_RIGHTS_ALL;
  ualink_handle handle = {};
  uint64_t offset = 0;
  double import_seconds = 0;
  bool wait = false;
};

// Each prints its report, and throws Failure or ualink::Error if it fails.
void Verify(const Options& options);
void Bandwidth(const Options& options);
void AtomicRate(const Options& options);
void Latency(const Options& options);
void AllReduce(const Options& options);
void Export(const Options& options);
void Access(const Options& options);

}  // namespace ualink::perf
