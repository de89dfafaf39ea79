// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/common/address.h"
#include "daemon/fabric/devices.h"

namespace ualink::switchd {

struct Identity {
  std::string name;
  std::string domain;
  std::string profile;
  SwitchPosition position;
};

struct Config {
  Identity identity;
  std::string bridge;
  std::vector<std::string> port_patterns;
  Address listen;
  std::string lldpd_socket;
  std::string runtime_dir;
};

// Unless `insecure` or the file allows it, an address that other machines can reach is refused.
absl::StatusOr<Config> LoadConfig(const std::string& path, bool insecure);

}  // namespace ualink::switchd
