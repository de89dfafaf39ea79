// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/common/address.h"
#include "daemon/fabric/settings.h"
#include "daemon/manager/caller.h"

namespace ualink {

inline constexpr char kMetricsNeedTcp[] = "Prometheus dials no Unix socket; give HOST:PORT";

struct ManagerConfig {
  Settings settings;
  std::string state_dir = "/var/lib/ualink";
  std::vector<Address> listen = {*ParseAddress("unix:/run/ualink/ualfmd.sock")};
  std::vector<Address> node_listen;
  std::optional<Address> metrics_listen;
  bool insecure = false;
  std::optional<Group> admin_group;
  std::optional<Group> reader_group;
};

// Unless `insecure` or the file allows it, an address off this machine is refused.
absl::StatusOr<ManagerConfig> LoadConfig(const std::string& path, bool insecure);

}  // namespace ualink
