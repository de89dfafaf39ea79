// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/plan/forget.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "daemon/fabric/discovery/links.h"
#include "daemon/fabric/discovery/node_intake.h"
#include "daemon/fabric/discovery/switch_intake.h"
#include "daemon/fabric/model/parts.h"
#include "daemon/fabric/model/persistence.h"
#include "daemon/fabric/plan/change.h"

namespace ualink {
namespace {

absl::Status InUse(const PartName& part, const std::string& why) {
  return Refuse(Reason::kPartInUse, fmt::format("{}: cannot be forgotten: {}", Label(part), why));
}

bool Contains(PartId part, SwitchPosition position) {
  return part == PartId::Of(position) || part == PartId::Tray(position.tray);
}

bool Contains(PartId part, const Accelerator& accelerator) {
  return part == PartId::Of(accelerator.id) || part == PartId::Of(accelerator.node->slot);
}

absl::Status CheckGone(const Model& model, const PartName& name, PartId part) {
  const auto node = model.nodes.find(NodeSlot(part.major));
  bool answers = part.kind == PartKind::kNode && node != model.nodes.end() &&
                 node->second.contact != Contact::kLost;
  for (const auto& [position, device] : model.switches) {
    answers |= Contains(part, position) && device.contact != Contact::kLost;
  }
  for (const auto& [id, accelerator] : model.accelerators) {
    answers |= Contains(part, accelerator) &&
               (accelerator.reported || accelerator.node->contact == Contact::kAwaited);
  }
  if (answers) return InUse(name, "it is not known to be gone; take it out of the rack first");
  const auto has_carrier = [](const Port* port) { return HasCarrier(*port); };
  if (std::ranges::any_of(model.PortsOn(part), has_carrier)) {
    return InUse(name, "it still has carrier, and may carry traffic; unplug it first");
  }
  return absl::OkStatus();
}

// Plans the removal of an accelerator, which also ends its quarantine.
absl::Status PlanAccelerator(const PartName& name, const Accelerator& accelerator, Plan& plan) {
  if (accelerator.vpod) {
    return InUse(name, fmt::format("accelerator {} is in vpod {}; remove it from there first",
                                   accelerator.id, Quoted(accelerator.vpod->record->name)));
  }
  if (const Vpod* vpod = accelerator.leaving) {
    if (!vpod->pending.empty()) {
      return InUse(name, fmt::format("accelerator {} is still being cut off from vpod {}; wait",
                                     accelerator.id, Quoted(vpod->record->name)));
    }
    plan.change.vpods.try_emplace(vpod->id, *vpod->record)
        .first->second->leavers.erase(accelerator.id);
  }
  std::erase_if(RecordIn(plan.change, *accelerator.node).accelerators,
                [&](const AcceleratorRecord& record) { return record.id == accelerator.id; });
  return absl::OkStatus();
}

// Whether the drain is forgotten with the part. A link's drain stays, because the port does.
bool IsForgottenWith(const Model& model, PartId drain, PartId part) {
  if (drain == part) return part.kind != PartKind::kLink;
  if (drain.kind == PartKind::kSwitch) return Contains(part, {drain.major, drain.minor});
  const auto accelerator = model.accelerators.find(AcceleratorId(drain.major));
  return drain.kind < PartKind::kNode && accelerator != model.accelerators.end() &&
         Contains(part, accelerator->second);
}

absl::Status PlanRemoval(const Model& model, const PartName& name, PartId part, Plan& plan) {
  RETURN_IF_ERROR(CheckGone(model, name, part));
  if (const auto node = model.nodes.find(NodeSlot(part.major));
      part.kind == PartKind::kNode && node != model.nodes.end() &&
      !node->second.record->tenant.empty() && !model.settings.share_nodes) {
    return Refuse(Reason::kPartInUse, fmt::format("{}: cannot be forgotten: it is {}'s, and would "
                                                  "be anybody's if it came back; reclaim it first",
                                                  name.name, node->second.record->tenant));
  }
  for (const Port* port : model.PortsOn(part)) {
    RecordIn(plan.change, *port) = {port->record->name, port->record->station};
  }
  for (const auto& [position, device] : model.switches) {
    if (Contains(part, position)) plan.change.switches[position] = std::nullopt;
  }
  for (const auto& [id, accelerator] : model.accelerators) {
    if (Contains(part, accelerator)) RETURN_IF_ERROR(PlanAccelerator(name, accelerator, plan));
  }
  if (part.kind == PartKind::kNode) plan.change.nodes[NodeSlot(part.major)] = std::nullopt;
  for (const auto& [drain, record] : model.drains) {
    if (IsForgottenWith(model, drain, part)) plan.change.drains[drain] = std::nullopt;
  }
  return absl::OkStatus();
}

// A link that works where it is now: only its former place is to be forgotten.
bool WasMoved(const Port& port) { return port.record->moved_from && HasCarrier(port); }

}  // namespace

absl::StatusOr<Plan> PlanChange(const Model& model, const ForgetPart& request, PartId part) {
  if (part.kind == PartKind::kStation) {
    return Refuse(
        Reason::kInvalidRequest,
        Label(request.part) + ": cannot be forgotten; forget its links or its accelerator");
  }
  Plan plan{.forgotten = part, .fabric = *model.fabric};
  Event event{.kind = EventKind::kPartForgotten, .vpods = VpodsOn(model, part)};
  const std::vector<const Port*> ports = model.PortsOn(part);
  if (part.kind == PartKind::kLink && !ports.empty() && WasMoved(*ports[0])) {
    RecordIn(plan.change, *ports[0]).moved_from.reset();
    event.text = Label(request.part) + " is taken to be where it belongs";
  } else {
    RETURN_IF_ERROR(PlanRemoval(model, request.part, part, plan));
    event.text = Label(request.part) + " is forgotten";
  }
  TakeRevision(plan);
  Mention(event, request.part, part);
  plan.events.push_back(std::move(event));
  return plan;
}

void Forget(Model& model, PartId part) {
  for (Port* port : model.PortsOn(part)) {
    model.Touch(*port->accelerator);
    const bool stays = WasMoved(*port);
    model.EditWithoutSaving(*port).moved_from.reset();
    if (stays) continue;
    model.EditWithoutSaving(*port).hold = {};
    if (port->far) Unlink(model, *port);
  }
  for (auto next = model.switches.begin(); next != model.switches.end();) {
    Switch& device = (next++)->second;
    if (Contains(part, device.position)) RemoveSwitch(model, device);
  }
  if (const auto node = model.nodes.find(NodeSlot(part.major));
      part.kind == PartKind::kNode && node != model.nodes.end()) {
    RemoveNode(model, node->second);
  }
  if (const auto accelerator = model.accelerators.find(AcceleratorId(part.major));
      part.kind == PartKind::kAccelerator && accelerator != model.accelerators.end()) {
    RemoveAccelerator(model, accelerator->second);
  }
}

}  // namespace ualink
