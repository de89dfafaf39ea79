// SPDX-License-Identifier: Apache-2.0
#pragma once

// Tells a vPod's story from the events that name it.

#include "daemon/fabric/model/snapshot.h"
#include "daemon/manager/store/store.h"
#include "ualink/history/v1/history.pb.h"

namespace ualink::history {

// `now` is by the wall clock. `tenant` is empty unless the caller is a tenant.
absl::StatusOr<v1::VpodReport> GetVpodReport(const Snapshot& snapshot, const Store& store, Time now,
                                             const v1::GetVpodReportRequest& request,
                                             const std::string& tenant);

}  // namespace ualink::history
