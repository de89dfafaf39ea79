// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace ualink::oc {

inline constexpr size_t kMaxPathDepth = 32;
inline constexpr size_t kMaxKeyBytes = 256;

struct PathElement {
  std::string name;
  std::vector<std::pair<std::string, std::string>> keys;

  bool operator==(const PathElement&) const = default;
};

// A gNMI path as somebody wrote it: it may hold wildcards, and may name nothing.
using Path = std::vector<PathElement>;

// Reads "/interfaces/interface[name=Ethernet1/1]/state". In a key, '\' escapes ']' and itself.
absl::StatusOr<Path> ParsePath(std::string_view text);
std::string FormatPath(const Path& path);

// "openconfig-vlan:switched-vlan" gives "switched-vlan".
std::string_view WithoutModule(std::string_view name);

}  // namespace ualink::oc
