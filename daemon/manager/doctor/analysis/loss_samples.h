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
  // What is left of `lost` without bursts. A stalled host or a full queue loses many frames at
  // once, which is one event and not many.
  double steady = 0;
  double usual_loss = 0;  // The share that sound links would lose.
  // Its frames are in their senders' samples too, so it tells nothing new of a switch.
  bool inbound = false;
};

// The recent probes of the links that are up and not ignored: a sample for each path that lost
// some, from `first` to `second`, and for each link its other probes from and to it.
std::vector<LossSample> SampleProbes(const DiagnosisContext& context);
// Whether any link lost a probe. If none did, there is no need for samples.
bool AnyProbeLost(const DiagnosisContext& context);

std::vector<LossSample> Crossing(const FaultGraph& graph, const std::vector<LossSample>& samples,
                                 PartIndex part);

// The natural logarithm of how much likelier `lost` is at its own rate than at the `usual` one.
// Zero unless it is more. Chance exceeds a score of S less than once in e^S times.
double ExcessScore(double lost, double usual);

struct LossSuspect : Suspect {
  double sent = 0;
  double lost = 0;
  // False if bursts may be all that there is to it.
  bool steady = true;
};

// The part whose fault best explains the losses, if they are too many to be chance, and if a few
// smaller parts do not explain them better.
std::optional<LossSuspect> FindLikeliest(const FaultGraph& graph,
                                         const std::vector<LossSample>& samples,
                                         const std::function<bool(Level)>& may_suspect);

}  // namespace ualink::doctor
