// SPDX-License-Identifier: Apache-2.0
#pragma once

// Invariants over the simulated devices' tables. Each check throws if its invariant is broken.

#include <functional>
#include <map>
#include <string>

#include "tests/support/paths.h"
#include "tests/support/testbed.h"

namespace ualink {

// By name, the members of each vPod that callers were told exists.
using ExpectedVpods = std::map<std::string, IdSet>;

// What no change may end unless it is forced, and lists it as a loss.
struct InUse {
  std::map<int, VpodId> jobs;       // Accelerators with open windows, and the vPod that each holds.
  std::map<int, VlanId> own_vlans;  // By switch.
};
inline constexpr char kOwnVlanName[] = "own";

void Require(bool holds, const std::string& message);

// Adds a change that the manager has acknowledged.
void RecordChange(ExpectedVpods& expected, const Plan& plan);

// No accelerator, even one that cheats, has paths into two vPods, apart from those `excused`.
void CheckIsolation(const Testbed& bed, const std::function<bool(const Path&)>& excused);

// No vPod has a VLAN that a switch holds for an earlier one.
void CheckVlans(const Testbed& bed);

// No accelerator holds an encrypted vPod without encrypting.
void CheckNothingInTheClear(const Testbed& bed);

void CheckStillInUse(const Testbed& bed, const InUse& in_use);

// Once faults have settled: no vPod that lacks a path is called healthy, and nor is its domain.
// `works` may rule out paths that the devices' tables allow.
void CheckHealthIsTrue(const Testbed& bed, const std::function<bool(const Path&)>& works);

// The vPods are those promised, each with exactly its paths and a key that only its members have
// had, and nothing else is left. The stored events have no gap.
void CheckConverged(const Testbed& bed, const ExpectedVpods& expected);

}  // namespace ualink
