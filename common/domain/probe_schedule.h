// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "common/domain/devices.h"
#include "common/domain/measurement.h"

namespace ualink {

// Far above the round trip of a fabric that keeps up.
inline constexpr Duration kProbeTimeout = std::chrono::milliseconds(500);

// Sends `count` probes on each path, waits for their answers until `timeout` after the last, and
// fills in what became of them.
using Prober = std::function<void(std::vector<PathProbe>& paths, uint32_t count, Duration timeout)>;

// One accelerator's background probes. It has no clock: each call is a round of up to three steps.
//
// 1. The sweep: one probe on each link in use, to a peer that changes with each round and plane.
// 2. Where that was lost, checks to that peer and to others. A silent link reaches none. The links
//    share kCheckBudget probes, and take turns if that is too few.
// 3. If the path is not silent, kLossProbes to the same peers, which measures a small loss. One
//    link has its turn in a round. It gets more, kHoldOffRounds apart, while they find loss.
//
// On a busy host or behind a full queue, answers miss their timeout though nothing is lost, and
// more probes would make the queue longer for the traffic too. So a round ends at the first sign of
// delay, reports no loss, and is followed by a pause that doubles while the delay lasts. The rounds
// after it wait much longer, which shows whether the answers come late or never.
class ProbeSchedule {
 public:
  static constexpr size_t kFollowUpPeers = 4;
  static constexpr uint32_t kCheckProbes = 8;  // On one path, at most.
  static constexpr uint32_t kCheckBudget = 64;
  static constexpr uint32_t kLossProbes = 128;
  static constexpr uint64_t kHoldOffRounds = 5;
  static constexpr uint32_t kLongestBackoffRounds = 8;
  static constexpr Duration kBackoffTimeout = std::chrono::seconds(4);

  std::vector<PathProbe> RunRound(const AcceleratorConfig& config, const Prober& probe);

 private:
  struct SuspectLink {
    std::optional<AcceleratorId> peer;  // With which the link last lost some, but not all.
    uint64_t due_round = 0;
  };

  Duration timeout() const { return backoff_rounds_ > 0 ? kBackoffTimeout : kProbeTimeout; }

  // Each of the three steps adds to `results`, and returns false if answers were late.
  bool Sweep(const AcceleratorConfig& config, const std::vector<AcceleratorId>& peers,
             const Prober& probe, std::vector<PathProbe>& results) const;
  bool CheckLosses(const AcceleratorConfig& config, const std::vector<AcceleratorId>& peers,
                   const Prober& probe, std::vector<PathProbe>& results);
  bool MeasureLoss(const AcceleratorConfig& config, const std::vector<AcceleratorId>& peers,
                   const Prober& probe, std::vector<PathProbe>& results);
  std::vector<PathProbe> PathsFrom(const AcceleratorConfig& config,
                                   const std::vector<AcceleratorId>& peers, uint16_t port,
                                   std::optional<AcceleratorId> first, size_t count) const;

  uint64_t round_ = 0;
  std::vector<SuspectLink> suspects_;  // By port.
  uint16_t last_checked_port_ = UINT16_MAX;
  // The pause after a late round. Each such round doubles it, and any other halves it.
  uint32_t backoff_rounds_ = 0;
  uint32_t rounds_to_skip_ = 0;
};

}  // namespace ualink
