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

size_t EntryCount(TableName table, const State& state) {
  if (table == kVlans) return state.vlans.size();
  size_t count = 0;
  for (const auto& [port, vlans] : state.configured) count += vlans.size();
  return count;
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
  Edits edits;
  for (const auto& [port, vlans] : members) {
    const auto desired = delta.access_vlans.find(port);
    if (desired == delta.access_vlans.end()) continue;
    for (const auto& [vlan, untagged] : vlans) {
      if (desired->second == vlan && untagged) continue;
      edits.push_back({kMembers, {MemberKey(vlan, port)}, std::nullopt});
    }
  }
  for (const auto& [vlan, name] : delta.vlans) {
    if (!name && state.vlans.contains(vlan))
      edits.push_back({kVlans, {VlanKey(vlan)}, std::nullopt});
  }
  return edits;
}

Edits JoinVlans(const TableDelta& delta, const State& state, const Members& members) {
  Edits edits;
  for (const auto& [vlan, name] : delta.vlans) {
    if (!name) continue;
    const auto existing = state.vlans.find(vlan);
    if (existing == state.vlans.end()) {
      const Fields entry = {{"vlanid", fmt::to_string(vlan)}, {"description", *name}};
      edits.push_back({kVlans, {VlanKey(vlan)}, ToJson(entry)});
    } else if (existing->second != *name) {
      edits.push_back({kVlans, {VlanKey(vlan), "description"}, ToJson(*name)});
    }
  }
  for (const auto& [port, vlan] : delta.access_vlans) {
    if (vlan && !(members.contains(port) && members.at(port).contains(*vlan))) {
      const Fields entry = {{"tagging_mode", "untagged"}};
      edits.push_back({kMembers, {MemberKey(*vlan, port)}, ToJson(entry)});
    }
  }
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

// SONiC makes a JSON patch of a Set to CONFIG_DB, where an empty table may not exist. So a table
// is deleted with its last entry, and created with its first.
Edits Pack(std::span<const Edit> edits, const State& state) {
  Edits packed;
  while (!edits.empty()) {
    const TableName table = edits.front().table;
    const auto other =
        std::ranges::find_if(edits, [&](const Edit& edit) { return edit.table != table; });
    const std::span<const Edit> own(edits.begin(), other);
    edits = edits.subspan(own.size());
    const bool adds = own.front().json.has_value();
    if (table == kRequestedFdb || EntryCount(table, state) != (adds ? 0 : own.size())) {
      packed.insert(packed.end(), own.begin(), own.end());
    } else if (adds) {
      std::vector<std::string> entries;
      for (const Edit& edit : own) entries.push_back(ToJson(edit.path[0]) + ':' + *edit.json);
      packed.push_back({table, {}, fmt::format("{{{}}}", fmt::join(entries, ","))});
    } else {
      packed.push_back({table, {}, std::nullopt});
    }
  }
  return packed;
}

Edit SavingEdit(const State& state) {
  return {kMetadata, {"localhost", "hostname"}, ToJson(state.hostname)};
}

Edit NoOpEdit() { return {kRequestedFdb, {AddressKey({VlanId(4095), {}})}, std::nullopt}; }

}  // namespace ualink::sonic
