// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/plan/fitness.h"

#include <algorithm>

#include "daemon/fabric/model/foreign.h"
#include "daemon/fabric/model/parts.h"

namespace ualink {
namespace {

// A sound node confirms a write in milliseconds.
constexpr Duration kSlowWrite = std::chrono::seconds(2);

// One agent and one driver serve all of a node's accelerators, so the others would fail next.
std::string FindFailedWrite(const Node& node) {
  for (const auto& [index, accelerator] : node.accelerators) {
    if (const std::optional<Explanation>& error = accelerator->write.last_error()) {
      return fmt::format("accelerator {} {}", accelerator->id, error->Text());
    }
    if (accelerator->distrust_deadline != kNever) {
      return fmt::format("accelerator {} has lately failed to take a write", accelerator->id);
    }
  }
  return "";
}

const FindingRecord* FindUnfitFinding(const Accelerator& accelerator) {
  const auto found = std::ranges::find_if(accelerator.findings, &FindingRecord::unfit);
  return found == accelerator.findings.end() ? nullptr : found->get();
}

}  // namespace

FitnessView JudgeFitness(const Model& model, const Accelerator& accelerator) {
  const auto unfit = [&](Fitness fitness, const std::string& what) {
    return FitnessView{fitness, fmt::format("accelerator {} {}", accelerator.id, what)};
  };
  if (accelerator.drained) {
    const std::string reason =
        DrainReason(model.drains, {PartId::Of(accelerator.id), PartId::Of(accelerator.node->slot)});
    return unfit(Fitness::kDrained, WithReason("is drained", reason));
  }
  if (accelerator.node->contact != Contact::kConnected) return {};
  if (!accelerator.reported) return unfit(Fitness::kUnreachable, "is missing");
  if (accelerator.quarantined()) return unfit(Fitness::kQuarantined, "is quarantined");
  if (const FindingRecord* finding = FindUnfitFinding(accelerator)) {
    return {Fitness::kUnsound, finding->Text()};
  }
  // One that has just started has its links soon.
  if (accelerator.usable_planes.empty() && !accelerator.ports.empty() &&
      accelerator.awaited_ports() == 0) {
    return unfit(Fitness::kUnsound, "has no link that works");
  }
  if (HoldsForeignVpod(model, accelerator))
    return unfit(Fitness::kForeign, "holds a vpod of another manager");
  return {};
}

FitnessView JudgeFitness(const Model& model, const Node& node) {
  if (const PartId part = PartId::Of(node.slot); model.drains.contains(part))
    return {Fitness::kDrained, WithReason("it is drained", model.drains.at(part)->reason)};
  if (node.contact != Contact::kConnected)
    return {Fitness::kUnreachable, node.WhyDisconnected().Text()};
  if (std::string why = FindFailedWrite(node); !why.empty())
    return {Fitness::kUnsound, std::move(why)};
  if (const std::string why = WhyReserved(model, node, ""); !why.empty()) {
    return {Fitness::kReserved, "each accelerator " + why};
  }
  return {};
}

bool IsBetterAvoided(const Model& model, const Accelerator& accelerator) {
  const auto is_slow = [&](const auto& entry) {
    const DeviceWrite<AcceleratorConfig>& write = entry.second->write;
    return write.in_flight() &&
           write.deadline() - model.settings.device_timeout + kSlowWrite <= model.now;
  };
  return FindUnfitFinding(accelerator) || !FindFailedWrite(*accelerator.node).empty() ||
         std::ranges::any_of(accelerator.node->accelerators, is_slow);
}

std::set<std::string> FindWelcomeTenants(const Model& model, const NodeTenants& occupants,
                                         const Node& node) {
  std::set<std::string> welcome;
  const auto is_taken = [](const auto& entry) { return entry.second->vpod != nullptr; };
  if (model.settings.whole_nodes && std::ranges::any_of(node.accelerators, is_taken))
    return welcome;
  if (occupants.WhyNotFor(node, "").empty()) welcome.insert("");
  for (const auto& [name, tenant] : model.settings.tenants) {
    if (occupants.WhyNotFor(node, name).empty()) welcome.insert(name);
  }
  return welcome;
}

}  // namespace ualink
