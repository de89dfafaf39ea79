// SPDX-License-Identifier: Apache-2.0
#pragma once

// Finds loss in the counters of real traffic. An accelerator sprays its frames over all its links,
// and one agent reads them all at once, so a link whose counts differ from the others' is suspect.

#include <array>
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
  bool busy = false;  // Its vPod has traffic besides probes.
  // A switch signals a queue on its plane, or those have dropped more frames than probes were lost.
  bool congested = false;
  bool signalled = false;  // A switch signals a queue somewhere in its vPod.
  // Zero unless there are enough frames to tell.
  Shortfall in_window;
  // The window's latest sample, the one before it, and the rest.
  std::array<Shortfall, 3> periods;

  // The shortfall that every period shows: a bad link's, not a brief overflow's.
  double LastingShortfall(double most_receiving = 1) const;
};

inline constexpr double kLeastShortfall = 0.015;

// The links that can exchange frames: one vPod's, on one plane.
struct Plane {
  std::vector<LinkIndex> links;
  double frames = 0;
  double extra_drops = 0;  // By its queues, beyond what the vPod's other planes drop.
  // A port of it is congested, and most others of that accelerator are not. Traffic then fares
  // worse on this plane than on the others, with no link at fault.
  bool has_bottleneck = false;
};

struct Load {
  std::vector<LinkLoad> links;
  std::vector<Plane> planes;
};

Load AnalyzeLoad(const DiagnosisContext& context);

bool IsOutOfService(const DiagnosisContext& context, LinkIndex link);
// It is out of service, and yet what it has lost or damaged may be in its peers' recent counters.
bool DistortsPlane(const DiagnosisContext& context, LinkIndex link);

// The link that explains why a plane loses more than its queues drop, if it does. All its links
// must be in service.
std::optional<LossSuspect> FindLossInTraffic(const DiagnosisContext& context, const Load& load,
                                             const Plane& plane);

}  // namespace ualink::doctor
