// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/doctor/accept_scope.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;

// The names of the parts that are out of service. Those of different kinds differ, but for a
// station's and a link's, so links are left out.
absl::StatusOr<std::set<std::string>> FetchOutOfService(Client& client) {
  api::Status status;
  api::ListNodesResponse nodes;
  api::ListSwitchesResponse switches;
  RETURN_IF_ERROR(client.Call(api::GetStatusRequest(), status));
  RETURN_IF_ERROR(client.ListAll(api::ListNodesRequest(), nodes));
  RETURN_IF_ERROR(client.ListAll(api::ListSwitchesRequest(), switches));
  std::set<std::string> names;
  for (const api::Part& part : status.drained()) {
    if (part.kind() != api::PART_KIND_LINK) names.insert(part.name());
  }
  const auto add_if_down = [&](const auto& device) {
    if (device.health() == api::HEALTH_DOWN || device.health() == api::HEALTH_UNKNOWN)
      names.insert(device.name());
  };
  std::ranges::for_each(nodes.nodes(), add_if_down);
  std::ranges::for_each(switches.switches(), add_if_down);
  return names;
}

absl::Status AddLinks(Client& client, const api::ListLinksRequest& request,
                      const std::set<std::string>& out_of_service, AcceptanceScope& scope) {
  api::ListLinksResponse all;
  RETURN_IF_ERROR(client.ListAll(request, all));
  const bool of_node = !request.node().empty();
  for (const api::Link& link : all.links()) {
    const std::string accelerator = std::to_string(link.accelerator());
    const std::string station = fmt::format("{}/{}", accelerator, link.station());
    if (of_node) {
      scope.contents.emplace("accelerator", accelerator);
      scope.contents.emplace("station", station);
    }
    const std::vector<std::string> other_end = of_node
                                                   ? std::vector{link.switch_(), link.tray()}
                                                   : std::vector{station, accelerator, link.node()};
    if (std::ranges::any_of(other_end,
                            [&](const auto& name) { return out_of_service.contains(name); })) {
      scope.untestable_links.push_back(link.name());
      continue;
    }
    scope.links.push_back(link);
    scope.contents.emplace("link", link.name());
    scope.contents.emplace("bundle", link.node() + "/" + link.tray());
  }
  return absl::OkStatus();
}

// False if it was named before.
bool AddPart(api::PartKind kind, const char* word, const std::string& name,
             AcceptanceScope& scope) {
  if (!scope.contents.emplace(word, name).second) return false;
  scope.parts.emplace_back().set_kind(kind);
  scope.parts.back().set_name(name);
  return true;
}

}  // namespace

absl::StatusOr<AcceptanceScope> AcceptanceScope::Fetch(Client& client,
                                                       const std::vector<std::string>& nodes,
                                                       const std::vector<std::string>& trays) {
  ASSIGN_OR_RETURN(const std::set<std::string> out_of_service, FetchOutOfService(client));
  AcceptanceScope scope;
  for (const std::string& name : nodes) {
    api::GetNodeRequest request;
    request.set_name(name);
    api::Node node;
    RETURN_IF_ERROR(client.Call(request, node));
    if (!AddPart(api::PART_KIND_NODE, "node", node.name(), scope)) continue;
    scope.nodes.push_back(node);
    api::ListLinksRequest links;
    links.set_node(node.name());
    RETURN_IF_ERROR(AddLinks(client, links, out_of_service, scope));
  }
  for (const std::string& name : trays) {
    api::ListSwitchesRequest request;
    request.set_tray(name);
    api::ListSwitchesResponse all;
    RETURN_IF_ERROR(client.ListAll(request, all));
    if (!AddPart(api::PART_KIND_TRAY, "tray", name, scope)) continue;
    for (const api::Switch& device : all.switches()) {
      scope.switches.push_back(device);
      scope.contents.emplace("switch", device.name());
    }
    api::ListLinksRequest links;
    links.set_tray(name);
    RETURN_IF_ERROR(AddLinks(client, links, out_of_service, scope));
  }
  return scope;
}

bool AcceptanceScope::Concerns(const doctor::v1::Finding& finding) const {
  return std::ranges::any_of(finding.parts(), [&](const doctor::v1::NamedPart& part) {
    return contents.contains({part.kind(), part.name()});
  });
}

}  // namespace ualink::ctl
