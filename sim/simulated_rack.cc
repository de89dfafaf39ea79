// SPDX-License-Identifier: Apache-2.0
#include "sim/simulated_rack.h"

#include <algorithm>

#include "sim/patch.h"

namespace ualink {
namespace {

constexpr uint32_t kMtu = 9000;
constexpr char kVersion[] = "simulated";

std::string ChassisOf(const std::string& name, uint32_t replacements) {
  return replacements == 0 ? "chassis-" + name : fmt::format("chassis-{}-{}", name, replacements);
}

std::string MacId(int kind, size_t cable) {
  return fmt::format("02:00:{:02x}:{:02x}:{:02x}:{:02x}", kind, cable >> 16, (cable >> 8) & 0xff,
                     cable & 0xff);
}

SimulatedRack::Traits NewNode(const Rack& rack) {
  return {
      rack.profile, {{"agent", kVersion}}, {kEncryption, kLldp, kLiveMembers, kLivePaths, kUdp}};
}

SimulatedRack::Traits NewSwitch(const Rack& rack) {
  return {rack.profile, {{"software", kVersion}}};
}

template <typename Map>
void Overlay(Map& changes, const Map& newer) {
  for (const auto& [key, value] : newer) changes[key] = value;
}

// Empty if a real switch would take these tables.
std::string ValidationError(const SimulatedRack::Tables& tables) {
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

// What an accelerator stores of a configuration: like a real one, no secret, and no key whose
// secret it lacks.
AcceleratorConfig StoredForm(const std::optional<AcceleratorConfig>& applied,
                             AcceleratorConfig config) {
  const std::optional<KeySecret> secret = std::exchange(config.secret, std::nullopt);
  if (!config.keys) return config;
  const bool keeps =
      applied && applied->keys && applied->vpod == config.vpod && applied->id == config.id;
  for (size_t slot = 0; slot < config.keys->slots.size(); ++slot) {
    KeyId& key = config.keys->slots[slot];
    if (!(keeps && applied->keys->slots[slot] == key) && !(secret && secret->id == key))
      key = kNoKey;
  }
  if (!config.keys->Has(config.keys->sending)) config.keys->sending = kNoKey;
  return config;
}

// Empty if a real accelerator would take the configuration.
std::string ValidationError(const std::optional<AcceleratorConfig>& applied,
                            const AcceleratorConfig& config) {
  if (config.members[config.id.value()] != (config.vpod != kNoVpod)) {
    return "an accelerator is a member of its own vPod, and of nothing without one";
  }
  if (!applied) return "";
  if (config.stamp.term < applied->stamp.term) {
    return fmt::format("term {} is older than {}", config.stamp.term, applied->stamp.term);
  }
  if (applied->vpod != kNoVpod && config.vpod != kNoVpod && applied->vpod != config.vpod) {
    return "it has to leave one vPod before it joins another";
  }
  return "";
}

}  // namespace

SimulatedRack::SimulatedRack(const Rack& rack)
    : rack_(rack),
      cables_(rack.Cables()),
      cable_states_(cables_.size(), {.node_end = NewPort(), .switch_end = NewPort()}),
      nodes_(rack.nodes, {.traits = NewNode(rack)}),
      switches_(rack.switches(), {.traits = NewSwitch(rack)}),
      accelerators_(rack.accelerators()),
      keys_given_(rack.accelerators()) {
  for (size_t i = 0; i < cables_.size(); ++i) {
    std::vector<size_t>& ports = switches_[cables_[i].switch_index].cables;
    ports.resize(std::max<size_t>(ports.size(), cables_[i].switch_port + 1));
    ports[cables_[i].switch_port] = i;
  }
  for (int index = 0; index < rack.switches(); ++index)
    switches_[index].address = rack.SwitchName(index);
}

bool SimulatedRack::HasCarrier(size_t cable) const {
  return cable_states_[cable].plugged && nodes_[cables_[cable].node].on &&
         switches_[cables_[cable].switch_index].on;
}

size_t SimulatedRack::CableAt(int switch_index, const std::string& port) const {
  return switches_[switch_index].cables.at(std::stoul(port.substr(sizeof("swp") - 1)) - 1);
}

SimulatedRack::PortSettings SimulatedRack::NewPort() const {
  return {static_cast<uint32_t>(rack_.port_bits_per_second / 1'000'000), kMtu};
}

std::string SimulatedRack::Guid(int node, int index) const {
  return fmt::format("{:#018x}",
                     Rack::Guid(node, index) + (uint64_t{nodes_[node].replacements} << 32));
}

std::string SimulatedRack::NodeChassis(int node) const {
  return ChassisOf(rack_.HostName(node), nodes_[node].replacements);
}

std::string SimulatedRack::SwitchChassis(int index) const {
  return ChassisOf(rack_.SwitchName(index), switches_[index].replacements);
}

SwitchIdentity SimulatedRack::DescribeSwitch(int index) const {
  return {.name = rack_.SwitchName(index),
          .domain = rack_.name,
          .profile = switches_[index].traits.profile,
          .position = {{static_cast<uint16_t>(rack_.TrayOf(index)),
                        static_cast<uint16_t>(rack_.SlotOf(index))}},
          .chassis_id = SwitchChassis(index),
          .versions = switches_[index].traits.versions,
          .dialect = kVersion,
          .engine_slots = kDefaultEngineSlots};
}

Neighbor SimulatedRack::Firmware(size_t cable) {
  const std::string mac = MacId(1, cable);
  return {.chassis_id = mac, .port_id = mac};
}

PortReport SimulatedRack::DescribePort(size_t cable, End end, std::string name,
                                       Neighbor neighbor) const {
  const CableState& state = cable_states_[cable];
  const PortSettings& own = end == End::kNode ? state.node_end : state.switch_end;
  const LldpQuirks& far = (end == End::kNode ? state.switch_end : state.node_end).quirks;
  PortReport port{std::move(name), HasCarrier(cable), own.speed_mbps, own.mtu};
  if (!port.carrier) return port;
  port.neighbors = far.strays;
  if (far.mac_port_id) neighbor.port_id = MacId(0, cable);
  if (state.lldp && !far.hidden) port.neighbors.push_back(std::move(neighbor));
  return port;
}

PortReport SimulatedRack::DescribeSwitchPort(size_t cable) const {
  const Rack::Cable& ends = cables_[cable];
  return DescribePort(cable, End::kSwitch, ends.switch_port_name(),
                      {NodeChassis(ends.node), ends.node_port_name(), rack_.HostName(ends.node)});
}

size_t SimulatedRack::FirstCable(int node, int accelerator) const {
  return static_cast<size_t>(node * rack_.accelerators_per_node + accelerator) *
         rack_.ports_per_accelerator();
}

AcceleratorReport SimulatedRack::DescribeAccelerator(int node, int index, bool all_ports) const {
  const AcceleratorState& state = accelerators_[node * rack_.accelerators_per_node + index];
  AcceleratorReport report{.guid = Guid(node, index),
                           .index = static_cast<uint16_t>(index),
                           .memory_bytes = rack_.accelerator_memory_bytes,
                           .open_windows = state.open_windows,
                           .config = state.config};
  for (size_t cable = FirstCable(node, index); cable < FirstCable(node, index + 1); ++cable) {
    if (!all_ports && !nodes_[node].unreported.cables.contains(cable)) continue;
    const Rack::Cable& ends = cables_[cable];
    const std::string far = rack_.SwitchName(ends.switch_index);
    report.ports.push_back({static_cast<uint16_t>(ends.port),
                            static_cast<uint16_t>(ends.port / rack_.ports_per_station),
                            DescribePort(cable, End::kNode, ends.node_port_name(),
                                         {SwitchChassis(ends.switch_index), ends.switch_port_name(),
                                          far, switches_[ends.switch_index].address})});
    if (std::ranges::count(nodes_[node].traits.capabilities, kLldp) == 0) {
      report.ports.back().port.neighbors.clear();
    }
  }
  return report;
}

NodeHello SimulatedRack::Hello(int node) {
  const Traits& traits = nodes_[node].traits;
  NodeHello hello{.name = rack_.HostName(node),
                  .domain = rack_.name,
                  .profile = traits.profile,
                  .slot = NodeSlot(static_cast<uint16_t>(node)),
                  .chassis_id = NodeChassis(node),
                  .versions = traits.versions,
                  .capabilities = traits.capabilities,
                  .accelerator_slots = static_cast<uint16_t>(rack_.accelerators_per_node),
                  .required_capabilities = traits.required_capabilities};
  for (int index = 0; index < rack_.accelerators_per_node; ++index) {
    hello.accelerators.push_back(DescribeAccelerator(node, index, /*all_ports=*/true));
  }
  nodes_[node].unreported = {};
  return hello;
}

void SimulatedRack::Configure(int node, const std::string& guid, const AcceleratorConfig& config) {
  for (int index = 0; index < rack_.accelerators_per_node; ++index) {
    if (guid != Guid(node, index)) continue;
    std::optional<AcceleratorConfig>& applied =
        accelerators_[node * rack_.accelerators_per_node + index].config;
    if (std::string error = ValidationError(applied, config); !error.empty()) {
      nodes_[node].unreported.refusals.push_back({guid, config.stamp, std::move(error)});
    } else {
      applied = StoredForm(applied, config);
      if (config.secret)
        keys_given_[node * rack_.accelerators_per_node + index].insert(config.secret->id);
      nodes_[node].unreported.accelerators.insert(index);
    }
  }
}

std::optional<NodeUpdate> SimulatedRack::TakeUpdate(int node) {
  NodeChanges& unreported = nodes_[node].unreported;
  if (unreported.accelerators.empty() && unreported.refusals.empty()) return std::nullopt;
  NodeUpdate update{.refusals = unreported.refusals};
  for (int index : unreported.accelerators) {
    update.accelerators.push_back(DescribeAccelerator(node, index, /*all_ports=*/false));
  }
  unreported = {};
  return update;
}

const std::optional<AcceleratorConfig>& SimulatedRack::config(int accelerator) const {
  return accelerators_[accelerator].config;
}

void SimulatedRack::SetOpenWindows(int accelerator, uint32_t count) {
  accelerators_[accelerator].open_windows = count;
  nodes_[accelerator / rack_.accelerators_per_node].unreported.accelerators.insert(
      accelerator % rack_.accelerators_per_node);
}

void SimulatedRack::SetManagementAddress(int index, std::string address) {
  switches_[index].address = std::move(address);
}

std::optional<int> SimulatedRack::FindSwitch(const std::string& address) const {
  for (int index = 0; index < rack_.switches(); ++index) {
    if (switches_[index].address == address) return index;
  }
  return std::nullopt;
}

SwitchReport SimulatedRack::Connect(int index, std::optional<ElectionId> claim) {
  SwitchState& state = switches_[index];
  SwitchReport report{.whole = true,
                      .superseded = claim && *claim < state.election,
                      .term = state.election.first,
                      .identity = DescribeSwitch(index)};
  if (claim) state.election = std::max(state.election, *claim);
  for (size_t cable : state.cables) report.ports.push_back(DescribeSwitchPort(cable));
  const Tables& tables = state.tables;
  report.tables.vlans.insert(tables.vlans.begin(), tables.vlans.end());
  report.tables.access_vlans.insert(tables.access_vlans.begin(), tables.access_vlans.end());
  report.tables.static_macs.insert(tables.static_macs.begin(), tables.static_macs.end());
  report.tables.reduce_slots = tables.reduce_slots;
  state.unreported = {};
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
  // Writing a VLAN clears its slots.
  std::map<VlanId, uint16_t> slots = delta.reduce_slots;
  for (const auto& [vlan, name] : delta.vlans) {
    if (tables.reduce_slots.contains(vlan)) slots.try_emplace(vlan, 0);
  }
  Overlay(tables.reduce_slots, slots);
  std::erase_if(tables.reduce_slots, [](const auto& entry) { return entry.second == 0; });
  if (std::string error = ValidationError(tables); !error.empty()) {
    return {WriteResult::Outcome::kFailed, std::move(error)};
  }
  state.tables = std::move(tables);
  Overlay(state.unreported.tables.vlans, delta.vlans);
  Overlay(state.unreported.tables.access_vlans, delta.access_vlans);
  Overlay(state.unreported.tables.static_macs, delta.static_macs);
  Overlay(state.unreported.tables.reduce_slots, slots);
  return {};
}

std::optional<SwitchReport> SimulatedRack::TakeChanges(int index) {
  SwitchState& state = switches_[index];
  if (!state.unreported.identity && state.unreported.ports.empty() &&
      state.unreported.tables.empty()) {
    return std::nullopt;
  }
  SwitchChanges unreported = std::exchange(state.unreported, {});
  SwitchReport report{.tables = std::move(unreported.tables)};
  if (unreported.identity) report.identity = DescribeSwitch(index);
  for (int port : unreported.ports) report.ports.push_back(DescribeSwitchPort(state.cables[port]));
  return report;
}

void SimulatedRack::MarkChanged(size_t cable) {
  const Rack::Cable& ends = cables_[cable];
  nodes_[ends.node].unreported.accelerators.insert(ends.accelerator);
  nodes_[ends.node].unreported.cables.insert(cable);
  switches_[ends.switch_index].unreported.ports.insert(ends.switch_port);
}

void SimulatedRack::WipeNode(int node) {
  const int count = rack_.accelerators_per_node;
  std::fill_n(accelerators_.begin() + node * count, count, AcceleratorState{});
  nodes_[node].unreported = {};
}

void SimulatedRack::WipeSwitch(int index) {
  SwitchState& state = switches_[index];
  state.election = {};
  state.tables = {};
  state.unreported = {};
}

void SimulatedRack::SetNodePower(int node, bool on) {
  nodes_[node].on = on;
  if (!on) WipeNode(node);
  for (size_t cable = FirstCable(node, 0); cable < FirstCable(node + 1, 0); ++cable) {
    MarkChanged(cable);
  }
}

void SimulatedRack::SetSwitchPower(int index, bool on) {
  switches_[index].on = on;
  if (!on) WipeSwitch(index);
  for (size_t cable : switches_[index].cables) MarkChanged(cable);
}

void SimulatedRack::ReplaceNode(int node) {
  WipeNode(node);
  ++nodes_[node].replacements;
  nodes_[node].traits = NewNode(rack_);
  for (size_t cable = FirstCable(node, 0); cable < FirstCable(node + 1, 0); ++cable) {
    cable_states_[cable].node_end = NewPort();
    MarkChanged(cable);
  }
}

void SimulatedRack::ReplaceSwitch(int index) {
  WipeSwitch(index);
  ++switches_[index].replacements;
  switches_[index].traits = NewSwitch(rack_);
  for (size_t cable : switches_[index].cables) {
    cable_states_[cable].switch_end = NewPort();
    MarkChanged(cable);
  }
}

void SimulatedRack::SetSwitchTraits(int index, Traits traits) {
  switches_[index].traits = std::move(traits);
  switches_[index].unreported.identity = true;
}

void SimulatedRack::SetMtu(size_t cable, End end, uint32_t mtu) {
  cable_states_[cable].at(end).mtu = mtu;
  MarkChanged(cable);
}

void SimulatedRack::SetSpeed(size_t cable, End end, uint32_t mbps) {
  cable_states_[cable].at(end).speed_mbps = mbps;
  MarkChanged(cable);
}

void SimulatedRack::SetLldpQuirks(size_t cable, End sender, LldpQuirks quirks) {
  cable_states_[cable].at(sender).quirks = std::move(quirks);
  MarkChanged(cable);
}

void SimulatedRack::SetPlugged(size_t cable, bool plugged) {
  cable_states_[cable].plugged = plugged;
  MarkChanged(cable);
}

void SimulatedRack::SetLldp(size_t cable, bool heard) {
  cable_states_[cable].lldp = heard;
  MarkChanged(cable);
}

void SimulatedRack::SwapCables(size_t a, size_t b) {
  std::swap(cables_[a].switch_index, cables_[b].switch_index);
  std::swap(cables_[a].switch_port, cables_[b].switch_port);
  std::swap(cable_states_[a].switch_end, cable_states_[b].switch_end);
  for (size_t cable : {a, b}) {
    switches_[cables_[cable].switch_index].cables[cables_[cable].switch_port] = cable;
    MarkChanged(cable);
  }
}

}  // namespace ualink
