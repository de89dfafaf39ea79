// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/persistence.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/lldp_ids.h"
#include "common/domain/planes.h"
#include "daemon/fabric/model/event_log.h"

namespace ualink {
namespace {

absl::Status RestoreAccelerator(Model& model, Node& node, const AcceleratorRecord& record) {
  if (record.id.value() >= kMaxAccelerators) {
    return absl::DataLossError(fmt::format("accelerator {} is out of range", record.id));
  }
  if (model.accelerators.contains(record.id) || node.accelerators.contains(record.index)) {
    return absl::DataLossError(fmt::format("accelerator {} is stored twice", record.id));
  }
  Accelerator& accelerator = model.accelerators[record.id];
  accelerator.id = record.id;
  accelerator.node = &node;
  accelerator.index = record.index;
  model.EditWithoutSaving(accelerator) = {record.guid, record.memory_bytes};
  node.accelerators[record.index] = &accelerator;
  accelerator.ports.resize(record.ports.size());
  for (size_t i = 0; i < record.ports.size(); ++i) {
    const PortRecord& stored = record.ports[i];
    Port& port = accelerator.ports[i];
    port.accelerator = &accelerator;
    model.EditWithoutSaving(port) = {stored.name, stored.station, stored.plane, stored.moved_from,
                                     stored.hold};
    if (port.record->hold.active) accelerator.hold_deadline = model.After(Duration(0));
    if (!stored.plane) continue;
    const auto device = model.switches.find(SwitchOf(*stored.plane));
    SwitchPort* far =
        device == model.switches.end() ? nullptr : device->second.PortNamed(stored.switch_port);
    if (!far || far->far) {
      return absl::DataLossError(
          fmt::format("link {}/{} ends at a switch port that is unknown or taken", record.id, i));
    }
    Link(model, port, *far, std::min(stored.source, LinkSource::kPlanAndPing));
  }
  return absl::OkStatus();
}

bool IsKnown(PartKind kind) { return std::ranges::count(kPartKinds, kind) > 0; }

absl::Status CheckVpod(const Model& model, const VpodRecord& record) {
  const bool listed = record.phase != VpodPhase::kRetired;
  if (record.phase < VpodPhase::kChanging || record.phase > VpodPhase::kRetired ||
      !IsValidName(record.name) || (listed && model.FindVpod(record.name)) ||
      (!record.live() && !record.members.empty()) ||
      !std::ranges::all_of(record.tests,
                           [](const auto& test) { return IsKnown(test.first.kind); })) {
    return absl::DataLossError(fmt::format("vpod {} is ill-formed", Quoted(record.name)));
  }
  const auto all_unclaimed = [&](const IdSet& ids, Vpod* Accelerator::* claim) {
    return std::ranges::all_of(ids, [&](AcceleratorId id) {
      return model.accelerators.contains(id) && !(model.accelerators.at(id).*claim);
    });
  };
  if (all_unclaimed(record.members, &Accelerator::vpod) &&
      all_unclaimed(record.leavers, &Accelerator::leaving)) {
    return absl::OkStatus();
  }
  return absl::DataLossError(fmt::format(
      "vpod {} has an accelerator that is unknown or in another vpod", Quoted(record.name)));
}

NodeRecord RecordOf(const Node& node) {
  NodeRecord record{.name = node.record->name,
                    .chassis_id = node.record->chassis_id,
                    .shut_down = node.record->shut_down,
                    .slot_capacity = node.record->slot_capacity,
                    .tenant = node.record->tenant};
  for (const auto& [index, accelerator] : node.accelerators) {
    AcceleratorRecord& stored = record.accelerators.emplace_back(AcceleratorRecord{
        accelerator->id, index, accelerator->record->guid, accelerator->record->memory_bytes});
    for (const Port& port : accelerator->ports) {
      stored.ports.push_back({port.record->name, port.record->station, port.record->plane,
                              port.record->plane ? port.far->seen.name : "",
                              port.record->moved_from, port.record->hold, port.record->source});
    }
  }
  return record;
}

// Adds the unsaved records, except those that the change has a newer version of.
template <typename Key, typename Part, typename Record, typename Convert>
void AddUnsaved(const std::set<Key>& unsaved, const std::map<Key, Part>& parts,
                std::map<Key, std::optional<Record>>& change, Convert convert) {
  for (const Key& key : unsaved) {
    const auto part = parts.find(key);
    change.try_emplace(key, part == parts.end() ? std::optional<Record>() : convert(part->second));
  }
}

// Writes `records`, and erases every other key that the store may have: those of `present` and
// `unsaved`.
template <typename Key, typename Record, typename Present>
void ReplaceRecords(const std::map<Key, Record>& records, const Present& present,
                    const std::set<Key>& unsaved, std::map<Key, std::optional<Record>>& change) {
  change.insert(records.begin(), records.end());
  for (const auto& entry : present) change.try_emplace(entry.first);
  for (const Key& key : unsaved) change.try_emplace(key);
}

void PublishStoredEvents(Model& model, IntentChange& change) {
  for (auto& [revision, event] : change.events) {
    if (event && model.events.logged > 0) {
      --model.events.logged;
    } else if (event) {
      model.effects.Report(*event);
    }
    PutEvent(model.events, revision, std::move(event));
  }
}

}  // namespace

absl::Status Restore(Model& model, const Intent& intent) {
  model.SetSavedFabric(intent.fabric);
  model.replaced = intent.replaced;
  for (const auto& [position, record] : intent.switches) {
    Switch& device = model.switches[position];
    device.position = position;
    SwitchRecord& restored = model.EditWithoutSaving(device) = record;
    restored.chassis_id = CanonicalChassisId(record.chassis_id);
    model.switches_by_chassis[device.record->chassis_id] = &device;
  }
  for (const auto& [slot, record] : intent.nodes) {
    Node& node = model.nodes[slot];
    node.slot = slot;
    model.EditWithoutSaving(node) = {record.name, CanonicalChassisId(record.chassis_id),
                                     record.shut_down, record.slot_capacity, record.tenant};
    if (!node.record->chassis_id.empty()) model.nodes_by_chassis[node.record->chassis_id] = &node;
    for (const AcceleratorRecord& accelerator : record.accelerators) {
      RETURN_IF_ERROR(RestoreAccelerator(model, node, accelerator));
    }
  }
  for (const auto& [id, record] : intent.vpods) {
    RETURN_IF_ERROR(CheckVpod(model, record));
    PutVpod(model, id, record);
    model.vpods.at(id).last_reported.ready = record.phase == VpodPhase::kConfirmed;
  }
  for (const auto& [part, drain] : intent.drains) {
    if (!IsKnown(part.kind)) {
      return absl::DataLossError(fmt::format("drain {} is ill-formed", Quoted(drain.name)));
    }
    model.drains[part] = std::make_shared<const DrainRecord>(drain);
  }
  for (const auto& [key, finding] : intent.findings) {
    model.findings[key] = std::make_shared<const FindingRecord>(finding);
  }
  for (const auto& [revision, event] : intent.events) PutEvent(model.events, revision, event);
  return absl::OkStatus();
}

void PutVpod(Model& model, VpodId id, const VpodRecord& record) {
  Vpod& vpod = model.vpods[id];
  for (AcceleratorId member : vpod.record->members) {
    Accelerator& accelerator = model.accelerators.at(member);
    // The same change may already have given it to another vPod.
    if (accelerator.vpod == &vpod) accelerator.vpod = nullptr;
    model.Touch(accelerator);
  }
  if (record.phase == VpodPhase::kChanging) vpod.last_reported.ready = false;
  vpod.id = id;
  model.EditWithoutSaving(vpod) = record;
  vpod.grants_stale = true;
  for (AcceleratorId member : record.members) {
    model.accelerators.at(member).vpod = &vpod;
    if (!record.tenant.empty())
      SetTenant(model, *model.accelerators.at(member).node, record.tenant);
  }
  for (AcceleratorId leaver : record.leavers) model.accelerators.at(leaver).leaving = &vpod;
  model.Touch(record.members);
  model.Touch(vpod);
  for (auto& [position, device] : model.switches) model.TouchVlans(device);
}

void SetTenant(Model& model, Node& node, const std::string& tenant) {
  if (node.record->tenant == tenant) return;
  model.Edit(node).tenant = tenant;
  model.Touch(node);
}

NodeRecord& RecordIn(IntentChange& change, const Node& node) {
  std::optional<NodeRecord>& record = change.nodes[node.slot];
  if (!record) record = RecordOf(node);
  return *record;
}

PortRecord& RecordIn(IntentChange& change, const Port& port) {
  std::vector<AcceleratorRecord>& records = RecordIn(change, *port.accelerator->node).accelerators;
  return std::ranges::find(records, port.accelerator->id, &AcceleratorRecord::id)
      ->ports[port.place().port];
}

std::string Describe(const FabricRecord& fabric) {
  return fmt::format("{}domain {} with profile {}", fabric.simulated ? "simulated " : "",
                     Quoted(fabric.domain), Quoted(fabric.profile));
}

Intent IntentOf(const Model& model) {
  Intent intent{.fabric = *model.fabric, .replaced = model.replaced};
  for (const auto& [slot, node] : model.nodes) intent.nodes[slot] = RecordOf(node);
  for (const auto& [position, device] : model.switches) intent.switches[position] = *device.record;
  for (const auto& [id, vpod] : model.vpods) intent.vpods[id] = *vpod.record;
  for (const auto& [part, drain] : model.drains) intent.drains[part] = *drain;
  return intent;
}

absl::Status Save(Model& model, IntentChange change, const std::vector<Event>& events) {
  const Unsaved& unsaved = model.unsaved();
  if (unsaved.fabric && !change.fabric) change.fabric = *model.fabric;
  AddUnsaved(unsaved.nodes, model.nodes, change.nodes, RecordOf);
  AddUnsaved(unsaved.switches, model.switches, change.switches,
             [](const Switch& device) { return *device.record; });
  AddUnsaved(unsaved.vpods, model.vpods, change.vpods,
             [](const Vpod& vpod) { return *vpod.record; });
  for (const std::string& key : unsaved.findings) {
    const bool open = model.findings.contains(key);
    change.findings.try_emplace(key, open ? std::optional(*model.findings.at(key)) : std::nullopt);
  }
  AddEvents(model, events, change);
  if (change.empty()) return absl::OkStatus();

  if (absl::Status failed = model.effects.Commit(change); !failed.ok()) {
    while (model.events.logged < model.events.unsaved.size()) {
      model.effects.Report(model.events.unsaved[model.events.logged++]);
    }
    return failed;
  }
  model.ClearUnsaved();
  model.events.unsaved.clear();
  PublishStoredEvents(model, change);
  return absl::OkStatus();
}

absl::Status Replace(const Model& model, const Intent& successor, IntentChange change) {
  change.fabric = successor.fabric;
  ReplaceRecords(successor.nodes, model.nodes, model.unsaved().nodes, change.nodes);
  ReplaceRecords(successor.switches, model.switches, model.unsaved().switches, change.switches);
  ReplaceRecords(successor.vpods, model.vpods, model.unsaved().vpods, change.vpods);
  ReplaceRecords(successor.drains, model.drains, {}, change.drains);
  if (successor.replaced != model.replaced) change.replaced = successor.replaced;
  return model.effects.Commit(change);
}

}  // namespace ualink
