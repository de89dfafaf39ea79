// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <vector>

#include "daemon/fabric/devices.h"
#include "daemon/telemetry/measurement.h"

namespace ualink {

// Sends `count` probes on each path, and fills in what became of them.
using Prober = std::function<void(std::vector<PathProbe>& paths, uint32_t count)>;

// One accelerator's background probes. It has no clock: each call is a round of up to three steps.
//
// 1. One probe on each link in use, to a peer that changes with each round and each plane.
// 2. Where that was lost, kCheckProbes to that peer and to others. A silent link reaches none.
// 3. If the path is not silent, kLossProbes to the same peers, which measures a small loss. One
//    link has its turn in a round. It gets more, kRestRounds apart, while they find loss.
class ProbeSchedule {
 public:
  static constexpr size_t kFollowUpPeers = 4;
  static constexpr uint32_t kCheckProbes = 8;
  static constexpr uint32_t kLossProbes = 128;
  static constexpr uint64_t kRestRounds = 5;

  std::vector<PathProbe> RunRound(const AcceleratorConfig& config, const Prober& probe);

 private:
  struct Doubt {
    std::optional<AcceleratorId> peer;  // With which the link last lost some, but not all.
    uint64_t due_round = 0;
  };

  void MeasureLoss(const AcceleratorConfig& config, const std::vector<AcceleratorId>& peers,
                   const Prober& probe, std::vector<PathProbe>& results);
  std::vector<PathProbe> PathsFrom(const AcceleratorConfig& config,
                                   const std::vector<AcceleratorId>& peers, uint16_t port,
                                   std::optional<AcceleratorId> first, size_t count) const;

  uint64_t round_ = 0;
  std::vector<Doubt> doubts_;  // By port.
};

}  // namespace ualink
