// SPDX-License-Identifier: Apache-2.0
// What the tests of this folder share. They run in the lab's small rack, where
// tests/lab/mpi/provider_test.sh has put accelerators 0, 1, 4 and 5 in one vPod, and 7 in another.
#pragma once

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <random>

#include "tests/fabric/test_endpoint.h"

namespace ualink {

using Buffer = std::vector<char>;

inline Buffer Pattern(size_t length, uint32_t seed) {
  Buffer bytes(length + sizeof(uint64_t));
  std::mt19937_64 random(seed);
  uint64_t word = random();
  for (size_t i = 0; i < length; i += sizeof(word), word += 0x9e3779b97f4a7c15) {
    std::memcpy(&bytes[i], &word, sizeof(word));
  }
  bytes.resize(length);
  return bytes;
}

// Runs `body` in a new process, whose failures are this test's.
inline void InChild(const std::function<void()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    TestEndpoint::all.clear();
    EXPECT_NO_THROW(body());
    fflush(stdout);
    _exit(testing::Test::HasFailure());
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

// The parameter is an accelerator on the node of accelerator 0, or on another.
class Distance : public testing::TestWithParam<int> {
 public:
  static auto Both() { return testing::Values(1, 4); }
  static std::string Name(const testing::TestParamInfo<int>& info) {
    return info.param == 1 ? "local" : "remote";
  }

 protected:
  Distance() {
    // Small, so that endpoints open quickly and reach the limit soon.
    setenv("FI_UALINK_PEERS", "2", 1);
    setenv("FI_UALINK_UNEXPECTED_BYTES", "100000", 1);
  }
};

class Pair : public Distance {
 protected:
  TestEndpoint a{0};
  TestEndpoint b{GetParam()};
  const fi_addr_t to_b = a.Insert(b.name());
  const fi_addr_t to_a = b.Insert(a.name());
};

}  // namespace ualink
