// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/model.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/domain/node_name.h"

namespace ualink {
namespace {

constexpr size_t kMaxSwitchPorts = 8192;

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

LinkPlace Port::place() const {
  return {accelerator->node->slot, accelerator->id, station,
          static_cast<uint16_t>(this - accelerator->ports.data()),
          far ? std::optional(far->owner->position) : std::nullopt};
}

bool Accelerator::worth_waiting_for() const {
  return responsive() || node->contact == Contact::kAwaited;
}

bool Accelerator::quarantined() const {
  if (!leaving) return false;
  const VpodPhase phase = leaving->record.phase;
  return !worth_waiting_for() || phase == VpodPhase::kConfirmed || phase == VpodPhase::kRetired;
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

std::string Node::WhyDisconnected() const {
  if (shut_down) return "it was shut down on purpose";
  return contact == Contact::kAwaited
             ? "has not dialled in since the manager started"
             : "its agent is not connected; check the node's power, then ualnoded";
}

SwitchPort* Switch::PortNamed(const std::string& name) {
  if (auto found = ports.find(name); found != ports.end()) return &found->second;
  if (ports.size() >= kMaxSwitchPorts) return nullptr;
  return &ports.emplace(name, SwitchPort{.owner = this, .seen = {.name = name}}).first->second;
}

Time Model::After(Duration delay) {
  wake = std::min(wake, now + delay);
  return now + delay;
}

bool Model::Due(Time deadline) {
  if (deadline <= now) return true;
  wake = std::min(wake, deadline);
  return false;
}

void Model::Touch(const Node& node) {
  touched.nodes.insert(node.slot);
  for (const auto& [index, accelerator] : node.accelerators) Touch(*accelerator);
}

void Model::Touch(SwitchPort& port) {
  if (port.far) Touch(*port.far->accelerator);
  touched.switches.insert(port.owner->position);
  if (!std::exchange(port.suspect, true)) port.owner->suspects.push_back(&port);
}

void Model::Touch(Switch& device) {
  touched.switches.insert(device.position);
  device.vlans_suspect = true;
  for (auto& [name, port] : device.ports) Touch(port);
  TouchVpods();
}

void Model::TouchRoster(const Accelerator& accelerator) {
  if (!accelerator.vpod) return;
  accelerator.vpod->roster_stale = true;
  touched.vpods.insert(accelerator.vpod->id);
}

void Model::TouchVlans() {
  for (auto& [position, device] : switches) {
    device.vlans_suspect = true;
    touched.switches.insert(position);
  }
}

void Model::TouchVpods() {
  for (const auto& [id, vpod] : vpods) touched.vpods.insert(id);
}

void Model::TouchEverything() {
  touched.other = true;
  for (const auto& [slot, node] : nodes) Touch(node);
  for (auto& [position, device] : switches) Touch(device);
  TouchVpods();
}

void Model::Report(Event event) {
  event.time = now;
  event.text = Printable(event.text);
  if (unsaved_events.size() >= kKeptEvents && !gate.store_error().empty())
    return effects.Report(event);
  unsaved_events.push_back(std::move(event));
}

void Model::SetConflict(const std::string& device, const std::string& evidence) {
  if (gate.SetConflict(device, evidence)) TouchEverything();
}

const Vpod* Model::FindVpod(const std::string& name) const {
  for (const auto& [id, vpod] : vpods) {
    if (vpod.record.name == name && vpod.record.phase != VpodPhase::kRetired) return &vpod;
  }
  return nullptr;
}

absl::StatusOr<NodeSlot> Model::FindNode(std::string_view name) const {
  return FindNodeNamed(
      nodes, [](const Node& node) -> const std::string& { return node.name; }, name);
}

std::vector<Port*> Model::PortsOn(PartId part) { return FindPorts<Port>(accelerators, part); }

std::vector<const Port*> Model::PortsOn(PartId part) const {
  return FindPorts<const Port>(accelerators, part);
}

void Link(Model& model, Port& port, SwitchPort& far, LinkSource source) {
  port.source = source;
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
  port.source = LinkSource::kLldp;
  SetPlane(model, port, std::nullopt);
}

void SetPlane(Model& model, Port& port, std::optional<PlaneId> plane) {
  if (port.plane == plane) return;
  port.plane = plane;
  model.unsaved.nodes.insert(port.accelerator->node->slot);
  model.TouchRoster(*port.accelerator);
}

}  // namespace ualink
