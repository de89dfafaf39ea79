// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/plan.h"

#include <algorithm>
#include <set>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/gnmi/keys.h"

namespace ualink::switchd {
namespace {

template <typename... Args>
absl::Status Refuse(fmt::format_string<Args...> format, Args&&... args) {
  return absl::FailedPreconditionError(fmt::format(format, std::forward<Args>(args)...));
}

// Checks a Change against the current tables, and lists its writes.
class Planner {
 public:
  Planner(const BridgeTables& tables, const std::map<VlanId, std::string>& vlan_names,
          const Change& change)
      : tables_(tables), vlan_names_(vlan_names), change_(change), delta_(change.tables) {}

  absl::Status Check() const {
    RETURN_IF_ERROR(CheckAccessVlans());
    RETURN_IF_ERROR(CheckDeletedVlans());
    RETURN_IF_ERROR(CheckNewMacs());
    return CheckRemainingMacs();
  }

  std::vector<Step> Steps() && {
    SetEnabledTo(false);
    RemoveMacs();
    LeaveVlans();
    SetMtus();
    JoinVlans();
    AddMacs();
    SetEnabledTo(true);
    return std::move(steps_);
  }

 private:
  const Membership* MembershipNow(const std::string& port, VlanId vlan) const {
    const auto found = tables_.ports.find(port);
    if (found == tables_.ports.end()) return nullptr;
    const auto membership = std::ranges::find(found->second.vlans, vlan, &Membership::vlan);
    return membership == found->second.vlans.end() ? nullptr : &*membership;
  }

  bool WillBeIn(const std::string& port, VlanId vlan) const {
    const auto access = delta_.access_vlans.find(port);
    if (access != delta_.access_vlans.end()) return access->second == vlan;
    return MembershipNow(port, vlan) != nullptr;
  }

  // A VLAN that somebody gave a port by hand exists too, though it has no name.
  bool WillExist(VlanId vlan) const {
    if (const auto named = delta_.vlans.find(vlan); named != delta_.vlans.end()) {
      return named->second.has_value();
    }
    return vlan_names_.contains(vlan) || std::ranges::any_of(tables_.ports, [&](const auto& port) {
             return MembershipNow(port.first, vlan) != nullptr;
           });
  }

  const std::string* PortNow(const MacKey& key) const {
    const auto entry = tables_.macs.find(key);
    return entry == tables_.macs.end() ? nullptr : &entry->second;
  }

  bool IsUnchanged(const MacKey& key, const std::optional<std::string>& port) const {
    const std::string* now = PortNow(key);
    return now == nullptr ? !port : port == *now;
  }

