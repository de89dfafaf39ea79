// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace grpc {
class ServerContext;
}  // namespace grpc

namespace ualink {

struct Group {
  gid_t id = 0;
  std::string name;
};

// With a group, only root and its members may make changes, and so nobody over TCP. Without one,
// whoever reaches a listener may. It holds for the whole process: call it before any server starts.
void RestrictChangesTo(std::optional<Group> admins);

// Call this from the handler of each change. Gives who asks, as text for the record, or
// PERMISSION_DENIED.
absl::StatusOr<std::string> AuthorizeChange(const grpc::ServerContext& context);

}  // namespace ualink
