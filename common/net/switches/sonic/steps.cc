// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/sonic/steps.h"

#include <algorithm>

#include "common/net/gnmi/keys.h"

namespace ualink::sonic {
namespace {

using Edits = std::vector<Edit>;

std::string VlanKey(VlanId vlan) { return fmt::format("Vlan{}", vlan); }

std::string MemberKey(VlanId vlan, const std::string& port) { return VlanKey(vlan) + '|' + port; }

std::string AddressKey(const MacKey& key) {
  std::string mac = oc::FormatMac(key.mac);
  std::ranges::replace(mac, ':', '-');
  return VlanKey(key.vlan) + ':' + mac;
}

// SONiC makes a JSON patch of a Set to CONFIG_DB, where an empty table may not exist. So a table
// is deleted with its last entry, and created with its first.
void Remove(TableName table, const std::vector<std::string>& keys, size_t entry_count,
            Edits& edits) {
  if (!keys.empty() && keys.size() == entry_count)
    return edits.push_back({table, {}, std::nullopt});
  for (const std::string& key : keys) edits.push_back({table, {key}, std::nullopt});
}

void Add(TableName table, const Table& entries, bool table_exists, Edits& edits) {
  if (!entries.empty() && !table_exists) return edits.push_back({table, {}, ToJson(entries)});
  for (const auto& [key, fields] : entries) edits.push_back({table, {key}, ToJson(fields)});
}

// Includes the addresses that move to another port.
Edits RemoveAddresses(const TableDelta& delta, const State& state) {
  Edits edits;
  for (const auto& [key, port] : delta.static_macs) {
    const auto existing = state.addresses.find(key);
    if (existing != state.addresses.end() && existing->second != port) {
      edits.push_back({kRequestedFdb, {AddressKey(key)}, std::nullopt});
    }
  }
  return edits;
}

// A tagged member leaves even the VLAN that it is to be in: SONiC ignores a change of tagging.
Edits LeaveVlans(const TableDelta& delta, const State& state, const Members& members) {
  std::vector<std::string> leaving;
  size_t entry_count = 0;
  for (const auto& [port, vlans] : members) {
    entry_count += vlans.size();
    const auto desired = delta.access_vlans.find(port);
    if (desired == delta.access_vlans.end()) continue;
    for (const auto& [vlan, untagged] : vlans) {
      if (desired->second != vlan || !untagged) leaving.push_back(MemberKey(vlan, port));
    }
  }
  std::vector<std::string> ending;
  for (const auto& [vlan, name] : delta.vlans) {
    if (!name && state.vlans.contains(vlan)) ending.push_back(VlanKey(vlan));
  }
  Edits edits;
  Remove(kMembers, leaving, entry_count, edits);
  Remove(kVlans, ending, state.vlans.size(), edits);
  return edits;
}

Edits JoinVlans(const TableDelta& delta, const State& state, const Members& members) {
  Edits edits;
  Table vlans;
  for (const auto& [vlan, name] : delta.vlans) {
    if (!name) continue;
    const auto existing = state.vlans.find(vlan);
    if (existing == state.vlans.end()) {
      vlans[VlanKey(vlan)] = {{"vlanid", fmt::to_string(vlan)}, {"description", *name}};
    } else if (existing->second != *name) {
      edits.push_back({kVlans, {VlanKey(vlan), "description"}, ToJson(*name)});
    }
  }
  Table joining;
  for (const auto& [port, vlan] : delta.access_vlans) {
    if (vlan && !(members.contains(port) && members.at(port).contains(*vlan))) {
      joining[MemberKey(*vlan, port)]["tagging_mode"] = "untagged";
    }
  }
  Add(kVlans, vlans, !state.vlans.empty(), edits);
  Add(kMembers, joining, !members.empty(), edits);
  return edits;
}

Edits AddAddresses(const TableDelta& delta, const State& state) {
  Edits edits;
  for (const auto& [key, port] : delta.static_macs) {
    const auto existing = state.addresses.find(key);
    if (port && (existing == state.addresses.end() || existing->second != port)) {
      const Fields entry = {{"port", *port}, {"type", "static"}};
      edits.push_back({kRequestedFdb, {AddressKey(key)}, ToJson(entry)});
    }
  }
  return edits;
}

Edits Plan(Step step, const TableDelta& delta, const State& state, const Members& members) {
  switch (step) {
    case Step::kRemoveAddresses:
      return RemoveAddresses(delta, state);
    case Step::kLeaveVlans:
      return LeaveVlans(delta, state, members);
    case Step::kJoinVlans:
      return JoinVlans(delta, state, members);
    case Step::kAddAddresses:
      break;
  }
  return AddAddresses(delta, state);
}

}  // namespace

Edits EditsFor(Step step, const TableDelta& delta, const State& state) {
  return Plan(step, delta, state, state.configured);
}

bool IsDone(Step step, const TableDelta& delta, const State& state) {
  return EditsFor(step, delta, state).empty() && Plan(step, delta, state, state.programmed).empty();
}

Edit NoOpEdit() { return {kRequestedFdb, {AddressKey({VlanId(4095), {}})}, std::nullopt}; }

}  // namespace ualink::sonic
