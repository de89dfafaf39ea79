// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/memory_bridge.h"

#include <algorithm>
#include <utility>

namespace ualink::switchd {
namespace {

// Each call says whether Linux would take the write.
struct PortWriter {
  const std::string& name;
  Port& port;
  BridgeTables& tables;
  BridgeChanges& changes;

  bool IsIn(VlanId vlan) const {
    return std::ranges::count(port.vlans, vlan, &Membership::vlan) != 0;
  }
  bool NotePort() const {
    changes.ports[name] = port;
    return true;
  }
  void Leave(VlanId vlan) const {
    std::erase_if(port.vlans,
                  [&](const Membership& membership) { return membership.vlan == vlan; });
  }

  bool operator()(const SetEnabled& write) const {
    port.enabled = write.enabled;
    return NotePort();
  }
  bool operator()(const SetMtu& write) const {
    port.mtu = write.mtu;
    return NotePort();
  }
  bool operator()(const JoinVlan& write) const {
    const Membership& joined = write.membership;
    Leave(joined.vlan);
    for (Membership& other : port.vlans) other.pvid = other.pvid && !joined.pvid;
    port.vlans.insert(std::ranges::lower_bound(port.vlans, joined.vlan, {}, &Membership::vlan),
                      joined);
    return NotePort();
  }
  bool operator()(const LeaveVlan& write) const {
    Leave(write.vlan);
    return NotePort();
  }
  bool operator()(const AddMac& write) const {
    if (!IsIn(write.key.vlan)) return false;
    changes.macs[write.key] = tables.macs[write.key] = name;
    return true;
  }
  bool operator()(const RemoveMac& write) const {
    if (!IsIn(write.key.vlan) || tables.macs.erase(write.key) == 0) return false;
    changes.macs[write.key] = std::nullopt;
    return true;
  }
  bool operator()(const FlushOrphans& write) const {
    std::erase_if(tables.macs, [&](const auto& entry) {
      const bool flushed = entry.second == name && entry.first.vlan == write.vlan;
      if (flushed) changes.macs[entry.first] = std::nullopt;
      return flushed;
    });
    return true;
  }
};

}  // namespace

absl::StatusOr<BridgeChanges> MemoryBridge::TakeChanges() {
  const std::lock_guard lock(mutex_);
  return std::exchange(changes_, {});
}

absl::Status MemoryBridge::Apply(const std::string& port, const Action& action) {
  const std::lock_guard lock(mutex_);
  const bool done = std::visit(PortWriter{port, tables_.ports.at(port), tables_, changes_}, action);
  return done ? absl::OkStatus() : absl::AbortedError("Invalid argument");
}

absl::StatusOr<std::map<std::string, Counters>> MemoryBridge::ReadCounters() {
  const std::lock_guard lock(mutex_);
  std::map<std::string, Counters> counters;
  for (const auto& [name, port] : tables_.ports)
    counters.emplace_hint(counters.end(), name, Counters{});
  return counters;
}

void MemoryBridge::SetLink(const std::string& port, bool carrier, uint32_t mtu) {
  const std::lock_guard lock(mutex_);
  Port& held =
      tables_.ports.try_emplace(port, Port{.enabled = true, .secured = true}).first->second;
  held.carrier = carrier;
  held.mtu = mtu;
  changes_.ports[port] = held;
}

void MemoryBridge::Edit(const std::function<void(BridgeTables&)>& edit) {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, port] : tables_.ports) changes_.ports[name] = std::nullopt;
  for (const auto& [key, port] : tables_.macs) changes_.macs[key] = std::nullopt;
  edit(tables_);
  for (const auto& [name, port] : tables_.ports) changes_.ports[name] = port;
  for (const auto& [key, port] : tables_.macs) changes_.macs[key] = port;
}

BridgeTables MemoryBridge::tables() const {
  const std::lock_guard lock(mutex_);
  return tables_;
}

}  // namespace ualink::switchd
