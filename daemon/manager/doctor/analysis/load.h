// SPDX-License-Identifier: Apache-2.0
#pragma once

// What the traffic's own counters say. An accelerator sprays its frames, so its links should all
// count alike, and one agent reads them all at one time.

#include <optional>
#include <vector>

#include "daemon/manager/doctor/analysis/loss_samples.h"

namespace ualink::doctor {

// How much worse a link does than the others of its accelerator, as shares of its frames.
struct Shortfall {
  double sending = 0;    // Never acknowledged.
  double receiving = 0;  // Never arrived, or were sent another way.
};

struct LinkLoad {
  bool busy = false;       // Its vPod has traffic besides probes.
  bool congested = false;  // Its plane's queues have dropped more frames than probes were lost.
  // Zero unless there are enough frames to tell.
  Shortfall in_window;
  Shortfall latest;

  // An overflow shows either in the latest sample or before it. A bad link shows in both.
  double LastingShortfall(double most_receiving = 1) const;
};

inline constexpr double kLeastShortfall = 0.015;

// The links that can exchange frames: one vPod's, on one plane.
struct Plane {
  std::vector<LinkIndex> links;
  double frames = 0;
  double extra_drops = 0;  // By its queues, beyond what the vPod's other planes drop.
};

struct Load {
  std::vector<LinkLoad> links;
  std::vector<Plane> planes;
};

Load JudgeLoad(const Examination& exam);

// The link that explains why a plane loses more than its queues drop, if it does.
std::optional<LossBlame> FindLossInTraffic(const Examination& exam, const Load& load,
                                           const Plane& plane);

}  // namespace ualink::doctor
