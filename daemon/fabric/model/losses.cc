// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/losses.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/domain/refusal.h"

namespace ualink {
namespace {

// A refusal is one line.
constexpr size_t kMaxLossesListed = 4;

Reason ReasonFor(LossKind kind) {
  switch (kind) {
    case LossKind::kOpenWindows:
      return Reason::kVpodBusy;
    case LossKind::kTraffic:
    case LossKind::kFloor:
    case LossKind::kVpod:
      return Reason::kWouldCutVpod;
    case LossKind::kUnread:
      return Reason::kDevicesMissing;
    case LossKind::kForeign:
    case LossKind::kState:
      break;
  }
  return Reason::kNeedsForce;
}

}  // namespace

void AddFloorLoss(const VpodView& before, const VpodView& after, std::string remedy,
                  std::vector<Loss>& losses) {
  const VpodRecord& vpod = after.record;
  if (!(after.bandwidth < vpod.floor && after.bandwidth < before.bandwidth)) return;
  losses.push_back({LossKind::kFloor,
                    vpod.name,
                    {},
                    fmt::format("vpod {}: is left with {} of its bandwidth, below its floor of {}",
                                Quoted(vpod.name), after.bandwidth.Text(), vpod.floor.Text()),
                    std::move(remedy)});
}

absl::Status RequireForce(const std::vector<Loss>& losses) {
  if (losses.empty()) return absl::OkStatus();
  const size_t listed = std::min(losses.size(), kMaxLossesListed);
  std::string message;
  for (size_t i = 0; i < listed; ++i) message += losses[i].detail + "; ";
  if (listed < losses.size()) {
    message += fmt::format("and {} more, which --force --dry-run lists; ", losses.size() - listed);
  }
  const std::string& remedy = losses.front().remedy;
  message += remedy.empty() ? "use --force if that is meant" : remedy + ", or use --force";
  return Refuse(ReasonFor(losses.front().kind), message);
}

}  // namespace ualink
