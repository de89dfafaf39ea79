// SPDX-License-Identifier: Apache-2.0
#pragma once

// The public API's changes: each turns its request into the reconciler's, and the plan into its
// response.

#include <string>

#include "absl/status/statusor.h"
#include "daemon/manager/api/messages.h"

namespace ualink {

class Manager;

// Defined for the request of each change, with its response. `caller` is for the record, and
// `tenant` is empty unless the caller is one.
template <typename Response, typename ApiRequest>
absl::StatusOr<Response> MakeChange(Manager& manager, const std::string& caller,
                                    const std::string& tenant, const ApiRequest& request);

absl::StatusOr<api::BackupResponse> MakeBackup(Manager& manager, const api::BackupRequest& request);

}  // namespace ualink
