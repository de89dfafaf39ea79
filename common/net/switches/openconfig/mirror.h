// SPDX-License-Identifier: Apache-2.0
//
// Turns an OpenConfig target's notifications into the manager's SwitchReports.
#pragma once

#include <bitset>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "common/domain/devices.h"
#include "common/net/gnmi/tree.h"
#include "common/net/switches/gnmi/learnt_addresses.h"

namespace gnmi {
class Notification;
}

namespace ualink::openconfig {

// A switch with 1,024 ports and 16,384 MACs has about 35,000.
inline constexpr size_t kMaxValues = 131072;
// One trunk's list of VLANs counts as one value, and may take 32 KiB.
inline constexpr size_t kMaxTrunks = 1024;

// requests.h tells what these are for.
struct ParkingVlan {
  bool suspended = false;  // If not, it takes only one port.
  std::set<std::string> ports;
};

// What a write must know of the target, beyond the manager's delta.
struct TargetTables {
  std::string instance;
  std::set<VlanId> vlans;
  std::map<std::string, std::set<VlanId>> trunks;  // Their lists may name VLANs that do not exist.
  std::map<VlanId, ParkingVlan> parking;
  bool has_static_macs = false;
  bool learns = true;
};

// A local copy of the target's watched leaves, kept up to date by one subscription. The target is
// untrusted: after an error, discard the mirror.
//
// Reports leave out the parking VLANs and the default VLAN: a port in one of them is in none.
class Mirror {
 public:
  absl::Status Apply(const gnmi::Notification& notification);

  // Call this at sync_response, and TakeChanges() from then on.
  absl::StatusOr<SwitchReport> TakeWhole();
  // Nothing if nothing has changed.
  absl::StatusOr<std::optional<SwitchReport>> TakeChanges();

  SwitchIdentity Identity() const;
  TargetTables Tables() const;
  // Whether it has ever sent a value of the leaf.
  bool HasShown(const oc::Node& leaf) const;

  // A target need not send deletes for a leaf that it samples. These find the values that it has
  // stopped repeating.
  void ExpectRepeats(const oc::Node& leaf);
  bool AllRepeated() const { return unrepeated_.empty(); }

 private:
  // The values under config, or those under state.
  struct Side {
    oc::Tree tree;
    std::bitset<oc::kFieldCount> shown;
  };

  Side& SideOf(const oc::Node& leaf) { return leaf.leaf->writable ? config_ : state_; }
  void Put(const oc::Node& leaf, const oc::Keys& keys, const std::optional<oc::Value>& value);
  void Erase(const oc::Location& top);
  void UpdateLearntAddress(const oc::Keys& entry);
  void UpdateParking(const oc::Keys& vlan);
  bool IsSuspendedByUs(const oc::Keys& vlan) const;
  // Another maker's, and not ualswitchd.
  bool IsOthers() const;
  bool IsLearnt(const oc::Keys& entry) const;
  bool IsHidden(VlanId vlan) const;

  // The value under state; or under config, if the target had none of the field's under state.
  const oc::Value* Find(oc::Field field, const oc::Keys& keys = {}) const;
  template <typename T>
  std::optional<T> Get(oc::Field field, const oc::Keys& keys = {}) const {
    const oc::Value* value = Find(field, keys);
    return value != nullptr ? std::optional(std::get<T>(*value)) : std::nullopt;
  }
  std::string Text(oc::Field field, const oc::Keys& keys = {}) const;
  // Visits the keys of each of the field's values on either side, so some of them twice.
  template <typename Visit>
  void ForEachKeys(oc::Field field, Visit visit) const {
    for (const Side* side : {&config_, &state_}) {
      for (const auto& [keys, value] : side->tree.values(field)) visit(keys);
    }
  }

  absl::Status ReportTableEntry(oc::Field field, const oc::Keys& keys, TableDelta& tables) const;
  PortReport Port(const oc::Keys& keys) const;
  std::vector<Neighbor> NeighborsOf(const oc::Keys& port) const;
  std::set<VlanId> TrunkVlansOf(const oc::Keys& port) const;

  Side config_;
  Side state_;
  std::bitset<oc::kFieldCount> only_state_;  // The fields that had values there at sync_response.
  std::set<VlanId> parking_;
  switches::LearntAddresses learnt_;
  bool synchronized_ = false;
  std::vector<std::pair<oc::Field, oc::Keys>> changed_;
  std::set<oc::Location> unrepeated_;
  std::string instance_{oc::kDefaultInstance};  // The default one, whatever its name.
};

}  // namespace ualink::openconfig
