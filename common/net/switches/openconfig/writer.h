// SPDX-License-Identifier: Apache-2.0
//
// Writes to another maker's target. That may refuse what it lacks, or accept and ignore it, so the
// first write of each kind is read back.
#pragma once

#include <atomic>
#include <set>

#include "common/net/switches/gnmi/dialect.h"
#include "common/net/switches/openconfig/mirror.h"
#include "common/net/switches/openconfig/support.h"

namespace ualink::openconfig {

class Writer {
 public:
  using Set = switches::Dialect::Set;

  // The references outlive it.
  Writer(switches::Connection& connection, const gnmi::CapabilityResponse& capabilities,
         const Support& support, VlanId highest_vlan)
      : connection_(connection),
        capabilities_(capabilities),
        support_(support),
        highest_vlan_(highest_vlan) {}

  // As Dialect::Write.
  absl::Status Write(TableDelta delta, const TargetTables& tables, const Set& set);
  // False once it is known that the target cannot suspend a VLAN. Any thread may ask.
  bool parks() const { return support_.Configures(oc::Field::kVlanStatus) && !parking_failed_; }

 private:
  absl::Status ParkLeavers(TableDelta& delta, const TargetTables& tables, const Set& set);
  absl::StatusOr<std::optional<VlanId>> MakeParkingVlan(const TableDelta& delta,
                                                        const TargetTables& tables, const Set& set);
  absl::Status CheckVlans(const TableDelta& delta, const std::string& instance);
  absl::Status StopLearning(const TargetTables& tables, const Set& set);
  // Whether the target shows what it has just accepted. Once it has, the field is not read again.
  absl::StatusOr<bool> Shows(oc::Field field, const oc::Keys& keys, const oc::Value& value);

  switches::Connection& connection_;
  const gnmi::CapabilityResponse& capabilities_;
  const Support& support_;
  const VlanId highest_vlan_;
  std::set<oc::Field> proven_;
  std::atomic<bool> parking_failed_ = false;
};

}  // namespace ualink::openconfig
