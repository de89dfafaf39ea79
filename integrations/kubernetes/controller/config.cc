// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/config.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/config_keys.h"
#include "common/net/tls/credentials.h"

namespace ualink::dra {
namespace {

RackConfig ReadRack(YamlMap& entry) {
  RackConfig rack{.name = entry.Name("name"), .node_prefix = entry.String("node_prefix", "")};
  // It becomes the name of a pool.
  if (rack.name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos) {
    entry.Refuse("name", "Kubernetes cannot take it; use small letters, digits and '-'");
  }
  const tls::Transport transport = ReadTransport(entry, {});
  rack.managers = ReadAddresses(entry, "managers", transport.allows_tcp());
  if (rack.managers.empty()) entry.Refuse("managers", "lists none; give their API's addresses");
  if (!transport.tls) return rack;
  const auto credentials = tls::Credentials::Load(*transport.tls, /*logs=*/true);
  if (!credentials.ok()) entry.Refuse("tls", ToStd(credentials.status().message()));
  rack.credentials = credentials.value_or(nullptr);
  return rack;
}

}  // namespace

absl::StatusOr<Config> LoadConfig(const std::string& path) {
  Config config;
  RETURN_IF_ERROR(ReadYamlFile(path, [&](YamlMap& file) {
    file.ForEach("racks", [&](YamlMap& entry) {
      RackConfig rack = ReadRack(entry);
      if (std::ranges::count(config.racks, rack.name, &RackConfig::name) > 0) {
        entry.Refuse("name", "an earlier rack has it; give each its own");
      }
      config.racks.push_back(std::move(rack));
    });
    if (config.racks.empty()) file.Refuse("racks", "lists none; give each a name and its managers");
    config.tenants = file.Mapping("tenants");
    config.lease_duration = std::chrono::seconds(file.Integer("lease_seconds", {2, 300}, 15));
  }));
  return config;
}

}  // namespace ualink::dra
