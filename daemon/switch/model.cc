// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/model.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <set>

#include "absl/time/clock.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/net/gnmi/keys.h"

namespace ualink::switchd {
namespace {

using enum oc::Field;
using MaybeValue = std::optional<oc::Value>;

constexpr std::array<std::pair<oc::Field, uint64_t Counters::*>, 10> kCounters = {{
    {kInOctets, &Counters::in_octets},
    {kInPackets, &Counters::in_packets},
    {kInErrors, &Counters::in_errors},
    {kInDiscards, &Counters::in_discards},
    {kInFcsErrors, &Counters::in_fcs_errors},
    {kOutOctets, &Counters::out_octets},
    {kOutPackets, &Counters::out_packets},
    {kOutErrors, &Counters::out_errors},
    {kOutDiscards, &Counters::out_discards},
    {kLinkTransitions, &Counters::link_transitions},
}};

// In whole seconds, so that it stays the same when the agent restarts.
uint64_t BootTime() {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  const absl::Time boot = absl::Now() - absl::DurationFromTimespec(uptime);
  return absl::ToUnixNanos(absl::FromUnixSeconds(absl::ToUnixSeconds(boot)));
}

MaybeValue If(bool present, oc::Value value) {
  if (!present) return std::nullopt;
  return value;
}

// Protobuf refuses a string that is not UTF-8, so a neighbour's raw bytes would break the stream.
MaybeValue Text(const std::string& text) { return If(!text.empty(), Printable(text)); }

uint64_t Number(VlanId vlan) { return vlan.value(); }

// Adds to `keys` those that the maps disagree on.
template <typename Map>
void AddDifferences(const Map& a, const Map& b, std::set<typename Map::key_type>& keys) {
  for (const auto& [one, other] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    for (const auto& [key, value] : *one) {
      const auto twin = other->find(key);
      if (twin == other->end() || twin->second != value) keys.insert(key);
    }
  }
}

}  // namespace

int64_t Now() { return absl::ToUnixNanos(absl::Now()); }

Model::Model(const Identity& identity, bool observe_only) : observe_only_(observe_only) {
  tree_.Put(kHostname, {}, identity.name);
  tree_.Put(kSoftwareVersion, {}, Version());
  tree_.Put(kBootTime, {}, BootTime());
  tree_.Put(kDomain, {}, identity.domain);
  tree_.Put(kProfile, {}, identity.profile);
  tree_.Put(kTray, {}, uint64_t{identity.position.tray});
  tree_.Put(kSlot, {}, uint64_t{identity.position.slot});

  const std::string instance(oc::kDefaultInstance);
  tree_.Put(kInstanceName, {instance}, instance);
  tree_.Put(kInstanceType, {instance}, "DEFAULT_INSTANCE");
  tree_.Put(kMacLearning, {instance}, If(!observe_only, false));
  tree_.Put(kObserveOnly, {}, If(observe_only, true));
  tree_.Put(kEngineSlots, {},
            If(identity.reduce_slots != 0 && !observe_only, uint64_t{identity.reduce_slots}));
}

// A port that could not be secured is of no use, so nobody should plan with it.
bool Model::IsUp(const Port& port) const { return port.carrier && (port.secured || observe_only_); }

ChangeBatch Model::Update(const BridgeChanges& changes, const SavedState& saved) {
  Put(kElectionIdHigh, {}, saved.election_id.high);
  Put(kElectionIdLow, {}, saved.election_id.low);

  std::set<VlanId> vlans;
  if (vlan_names_ != saved.vlan_names) {
    AddDifferences(vlan_names_, saved.vlan_names, vlans);
    vlan_names_ = saved.vlan_names;
  }
  AddDifferences(reduce_slots_, saved.reduce_slots, vlans);
  reduce_slots_ = saved.reduce_slots;
  const auto count_members = [&](const Port& port, int step) {
    for (const Membership& membership : port.vlans) {
      vlans.insert(membership.vlan);
      member_counts_[membership.vlan] += step;
    }
  };
  for (const auto& [name, port] : changes.ports) {
    const auto [entry, added] = tables_.ports.try_emplace(name);
    if (!added && port == entry->second) continue;
    std::optional<Port> old;
    if (!added) count_members(old.emplace(std::move(entry->second)), -1);
    if (port) {
      count_members(entry->second = *port, +1);
    } else {
      tables_.ports.erase(entry);
    }
    PutPort(name, old, port);
  }
  for (const VlanId vlan : vlans) PutVlan(vlan);
  for (const auto& [key, port] : changes.macs) PutMac(key, port, changes.learnt.contains(key));
  return TakeBatch();
}

ChangeBatch Model::Update(const LldpState& lldp) {
  Put(kChassisId, {}, Text(lldp.chassis_id));
  std::set<std::string> ports;
  AddDifferences(neighbors_, lldp.neighbors, ports);
  neighbors_ = lldp.neighbors;
  for (const std::string& port : ports) PutNeighbors(port);
  return TakeBatch();
}

void Model::Update(const std::map<std::string, Counters>& counters) {
  for (const auto& [port, values] : counters) {
    if (!tables_.ports.contains(port)) continue;
    const oc::Keys keys = {port};
    for (const auto& [field, member] : kCounters) tree_.Put(field, keys, values.*member);
  }
}

void Model::Put(oc::Field field, const oc::Keys& keys, MaybeValue value) {
  if (tree_.Put(field, keys, value)) batch_.items.push_back({field, keys, std::move(value)});
}

ChangeBatch Model::TakeBatch() {
  batch_.timestamp = Now();
  return std::exchange(batch_, {});
}

// `old` is what the tree shows now.
void Model::PutPort(const std::string& name, const std::optional<Port>& old,
                    const std::optional<Port>& port) {
  const oc::Keys keys = {name};
  PutPortVlans(keys, port);
  const auto link = [](const Port& one) {
    return std::tie(one.enabled, one.carrier, one.secured, one.mtu);
  };
  if (old && port && link(*old) == link(*port)) return;

  const bool exists = port.has_value();
  const Port shown = port.value_or(Port{});
  Put(kPortName, keys, If(exists, name));
  Put(kPortType, keys, If(exists, "ethernetCsmacd"));
  Put(kEnabled, keys, If(exists, shown.enabled));
  Put(kMtu, keys,
      If(exists, std::min<uint64_t>(uint64_t{shown.mtu} + oc::kEthernetHeaderBytes, UINT16_MAX)));
  Put(kAdminStatus, keys, If(exists, shown.enabled ? "UP" : "DOWN"));
  Put(kOperStatus, keys, If(exists, IsUp(shown) ? "UP" : "DOWN"));
  // The kernel keeps no such time, so it is known only for a change that we saw.
  if (!exists || (old && IsUp(*old) != IsUp(shown))) {
    Put(kLastChange, keys, If(exists, static_cast<uint64_t>(Now())));
  }
  Put(kLldpPortName, keys, If(exists, name));
  if (exists != old.has_value()) PutNeighbors(name);
  if (!exists) {
    for (const auto& [field, member] : kCounters) Put(field, keys, std::nullopt);
  }
}

// Whatever is not a plain access port shows as a trunk, so that no VLAN on it stays hidden.
void Model::PutPortVlans(const oc::Keys& keys, const std::optional<Port>& port) {
  std::vector<uint64_t> all;
  uint64_t native = 0;
  bool access = true;
  if (port) {
    for (const Membership& membership : port->vlans) {
      all.push_back(Number(membership.vlan));
      if (membership.pvid) native = Number(membership.vlan);
      access = access && membership.pvid && membership.untagged;
    }
  }
  Put(kInterfaceMode, keys, If(port.has_value(), access ? "ACCESS" : "TRUNK"));
  Put(kAccessVlan, keys, If(access && native != 0, native));
  Put(kNativeVlan, keys, If(!access && native != 0, native));
  Put(kTrunkVlans, keys, If(!access, std::move(all)));
}

// A neighbour keeps its ID while others come and go, so that no subscriber sees it missing, or
// mixed with another, halfway through a batch.
void Model::PutNeighbors(const std::string& port) {
  std::vector<LldpNeighbor> fresh;
  if (neighbors_.contains(port) && tables_.ports.contains(port)) fresh = neighbors_.at(port);
  std::vector<std::optional<LldpNeighbor>>& slots = shown_neighbors_[port];
  for (std::optional<LldpNeighbor>& slot : slots) {
    if (slot && std::erase(fresh, *slot) == 0) slot.reset();
  }
  for (LldpNeighbor& neighbor : fresh) {
    const auto free = std::ranges::find_if(slots, [](const auto& slot) { return !slot; });
    (free == slots.end() ? slots.emplace_back() : *free) = std::move(neighbor);
  }
  for (size_t i = 0; i < slots.size(); ++i) {
    const std::string id = std::to_string(i + 1);
    const LldpNeighbor neighbor = slots[i].value_or(LldpNeighbor{});
    const oc::Keys keys = {port, id};
    Put(kNeighborId, keys, If(slots[i].has_value(), id));
    Put(kNeighborChassisId, keys, Text(neighbor.chassis_id));
    Put(kNeighborPortId, keys, Text(neighbor.port_id));
    Put(kNeighborSystemName, keys, Text(neighbor.system_name));
  }
  if (!tables_.ports.contains(port)) shown_neighbors_.erase(port);
}

void Model::PutVlan(VlanId vlan) {
  const auto name = vlan_names_.find(vlan);
  const bool declared = name != vlan_names_.end();
  const oc::Keys keys = oc::VlanKeys(oc::kDefaultInstance, vlan);
  Put(kVlanId, keys, If(declared || member_counts_[vlan] > 0, Number(vlan)));
  Put(kVlanName, keys, declared ? Text(name->second) : std::nullopt);
  const auto slots = reduce_slots_.find(vlan);
  Put(kReduceSlots, keys,
      slots != reduce_slots_.end() ? MaybeValue(uint64_t{slots->second}) : std::nullopt);
}

void Model::PutMac(const MacKey& key, const std::optional<std::string>& port, bool learnt) {
  if (port) {
    tables_.macs[key] = *port;
  } else {
    tables_.macs.erase(key);
  }
  const oc::Keys keys = oc::MacKeys(oc::kDefaultInstance, key);
  Put(kMacAddress, keys, If(port.has_value(), std::string(keys[1])));
  Put(kMacVlan, keys, If(port.has_value(), Number(key.vlan)));
  Put(kMacType, keys, If(learnt, "DYNAMIC"));
  Put(kMacPort, keys, port);
}

}  // namespace ualink::switchd
