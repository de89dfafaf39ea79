// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/model.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/domain/node_name.h"
#include "daemon/fabric/model/event_log.h"

namespace ualink {
namespace {

template <typename AnyPort, typename Accelerators>
std::vector<AnyPort*> FindPorts(Accelerators& accelerators, PartId part) {
  std::vector<AnyPort*> ports;
  for (auto& [id, accelerator] : accelerators) {
    for (AnyPort& port : accelerator.ports) {
      if (port.place().IsOn(part)) ports.push_back(&port);
    }
  }
  return ports;
}

}  // namespace

Time Model::After(Duration delay) {
  deadlines.next = std::min(deadlines.next, now + delay);
  return now + delay;
}

bool Model::Due(Time deadline) {
  if (deadline <= now) return true;
  deadlines.next = std::min(deadlines.next, deadline);
  return false;
}

void Model::Touch(const Node& node) {
  TouchOnly(node);
  for (const auto& [index, accelerator] : node.accelerators) Touch(*accelerator);
}

void Model::Touch(SwitchPort& port) {
  if (port.far) Touch(*port.far->accelerator);
  TouchOnly(*port.owner);
  if (!std::exchange(port.dirty, true)) port.owner->dirty_ports.push_back(&port);
}

void Model::Touch(Switch& device) {
  TouchVlans(device);
  for (auto& [name, port] : device.ports) Touch(port);
  TouchVpods();
}

void Model::TouchGrants(const Accelerator& accelerator) {
  if (!accelerator.vpod) return;
  accelerator.vpod->grants_stale = true;
  Touch(*accelerator.vpod);
}

void Model::TouchVlans(Switch& device) {
  device.vlans_dirty = true;
  TouchOnly(device);
}

void Model::TouchVpods() {
  for (const auto& [id, vpod] : vpods) Touch(vpod);
}

void Model::TouchEverything() {
  TouchFabric();
  for (const auto& [slot, node] : nodes) Touch(node);
  for (auto& [position, device] : switches) Touch(device);
  TouchVpods();
}

void Model::Report(Event event) {
  event.time = WallTime();
  AddVpodDetails(*this, {}, event);
  event.text = Printable(event.text);
  if (events.unsaved.size() >= kKeptEvents && !gate.store_error().empty())
    return effects.Report(event);
  events.unsaved.push_back(std::move(event));
}

void Model::SetConflict(const std::string& device, const std::string& evidence) {
  if (gate.SetConflict(device, evidence)) TouchEverything();
}

const Vpod* Model::FindVpod(const std::string& name) const {
  for (const auto& [id, vpod] : vpods) {
    if (vpod.record->name == name && vpod.record->phase != VpodPhase::kRetired) return &vpod;
  }
  return nullptr;
}

absl::StatusOr<NodeSlot> Model::FindNode(std::string_view name) const {
  return FindNodeNamed(
      nodes, [](const Node& node) -> const std::string& { return node.record->name; }, name);
}

std::vector<Port*> Model::PortsOn(PartId part) { return FindPorts<Port>(accelerators, part); }

std::vector<const Port*> Model::PortsOn(PartId part) const {
  return FindPorts<const Port>(accelerators, part);
}

void Link(Model& model, Port& port, SwitchPort& far, LinkSource source) {
  model.EditWithoutSaving(port).source = source;
  port.far = &far;
  far.far = &port;
  far.owner->link_count.Add(port.state);
  model.Touch(far);
}

void Unlink(Model& model, Port& port) {
  model.Touch(*port.far);
  port.far->owner->link_count.Add(port.state, -1);
  port.far->far = nullptr;
  port.far = nullptr;
  port.continuity = Continuity::kUnknown;
  model.EditWithoutSaving(port).source = LinkSource::kLldp;
  SetPlane(model, port, std::nullopt);
}

void SetPlane(Model& model, Port& port, std::optional<PlaneId> plane) {
  if (port.record->plane == plane) return;
  model.Edit(port).plane = plane;
  model.TouchGrants(*port.accelerator);
}

}  // namespace ualink
