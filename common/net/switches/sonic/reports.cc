// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/sonic/reports.h"

#include <algorithm>

#include "common/net/gnmi/value.h"
#include "common/net/switches/sonic/port_names.h"

namespace ualink::sonic {
namespace {

uint32_t Number(const Fields& fields, std::string_view name) {
  const uint64_t number = oc::ParseNumber(Lookup(fields, name)).value_or(0);
  return number <= UINT32_MAX ? static_cast<uint32_t>(number) : 0;
}

bool Learns(const Table::value_type& port) {
  const std::string mode = Lookup(port.second, "learn_mode");
  return mode != "disable" && mode != "drop";
}

SwitchIdentity Identity(const State& state) {
  SwitchIdentity identity = {
      .name = Printable(state.hostname),
      .chassis_id = Printable(state.chassis_id),
      .dialect = "sonic",
      .warnings = {"does not lock its ports, so a member can send as another of its vPod"},
      .unlocked_ports = true,
      .saves_tables = true};
  if (!state.version.empty()) identity.versions["software"] = Printable(state.version);
  if (state.floods) identity.warnings.emplace_back("floods within each vPod");
  if (std::ranges::any_of(state.ports, Learns)) identity.warnings.emplace_back("learns addresses");
  return identity;
}

// SONiC's table has room for one neighbour a port.
std::vector<Neighbor> NeighborsOf(const State& state, const std::string& port) {
  const auto text = [&](std::string_view field) {
    return Printable(Lookup(state.neighbors, port, field));
  };
  Neighbor neighbor = {.chassis_id = text("lldp_rem_chassis_id"),
                       .port_id = text("lldp_rem_port_id"),
                       .system_name = text("lldp_rem_sys_name")};
  // SONiC writes an entry one field at a time.
  if (neighbor.chassis_id.empty() || neighbor.port_id.empty()) return {};
  return {std::move(neighbor)};
}

// While the configuration and the ASIC disagree, the port is neither in its VLAN nor out of it.
VlanId AccessVlan(const State& state, const std::string& port) {
  const auto configured = state.configured.find(port);
  const auto programmed = state.programmed.find(port);
  if (configured == state.configured.end() || programmed == state.programmed.end() ||
      configured->second != programmed->second || configured->second.size() != 1) {
    return kSeveralVlans;
  }
  const auto [vlan, untagged] = *configured->second.begin();
  return untagged ? vlan : kSeveralVlans;
}

std::set<VlanId> TrunkVlans(const State& state, const std::string& port) {
  std::set<VlanId> vlans;
  if (AccessVlan(state, port) != kSeveralVlans) return vlans;
  for (const Members* members : {&state.configured, &state.programmed}) {
    if (!members->contains(port)) continue;
    for (const auto& [vlan, untagged] : members->at(port)) vlans.insert(vlan);
  }
  return vlans;
}

}  // namespace

SwitchReport WholeReport(const State& state) {
  const PortNames names(state.ports);
  SwitchReport report{.whole = true, .identity = Identity(state)};
  for (const auto& [port, fields] : state.ports) {
    report.ports.push_back({.name = names.Shown(port),
                            .carrier = Lookup(fields, "oper_status") == "up",
                            .speed_mbps = Number(fields, "speed"),
                            .mtu = Number(fields, "mtu"),
                            .neighbors = NeighborsOf(state, port),
                            .address = state.learnt.OnlyOneAt(port),
                            .trunk_vlans = TrunkVlans(state, port)});
  }
  TableDelta& tables = report.tables;
  for (const auto& [vlan, description] : state.vlans) tables.vlans[vlan] = Printable(description);
  for (const Members* members : {&state.configured, &state.programmed}) {
    for (const auto& [port, vlans] : *members) {
      tables.access_vlans[names.Shown(port)] = AccessVlan(state, port);
    }
  }
  for (const auto& [key, port] : state.addresses) tables.static_macs[key] = names.Shown(port);
  return report;
}

}  // namespace ualink::sonic
