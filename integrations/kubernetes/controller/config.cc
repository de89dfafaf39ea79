// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/config.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/config_keys.h"
#include "common/net/contexts.h"
#include "common/net/tls/credentials.h"

namespace ualink::dra {
namespace {

// A rack's name becomes that of a pool.
bool IsPoolName(const std::string& name) {
  return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
}
constexpr std::string_view kPoolNameRule =
    "Kubernetes cannot take it; use small letters, digits and '-'";

absl::Status LoadCredentials(const tls::Transport& transport, RackConfig& rack) {
  if (!transport.tls) return absl::OkStatus();
  ASSIGN_OR_RETURN(rack.credentials, tls::Credentials::Load(*transport.tls, /*logs=*/true));
  return absl::OkStatus();
}

RackConfig ReadRack(YamlMap& entry) {
  RackConfig rack{.name = entry.Name("name"), .node_prefix = entry.String("node_prefix", "")};
  if (!IsPoolName(rack.name)) entry.Refuse("name", kPoolNameRule);
  const tls::Transport transport = ReadTransport(entry, {});
  rack.managers = ReadAddresses(entry, "managers", transport.allows_tcp());
  if (rack.managers.empty()) entry.Refuse("managers", "lists none; give their API's addresses");
  const absl::Status loaded = LoadCredentials(transport, rack);
  if (!loaded.ok()) entry.Refuse("tls", ToStd(loaded.message()));
  return rack;
}

absl::StatusOr<RackConfig> RackOf(const RackContext& context) {
  if (!IsPoolName(context.name)) return absl::InvalidArgumentError(ToAbsl(kPoolNameRule));
  RackConfig rack{.name = context.name, .managers = context.managers};
  const tls::Transport transport = context.Transport();
  if (!transport.allows_tcp() && !std::ranges::all_of(rack.managers, &Address::is_unix)) {
    return absl::InvalidArgumentError("TCP needs a certificate; add the context again, with --tls");
  }
  RETURN_IF_ERROR(LoadCredentials(transport, rack));
  return rack;
}

absl::StatusOr<std::vector<RackConfig>> RacksOfContexts(const std::string& path) {
  ASSIGN_OR_RETURN(const Contexts contexts, LoadContexts(path));
  std::vector<RackConfig> racks;
  for (const RackContext& context : contexts.racks) {
    absl::StatusOr<RackConfig> rack = RackOf(context);
    if (!rack.ok()) {
      return absl::InvalidArgumentError(
          fmt::format("{}: context {}: {}", path, Quoted(context.name), rack.status()));
    }
    racks.push_back(*std::move(rack));
  }
  return racks;
}

}  // namespace

absl::StatusOr<Config> LoadConfig(const std::string& path) {
  Config config;
  RETURN_IF_ERROR(ReadYamlFile(path, [&](YamlMap& file) {
    if (file.Has("contexts")) {
      const auto racks = RacksOfContexts(ReadPath(file, "contexts", ""));
      if (!racks.ok()) file.Refuse("contexts", ToStd(racks.status().message()));
      config.racks = racks.value_or(std::vector<RackConfig>());
    }
    file.ForEach("racks", [&](YamlMap& entry) {
      RackConfig rack = ReadRack(entry);
      if (std::ranges::count(config.racks, rack.name, &RackConfig::name) > 0) {
        entry.Refuse("name", "an earlier rack has it; give each its own");
      }
      config.racks.push_back(std::move(rack));
    });
    if (config.racks.empty()) {
      file.Refuse(
          "racks",
          "lists none; give each a name and its managers, or name ualctl's file in \"contexts\"");
    }
    config.tenants = file.Mapping("tenants");
    config.lease_duration = std::chrono::seconds(file.Integer("lease_seconds", {2, 300}, 15));
  }));
  return config;
}

}  // namespace ualink::dra
