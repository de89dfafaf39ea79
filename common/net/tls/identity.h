// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ualink::tls {

enum class Role { kAdmin, kViewer, kTenant, kNode, kManager, kSwitch };
inline constexpr std::array<std::string_view, 6> kRoleNames = {"admin", "viewer",  "tenant",
                                                               "node",  "manager", "switch"};

inline std::string_view NameOf(Role role) { return kRoleNames[static_cast<size_t>(role)]; }
std::optional<Role> RoleNamed(std::string_view name);

// Who a certificate says that its holder is.
struct Identity {
  Role role = Role::kViewer;
  std::string name;
  std::optional<uint16_t> slot;  // a node has one, and nobody else
  std::string domain;            // the only one in which it is good; empty for all

  bool SameHolder(const Identity& other) const {
    return role == other.role && name == other.name && slot == other.slot;
  }
  bool GoodIn(const std::string& place) const {
    return domain.empty() || place.empty() || domain == place;
  }
  bool operator==(const Identity&) const = default;
};

// Such as: node "node3" in slot 3. It leaves out the domain.
std::string Describe(const Identity& identity);

}  // namespace ualink::tls
