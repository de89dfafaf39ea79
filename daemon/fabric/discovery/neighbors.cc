// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/discovery/neighbors.h"

#include "absl/strings/match.h"
#include "common/domain/lldp_ids.h"

namespace ualink {
namespace {

const Port* NodePortHeard(const Model& model, const Neighbor& neighbor) {
  const auto node = model.nodes_by_chassis.find(neighbor.chassis_id);
  if (node == model.nodes_by_chassis.end()) return nullptr;
  for (const auto& [index, accelerator] : node->second->accelerators) {
    for (const Port& port : accelerator->ports) {
      if (port.record->name == neighbor.port_id) return &port;
    }
  }
  return nullptr;
}

}  // namespace

std::span<const Neighbor> NeighborsOf(const Port& port) {
  if (!port.accelerator->reported || !port.seen.carrier) return {};
  return port.seen.neighbors;
}

std::span<const Neighbor> NeighborsOf(const SwitchPort& port) {
  if (!port.owner->connected() || !port.seen.carrier) return {};
  return port.seen.neighbors;
}

LldpName NameOf(const Port& port) {
  return {port.accelerator->node->record->chassis_id, port.record->name,
          port.accelerator->node->record->name};
}

LldpName NameOf(const SwitchPort& port) {
  return {port.owner->record->chassis_id, port.seen.name, port.owner->record->name};
}

bool Heard(const Port& port) {
  return FindNeighbor(port, *port.far) != nullptr || FindNeighbor(*port.far, port) != nullptr;
}

bool HearEachOther(const Port& port, const SwitchPort& far) {
  return FindNeighbor(port, far) != nullptr && FindNeighbor(far, port) != nullptr;
}

bool HearsAnotherName(const SwitchPort& listener, const Port& port) {
  const Node& node = *port.accelerator->node;
  const Neighbor* heard = FindNeighbor(listener, port);
  return node.certified && heard && !HasSystemName(*heard, node.record->name);
}

bool HasSystemName(const Neighbor& neighbor, const std::string& name) {
  const std::string& heard = neighbor.system_name;
  return absl::EqualsIgnoreCase(heard, name) ||
         absl::EqualsIgnoreCase(heard.substr(0, heard.find('.')), name);
}

Switch* SwitchHeard(const Model& model, const Neighbor& neighbor) {
  const auto found = model.switches_by_chassis.find(neighbor.chassis_id);
  return found == model.switches_by_chassis.end() ? nullptr : found->second;
}

SwitchPort* SwitchPortHeard(const Model& model, const Neighbor& neighbor) {
  Switch* device = SwitchHeard(model, neighbor);
  if (!device) return nullptr;
  const auto found = device->ports.find(neighbor.port_id);
  return found == device->ports.end() ? nullptr : &found->second;
}

bool IsCrosstalk(const Model& model, const SwitchPort& listener, const Neighbor& heard) {
  const Port* sender = NodePortHeard(model, heard);
  return sender && sender->far && sender->far != &listener &&
         sender->far->owner == listener.owner && HearEachOther(*sender, *sender->far);
}

bool IsCrosstalk(const Model& model, const Port& listener, const Neighbor& heard) {
  const SwitchPort* sender = SwitchPortHeard(model, heard);
  return sender && sender->far && sender->far != &listener &&
         sender->far->accelerator->node == listener.accelerator->node &&
         HearEachOther(*sender->far, *sender);
}

Sender Classify(const Model& model, const Neighbor& heard, const LldpName& far) {
  const bool same_chassis = heard.chassis_id == far.chassis_id;
  const bool same_port = heard.port_id == far.port_id;
  if (same_chassis && same_port) return Sender::kFarEnd;
  if (NodePortHeard(model, heard) || SwitchPortHeard(model, heard)) return Sender::kAnotherPort;
  const bool unnamed = IsMacId(heard.port_id);
  if ((same_port || unnamed) && (same_chassis || HasSystemName(heard, far.system_name))) {
    return Sender::kFarDevice;
  }
  return unnamed ? Sender::kFirmware : Sender::kUnknownPort;
}

}  // namespace ualink
