// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "common/base/address.h"
#include "common/net/tls/transport.h"

namespace ualink::dra {

struct RackConfig {
  std::string name;
  std::vector<Address> managers;
  std::shared_ptr<tls::Credentials> credentials;  // null without TLS
  // What Kubernetes's names for the rack's nodes have before the manager's.
  std::string node_prefix;
};

struct Config {
  std::vector<RackConfig> racks;
  std::map<std::string, std::string> tenants;  // by namespace
  std::chrono::seconds lease_duration;
};

absl::StatusOr<Config> LoadConfig(const std::string& path);

}  // namespace ualink::dra
