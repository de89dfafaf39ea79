// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "common/base/yaml_file.h"
#include "common/domain/ids.h"

namespace ualink::switches {

// How the manager gets into one switch.
struct Access {
  enum class Dialect { kOpenConfig, kSonic };
  enum class Login { kPassword, kToken };

  std::optional<Dialect> dialect;  // Without it, Capabilities decides.
  std::string user;                // Without it, there is no login.
  std::string password_file;
  Login login = Login::kPassword;
  VlanId highest_vlan{4094};  // Of the manager's range.
};

// A password goes only to a switch that the operator has listed, never to one that LLDP names.
struct AccessList {
  std::map<std::string, Access> listed;  // by address

  Access For(const std::string& address) const {
    const auto entry = listed.find(address);
    return entry == listed.end() ? Access() : entry->second;
  }
};

// From one entry of the key "switches".
Access ReadAccess(YamlMap& entry);

inline constexpr size_t kMaxPasswordBytes = 1024;

// The file's one line. No error repeats any of it.
absl::StatusOr<std::string> ReadPassword(const std::string& path);

}  // namespace ualink::switches
