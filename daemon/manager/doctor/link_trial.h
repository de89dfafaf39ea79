// SPDX-License-Identifier: Apache-2.0
#pragma once

// Tests the links of a finding before they are taken out of use, and until they come back.
//
// Lost probes alone are doubtful evidence: a starved host or a full queue loses them too. But those
// cost all of an accelerator's paths alike. So each suspect path is probed together with a control:
// a sound path between the same two accelerators, at the same moment.

#include <functional>
#include <optional>
#include <vector>

#include "common/domain/measurement.h"
#include "daemon/fabric/model/snapshot.h"

namespace ualink::doctor {

inline constexpr uint32_t kTrialProbes = 255;  // On each path.
inline constexpr size_t kMostTrialPaths = 4;

struct TrialPath {
  AcceleratorId from;
  PathProbe suspect;
  std::optional<PathProbe> control;  // None if the two have no sound path.
};

// Sends kTrialProbes on each of the paths, and fills in what became of them.
using TrialRunner = std::function<void(const Snapshot&, std::vector<TrialPath>& paths)>;

// Paths over some of the links; each `round` takes others. Only members of a vPod can be probed.
std::vector<TrialPath> PlanTrial(const Snapshot& snapshot, const std::vector<PartId>& links,
                                 size_t round);

enum class TrialVerdict {
  kDoubtful,
  kFaulty,  // Every path lost many probes, and far more than its control.
  kSound,   // Some path lost next to none, so the finding is wrong about that link at least.
};

TrialVerdict JudgeTrial(const std::vector<TrialPath>& paths);

}  // namespace ualink::doctor
