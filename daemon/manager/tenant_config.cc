// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/tenant_config.h"

#include "common/base/text.h"
#include "common/domain/host_list.h"

namespace ualink {
namespace {

constexpr int64_t kLongestKeyLifetimeSeconds = int64_t{30} * 24 * 3600;

void ReadTenant(YamlMap& entry, std::map<std::string, Tenant>& tenants) {
  const std::string name = entry.Name("name");
  const int64_t accelerators = entry.Integer("max_accelerators", {0, kMaxAccelerators});
  Tenant tenant{
      static_cast<size_t>(accelerators),
      static_cast<size_t>(entry.Integer("max_vpods", {0, kHighestVlan.value()}, accelerators))};
  const auto nodes =
      ExpandHostList(fmt::to_string(fmt::join(entry.Strings("nodes"), ",")), kMaxAccelerators);
  if (!nodes.ok()) return entry.Refuse("nodes", ToStd(nodes.status().message()));
  for (const std::string& node : *nodes) {
    if (!IsValidName(node)) {
      entry.Refuse("nodes",
                   fmt::format("{} is no node's name; write them like [node0, \"gpu[01-04]\"]",
                               Quoted(node)));
    }
    for (const auto& [other_name, other] : tenants) {
      if (!other.nodes.contains(node)) continue;
      entry.Refuse("nodes", fmt::format("{} is also {}'s; give it to one", node, other_name));
    }
    tenant.nodes.insert(node);
  }
  if (!tenants.emplace(name, std::move(tenant)).second) {
    entry.Refuse("name", "another tenant has it; list each tenant once");
  }
}

}  // namespace

void ReadTenancy(YamlMap& file, Settings& settings) {
  file.ForEach("tenants", [&](YamlMap& entry) { ReadTenant(entry, settings.tenants); });
  settings.whole_nodes = file.Boolean("whole_nodes", false);
  settings.share_nodes = file.Boolean("share_nodes", false);
  settings.key_lifetime =
      std::chrono::seconds(file.Integer("key_lifetime_seconds", {1, kLongestKeyLifetimeSeconds},
                                        settings.key_lifetime / std::chrono::seconds(1)));
}

}  // namespace ualink
