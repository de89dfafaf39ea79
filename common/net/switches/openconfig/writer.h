// SPDX-License-Identifier: Apache-2.0
//
// Writes to another maker's target. That may refuse what it lacks, or accept and ignore it, so the
// first write of each kind is read back.
#pragma once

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
  absl::Status Write(TableDelta delta, TargetTables tables, const Set& set);

 private:
  absl::Status Send(const TableDelta& delta, const std::string& instance, const Set& set);
  absl::Status VacateParking(const TableDelta& delta, TargetTables& tables, const Set& set);
  // Gives a parking VLAN to each port that the delta leaves without one.
  absl::Status ParkLeavers(TableDelta& delta, TargetTables& tables, const Set& set);
  // Nothing if the target cannot suspend a VLAN.
  absl::StatusOr<std::optional<VlanId>> FindOrMakeSuspendedVlan(TargetTables& tables,
                                                                const Set& set);
  absl::Status CheckVlans(const TableDelta& delta, const std::string& instance);
  absl::Status StopLearning(const TargetTables& tables, const Set& set);
  // Whether the target shows what it has just accepted. Once it has, the field is not read again.
  absl::StatusOr<bool> Shows(oc::Field field, const oc::Keys& keys, const oc::Value& value);

  switches::Connection& connection_;
  const gnmi::CapabilityResponse& capabilities_;
  const Support& support_;
  const VlanId highest_vlan_;
  std::set<oc::Field> proven_;
  bool cannot_suspend_ = false;
};

}  // namespace ualink::openconfig
