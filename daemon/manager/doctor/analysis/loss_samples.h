// SPDX-License-Identifier: Apache-2.0
// Attributes lost frames to the part that most probably loses them.
#pragma once

#include <functional>
#include <vector>

#include "daemon/manager/doctor/analysis/context.h"

namespace ualink::doctor {

// Frames that were sent over one link or two.
struct LossSample {
  LinkPair links;
  double sent = 0;
  double lost = 0;
  double usual_loss = 0;  // The share that sound links would lose.
};

// The recent probes, from `first` to `second`, between links that are up and not ignored. Answered
// probes whose peer is no longer known count for the sender's link alone.
// They are visited and not listed, because the largest rack has over half a million.
void ForEachProbeSample(const DiagnosisContext& context,
                        const std::function<void(const LossSample&)>& visit);

struct LossSuspect : Suspect {
  double sent = 0;
  double lost = 0;
};

// The part whose fault best explains the losses, if they are too many to be chance. Each sample
// counts as `adjust` returns it.
std::optional<LossSuspect> FindLikeliest(
    const FaultGraph& graph, const std::vector<LossSample>& samples,
    const std::function<LossSample(LossSample)>& adjust = std::identity());

}  // namespace ualink::doctor
