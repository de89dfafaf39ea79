// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/entities.h"

#include <algorithm>

namespace ualink {
namespace {

constexpr size_t kMaxSwitchPorts = 8192;

}  // namespace

LinkPlace Port::place() const {
  return {accelerator->node->slot, accelerator->id, record->station,
          static_cast<uint16_t>(this - accelerator->ports.data()),
          far ? std::optional(far->owner->position) : std::nullopt};
}

bool Accelerator::worth_waiting_for() const {
  const bool needs_operator = leaving && blocker && blocker->code == ConditionCode::kMisconfigured;
  return (responsive() && !needs_operator) || node->contact == Contact::kAwaited;
}

bool Accelerator::quarantined() const {
  if (!leaving) return false;
  const VpodPhase phase = leaving->record->phase;
  return !worth_waiting_for() || held_by_switch || phase == VpodPhase::kConfirmed ||
         phase == VpodPhase::kRetired;
}

bool Accelerator::dead() const {
  if (reported || node->contact == Contact::kAwaited) return false;
  LinkCount links;
  for (const Port& port : ports) links.Add(port.state);
  return links.down > 0 && links.down >= links.unknown && links.down + links.unknown == links.total;
}

int Accelerator::awaited_ports() const {
  return static_cast<int>(std::ranges::count_if(ports, &Port::awaited));
}

bool Node::Lacks(const char* capability) const {
  return (contact == Contact::kConnected || accelerator_slots > 0) &&
         std::ranges::count(capabilities, capability) == 0;
}

Explanation Node::WhyDisconnected() const {
  if (record->shut_down) return {ConditionCode::kShutDown, "it was shut down on purpose"};
  if (contact == Contact::kAwaited) {
    return {ConditionCode::kAwaited, "has not dialled in since the manager started"};
  }
  return {ConditionCode::kUnreachable, "its agent is not connected",
          "check the node's power, then ualnoded"};
}

SwitchPort* Switch::PortNamed(const std::string& name) {
  if (auto found = ports.find(name); found != ports.end()) return &found->second;
  if (ports.size() >= kMaxSwitchPorts) return nullptr;
  return &ports.emplace(name, SwitchPort{.owner = this, .seen = {.name = name}}).first->second;
}

}  // namespace ualink
