// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/signals.h"

#include <algorithm>

#include "daemon/manager/doctor/analysis/finding.h"

namespace ualink::doctor {
namespace {

// By then, even the largest rack's switches have been read often enough to give an error rate.
constexpr Duration kFirstReadings = 3 * HealthSchedule::kInterval;

LinkEnds EndsOf(const HealthTable& health, PartId link) {
  return {health.FindEnd(link, LinkSide::kNode), health.FindEnd(link, LinkSide::kSwitch)};
}

bool MayStillDegrade(const LinkEnds& ends, bool awaits_readings) {
  const auto is_retrained = [](const auto& end) { return end && end->retrained; };
  const auto is_doubtful = [&](const auto& end) {
    return end && !end->trend.empty() ? !end->trend.rules_out_degrading() : awaits_readings;
  };
  return std::ranges::none_of(ends, is_retrained) && std::ranges::any_of(ends, is_doubtful);
}

}  // namespace

Signals GatherSignals(const Snapshot& snapshot, const HealthTable& health, Time now) {
  Signals signals;
  const auto degrades = [](const auto& end) { return end && end->trend.degrading(); };
  for (const auto& [id, accelerator] : snapshot.accelerators) {
    for (size_t port = 0; port < accelerator->links.size(); ++port) {
      const LinkEnds ends = EndsOf(health, PartId::Link(id, port));
      if (std::ranges::any_of(ends, degrades)) signals[PartId::Link(id, port)] = ends;
    }
  }
  for (const auto& [key, finding] : snapshot.findings) {
    if (finding->kind != NameOf(Kind::kDegrading)) continue;
    for (const PartId link : finding->links) {
      const LinkEnds ends = EndsOf(health, link);
      if (MayStillDegrade(ends, now < health.started() + kFirstReadings)) signals[link] = ends;
    }
  }
  return signals;
}

}  // namespace ualink::doctor
