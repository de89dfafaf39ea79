// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/drains.h"

#include <algorithm>

#include "daemon/common/status_macros.h"
#include "daemon/fabric/change.h"
#include "daemon/fabric/id_list.h"
#include "daemon/fabric/members.h"
#include "daemon/fabric/parts.h"
#include "daemon/fabric/persistence.h"
#include "daemon/fabric/vpod_health.h"

namespace ualink {
namespace {

absl::Status WouldCut(const PartName& part, const Vpod& vpod, const std::string& how) {
  return Refuse(Reason::kWouldCutVpod, fmt::format("{}: that would cut vpod {}: {}, or use --force",
                                                   Label(part), Quoted(vpod.record.name), how));
}

absl::Status CheckLivePaths(const Model& model, const PartName& part, const Vpod& vpod) {
  for (AcceleratorId id : vpod.record.members) {
    const Node& node = *model.accelerators.at(id).node;
    if (node.DrainsLive() || !IsBusy(model, vpod.record.members)) continue;
    return WouldCut(part, vpod,
                    node.name + " cannot change paths under traffic; stop the programs");
  }
  return absl::OkStatus();
}

absl::Status CheckDrain(const Model& model, const PartName& name, PartId part, const Vpod& vpod) {
  IdSet on_part = vpod.record.members;
  std::erase_if(on_part, [&](AcceleratorId id) {
    const Accelerator& member = model.accelerators.at(id);
    return member.dead() || (PartId::Of(id) != part && PartId::Of(member.node->slot) != part);
  });
  if (!on_part.empty()) {
    return WouldCut(name, vpod,
                    fmt::format("its members {} are there; remove them", FormatIds(on_part)));
  }
  if (const auto pair = FindPairCutBy(model, vpod.record.members, part)) {
    return WouldCut(name, vpod,
                    fmt::format("accelerators {} and {} have no other path; repair or undrain one",
                                pair->first, pair->second));
  }
  return CheckLivePaths(model, name, vpod);
}

void AddEvent(const Model& model, Plan& plan, EventKind kind, const PartName& name, PartId part,
              const char* what) {
  Event& event = plan.events.emplace_back(Event{.kind = kind,
                                                .text = fmt::format("{} {}", Label(name), what),
                                                .vpods = VpodsOn(model, part)});
  Mention(event, name, part);
}

// Ends the hold-downs on the part in the plan's records.
void PlanRelease(const Model& model, PartId part, Plan& plan) {
  for (const Port* port : model.PortsOn(part)) {
    if (port->hold != HoldDown()) RecordIn(plan.change, *port).hold = {};
  }
}

}  // namespace

absl::StatusOr<Plan> PlanChange(const Model& model, const DrainPart& request, PartId part) {
  Plan plan{.fabric = model.fabric, .links = static_cast<uint32_t>(model.PortsOn(part).size())};
  const bool is_new = !model.drains.contains(part);
  for (const std::string& name : VpodsOn(model, part)) {
    const Vpod& vpod = *model.FindVpod(name);
    if (is_new && !request.force) RETURN_IF_ERROR(CheckDrain(model, request.part, part, vpod));
    JudgeVpod(model, plan.vpods.emplace_back(*vpod.view), part);
  }
  if (!is_new) return plan;
  TakeRevision(plan);
  plan.change.drains[part] = {.name = request.part.name, .created = model.now};
  AddEvent(model, plan, EventKind::kPartDrained, request.part, part, "is to be drained");
  return plan;
}

absl::StatusOr<Plan> PlanChange(const Model& model, const UndrainPart& request, PartId part) {
  const std::vector<const Port*> ports = model.PortsOn(part);
  Plan plan{.undrained = part, .fabric = model.fabric};
  plan.links = static_cast<uint32_t>(ports.size());
  for (const auto& [other, drain] : model.drains) {
    const auto is_on_other = [id = other](const Port* port) { return port->place().IsOn(id); };
    if (other != part && std::ranges::any_of(ports, is_on_other)) {
      plan.still_drained.push_back({other.kind, drain->name});
    }
  }
  if (model.drains.contains(part)) plan.change.drains[part] = std::nullopt;
  PlanRelease(model, part, plan);
  if (plan.change.empty()) return plan;
  for (const std::string& name : VpodsOn(model, part)) {
    if (!request.force) RETURN_IF_ERROR(CheckLivePaths(model, request.part, *model.FindVpod(name)));
  }
  TakeRevision(plan);
  AddEvent(model, plan, EventKind::kPartUndrained, request.part, part, "is to be used again");
  return plan;
}

void ApplyDrains(Model& model, const Plan& plan) {
  for (const auto& [part, drain] : plan.change.drains) {
    model.drains.erase(part);
    if (drain) model.drains[part] = std::make_shared<const DrainRecord>(*drain);
    model.TouchEverything();
  }
  if (!plan.undrained) return;
  for (Port* port : model.PortsOn(*plan.undrained)) {
    port->hold = {};
    port->losses.clear();
    model.Touch(*port->accelerator);
  }
}

}  // namespace ualink
