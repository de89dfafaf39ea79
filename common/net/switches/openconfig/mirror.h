// SPDX-License-Identifier: Apache-2.0
//
// Turns an OpenConfig target's notifications into the manager's SwitchReports.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "common/domain/devices.h"
#include "common/net/gnmi/tree.h"
#include "common/net/switches/gnmi/learnt_addresses.h"

namespace gnmi {
class Notification;
}

namespace ualink::openconfig {

// A switch with 1,024 ports and 16,384 MACs has about 35,000.
inline constexpr size_t kMaxValues = 131072;

// The leaves that the manager subscribes to.
std::span<const oc::Node* const> WatchedLeaves();

// A local copy of the target's watched leaves, kept up to date by one subscription. The target is
// untrusted: after an error, discard the mirror.
class Mirror {
 public:
  absl::Status Apply(const gnmi::Notification& notification);

  // Call this at sync_response, and TakeChanges() from then on.
  absl::StatusOr<SwitchReport> TakeWhole();
  // Nothing if nothing has changed.
  absl::StatusOr<std::optional<SwitchReport>> TakeChanges();

  // The name of the target's default network instance; settled by TakeWhole().
  const std::string& instance() const { return instance_; }

 private:
  oc::Tree& TreeOf(const oc::Node& leaf);
  void Put(const oc::Node& leaf, const oc::Keys& keys, const std::optional<oc::Value>& value);
  void Erase(const oc::Location& top);
  void UpdateLearntAddress(const oc::Keys& entry);
  bool IsLearnt(const oc::Keys& entry) const;

  absl::Status ReportTableEntry(oc::Field field, const oc::Keys& keys, TableDelta& tables) const;
  SwitchIdentity Identity() const;
  PortReport Port(const oc::Keys& keys) const;
  std::vector<Neighbor> NeighborsOf(const oc::Keys& port) const;
  std::string Text(oc::Field field, const oc::Keys& keys = {}) const;

  oc::Tree tree_;
  // Each MAC's port under state. The one under config, which a learnt entry lacks, is in `tree_`.
  oc::Tree state_ports_;
  switches::LearntAddresses learnt_;
  bool synchronized_ = false;
  std::vector<std::pair<oc::Field, oc::Keys>> changed_;
  std::string instance_{oc::kDefaultInstance};
};

}  // namespace ualink::openconfig
