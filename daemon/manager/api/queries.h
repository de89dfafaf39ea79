// SPDX-License-Identifier: Apache-2.0
#pragma once

// The RPCs that only read: one overload of Query each, answered from one snapshot.

#include "absl/status/statusor.h"
#include "daemon/manager/api/messages.h"

namespace ualink {

absl::StatusOr<api::ListAcceleratorsResponse> Query(const Snapshot&,
                                                    const api::ListAcceleratorsRequest&);
absl::StatusOr<api::ListStationsResponse> Query(const Snapshot&, const api::ListStationsRequest&);
absl::StatusOr<api::ListLinksResponse> Query(const Snapshot&, const api::ListLinksRequest&);
absl::StatusOr<api::ListSwitchesResponse> Query(const Snapshot&, const api::ListSwitchesRequest&);
absl::StatusOr<api::ListTraysResponse> Query(const Snapshot&, const api::ListTraysRequest&);
absl::StatusOr<api::ListNodesResponse> Query(const Snapshot&, const api::ListNodesRequest&);
absl::StatusOr<api::ListVpodsResponse> Query(const Snapshot&, const api::ListVpodsRequest&);
absl::StatusOr<api::ListDrainsResponse> Query(const Snapshot&, const api::ListDrainsRequest&);

absl::StatusOr<api::Accelerator> Query(const Snapshot&, const api::GetAcceleratorRequest&);
absl::StatusOr<api::Station> Query(const Snapshot&, const api::GetStationRequest&);
absl::StatusOr<api::Link> Query(const Snapshot&, const api::GetLinkRequest&);
absl::StatusOr<api::Switch> Query(const Snapshot&, const api::GetSwitchRequest&);
absl::StatusOr<api::Tray> Query(const Snapshot&, const api::GetTrayRequest&);
absl::StatusOr<api::Node> Query(const Snapshot&, const api::GetNodeRequest&);
absl::StatusOr<api::Vpod> Query(const Snapshot&, const api::GetVpodRequest&);

// These take the whole snapshot. `caller` is empty, or the tenant that asks and sees only itself.
absl::StatusOr<api::ListTenantsResponse> Query(const Snapshot&, const api::ListTenantsRequest&,
                                               const std::string& caller);
absl::StatusOr<api::Tenant> Query(const Snapshot&, const api::GetTenantRequest&,
                                  const std::string& caller);

}  // namespace ualink
