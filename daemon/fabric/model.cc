// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model.h"

#include <algorithm>

namespace ualink {
namespace {

constexpr size_t kMaxSwitchPorts = 8192;

}  // namespace

bool Accelerator::worth_waiting_for() const {
  return responsive() || node->contact == Contact::kAwaited;
}

int Accelerator::awaited_ports() const {
  return static_cast<int>(std::ranges::count_if(ports, &Port::awaited));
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

void Model::SetDoubt(const std::string& device, const std::string& evidence) {
  const bool doubted = !doubts.empty();
  if (evidence.empty()) {
    doubts.erase(device);
  } else {
    doubts[device] = evidence;
  }
  if (doubted == doubts.empty()) TouchEverything();
}

std::string Model::WhyWritesHeld() const {
  if (!storage_error.empty()) return storage_error;
  if (doubts.empty()) return "";
  const auto& [device, evidence] = *doubts.begin();
  return fmt::format(
      "{} {}, so this manager's state is {}; put the state directory that ran this rack back, or "
      "restart the {} to discard what {}",
      device, evidence, fabric.established ? "out of date" : "not the one that set up this rack",
      doubts.size() == 1 ? "device" : fmt::format("{} such devices", doubts.size()),
      doubts.size() == 1 ? "it holds" : "they hold");
}

const Vpod* Model::FindVpod(const std::string& name) const {
  for (const auto& [id, vpod] : vpods) {
    if (vpod.record.name == name && vpod.record.phase != VpodPhase::kRetired) return &vpod;
  }
  return nullptr;
}

}  // namespace ualink
