// SPDX-License-Identifier: Apache-2.0
// What the tests of this directory share. They run in the lab, on the wiring that
// tests/lab/datapath/wiring.sh builds.
#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <future>
#include <set>

#include "tests/support/lab_accelerator.h"

namespace ualink {

using namespace std::chrono_literals;
using Bytes = std::vector<std::byte>;

inline constexpr VpodId kVpod{7};
inline constexpr uint16_t kFirstId = 900;
inline constexpr size_t kPlanes = 4;

// The result of a call of the C++ header, as the C function gave it.
int ResultOf(const std::function<void()>& call);

// From FUZZ_SEED and FUZZ_SCALE in the environment; both are 1 without.
uint32_t FuzzSeed();
uint64_t FuzzScale();

// Polls for a minute at most.
bool Eventually(const std::function<bool()>& condition);

// Submits what is filled in, and returns every pending completion, in the order they came.
std::vector<ualink_cqe> Drain(Queue& queue);

Bytes Pattern(size_t length, uint32_t seed);
bool Equal(std::span<const std::byte> a, std::span<const std::byte> b);
bool IsZero(std::span<const std::byte> bytes);
std::atomic_ref<uint64_t> WordOf(std::span<std::byte> bytes, size_t offset = 0);
inline std::atomic_ref<uint64_t> WordOf(const Window& window, size_t offset = 0) {
  return WordOf(window.bytes(), offset);
}

void WriteFile(const std::string& path, const std::string& text);
bool SleepsInIoctl(pid_t task);

// A forked process whose exit status is what `body` returns.
class Child {
 public:
  explicit Child(const std::function<int()>& body);
  Child(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  // Both give the status as waitpid does.
  int Wait();
  int Kill();

 private:
  pid_t pid_;
};

// The traffic of `ualperf verify`, in a thread. Its end fails the test if anything was wrong.
class Traffic {
 public:
  Traffic(const LabAccelerator& from, const LabAccelerator& to);
  ~Traffic();

  // Returns once so many more operations have completed.
  void Await(uint64_t operations);

 private:
  std::atomic<bool> stop_ = false;
  std::atomic<uint64_t> operations_ = 0;
  std::future<void> thread_;
};

// Accelerators `a` and `neighbour` on one host, and `b` on another, all in one vPod.
class Fabric : public testing::Test {
 protected:
  // Either four planes with a bridge each, or one link that a Tap must carry.
  enum class Wiring { kBridges, kTap };

  explicit Fabric(Wiring wiring = Wiring::kBridges);
  ~Fabric() override;

  static IdBitmap Members();
  static void SetTimeout(std::chrono::milliseconds timeout);
  static void MoveTo(LabAccelerator& accelerator, VpodId vpod);

  // For what the switch sends to `accelerator` on these planes. The test's end undoes them.
  void Impair(const LabAccelerator& accelerator, const std::vector<int>& planes,
              const std::string& netem);
  void Cut(const LabAccelerator& accelerator, const std::vector<int>& planes);
  void SetMtu(int bytes);
  void Restore();

  Driver near_host = OpenDriver("dp0");
  Driver far_host = OpenDriver("dp1");
  LabAccelerator a;
  LabAccelerator b;
  LabAccelerator neighbour;

 private:
  std::set<std::string> impaired_;
  std::set<std::string> cut_;
  bool mtu_changed_ = false;
};

// A window of `to`, and the means for `from` to use it.
struct Link {
  Link(const LabAccelerator& from, const LabAccelerator& to, size_t length = 4096,
       uint32_t rights = UALINK_RIGHTS_ALL);

  // Adds 1 to the first word, and gives the result.
  int Add();
  void PrepareAdd(uint64_t offset = 0);

  Device importer;
  Device exporter;
  Window window;
  Import import;
  Queue queue;
};

}  // namespace ualink