  absl::Status CheckAccessVlans() const {
    for (const auto& [port, vlan] : delta_.access_vlans) {
      if (!vlan) continue;
      if (!WillExist(*vlan)) {
        return Refuse("port {}: VLAN {} does not exist; create it in the same Set", port, *vlan);
      }
      if (!tables_.ports.at(port).secured) {
        return Refuse("port {} could not be locked in the bridge; see ualswitchd's log", port);
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckDeletedVlans() const {
    if (delta_.vlans.empty()) return absl::OkStatus();
    for (const auto& [name, port] : tables_.ports) {
      for (const Membership& membership : port.vlans) {
        const auto edit = delta_.vlans.find(membership.vlan);
        if (edit != delta_.vlans.end() && !edit->second && WillBeIn(name, membership.vlan)) {
          return Refuse("VLAN {} still has port {}; take it out in the same Set", membership.vlan,
                        name);
        }
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckNewMacs() const {
    size_t count = tables_.macs.size();
    for (const auto& [key, port] : delta_.static_macs) {
      if (PortNow(key) != nullptr) --count;
      if (!port) continue;
      ++count;
      if (WillBeIn(*port, key.vlan) || IsUnchanged(key, port)) continue;
      return Refuse("MAC {}: port {} is not in VLAN {}; set its access-vlan in the same Set",
                    oc::FormatMac(key.mac), Quoted(*port), key.vlan);
    }
    if (count <= std::max(kMaxStaticMacs, tables_.macs.size())) return absl::OkStatus();
    return absl::ResourceExhaustedError(
        fmt::format("a switch holds at most {} static MACs; delete some", kMaxStaticMacs));
  }

  // An orphan would come back to life, unasked, when its port next joined that VLAN.
  absl::Status CheckRemainingMacs() const {
    if (delta_.access_vlans.empty()) return absl::OkStatus();
    for (const auto& [key, port] : tables_.macs) {
      if (WillBeIn(port, key.vlan) || MembershipNow(port, key.vlan) == nullptr) continue;
      const auto edit = delta_.static_macs.find(key);
      if (edit != delta_.static_macs.end() && edit->second != port) continue;
      return Refuse("port {} still has MAC {} in VLAN {}; delete it in the same Set", port,
                    oc::FormatMac(key.mac), key.vlan);
    }
    return absl::OkStatus();
  }

  void SetEnabledTo(bool enabled) {
    for (const auto& [port, desired] : change_.enabled) {
      if (desired != enabled || tables_.ports.at(port).enabled == enabled) continue;
      steps_.push_back({port, SetEnabled{enabled}, SetEnabled{!enabled}});
    }
  }

  void SetMtus() {
    for (const auto& [port, mtu] : change_.mtus) {
      steps_.push_back({port, SetMtu{mtu}, SetMtu{tables_.ports.at(port).mtu}});
    }
  }

  void RemoveMacs() {
    for (const auto& [key, port] : delta_.static_macs) {
      const std::string* now = PortNow(key);
      if (now == nullptr || port == *now) continue;
      if (MembershipNow(*now, key.vlan) != nullptr) {
        steps_.push_back({*now, RemoveMac{key}, AddMac{key}});
      } else if (flushed_.emplace(*now, key.vlan).second) {
        steps_.push_back({*now, FlushOrphans{key.vlan}, std::nullopt});
      }
    }
  }

  void LeaveVlans() {
    for (const auto& [port, vlan] : delta_.access_vlans) {
      for (const Membership& old : tables_.ports.at(port).vlans) {
        if (old.vlan != vlan) steps_.push_back({port, LeaveVlan{old.vlan}, JoinVlan{old}});
      }
    }
  }

  void JoinVlans() {
    for (const auto& [port, vlan] : delta_.access_vlans) {
      if (!vlan) continue;
      const Membership access = {.vlan = *vlan};
      const Membership* old = MembershipNow(port, *vlan);
      if (old == nullptr) {
        steps_.push_back({port, JoinVlan{access}, LeaveVlan{*vlan}});
      } else if (*old != access) {
        steps_.push_back({port, JoinVlan{access}, JoinVlan{*old}});
      }
    }
  }

  void AddMacs() {
    for (const auto& [key, port] : delta_.static_macs) {
      if (port && !IsUnchanged(key, port)) steps_.push_back({*port, AddMac{key}, RemoveMac{key}});
    }
    if (flushed_.empty()) return;
    // A flush also took the orphans that were to stay.
    for (const auto& [key, port] : tables_.macs) {
      const auto edit = delta_.static_macs.find(key);
      const bool stays = edit == delta_.static_macs.end() || edit->second == port;
      if (stays && flushed_.contains({port, key.vlan}) && WillBeIn(port, key.vlan)) {
        steps_.push_back({port, AddMac{key}, RemoveMac{key}});
      }
    }
  }

  const BridgeTables& tables_;
  const std::map<VlanId, std::string>& vlan_names_;
  const Change& change_;
  const TableDelta& delta_;
  std::set<std::pair<std::string, VlanId>> flushed_;
  std::vector<Step> steps_;
};

struct Describer {
  const std::string& port;

  std::string operator()(const SetEnabled& action) const {
    return fmt::format("{} port {}", action.enabled ? "enable" : "disable", port);
  }
  std::string operator()(const SetMtu& action) const {
    return fmt::format("set the MTU of port {} to {}", port, action.mtu + oc::kEthernetHeaderBytes);
  }
  std::string operator()(const JoinVlan& action) const {
    return fmt::format("add port {} to VLAN {}", port, action.membership.vlan);
  }
  std::string operator()(const LeaveVlan& action) const {
    return fmt::format("take port {} out of VLAN {}", port, action.vlan);
  }
  std::string operator()(const AddMac& action) const {
    return fmt::format("add MAC {} to port {}", oc::FormatMac(action.key.mac), port);
  }
  std::string operator()(const RemoveMac& action) const {
    return fmt::format("remove MAC {} from port {}", oc::FormatMac(action.key.mac), port);
  }
  std::string operator()(const FlushOrphans& action) const {
    return fmt::format("remove the MACs of VLAN {} from port {}", action.vlan, port);
  }
};

}  // namespace

absl::StatusOr<std::vector<Step>> Plan(const BridgeTables& tables,
                                       const std::map<VlanId, std::string>& vlan_names,
                                       const Change& change) {
  Planner planner(tables, vlan_names, change);
  RETURN_IF_ERROR(planner.Check());
  return std::move(planner).Steps();
}

std::string Describe(const std::string& port, const Action& action) {
  return std::visit(Describer{port}, action);
}

}  // namespace ualink::switchd
