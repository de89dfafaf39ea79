// SPDX-License-Identifier: Apache-2.0
#pragma once

// Converts the parts of a snapshot to the public API's messages.

#include <optional>

#include "absl/status/statusor.h"
#include "common/domain/refusal.h"
#include "daemon/fabric/model/losses.h"
#include "daemon/fabric/model/snapshot.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink {

namespace api = fabric::v1;

api::ErrorReason ToApi(Reason reason);
api::Health ToApi(Health health);
api::LinkState ToApi(LinkState state);

api::PartKind ToApi(PartKind kind);
api::EventKind ToApi(EventKind kind);

void SetTime(google::protobuf::Timestamp& out, Time time);
void SetFraction(api::Fraction& out, Fraction fraction);

absl::StatusOr<PartName> FromApi(const api::Part& part);
api::Part DescribePart(const PartName& part);
void SetConditions(google::protobuf::RepeatedPtrField<api::DeviceCondition>& out,
                   const std::vector<DeviceCondition>& conditions);
void SetLosses(google::protobuf::RepeatedPtrField<api::Loss>& out, const std::vector<Loss>& losses);
void SetDifferences(google::protobuf::RepeatedPtrField<api::Difference>& out,
                    const std::vector<Difference>& differences);

api::Status DescribeStatus(const Snapshot& snapshot, const api::GetStatusRequest& request);
api::Accelerator DescribeAccelerator(const Snapshot& snapshot, const AcceleratorView& view);
std::vector<api::Station> DescribeStations(const Snapshot& snapshot, const AcceleratorView& view);
api::Link DescribeLink(const Snapshot& snapshot, const AcceleratorView& view, uint32_t port);
api::Switch DescribeSwitch(const Snapshot& snapshot, const SwitchView& view);
std::vector<api::Tray> DescribeTrays(const Snapshot& snapshot);
api::Node DescribeNode(const Snapshot& snapshot, const NodeView& view);
api::Vpod DescribeVpod(FabricId fabric, const VpodView& view);
// One of `snapshot.tenants`.
api::Tenant DescribeTenant(const Snapshot& snapshot, const std::string& name);
api::DrainedPart DescribeDrain(const Snapshot& snapshot, PartId part);
api::Event DescribeEvent(const Event& event);

}  // namespace ualink
