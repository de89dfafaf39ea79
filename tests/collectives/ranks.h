// SPDX-License-Identifier: Apache-2.0
// A group whose ranks are threads, on the accelerators 0 to 7 of racks/small-8.yaml.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <functional>
#include <thread>
#include <ualink/group.hpp>

#include "tests/support/reference_reduction.h"

namespace ualink {

using reference::Bytes;

constexpr uint64_t kMillisecond = 1'000'000;

inline uint64_t Seed() {
  const char* seed = std::getenv("UALINK_SEED");
  return seed ? std::strtoull(seed, nullptr, 10) : 1;
}

inline Bytes RandomBytes(std::mt19937_64& random, size_t length) {
  Bytes bytes = reference::RandomElements(random, UALINK_UINT64, length / 8 + 1);
  bytes.resize(length);
  return bytes;
}

// Even ranks are on one node and odd ones on the other. From 8 on they share accelerators.
inline Device DeviceOf(uint32_t rank) { return Device(rank % 2 * 4 + rank / 2 % 4); }

class Ranks {
 public:
  // The least step makes buffers of 256 bytes, so that short vectors take many steps.
  static constexpr ualink_group_options kSmallSteps = {.step_bytes = 1};

  explicit Ranks(uint32_t count, ualink_group_options options = {}) : groups_(count) {
    for (uint32_t rank = 0; rank < count; ++rank) {
      groups_[rank].emplace(DeviceOf(rank), rank, count, options);
    }
    Run([&](Group& group, uint32_t rank) { group.Join(groups_[(rank + 1) % count]->handle()); });
  }

  uint32_t size() const { return groups_.size(); }
  Group& operator[](uint32_t rank) { return *groups_[rank]; }
  void Close(uint32_t rank) { groups_[rank].reset(); }

  // At every rank that is not closed, all at once.
  void Run(const std::function<void(Group&, uint32_t)>& work) {
    std::vector<std::jthread> threads;
    for (uint32_t rank = 0; rank < size(); ++rank) {
      if (!groups_[rank]) continue;
      threads.emplace_back([&, rank] {
        try {
          work(*groups_[rank], rank);
        } catch (const Error& error) {
          ADD_FAILURE() << "rank " << rank << " got: " << error.what();
          groups_[rank]->Abort();
        }
      });
    }
  }

 private:
  std::vector<std::optional<Group>> groups_;
};

inline auto FailsWith(int result, const std::string& text) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::result, result),
                     testing::Property(&Error::what, testing::HasSubstr(text))));
}

}  // namespace ualink
