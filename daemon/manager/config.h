// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/address.h"
#include "common/net/rpc/caller.h"
#include "common/net/switches/gnmi/access.h"
#include "common/net/tls/transport.h"
#include "daemon/fabric/model/settings.h"
#include "daemon/manager/store/etcd/url.h"

namespace ualink {

inline constexpr char kMetricsNeedTcp[] = "Prometheus dials no Unix socket; give HOST:PORT";

// The settings of ualfmd, from its configuration file and flags.
struct ManagerConfig {
  Settings settings;
  std::string name;
  std::string state_dir = "/var/lib/ualink";
  // If set, the state is kept in etcd and not in `state_dir`.
  std::optional<etcd::Url> etcd;
  std::optional<tls::Files> store_tls;
  std::chrono::seconds lease{2};
  std::vector<Address> listen = {*ParseAddress("unix:/run/ualink/ualfmd.sock")};
  std::vector<Address> node_listen;
  std::optional<Address> metrics_listen;
  tls::Transport transport;
  switches::AccessList switch_access;
  rpc::LocalRoles local_roles;
  // `settings.locate_switch` is made of these two.
  std::vector<std::string> management_prefixes;
  int64_t gnmi_port = 0;
};

absl::StatusOr<Address> ParseAllowed(const std::string& text, bool tcp_allowed);

// TCP is refused unless `flags`, the file or the environment say how to use it. For a `simulated`
// rack the file need not name the domain.
absl::StatusOr<ManagerConfig> LoadConfig(const std::string& path, const tls::TransportFlags& flags,
                                         bool simulated = false);

}  // namespace ualink
