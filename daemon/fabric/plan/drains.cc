// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/plan/drains.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "common/domain/id_list.h"
#include "daemon/fabric/discovery/findings.h"
#include "daemon/fabric/model/parts.h"
#include "daemon/fabric/model/persistence.h"
#include "daemon/fabric/model/vpod_view.h"
#include "daemon/fabric/plan/change.h"
#include "daemon/fabric/plan/members.h"

namespace ualink {
namespace {

constexpr size_t kMaxReasonBytes = 256;

Loss TrafficLoss(const PartName& part, const Vpod& vpod, IdSet accelerators, const std::string& how,
                 std::string remedy) {
  return {
      LossKind::kTraffic, vpod.record->name, std::move(accelerators),
      fmt::format("{}: that would cut vpod {}: {}", Label(part), Quoted(vpod.record->name), how),
      std::move(remedy)};
}

std::optional<Loss> FindInterruption(const Model& model, const PartName& part, const Vpod& vpod) {
  const auto member = std::ranges::find_if(vpod.record->members, [&](AcceleratorId id) {
    return !model.accelerators.at(id).node->DrainsLive();
  });
  if (member == vpod.record->members.end() || !MayBeBusy(model, vpod.record->members))
    return std::nullopt;
  return TrafficLoss(
      part, vpod, {},
      model.accelerators.at(*member).node->record->name + " cannot change paths under traffic",
      "stop the programs");
}

std::optional<Loss> FindCut(const Model& model, const PartName& name, PartId part,
                            const Vpod& vpod) {
  IdSet on_part = vpod.record->members;
  std::erase_if(on_part, [&](AcceleratorId id) {
    const Accelerator& member = model.accelerators.at(id);
    return member.dead() || (PartId::Of(id) != part && PartId::Of(member.node->slot) != part);
  });
  if (!on_part.empty()) {
    return TrafficLoss(name, vpod, on_part,
                       fmt::format("its members {} are there", FormatIds(on_part)), "remove them");
  }
  if (const auto pair = FindPairCutBy(model, vpod.record->members, part)) {
    return TrafficLoss(
        name, vpod, {pair->first, pair->second},
        fmt::format("accelerators {} and {} have no other path", pair->first, pair->second),
        "repair or undrain one");
  }
  return FindInterruption(model, name, vpod);
}

void AddEvent(const Model& model, Plan& plan, EventKind kind, const PartName& name, PartId part,
              const std::string& what) {
  Event& event = plan.events.emplace_back(Event{.kind = kind,
                                                .text = fmt::format("{} {}", Label(name), what),
                                                .vpods = VpodsOn(model, part)});
  Mention(event, name, part);
}

// Ends the hold-downs on the part in the plan's records, and the findings that keep it out of use.
void PlanRelease(const Model& model, PartId part, Plan& plan) {
  std::set<PartId> links;
  for (const Port* port : model.PortsOn(part)) {
    if (port->record->hold != HoldDown()) RecordIn(plan.change, *port).hold = {};
    links.insert(*port->place().Part(PartKind::kLink));
  }
  for (const auto& [key, finding] : model.findings) {
    // A small MTU is read from the devices, and would be found again at once.
    if (!finding->out_of_use || finding->fault == LinkFault::kSmallMtu) continue;
    const auto on_part =
        std::ranges::count_if(finding->links, [&](PartId link) { return links.contains(link); });
    if (on_part >= (finding->ambiguous ? 1 : std::ssize(finding->links)))
      plan.change.findings[key] = std::nullopt;
  }
}

}  // namespace

absl::StatusOr<Plan> PlanChange(const Model& model, const DrainPart& request, PartId part) {
  const std::string& reason = request.reason;
  if (reason.size() > kMaxReasonBytes || std::ranges::any_of(reason, absl::ascii_iscntrl)) {
    return Refuse(Reason::kInvalidRequest,
                  fmt::format("{}: the reason is not one line of at most {} bytes; shorten it",
                              Label(request.part), kMaxReasonBytes));
  }
  Plan plan{.fabric = *model.fabric, .links = static_cast<uint32_t>(model.PortsOn(part).size())};
  const bool is_new = !model.drains.contains(part);
  for (const std::string& name : VpodsOn(model, part)) {
    const Vpod& vpod = *model.FindVpod(name);
    VpodView& after = plan.vpods.emplace_back(*vpod.view);
    ComputeHealth(model, after, part);
    if (!is_new) continue;
    if (const std::optional<Loss> cut = FindCut(model, request.part, part, vpod))
      plan.losses.push_back(*cut);
    AddFloorLoss(*vpod.view, after, "repair or undrain another part first", plan.losses);
  }
  if (!is_new && (reason.empty() || reason == model.drains.at(part)->reason)) return plan;
  TakeRevision(plan);
  plan.change.drains[part] = {.name = request.part.name,
                              .created = is_new ? model.WallTime() : model.drains.at(part)->created,
                              .reason = reason};
  AddEvent(model, plan, EventKind::kPartDrained, request.part, part,
           WithReason(is_new ? "is to be drained" : "stays drained", reason));
  return plan;
}

absl::StatusOr<Plan> PlanChange(const Model& model, const UndrainPart& request, PartId part) {
  const std::vector<const Port*> ports = model.PortsOn(part);
  Plan plan{.undrained = part, .fabric = *model.fabric};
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
    if (const auto loss = FindInterruption(model, request.part, *model.FindVpod(name)))
      plan.losses.push_back(*loss);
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
  ApplyFindings(model, plan.change.findings);
  for (Port* port : model.PortsOn(*plan.undrained)) {
    model.EditWithoutSaving(*port).hold = {};
    port->losses.clear();
    model.Touch(*port->accelerator);
  }
}

}  // namespace ualink
