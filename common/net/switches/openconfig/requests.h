// SPDX-License-Identifier: Apache-2.0
//
// Builds the manager's requests, with the encodings and models that the target's Capabilities list.
#pragma once

#include <string_view>

#include "common/domain/devices.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::openconfig {

// Whether it lists ualink-switch.yang.
bool HasOwnModel(const gnmi::CapabilityResponse& capabilities);

// How much to subscribe to. The extras are learnt addresses and the leaves behind warnings.
// kNoAddresses leaves out the static addresses too.
enum class SubscriptionScope { kEverything, kNoExtras, kNoAddresses };

gnmi::SubscribeRequest MakeSubscription(const gnmi::CapabilityResponse& capabilities,
                                        SubscriptionScope scope);

// These read once. Only a target with our own model shows its highest election ID.
gnmi::SubscribeRequest MakeTermQuery(const gnmi::CapabilityResponse& capabilities);
gnmi::SubscribeRequest MakeCounterQuery(const gnmi::CapabilityResponse& capabilities);

void FillSet(const gnmi::CapabilityResponse& capabilities, std::string_view instance,
             const TableDelta& delta, bool stop_learning, gnmi::SetRequest& request);

}  // namespace ualink::openconfig
