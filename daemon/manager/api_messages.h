// SPDX-License-Identifier: Apache-2.0
#pragma once

// A snapshot's parts as the public API's messages.

#include <optional>

#include "daemon/fabric/refusal.h"
#include "daemon/fabric/snapshot.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink {

namespace api = fabric::v1;

api::ErrorReason ToApi(Reason reason);
api::Health ToApi(Health health);
api::LinkState ToApi(LinkState state);

api::Status DescribeStatus(const Snapshot& snapshot, const api::GetStatusRequest& request);
api::Accelerator DescribeAccelerator(const Snapshot& snapshot, const AcceleratorView& view);
std::vector<api::Station> DescribeStations(const Snapshot& snapshot, const AcceleratorView& view);
api::Link DescribeLink(const Snapshot& snapshot, const AcceleratorView& view, uint32_t port);
api::Switch DescribeSwitch(const SwitchView& view);
std::vector<api::Tray> DescribeTrays(const Snapshot& snapshot);
api::Node DescribeNode(const NodeView& view);
api::Vpod DescribeVpod(FabricId fabric, const VpodView& view);

}  // namespace ualink
