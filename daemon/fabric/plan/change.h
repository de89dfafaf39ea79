// SPDX-License-Identifier: Apache-2.0
#pragma once

// What all changes have in common: etags, revisions, and when they are allowed.

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/text.h"
#include "common/domain/refusal.h"
#include "daemon/fabric/plan/requests.h"

namespace ualink {

struct Model;

// Each contains the fabric ID, so that none stays valid after the state directory is lost.
std::string VpodUid(FabricId fabric, VpodId vpod);
std::string VpodEtag(FabricId fabric, const VpodRecord& record);
std::string DomainEtag(const FabricRecord& fabric);
std::string EpochOf(const FabricRecord& fabric);

// Each must be the domain's, or that of a vPod which the request names.
absl::Status CheckEtags(const Model& model, const Request& request,
                        const std::vector<std::string>& etags);

absl::Status CheckAllowedNow(const Model& model, AllowedWhen when);

// Gives the plan's state its next revision. Each vPod that changes takes one of its own, so that no
// two have the same etag.
Revision TakeRevision(Plan& plan);

template <typename... Args>
absl::Status RefuseVpod(Reason reason, const std::string& name, fmt::format_string<Args...> format,
                        Args&&... args) {
  return Refuse(reason, fmt::format("vpod {}: {}", Quoted(name),
                                    fmt::format(format, std::forward<Args>(args)...)));
}

absl::Status NoSuchVpod(const std::string& name);
absl::Status RefuseKeyInPlainText(const std::string& name);

}  // namespace ualink
