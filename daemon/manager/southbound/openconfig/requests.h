// SPDX-License-Identifier: Apache-2.0
//
// What the manager asks of a target, in a form that the target has said it takes.
#pragma once

#include <string_view>

#include "common/domain/devices.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::openconfig {

// Whether it lists ualink-switch.yang.
bool HasOwnModel(const gnmi::CapabilityResponse& capabilities);

// The extras are what the manager can do without: learnt addresses, and the grounds for warnings.
enum class Reach { kEverything, kNoExtras, kNoAddresses };

gnmi::SubscribeRequest MakeSubscription(const gnmi::CapabilityResponse& capabilities, Reach reach);

// These read once. Only a target with our own model shows its highest election ID.
gnmi::SubscribeRequest MakeTermQuery(const gnmi::CapabilityResponse& capabilities);
gnmi::SubscribeRequest MakeCounterQuery(const gnmi::CapabilityResponse& capabilities);

void FillSet(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
             const TableDelta& delta, bool stop_learning, gnmi::SetRequest& request);

}  // namespace ualink::openconfig
