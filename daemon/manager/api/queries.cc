// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/api/queries.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/id_list.h"
#include "daemon/fabric/model/parts.h"
#include "daemon/fabric/plan/change.h"
#include "daemon/manager/api/pager.h"

namespace ualink {
namespace {

constexpr uint32_t kAfterAnyPort = 999;

absl::StatusOr<const AcceleratorView*> FindAccelerator(const Snapshot& snapshot, uint32_t id) {
  if (id >= kMaxAccelerators) {
    return Refuse(Reason::kIdOutOfRange,
                  fmt::format("accelerator {}: out of range; IDs run from 0 to {}", id,
                              kMaxAccelerators - 1));
  }
  const auto found = snapshot.accelerators.find(AcceleratorId(static_cast<uint16_t>(id)));
  if (found != snapshot.accelerators.end()) return found->second.get();
  std::vector<uint32_t> known;
  for (const auto& [known_id, view] : snapshot.accelerators) known.push_back(known_id.value());
  return Refuse(Reason::kNotFound,
                fmt::format("accelerator {}: not found; {}", id,
                            known.empty() ? "none is known yet; start the node agents"
                                          : "known: " + FormatIdList(known)));
}

absl::StatusOr<const NodeView*> FindNodeView(const Snapshot& snapshot, const std::string& name) {
  const absl::StatusOr<NodeSlot> slot = FindNode(snapshot, name);
  if (slot.ok()) return snapshot.nodes.at(*slot).get();
  return absl::IsNotFound(slot.status()) ? PartNotFound({PartKind::kNode, name}) : slot.status();
}

absl::StatusOr<const SwitchView*> FindSwitch(const Snapshot& snapshot, const std::string& name) {
  for (const auto& [position, view] : snapshot.switches) {
    if (view->name == name) return view.get();
  }
  return PartNotFound({PartKind::kSwitch, name});
}

absl::StatusOr<api::Tray> FindTray(const Snapshot& snapshot, const std::string& name) {
  for (api::Tray& tray : DescribeTrays(snapshot)) {
    if (tray.name() == name) return std::move(tray);
  }
  return PartNotFound({PartKind::kTray, name});
}

template <typename Request>
std::optional<uint32_t> AcceleratorFilter(const Request& request) {
  return request.has_accelerator() ? std::optional(request.accelerator()) : std::nullopt;
}

absl::StatusOr<std::vector<const AcceleratorView*>> SelectAccelerators(const Snapshot& snapshot,
                                                                       std::optional<uint32_t> id,
                                                                       const std::string& node,
                                                                       const std::string& vpod) {
  if (id) RETURN_IF_ERROR(FindAccelerator(snapshot, *id).status());
  const NodeView* host = nullptr;
  if (!node.empty()) {
    ASSIGN_OR_RETURN(host, FindNodeView(snapshot, node));
  }
  if (!vpod.empty() && !snapshot.vpods.contains(vpod)) return NoSuchVpod(vpod);
  std::vector<const AcceleratorView*> selected;
  for (const auto& [view_id, view] : snapshot.accelerators) {
    if ((!id || *id == view_id.value()) && (!host || host->slot == view->node) &&
        Matches(vpod, view->vpod)) {
      selected.push_back(view.get());
    }
  }
  return selected;
}

absl::Status NoSuchPart(const char* kind, const AcceleratorView& view, uint32_t index) {
  return Refuse(Reason::kNotFound,
                fmt::format("{0} {1}/{2}: not found; see `ualctl {0} list --accel {1}`", kind,
                            view.id, index));
}

}  // namespace

absl::StatusOr<api::ListAcceleratorsResponse> Query(const Snapshot& snapshot,
                                                    const api::ListAcceleratorsRequest& request) {
  ASSIGN_OR_RETURN(const auto views,
                   SelectAccelerators(snapshot, std::nullopt, request.node(), request.vpod()));
  Pager pager("accelerators", request, &api::ListAcceleratorsResponse::mutable_accelerators);
  for (const AcceleratorView* view : views) {
    api::Accelerator item = DescribeAccelerator(snapshot, *view);
    if (Matches(request.state(), item.state()) && Matches(request.health(), item.health())) {
      pager.Add(PageKey(view->id.value()), std::move(item));
    }
  }
  return pager.Finish();
}

absl::StatusOr<api::ListStationsResponse> Query(const Snapshot& snapshot,
                                                const api::ListStationsRequest& request) {
  ASSIGN_OR_RETURN(const auto views,
                   SelectAccelerators(snapshot, AcceleratorFilter(request), request.node(), ""));
  Pager pager("stations", request, &api::ListStationsResponse::mutable_stations);
  for (const AcceleratorView* view : views) {
    if (pager.Skips(PageKey(view->id.value(), kAfterAnyPort))) continue;
    for (api::Station& item : DescribeStations(snapshot, *view)) {
      const std::string key = PageKey(item.accelerator(), item.index());
      if (Matches(request.health(), item.health())) pager.Add(key, std::move(item));
    }
  }
  return pager.Finish();
}

absl::StatusOr<api::ListLinksResponse> Query(const Snapshot& snapshot,
                                             const api::ListLinksRequest& request) {
  ASSIGN_OR_RETURN(const auto views, SelectAccelerators(snapshot, AcceleratorFilter(request),
                                                        request.node(), request.vpod()));
  if (!request.switch_().empty()) {
    RETURN_IF_ERROR(FindSwitch(snapshot, request.switch_()).status());
  }
  if (!request.tray().empty()) RETURN_IF_ERROR(FindTray(snapshot, request.tray()).status());
  Pager pager("links", request, &api::ListLinksResponse::mutable_links);
  for (const AcceleratorView* view : views) {
    if (pager.Skips(PageKey(view->id.value(), kAfterAnyPort))) continue;
    for (uint32_t port = 0; port < view->links.size(); ++port) {
      if (!Matches(request.state(), ToApi(view->links[port].state))) continue;
      api::Link item = DescribeLink(snapshot, *view, port);
      if (Matches(request.switch_(), item.switch_()) && Matches(request.tray(), item.tray())) {
        pager.Add(PageKey(view->id.value(), port), std::move(item));
      }
    }
  }
  return pager.Finish();
}

absl::StatusOr<api::ListSwitchesResponse> Query(const Snapshot& snapshot,
                                                const api::ListSwitchesRequest& request) {
  if (!request.tray().empty()) RETURN_IF_ERROR(FindTray(snapshot, request.tray()).status());
  Pager pager("switches", request, &api::ListSwitchesResponse::mutable_switches);
  for (const auto& [position, view] : snapshot.switches) {
    api::Switch item = DescribeSwitch(snapshot, *view);
    if (Matches(request.tray(), item.tray()) && Matches(request.state(), item.state()) &&
        Matches(request.health(), item.health())) {
      pager.Add(PageKey(position.tray, position.slot), std::move(item));
    }
  }
  return pager.Finish();
}

absl::StatusOr<api::ListTraysResponse> Query(const Snapshot& snapshot,
                                             const api::ListTraysRequest& request) {
  Pager pager("trays", request, &api::ListTraysResponse::mutable_trays);
  for (const api::Tray& item : DescribeTrays(snapshot)) {
    if (Matches(request.health(), item.health())) pager.Add(PageKey(item.index()), item);
  }
  return pager.Finish();
}

absl::StatusOr<api::ListNodesResponse> Query(const Snapshot& snapshot,
                                             const api::ListNodesRequest& request) {
  Pager pager("nodes", request, &api::ListNodesResponse::mutable_nodes);
  for (const auto& [slot, view] : snapshot.nodes) {
    api::Node item = DescribeNode(snapshot, *view);
    if (Matches(request.state(), item.state()) && Matches(request.health(), item.health())) {
      pager.Add(PageKey(slot.value()), std::move(item));
    }
  }
  return pager.Finish();
}

absl::StatusOr<api::ListVpodsResponse> Query(const Snapshot& snapshot,
                                             const api::ListVpodsRequest& request) {
  const Labels selector(request.labels().begin(), request.labels().end());
  Pager pager("vpods", request, &api::ListVpodsResponse::mutable_vpods);
  for (const auto& [name, view] : snapshot.vpods) {
    if (pager.Skips(name) || !std::ranges::includes(view->record.labels, selector)) continue;
    api::Vpod item = DescribeVpod(snapshot.fabric.id, *view);
    if (Matches(request.state(), item.state()) && Matches(request.health(), item.health())) {
      pager.Add(name, std::move(item));
    }
  }
  ASSIGN_OR_RETURN(api::ListVpodsResponse response, pager.Finish());
  response.set_etag(DomainEtag(snapshot.fabric));
  response.set_revision(snapshot.last_event().value());
  return response;
}

absl::StatusOr<api::ListDrainsResponse> Query(const Snapshot& snapshot,
                                              const api::ListDrainsRequest& request) {
  Pager pager("drains", request, &api::ListDrainsResponse::mutable_drains);
  for (const auto& [part, drain] : snapshot.drains) {
    const std::string key =
        fmt::format("{}.{}", static_cast<int>(part.kind), PageKey(part.major, part.minor));
    if (pager.Skips(key) || !Matches(request.kind(), ToApi(part.kind))) continue;
    pager.Add(key, DescribeDrain(snapshot, part));
  }
  return pager.Finish();
}

absl::StatusOr<api::Accelerator> Query(const Snapshot& snapshot,
                                       const api::GetAcceleratorRequest& request) {
  ASSIGN_OR_RETURN(const AcceleratorView* view, FindAccelerator(snapshot, request.id()));
  return DescribeAccelerator(snapshot, *view);
}

absl::StatusOr<api::Station> Query(const Snapshot& snapshot,
                                   const api::GetStationRequest& request) {
  ASSIGN_OR_RETURN(const AcceleratorView* view, FindAccelerator(snapshot, request.accelerator()));
  for (api::Station& station : DescribeStations(snapshot, *view)) {
    if (station.index() == request.index()) return std::move(station);
  }
  return NoSuchPart("station", *view, request.index());
}

absl::StatusOr<api::Link> Query(const Snapshot& snapshot, const api::GetLinkRequest& request) {
  ASSIGN_OR_RETURN(const AcceleratorView* view, FindAccelerator(snapshot, request.accelerator()));
  if (request.port() >= view->links.size()) return NoSuchPart("link", *view, request.port());
  return DescribeLink(snapshot, *view, request.port());
}

absl::StatusOr<api::Switch> Query(const Snapshot& snapshot, const api::GetSwitchRequest& request) {
  ASSIGN_OR_RETURN(const SwitchView* view, FindSwitch(snapshot, request.name()));
  return DescribeSwitch(snapshot, *view);
}

absl::StatusOr<api::Tray> Query(const Snapshot& snapshot, const api::GetTrayRequest& request) {
  return FindTray(snapshot, request.name());
}

absl::StatusOr<api::Node> Query(const Snapshot& snapshot, const api::GetNodeRequest& request) {
  ASSIGN_OR_RETURN(const NodeView* view, FindNodeView(snapshot, request.name()));
  return DescribeNode(snapshot, *view);
}

absl::StatusOr<api::Vpod> Query(const Snapshot& snapshot, const api::GetVpodRequest& request) {
  const auto found = snapshot.vpods.find(request.name());
  if (found == snapshot.vpods.end()) return NoSuchVpod(request.name());
  return DescribeVpod(snapshot.fabric.id, *found->second);
}

absl::StatusOr<api::ListTenantsResponse> Query(const Snapshot& snapshot,
                                               const api::ListTenantsRequest& request,
                                               const std::string& caller) {
  Pager pager("tenants", request, &api::ListTenantsResponse::mutable_tenants);
  for (const auto& [name, usage] : snapshot.tenants) {
    if (!pager.Skips(name) && Matches(caller, name))
      pager.Add(name, DescribeTenant(snapshot, name));
  }
  return pager.Finish();
}

absl::StatusOr<api::Tenant> Query(const Snapshot& snapshot, const api::GetTenantRequest& request,
                                  const std::string& caller) {
  const std::string& name = request.name();
  if (snapshot.tenants.contains(name) && Matches(caller, name))
    return DescribeTenant(snapshot, name);
  return Refuse(Reason::kNotFound,
                fmt::format("tenant {}: not found; {}", Quoted(name),
                            name == caller ? "ask the operator to list it in the manager's file"
                                           : "see `ualctl tenant list`"));
}

}  // namespace ualink
