// SPDX-License-Identifier: Apache-2.0
#include "common/net/tls/identity.h"

#include <algorithm>

#include "common/base/text.h"

namespace ualink::tls {

std::optional<Role> RoleNamed(std::string_view name) {
  const auto* found = std::ranges::find(kRoleNames, name);
  if (found == kRoleNames.end()) return std::nullopt;
  return static_cast<Role>(found - kRoleNames.begin());
}

std::string Describe(const Identity& identity) {
  return fmt::format("{} {}{}", NameOf(identity.role), Quoted(identity.name),
                     identity.slot ? fmt::format(" in slot {}", *identity.slot) : "");
}

}  // namespace ualink::tls
