// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/discovery/node_intake.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/lldp_ids.h"
#include "daemon/fabric/discovery/event_coalescer.h"
#include "daemon/fabric/discovery/hold_down.h"
#include "daemon/fabric/discovery/links.h"
#include "daemon/fabric/discovery/neighbors.h"
#include "daemon/fabric/discovery/terms.h"
#include "daemon/fabric/model/conventions.h"
#include "daemon/fabric/model/parts.h"

namespace ualink {
namespace {

constexpr size_t kMaxKeptOutNodes = 1024;
// A node that is kept out dials again far sooner than this.
constexpr Duration kKeptOutMemory = std::chrono::seconds(30);

// A write that failed is forgotten once none is needed, as when its vPod is deleted. Its
// accelerator is avoided for so long, or the next vPod would meet the same fate.
constexpr Duration kDistrustPeriod = std::chrono::minutes(10);

// Why a node is kept out, if it is.
using Objection = std::optional<Explanation>;

absl::Status ToStatus(const Objection& objection) {
  return objection ? absl::FailedPreconditionError(objection->Text()) : absl::OkStatus();
}

// An ID follows the position, unless another manager gives them out.
size_t IdFor(const Model& model, NodeSlot slot, uint16_t accelerator_slots,
             const AcceleratorReport& report) {
  const size_t by_position = size_t{slot.value()} * accelerator_slots + report.index;
  if (!model.settings.observe_only) return by_position;
  size_t id = report.config ? report.config->id.value() : by_position;
  for (size_t tried = 0; tried < kMaxAccelerators; ++tried, ++id) {
    const AcceleratorId candidate(static_cast<uint16_t>(id % kMaxAccelerators));
    if (!model.accelerators.contains(candidate)) return candidate.value();
  }
  return kMaxAccelerators;
}

bool HasGuid(const Node& node, const std::string& guid) {
  return std::ranges::any_of(node.accelerators, [&](const auto& entry) {
    return SameGuid(entry.second->record->guid, guid);
  });
}

bool SharesHardware(const Node& node, const NodeHello& hello) {
  return (!hello.chassis_id.empty() && hello.chassis_id == node.record->chassis_id) ||
         std::ranges::any_of(hello.accelerators, [&](const AcceleratorReport& report) {
           return HasGuid(node, report.guid);
         });
}

// Its agent is gone, and no switch hears it either.
bool IsGone(const Node& node) {
  if (node.contact != Contact::kLost) return false;
  for (const auto& [index, accelerator] : node.accelerators) {
    for (const Port& port : accelerator->ports) {
      if (port.far && Heard(port)) return false;
    }
  }
  return true;
}

Objection CheckSlot(const Model& model, const NodeHello& hello) {
  const auto found = model.nodes.find(hello.slot);
  if (found == model.nodes.end()) return std::nullopt;
  const Node& holder = found->second;
  const bool same = holder.contact == Contact::kConnected
                        ? holder.record->name == hello.name && SharesHardware(holder, hello)
                        : SharesHardware(holder, hello) || holder.accelerators.empty();
  if (same || IsGone(holder)) return std::nullopt;
  return Explanation{
      ConditionCode::kDuplicate,
      fmt::format("slot {} belongs to {}, which is still there", hello.slot, holder.record->name),
      "give this node a slot of its own"};
}

// This node's records in other slots.
std::vector<Node*> FindOldRecords(Model& model, const NodeHello& hello) {
  std::vector<Node*> found;
  for (auto& [slot, other] : model.nodes) {
    if (slot != hello.slot && (other.record->name == hello.name || SharesHardware(other, hello)))
      found.push_back(&other);
  }
  return found;
}

// A node may move only if no vPod depends on its old record.
Objection CheckMove(const Node& old, const NodeHello& hello) {
  const std::string& name = old.record->name;
  if (hello.certified && name != hello.name) {
    return Explanation{ConditionCode::kDuplicate,
                       fmt::format("its chassis ID or a GUID is {}'s", name),
                       fmt::format("if the hardware has moved, forget {} first", name)};
  }
  if (old.contact != Contact::kLost) {
    return Explanation{
        ConditionCode::kDuplicate,
        fmt::format("{} in slot {} has the same name, chassis ID or GUIDs", name, old.slot),
        "make them unique"};
  }
  for (const auto& [index, accelerator] : old.accelerators) {
    const Vpod* vpod = accelerator->vpod ? accelerator->vpod : accelerator->leaving;
    if (!vpod) continue;
    return Explanation{ConditionCode::kDuplicate,
                       fmt::format("it is known as {} in slot {}, where vpod {} may still use it",
                                   name, old.slot, Quoted(vpod->record->name)),
                       "start it in that slot, and delete the vpod before moving it"};
  }
  return std::nullopt;
}

Objection CheckAccelerator(const Model& model, NodeSlot slot, uint16_t accelerator_slots,
                           const AcceleratorReport& report) {
  const auto node = model.nodes.find(slot);
  if (node != model.nodes.end() && node->second.accelerators.contains(report.index)) {
    return std::nullopt;
  }
  const size_t id = IdFor(model, slot, accelerator_slots, report);
  if (id >= kMaxAccelerators) {
    return Explanation{ConditionCode::kMisconfigured,
                       fmt::format("slot {} gives accelerator {} the ID {}, but IDs end at {}",
                                   slot, report.index, id, kMaxAccelerators - 1),
                       "use a lower slot"};
  }
  const auto taken = model.accelerators.find(AcceleratorId(static_cast<uint16_t>(id)));
  if (taken == model.accelerators.end()) return std::nullopt;
  return Explanation{ConditionCode::kDuplicate,
                     fmt::format("slot {} gives accelerator {} the ID {}, which {} holds", slot,
                                 report.index, id, taken->second.node->record->name),
                     "use another slot"};
}

// IDs are slot * capacity + index, so a node that raised its capacity would take the next slots'
// IDs.
Objection CheckSlotCapacity(uint16_t slot_capacity, uint16_t accelerator_slots,
                            const AcceleratorReport& report) {
  if (accelerator_slots <= slot_capacity && report.index < slot_capacity) return std::nullopt;
  return Explanation{ConditionCode::kMisconfigured,
                     fmt::format("it first had room for {} accelerators, and now needs {}",
                                 slot_capacity, std::max<int>(accelerator_slots, report.index + 1)),
                     "set accelerator_slots back, or forget the node"};
}

uint16_t SlotCapacityOf(const Model& model, const NodeHello& hello) {
  const auto known = model.nodes.find(hello.slot);
  const bool fixed =
      hello.certified && known != model.nodes.end() && known->second.record->slot_capacity > 0;
  return fixed ? known->second.record->slot_capacity : hello.accelerator_slots;
}

Objection CheckHello(const Model& model, const NodeHello& hello) {
  if (hello.domain != model.settings.domain) {
    return Explanation{ConditionCode::kOtherDomain,
                       fmt::format("it is in domain {}, not {}", Quoted(hello.domain),
                                   Quoted(model.settings.domain)),
                       "correct its domain or its manager's address"};
  }
  if (hello.profile != model.settings.profile) {
    return ExplainOtherProfile(hello.profile, model.settings.profile);
  }
  if (model.settings.encapsulation == Encapsulation::kUdp && !model.settings.observe_only &&
      std::ranges::count(hello.capabilities, kUdp) == 0) {
    return Explanation{
        ConditionCode::kUnsupported, "it cannot carry frames in UDP",
        "upgrade its agent and reload its driver, or give the manager \"encapsulation: raw\""};
  }
  for (const std::string& needed : hello.required_capabilities) {
    if (std::ranges::count(kManagerCapabilities, needed) > 0) continue;
    return Explanation{ConditionCode::kUnsupported,
                       fmt::format("its agent needs {}, which this manager lacks", Quoted(needed)),
                       "upgrade the manager"};
  }
  if (Objection objection = CheckSlot(model, hello)) return objection;
  const uint16_t capacity = SlotCapacityOf(model, hello);
  for (const AcceleratorReport& report : hello.accelerators) {
    Objection objection;
    if (hello.certified) objection = CheckSlotCapacity(capacity, hello.accelerator_slots, report);
    if (!objection) objection = CheckAccelerator(model, hello.slot, capacity, report);
    if (objection) return objection;
  }
  return std::nullopt;
}

void UnlinkAll(Model& model, Accelerator& accelerator) {
  for (Port& port : accelerator.ports) {
    if (port.far) Unlink(model, port);
  }
}

void UpdatePorts(Model& model, Accelerator& accelerator, const AcceleratorReport& report) {
  if (!accelerator.reported && accelerator.ports.size() != report.ports.size()) {
    UnlinkAll(model, accelerator);
    accelerator.ports = std::vector(report.ports.size(), Port{.accelerator = &accelerator});
    model.MarkUnsaved(accelerator);
  }
  for (const AcceleratorPortReport& seen : report.ports) {
    if (seen.index >= accelerator.ports.size()) continue;
    Port& port = accelerator.ports[seen.index];
    model.Set(port, &PortFields::station, seen.station);
    // A port whose interface is missing for now reports no name, and keeps its link.
    if (!seen.port.name.empty()) model.Set(port, &PortFields::name, seen.port.name);
    if (accelerator.reported && port.seen.carrier && !seen.port.carrier)
      RecordCarrierLoss(model, port);
    HandlePortReport(port, seen.port);
  }
}

// For when its node stops reporting it. A leaver keeps its error, or its node could delay the
// removal for ever by reconnecting.
void MarkUnreported(Model& model, Accelerator& accelerator) {
  accelerator.reported = false;
  if (!accelerator.leaving) {
    accelerator.write.ClearError();
  } else if (accelerator.write.in_flight() && !accelerator.write.failing()) {
    accelerator.write.SetError(
        {ConditionCode::kWriteOverdue, "broke off before it confirmed that it left"});
  }
  accelerator.write.End();
  model.Touch(accelerator);
}

// Whether the node has applied the write. It may lack keys, but not one whose secret came with it.
bool IsApplied(const AcceleratorConfig& applied, const AcceleratorConfig& in_flight) {
  return applied.vpod == in_flight.vpod && applied.members == in_flight.members &&
         applied.encapsulation == in_flight.encapsulation &&
         applied.keys.has_value() == in_flight.keys.has_value() &&
         (!in_flight.secret || applied.keys->Has(in_flight.secret->id));
}

void HandleConfirmation(Model& model, Accelerator& accelerator) {
  if (IsApplied(*accelerator.applied, *accelerator.write.in_flight())) {
    if (accelerator.applied->vpod != kNoVpod) accelerator.distrust_deadline = kNever;
    return accelerator.write.Reset();
  }
  SetWriteError(model, accelerator,
                {ConditionCode::kRefusesWrites, "confirms a write that it does not hold",
                 "check its driver"});
  accelerator.write.BackOff(model.After(model.settings.retry_delay));
}

std::optional<Explanation> BlockerOf(const AcceleratorReport& report) {
  if (report.blocker.empty()) return std::nullopt;
  return Explanation{
      report.blocker_step.empty() ? ConditionCode::kUnconfirmed : ConditionCode::kMisconfigured,
      Printable(report.blocker), Printable(report.blocker_step)};
}

void UpdateAccelerator(Model& model, Node& node, const AcceleratorReport& report) {
  if (!node.accelerators.contains(report.index)) {
    const size_t number = IdFor(model, node.slot, node.accelerator_slots, report);
    if (number >= kMaxAccelerators) return;
    const AcceleratorId id(static_cast<uint16_t>(number));
    node.accelerators[report.index] =
        &model.accelerators.emplace(id, Accelerator{.id = id, .node = &node, .index = report.index})
             .first->second;
  }
  Accelerator& accelerator = *node.accelerators.at(report.index);
  if (accelerator.record->guid != report.guid) {
    MarkUnreported(model, accelerator);
    accelerator.spare = !accelerator.record->guid.empty();
    if (report.config && report.config->fabric != model.fabric->id) {
      RecordNodeTerm(model, node, report.config->stamp.term);
    }
  }
  model.Set(accelerator, &AcceleratorFields::guid, report.guid);
  model.Set(accelerator, &AcceleratorFields::memory_bytes, report.memory_bytes);
  UpdatePorts(model, accelerator, report);
  accelerator.reported = true;
  accelerator.open_windows = report.open_windows;
  accelerator.warning = report.warning;
  accelerator.blocker = BlockerOf(report);
  accelerator.applied = report.config;
  if (report.config && report.config->fabric == model.fabric->id) accelerator.spare = false;
  if (accelerator.write.in_flight() && report.config &&
      report.config->stamp >= accelerator.write.in_flight()->stamp) {
    HandleConfirmation(model, accelerator);
  }
  model.Touch(accelerator);
}

void HandleRefusal(Model& model, Accelerator& accelerator, const ConfigRefusal& refusal) {
  if (!accelerator.write.in_flight() || accelerator.write.in_flight()->stamp != refusal.stamp)
    return;
  SetWriteError(
      model, accelerator,
      {ConditionCode::kRefusesWrites, "refuses its configuration: " + Printable(refusal.reason)});
  accelerator.write.BackOff(model.After(model.settings.retry_delay));
  model.Touch(accelerator);
}

std::string FindConflict(const Model& model, const Node& node) {
  for (const auto& [index, accelerator] : node.accelerators) {
    if (!accelerator->reported || !accelerator->applied) continue;
    const AcceleratorConfig& applied = *accelerator->applied;
    if (applied.fabric == model.fabric->id) {
      if (applied.revision <= model.fabric->revision) continue;
      // Ignore a forged revision, or any tenant could block all changes to the rack.
      const std::string& secret = model.fabric->mac_secret;
      if (node.certified && !secret.empty() &&
          applied.revision_mac != model.effects.RevisionMac(secret, applied.revision))
        continue;
      return fmt::format("holds revision {} and the state ends at {}", applied.revision,
                         model.fabric->revision);
    }
    if (model.fabric->ownership != Ownership::kNew) continue;
    return applied.vpod == kNoVpod
               ? fmt::format("already holds accelerator ID {}", applied.id)
               : fmt::format("already holds vpod {}", Quoted(applied.vpod_name));
  }
  return "";
}

// Call it before the node's record is updated from the hello.
void ReportArrival(Model& model, const Node& node, const NodeHello& hello) {
  Event event{.nodes = {hello.name}};
  const auto is_replaced = [&](const AcceleratorReport& report) {
    const auto known = node.accelerators.find(report.index);
    return known != node.accelerators.end() && known->second->record->guid != report.guid;
  };
  if (node.record->name.empty()) {
    event.kind = EventKind::kDeviceFound;
    event.text = fmt::format("found {} in slot {}, with {} accelerators", hello.name, hello.slot,
                             hello.accelerators.size());
  } else if (const auto count = std::ranges::count_if(hello.accelerators, is_replaced)) {
    event.kind = EventKind::kDeviceReplaced;
    event.text = fmt::format("{} in slot {} has {} new accelerators in place of the old",
                             hello.name, hello.slot, count);
    event.vpods = VpodsOn(model, PartId::Of(node.slot));
  } else {
    return;
  }
  model.Report(std::move(event));
}

void HandleShutdownNotice(Model& model, Node& node, bool shutting_down) {
  if (node.record->shut_down == shutting_down) return;
  model.Set(node, &NodeFields::shut_down, shutting_down);
  model.TouchOnly(node);
  if (!shutting_down) return;
  model.Report({.kind = EventKind::kNodeShutdown,
                .text = node.record->name + " is shutting down, as planned",
                .vpods = VpodsOn(model, PartId::Of(node.slot)),
                .nodes = {node.record->name}});
}

void RegisterNode(Model& model, const NodeHello& hello) {
  Node& node = model.nodes[hello.slot];
  node.slot = hello.slot;
  ReportArrival(model, node, hello);
  if (node.reported_lost) QueueDeviceEvent(model, PartId::Of(node.slot));
  HandleShutdownNotice(model, node, false);
  if (node.record->name != hello.name) model.SetConflict(node.record->name, "");
  model.Set(node, &NodeFields::name, hello.name);
  if (!hello.chassis_id.empty()) {
    model.nodes_by_chassis.erase(node.record->chassis_id);
    model.Set(node, &NodeFields::chassis_id, hello.chassis_id);
    model.nodes_by_chassis[node.record->chassis_id] = &node;
  }
  node.certified = hello.certified;
  if (hello.certified && !hello.accelerators.empty())
    model.Set(node, &NodeFields::slot_capacity, SlotCapacityOf(model, hello));
  node.accelerator_slots = SlotCapacityOf(model, hello);
  node.versions = hello.versions;
  node.capabilities = hello.capabilities;
  node.contact = Contact::kConnected;
  for (const auto& [index, accelerator] : node.accelerators) MarkUnreported(model, *accelerator);
  for (const AcceleratorReport& report : hello.accelerators) UpdateAccelerator(model, node, report);
  model.SetConflict(node.record->name, FindConflict(model, node));
  model.kept_out_nodes.erase(node.record->name);
  model.Touch(node);
}

Objection TryAdmit(Model& model, NodeHello hello) {
  hello.chassis_id = CanonicalChassisId(hello.chassis_id);
  if (Objection objection = CheckHello(model, hello)) return objection;
  const std::vector<Node*> former = FindOldRecords(model, hello);
  for (const Node* node : former) {
    if (Objection objection = CheckMove(*node, hello)) return objection;
  }
  for (Node* node : former) RemoveNode(model, *node);
  RegisterNode(model, hello);
  return std::nullopt;
}

}  // namespace

absl::Status AdmitNode(Model& model, const NodeHello& hello) {
  const Objection objection = TryAdmit(model, hello);
  auto& kept_out = model.kept_out_nodes;
  if (!objection || (kept_out.size() >= kMaxKeptOutNodes && !kept_out.contains(hello.name))) {
    return ToStatus(objection);
  }
  KeptOutNode& entry = kept_out[hello.name];
  entry.expiry = model.After(kKeptOutMemory);
  if (std::exchange(entry.reason, *objection) != *objection) {
    model.Report({.kind = EventKind::kDeviceKeptOut,
                  .bad = true,
                  .text = fmt::format("node {} is kept out: {}", hello.name, objection->Text()),
                  .nodes = {hello.name}});
    model.TouchFabric();
  }
  return ToStatus(objection);
}

absl::Status UpdateNode(Model& model, Node& node, const NodeUpdate& update) {
  for (const auto& [index, accelerator] : node.accelerators) {
    if (std::ranges::count(update.removed, accelerator->record->guid))
      MarkUnreported(model, *accelerator);
    for (const ConfigRefusal& refusal : update.refusals) {
      if (refusal.guid == accelerator->record->guid) HandleRefusal(model, *accelerator, refusal);
    }
  }
  for (const AcceleratorReport& report : update.accelerators) {
    if (node.certified) {
      if (node.record->slot_capacity == 0)
        model.Set(node, &NodeFields::slot_capacity, node.accelerator_slots);
      RETURN_IF_ERROR(
          ToStatus(CheckSlotCapacity(node.record->slot_capacity, node.accelerator_slots, report)));
    }
    RETURN_IF_ERROR(ToStatus(CheckAccelerator(model, node.slot, node.accelerator_slots, report)));
    const auto known = node.accelerators.find(report.index);
    if (known == node.accelerators.end() || known->second->record->guid != report.guid) {
      for (const auto& [slot, other] : model.nodes) {
        if (!HasGuid(other, report.guid)) continue;
        return absl::FailedPreconditionError(fmt::format("GUID {} belongs to {}; make it unique",
                                                         Quoted(report.guid), other.record->name));
      }
    }
    UpdateAccelerator(model, node, report);
  }
  if (update.shutting_down) HandleShutdownNotice(model, node, *update.shutting_down);
  model.SetConflict(node.record->name, FindConflict(model, node));
  return absl::OkStatus();
}

void HandleNodeLoss(Model& model, Node& node) {
  if (node.contact == Contact::kConnected) node.last_contact = model.now;
  node.contact = Contact::kLost;
  for (const auto& [index, accelerator] : node.accelerators) MarkUnreported(model, *accelerator);
  QueueDeviceEvent(model, PartId::Of(node.slot));
  model.Touch(node);
}

void SetWriteError(Model& model, Accelerator& accelerator, const Explanation& error) {
  accelerator.distrust_deadline = model.After(kDistrustPeriod);
  if (!accelerator.write.SetError(error)) return;
  model.Report({.kind = EventKind::kDeviceRefuses,
                .bad = true,
                .text = fmt::format("accelerator {} on {} {}", accelerator.id,
                                    accelerator.node->record->name, error.Text()),
                .vpods = VpodsOn(model, PartId::Of(accelerator.id)),
                .accelerators = {accelerator.id},
                .nodes = {accelerator.node->record->name}});
}

void RemoveAccelerator(Model& model, Accelerator& accelerator) {
  Node& node = *accelerator.node;
  model.Touch(node);
  model.MarkUnsaved(node);
  UnlinkAll(model, accelerator);
  node.accelerators.erase(accelerator.index);
  model.accelerators.erase(AcceleratorId(accelerator.id));
}

void RemoveNode(Model& model, Node& node) {
  const NodeSlot slot = node.slot;
  model.Touch(node);
  model.MarkUnsaved(node);
  while (!node.accelerators.empty()) RemoveAccelerator(model, *node.accelerators.begin()->second);
  model.nodes_by_chassis.erase(node.record->chassis_id);
  model.SetConflict(node.record->name, "");
  model.nodes.erase(slot);
}

}  // namespace ualink
