// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/persistence.h"

#include <algorithm>

#include "daemon/common/status_macros.h"
#include "daemon/common/text.h"
#include "daemon/fabric/links.h"
#include "daemon/fabric/planes.h"

namespace ualink {
namespace {

absl::Status RestoreAccelerator(Model& model, Node& node, const AcceleratorRecord& record) {
  if (model.accelerators.contains(record.id) || node.accelerators.contains(record.index)) {
    return absl::DataLossError(fmt::format("accelerator {} is stored twice", record.id));
  }
  Accelerator& accelerator = model.accelerators[record.id] = {
      .id = record.id,
      .node = &node,
      .index = record.index,
      .guid = record.guid,
      .memory_bytes = record.memory_bytes,
  };
  node.accelerators[record.index] = &accelerator;
  accelerator.ports.resize(record.ports.size());
  for (size_t i = 0; i < record.ports.size(); ++i) {
    const PortRecord& stored = record.ports[i];
    Port& port = accelerator.ports[i] = {
        .accelerator = &accelerator, .station = stored.station, .seen = {.name = stored.name}};
    if (!stored.plane) continue;
    const auto device = model.switches.find(SwitchOf(*stored.plane));
    SwitchPort* far =
        device == model.switches.end() ? nullptr : device->second.PortNamed(stored.switch_port);
    if (!far || far->far) {
      return absl::DataLossError(
          fmt::format("link {}/{} ends at a switch port that is unknown or taken", record.id, i));
    }
    Link(model, port, *far);
    port.plane = stored.plane;
  }
  return absl::OkStatus();
}

absl::Status CheckVpod(const Model& model, const VpodRecord& record) {
  const auto all_unclaimed = [&](const IdSet& ids, Vpod* Accelerator::*claim) {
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
  NodeRecord record{.name = node.name, .chassis_id = node.chassis_id};
  for (const auto& [index, accelerator] : node.accelerators) {
    AcceleratorRecord& stored = record.accelerators.emplace_back(
        AcceleratorRecord{accelerator->id, index, accelerator->guid, accelerator->memory_bytes});
    for (const Port& port : accelerator->ports) {
      stored.ports.push_back(
          {port.seen.name, port.station, port.plane, port.plane ? port.far->seen.name : ""});
    }
  }
  return record;
}

// What the change already has is newer than the model's.
template <typename Key, typename Part, typename Record, typename Convert>
void AddUnsaved(const std::set<Key>& unsaved, const std::map<Key, Part>& parts,
                std::map<Key, std::optional<Record>>& change, Convert convert) {
  for (const Key& key : unsaved) {
    const auto part = parts.find(key);
    change.try_emplace(key, part == parts.end() ? std::optional<Record>() : convert(part->second));
  }
}

}  // namespace

absl::Status Restore(Model& model, const Intent& intent) {
  model.fabric = intent.fabric;
  for (const auto& [position, record] : intent.switches) {
    Switch& device = model.switches[position] = {.position = position, .record = record};
    model.switches_by_chassis[record.chassis_id] = &device;
  }
  for (const auto& [slot, record] : intent.nodes) {
    Node& node = model.nodes[slot] = {slot, record.name, record.chassis_id};
    if (!node.chassis_id.empty()) model.nodes_by_chassis[node.chassis_id] = &node;
    for (const AcceleratorRecord& accelerator : record.accelerators) {
      RETURN_IF_ERROR(RestoreAccelerator(model, node, accelerator));
    }
  }
  for (const auto& [id, record] : intent.vpods) {
    RETURN_IF_ERROR(CheckVpod(model, record));
    PutVpod(model, id, record);
  }
  return absl::OkStatus();
}

void PutVpod(Model& model, VpodId id, const VpodRecord& record) {
  Vpod& vpod = model.vpods[id];
  for (AcceleratorId member : vpod.record.members) {
    Accelerator& accelerator = model.accelerators.at(member);
    // The same change may already have given it to another vPod.
    if (accelerator.vpod == &vpod) accelerator.vpod = nullptr;
    model.Touch(accelerator);
  }
  vpod.id = id;
  vpod.record = record;
  vpod.roster_stale = true;
  for (AcceleratorId member : record.members) {
    model.accelerators.at(member).vpod = &vpod;
    model.touched.accelerators.insert(member);
  }
  for (AcceleratorId leaver : record.leavers) model.accelerators.at(leaver).leaving = &vpod;
  model.touched.vpods.insert(id);
  model.TouchVlans();
}

absl::Status Save(Model& model, IntentChange change) {
  const Unsaved& unsaved = model.unsaved;
  if (unsaved.fabric && !change.fabric) change.fabric = model.fabric;
  AddUnsaved(unsaved.nodes, model.nodes, change.nodes, RecordOf);
  AddUnsaved(unsaved.switches, model.switches, change.switches,
             [](const Switch& device) { return device.record; });
  AddUnsaved(unsaved.vpods, model.vpods, change.vpods,
             [](const Vpod& vpod) { return vpod.record; });
  if (!change.empty()) RETURN_IF_ERROR(model.effects.Commit(change));
  model.unsaved = {};
  return absl::OkStatus();
}

}  // namespace ualink
