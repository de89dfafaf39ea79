// SPDX-License-Identifier: Apache-2.0
#include "daemon/sim/simulated_rack.h"

#include <algorithm>

namespace ualink {
namespace {

constexpr uint32_t kMtu = 9000;
constexpr char kVersion[] = "simulated";

std::string GuidOf(int node, int accelerator) {
  return fmt::format("{:#018x}", Rack::Guid(node, accelerator));
}

std::string ChassisOf(const std::string& name) { return "chassis-" + name; }

template <typename Key, typename Value>
void Patch(std::map<Key, Value>& table, const std::map<Key, std::optional<Value>>& changes) {
  for (const auto& [key, value] : changes) {
    if (value) {
      table[key] = *value;
    } else {
      table.erase(key);
    }
  }
}

template <typename Map>
void Overlay(Map& changes, const Map& newer) {
  for (const auto& [key, value] : newer) changes[key] = value;
}

// Empty if a real switch would take these tables.
std::string FindFlaw(const SimulatedRack::Tables& tables) {
  for (const auto& [port, vlan] : tables.access_vlans) {
    if (!tables.vlans.contains(vlan)) return fmt::format("{} is in missing VLAN {}", port, vlan);
  }
  for (const auto& [key, port] : tables.static_macs) {
    const auto access = tables.access_vlans.find(port);
    if (access == tables.access_vlans.end() || access->second != key.vlan) {
      return fmt::format("{} has an address in VLAN {}, which it is not in", port, key.vlan);
    }
  }
  return "";
}

// Empty if a real accelerator would take the configuration.
std::string FindFlaw(const std::optional<AcceleratorConfig>& held,
                     const AcceleratorConfig& config) {
  if (config.members[config.id.value()] != (config.vpod != kNoVpod)) {
    return "an accelerator is a member of its own vPod, and of nothing without one";
  }
  if (!held) return "";
  if (config.stamp.term < held->stamp.term) {
    return fmt::format("term {} is older than {}", config.stamp.term, held->stamp.term);
  }
  if (held->vpod != kNoVpod && config.vpod != kNoVpod && held->vpod != config.vpod) {
    return "it has to leave one vPod before it joins another";
  }
  return "";
}

}  // namespace

SimulatedRack::SimulatedRack(const Rack& rack)
    : rack_(rack),
      cables_(rack.Cables()),
      cable_states_(cables_.size()),
      nodes_(rack.nodes),
      switches_(rack.switches()),
      configs_(rack.accelerators()) {
  for (size_t i = 0; i < cables_.size(); ++i) {
    std::vector<size_t>& ports = switches_[cables_[i].switch_index].cables;
    ports.resize(std::max<size_t>(ports.size(), cables_[i].switch_port + 1));
    ports[cables_[i].switch_port] = i;
  }
}

bool SimulatedRack::HasCarrier(size_t cable) const {
  return cable_states_[cable].plugged && nodes_[cables_[cable].node].on &&
         switches_[cables_[cable].switch_index].on;
}

size_t SimulatedRack::CableAt(int switch_index, const std::string& port) const {
  return switches_[switch_index].cables.at(std::stoul(port.substr(sizeof("swp") - 1)) - 1);
}

PortReport SimulatedRack::DescribePort(size_t cable, std::string name, Neighbor neighbor) const {
  PortReport port{.name = std::move(name),
                  .carrier = HasCarrier(cable),
                  .speed_mbps = static_cast<uint32_t>(rack_.port_bits_per_second / 1'000'000),
                  .mtu = kMtu};
  if (port.carrier && cable_states_[cable].lldp) port.neighbor = std::move(neighbor);
  return port;
}

PortReport SimulatedRack::DescribeSwitchPort(size_t cable) const {
  const Rack::Cable& ends = cables_[cable];
  const std::string node = Rack::NodeName(ends.node);
  return DescribePort(cable, ends.switch_port_name(),
                      {ChassisOf(node), ends.node_port_name(), node});
}

size_t SimulatedRack::FirstCable(int node, int accelerator) const {
  return static_cast<size_t>(node * rack_.accelerators_per_node + accelerator) *
         rack_.ports_per_accelerator();
}

AcceleratorReport SimulatedRack::DescribeAccelerator(int node, int index, bool all_ports) const {
  AcceleratorReport report{.guid = GuidOf(node, index),
                           .index = static_cast<uint16_t>(index),
                           .memory_bytes = rack_.accelerator_memory_bytes,
                           .config = config(node * rack_.accelerators_per_node + index)};
  for (size_t cable = FirstCable(node, index); cable < FirstCable(node, index + 1); ++cable) {
    if (!all_ports && !nodes_[node].changed_cables.contains(cable)) continue;
    const Rack::Cable& ends = cables_[cable];
    const std::string far = rack_.SwitchName(ends.switch_index);
    report.ports.push_back({static_cast<uint16_t>(ends.port),
                            static_cast<uint16_t>(ends.port / rack_.ports_per_station),
                            DescribePort(cable, ends.node_port_name(),
                                         {ChassisOf(far), ends.switch_port_name(), far, far})});
  }
  return report;
}

NodeHello SimulatedRack::Hello(int node) {
  NodeHello hello{.name = Rack::NodeName(node),
                  .domain = rack_.name,
                  .profile = rack_.profile,
                  .slot = NodeSlot(static_cast<uint16_t>(node)),
                  .chassis_id = ChassisOf(Rack::NodeName(node)),
                  .versions = {{"agent", kVersion}},
                  .capabilities = {"lldp", kLiveMembers, kLivePaths},
                  .accelerator_slots = static_cast<uint16_t>(rack_.accelerators_per_node)};
  for (int index = 0; index < rack_.accelerators_per_node; ++index) {
    hello.accelerators.push_back(DescribeAccelerator(node, index, /*all_ports=*/true));
  }
  nodes_[node] = {.on = nodes_[node].on};
  return hello;
}

void SimulatedRack::Configure(int node, const std::string& guid, const AcceleratorConfig& config) {
  for (int index = 0; index < rack_.accelerators_per_node; ++index) {
    if (guid != GuidOf(node, index)) continue;
    std::optional<AcceleratorConfig>& held = configs_[node * rack_.accelerators_per_node + index];
    if (std::string flaw = FindFlaw(held, config); !flaw.empty()) {
      nodes_[node].refusals.push_back({guid, config.stamp, std::move(flaw)});
    } else {
      held = config;
      nodes_[node].changed_accelerators.insert(index);
    }
  }
}

std::optional<NodeUpdate> SimulatedRack::TakeUpdate(int node) {
  NodeState& state = nodes_[node];
  if (state.changed_accelerators.empty() && state.refusals.empty()) return std::nullopt;
  NodeUpdate update{.refusals = state.refusals};
  for (int index : state.changed_accelerators) {
    update.accelerators.push_back(DescribeAccelerator(node, index, /*all_ports=*/false));
  }
  state = {.on = state.on};
  return update;
}

const std::optional<AcceleratorConfig>& SimulatedRack::config(int accelerator) const {
  return configs_[accelerator];
}

std::optional<int> SimulatedRack::FindSwitch(const std::string& address) const {
  for (int index = 0; index < rack_.switches(); ++index) {
    if (rack_.SwitchName(index) == address) return index;
  }
  return std::nullopt;
}

SwitchReport SimulatedRack::Connect(int index, std::optional<ElectionId> claim) {
  SwitchState& state = switches_[index];
  const std::string name = rack_.SwitchName(index);
  SwitchReport report{
      .whole = true,
      .superseded = claim && *claim < state.election,
      .term = state.election.first,
      .identity = SwitchIdentity{.name = name,
                                 .domain = rack_.name,
                                 .profile = rack_.profile,
                                 .position = {{static_cast<uint16_t>(rack_.TrayOf(index)),
                                               static_cast<uint16_t>(rack_.SlotOf(index))}},
                                 .chassis_id = ChassisOf(name),
                                 .versions = {{"software", kVersion}}},
  };
  if (claim) state.election = std::max(state.election, *claim);
  for (size_t cable : state.cables) report.ports.push_back(DescribeSwitchPort(cable));
  const Tables& tables = state.tables;
  report.tables.vlans.insert(tables.vlans.begin(), tables.vlans.end());
  report.tables.access_vlans.insert(tables.access_vlans.begin(), tables.access_vlans.end());
  report.tables.static_macs.insert(tables.static_macs.begin(), tables.static_macs.end());
  state.changed_ports.clear();
  state.changed_tables = {};
  return report;
}

WriteResult SimulatedRack::Write(int index, std::optional<ElectionId> election,
                                 const TableDelta& delta) {
  SwitchState& state = switches_[index];
  if (election && *election < state.election)
    return {WriteResult::Outcome::kFailed, "stale election ID"};
  state.election = election.value_or(state.election);
  Tables tables = state.tables;
  Patch(tables.vlans, delta.vlans);
  Patch(tables.access_vlans, delta.access_vlans);
  Patch(tables.static_macs, delta.static_macs);
  if (std::string flaw = FindFlaw(tables); !flaw.empty()) {
    return {WriteResult::Outcome::kFailed, std::move(flaw)};
  }
  state.tables = std::move(tables);
  Overlay(state.changed_tables.vlans, delta.vlans);
  Overlay(state.changed_tables.access_vlans, delta.access_vlans);
  Overlay(state.changed_tables.static_macs, delta.static_macs);
  return {};
}

std::optional<SwitchReport> SimulatedRack::TakeChanges(int index) {
  SwitchState& state = switches_[index];
  if (state.changed_ports.empty() && state.changed_tables.empty()) return std::nullopt;
  SwitchReport report{.tables = std::exchange(state.changed_tables, {})};
  for (int port : std::exchange(state.changed_ports, {})) {
    report.ports.push_back(DescribeSwitchPort(state.cables[port]));
  }
  return report;
}

void SimulatedRack::NoteChange(size_t cable) {
  const Rack::Cable& ends = cables_[cable];
  nodes_[ends.node].changed_accelerators.insert(ends.accelerator);
  nodes_[ends.node].changed_cables.insert(cable);
  switches_[ends.switch_index].changed_ports.insert(ends.switch_port);
}

void SimulatedRack::SetNodePower(int node, bool on) {
  nodes_[node].on = on;
  for (size_t cable = FirstCable(node, 0); cable < FirstCable(node + 1, 0); ++cable) {
    NoteChange(cable);
    if (!on) configs_[cable / rack_.ports_per_accelerator()].reset();
  }
}

void SimulatedRack::SetSwitchPower(int index, bool on) {
  SwitchState& state = switches_[index];
  state.on = on;
  if (!on) state = {.on = false, .cables = state.cables};
  for (size_t cable : state.cables) NoteChange(cable);
}

void SimulatedRack::SetPlugged(size_t cable, bool plugged) {
  cable_states_[cable].plugged = plugged;
  NoteChange(cable);
}

void SimulatedRack::SetLldp(size_t cable, bool heard) {
  cable_states_[cable].lldp = heard;
  NoteChange(cable);
}

void SimulatedRack::SwapCables(size_t a, size_t b) {
  std::swap(cables_[a].switch_index, cables_[b].switch_index);
  std::swap(cables_[a].switch_port, cables_[b].switch_port);
  for (size_t cable : {a, b}) {
    switches_[cables_[cable].switch_index].cables[cables_[cable].switch_port] = cable;
    NoteChange(cable);
  }
}

}  // namespace ualink
