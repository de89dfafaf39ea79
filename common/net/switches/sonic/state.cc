// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/sonic/state.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/keys.h"
#include "common/net/gnmi/value.h"
#include "common/net/switches/sonic/port_names.h"

namespace ualink::sonic {
namespace {

// A counter that several rows name is their sum.
constexpr std::pair<oc::Field, const char*> kCounterNames[] = {
    {oc::Field::kInOctets, "SAI_PORT_STAT_IF_IN_OCTETS"},
    {oc::Field::kInPackets, "SAI_PORT_STAT_IF_IN_UCAST_PKTS"},
    {oc::Field::kInPackets, "SAI_PORT_STAT_IF_IN_NON_UCAST_PKTS"},
    {oc::Field::kInErrors, "SAI_PORT_STAT_IF_IN_ERRORS"},
    {oc::Field::kInDiscards, "SAI_PORT_STAT_IF_IN_DISCARDS"},
    {oc::Field::kOutOctets, "SAI_PORT_STAT_IF_OUT_OCTETS"},
    {oc::Field::kOutPackets, "SAI_PORT_STAT_IF_OUT_UCAST_PKTS"},
    {oc::Field::kOutPackets, "SAI_PORT_STAT_IF_OUT_NON_UCAST_PKTS"},
    {oc::Field::kOutErrors, "SAI_PORT_STAT_IF_OUT_ERRORS"},
    {oc::Field::kOutDiscards, "SAI_PORT_STAT_IF_OUT_DISCARDS"},
};

// A database that is down reads as empty, like a table with no entries. To tell them apart, the
// last read from each database is of a table that is never empty.
template <typename Map>
absl::StatusOr<Map> Required(TableName name, absl::StatusOr<Map> table) {
  if (!table.ok() || !table->empty()) return table;
  return absl::UnavailableError(
      fmt::format("its {} has no {}; it is starting, has several ASICs, or is not SONiC",
                  name.database, name.table));
}

absl::Status BadKey(TableName name, const std::string& key) {
  return absl::DataLossError(fmt::format("cannot use what the switch reports: {} has the key {}",
                                         name.table, Quoted(key)));
}

// "Vlan10"
std::optional<VlanId> ParseVlanName(std::string_view name) {
  return name.starts_with("Vlan") ? oc::ParseVlan(name.substr(4)) : std::nullopt;
}

// "Vlan10|Ethernet8", with that separator.
std::pair<std::optional<VlanId>, std::string> SplitKey(const std::string& key, char separator) {
  const size_t end = key.find(separator);
  if (end == std::string::npos) return {};
  return {ParseVlanName(key.substr(0, end)), key.substr(end + 1)};
}

absl::Status ReadConfiguration(const Database& database, State& state) {
  ASSIGN_OR_RETURN(const Table members, database.Read(kMembers));
  ASSIGN_OR_RETURN(const Table vlans, database.Read(kVlans));
  ASSIGN_OR_RETURN(const Table metadata, Required(kMetadata, database.Read(kMetadata)));
  state.hostname = Lookup(metadata, "localhost", "hostname");
  state.vlans.clear();
  for (const auto& [key, fields] : vlans) {
    const std::optional<VlanId> vlan = ParseVlanName(key);
    if (!vlan) return BadKey(kVlans, key);
    state.vlans[*vlan] = Lookup(fields, "description");
  }
  state.configured.clear();
  for (const auto& [key, fields] : members) {
    const auto [vlan, port] = SplitKey(key, '|');
    if (!vlan) return BadKey(kMembers, key);
    state.configured[port][*vlan] = Lookup(fields, "tagging_mode") == "untagged";
  }
  return absl::OkStatus();
}

// Members are read first, because the ports and VLANs that they refer to outlive them.
absl::Status ReadAsic(const Database& database, State& state) {
  ASSIGN_OR_RETURN(const Table members, database.Read(kAsicMembers));
  ASSIGN_OR_RETURN(const Table bridge_ports, database.Read(kAsicPorts));
  ASSIGN_OR_RETURN(const Table vlans, Required(kAsicVlans, database.Read(kAsicVlans)));
  ASSIGN_OR_RETURN(const Fields objects, Required(kPortObjects, database.ReadHash(kPortObjects)));
  Fields names;
  for (const auto& [port, object] : objects) {
    if (!object.empty()) names[object] = port;
  }

  state.programmed.clear();
  for (const auto& [key, member] : members) {
    const std::string bridge_port =
        "SAI_OBJECT_TYPE_BRIDGE_PORT:" + Lookup(member, "SAI_VLAN_MEMBER_ATTR_BRIDGE_PORT_ID");
    const std::string port =
        Lookup(names, Lookup(bridge_ports, bridge_port, "SAI_BRIDGE_PORT_ATTR_PORT_ID"));
    const std::optional<VlanId> vlan = oc::ParseVlan(
        Lookup(vlans, "SAI_OBJECT_TYPE_VLAN:" + Lookup(member, "SAI_VLAN_MEMBER_ATTR_VLAN_ID"),
               "SAI_VLAN_ATTR_VLAN_ID"));
    if (port.empty() || !vlan) continue;
    state.programmed[port][*vlan] = Lookup(member, "SAI_VLAN_MEMBER_ATTR_VLAN_TAGGING_MODE") ==
                                    "SAI_VLAN_TAGGING_MODE_UNTAGGED";
  }
  // A port channel leads to no accelerator, and its configuration is assumed to be in the ASIC.
  for (const auto& [port, vlans_of_port] : state.configured) {
    if (port.starts_with("PortChannel")) state.programmed[port] = vlans_of_port;
  }
  return absl::OkStatus();
}

absl::Status ReadAddresses(const Database& database, State& state) {
  ASSIGN_OR_RETURN(const Table entries, database.Read(kInstalledFdb));
  state.addresses.clear();
  state.learnt = {};
  for (const auto& [key, fields] : entries) {
    const auto [vlan, text] = SplitKey(key, ':');
    const std::optional<MacAddress> mac = oc::ParseMac(text);
    const std::string port = Lookup(fields, "port");
    if (Lookup(fields, "type") == "static") {
      if (!vlan || !mac) return BadKey(kInstalledFdb, key);
      state.addresses[{*vlan, *mac}] = port;
    } else if (vlan && mac) {
      state.learnt.Put({*vlan, *mac}, port);
    }
  }
  return absl::OkStatus();
}

absl::Status ReadSettings(const Database& database, State& state) {
  ASSIGN_OR_RETURN(state.neighbors, database.Read(kNeighbors));
  ASSIGN_OR_RETURN(std::string chassis_id, database.ReadField(kOwnChassis, "lldp_loc_chassis_id"));
  // SONiC rewrites this by deleting it first.
  if (!chassis_id.empty()) state.chassis_id = std::move(chassis_id);
  ASSIGN_OR_RETURN(const Table settings, database.Read(kSwitchSettings));
  state.floods =
      std::ranges::any_of(std::array{"unicast", "multicast", "broadcast"}, [&](const char* kind) {
        return Lookup(settings, "switch", fmt::format("fdb_{}_miss_packet_action", kind)) != "drop";
      });
  return absl::OkStatus();
}

}  // namespace

absl::Status ReadPorts(const Database& database, State& state) {
  ASSIGN_OR_RETURN(state.ports, Required(kPorts, database.Read(kPorts)));
  // SONiC's daemons signal to each other through these.
  state.ports.erase("PortConfigDone");
  state.ports.erase("PortInitDone");
  return absl::OkStatus();
}

absl::Status ReadAll(const Database& database, State& state) {
  RETURN_IF_ERROR(ReadConfiguration(database, state));
  RETURN_IF_ERROR(ReadAddresses(database, state));
  RETURN_IF_ERROR(ReadAsic(database, state));
  RETURN_IF_ERROR(ReadSettings(database, state));
  return ReadPorts(database, state);
}

absl::StatusOr<Table> ReadPortCounters(const Database& database,
                                       std::span<const std::string> ports) {
  ASSIGN_OR_RETURN(const Fields objects, database.ReadHash(kPortObjects));
  std::vector<std::string> keys;
  for (const std::string& port : ports) {
    if (std::string key = Lookup(objects, port); !key.empty()) keys.push_back(std::move(key));
  }
  if (keys.empty()) return Table();
  ASSIGN_OR_RETURN(Table by_object, database.ReadEntries(kCounters, keys));
  if (by_object.empty()) {
    return absl::NotFoundError("it keeps none; run `counterpoll port enable` on it");
  }
  Table counters;
  for (const std::string& port : ports) {
    if (auto entry = by_object.extract(Lookup(objects, port)))
      counters[port] = std::move(entry.mapped());
  }
  return counters;
}

absl::Status ReadCounters(const Database& database, switches::PortCounters& ports) {
  State state;
  RETURN_IF_ERROR(ReadPorts(database, state));
  const PortNames names(state.ports);
  std::vector<std::string> native;
  for (const auto& [port, values] : ports) native.push_back(names.Native(port));
  ASSIGN_OR_RETURN(const Table counters, ReadPortCounters(database, native));
  for (auto& [port, values] : ports) {
    const std::string key = names.Native(port);
    for (const auto& [field, name] : kCounterNames) {
      if (const auto number = oc::ParseNumber(Lookup(counters, key, name))) {
        values[field] += std::min(*number, UINT64_MAX - values[field]);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace ualink::sonic
