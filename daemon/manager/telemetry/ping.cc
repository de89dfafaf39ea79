// SPDX-License-Identifier: Apache-2.0
// Ping and ProbeVpod: which paths to probe, and what the results mean.
#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/api_limits.h"
#include "daemon/manager/api/queries.h"
#include "daemon/manager/telemetry/requests.h"

namespace ualink {
namespace {

constexpr uint32_t kDefaultCount = 10;
constexpr size_t kPeersOfLink = 3;

struct LinkRef {
  const AcceleratorView* accelerator = nullptr;
  size_t port = 0;

  const LinkView& link() const { return accelerator->links[port]; }
  std::string name() const { return fmt::format("{}/{}", accelerator->id, port); }
};

struct Route {
  LinkRef near;
  std::optional<LinkRef> far;
  PathProbe probe;
  bool asked = false;  // Its node has told what became of the probes.

  bool can_probe() const {
    return near.link().plane && far && far->link().plane == near.link().plane;
  }
};

// The far end is the peer's link on the same plane, or else one to that switch that has no plane.
Route RouteTo(LinkRef near, const AcceleratorView& peer) {
  const LinkView& link = near.link();
  auto far =
      link.plane ? std::ranges::find(peer.links, link.plane, &LinkView::plane) : peer.links.end();
  if (far == peer.links.end() && link.plane) {
    far = std::ranges::find_if(peer.links, [&](const LinkView& other) {
      return !other.plane && other.far_switch == link.far_switch;
    });
  }
  Route route = {.near = near, .probe = {static_cast<uint16_t>(near.port), peer.id}};
  if (far != peer.links.end()) route.far = {&peer, static_cast<size_t>(far - peer.links.begin())};
  return route;
}

absl::StatusOr<uint32_t> CountOf(uint32_t asked) {
  if (asked <= kMaxProbeCount) return asked == 0 ? kDefaultCount : asked;
  return Refuse(Reason::kInvalidRequest,
                fmt::format("count {}: too many; give 1 to {}", asked, kMaxProbeCount));
}

// Takes the next of a node's results, if it is the one for this route.
void TakeResult(const tpb::TaskResult& result, std::pair<int, int> at, Route& route) {
  const auto [accelerator, path] = at;
  if (accelerator >= result.probed_size() || path >= result.probed(accelerator).paths_size())
    return;
  const std::optional<PathProbe> probe = Decode(result.probed(accelerator).paths(path));
  route.asked = probe && probe->port == route.probe.port && probe->peer == route.probe.peer;
  if (route.asked) route.probe = *probe;
}

// Has the nodes probe the routes, and stores the results in them. `routes` is grouped by
// accelerator.
NodeAnswers ProbeRoutes(std::vector<Route>& routes, VpodId vpod, uint32_t count, NodeTasks& nodes,
                        const WaitLimit& limit) {
  std::map<NodeSlot, tpb::Task> tasks;
  std::vector<std::pair<int, int>> places;
  for (const Route& route : routes) {
    places.emplace_back();
    if (!route.can_probe()) continue;
    tpb::Task& task = tasks[route.near.accelerator->node];
    task.set_vpod_id(vpod.value());
    task.mutable_probe()->set_count(count);
    auto& accelerators = *task.mutable_probe()->mutable_accelerators();
    const uint32_t id = route.near.accelerator->id.value();
    if (accelerators.empty() || accelerators.rbegin()->accelerator_id() != id) {
      accelerators.Add()->set_accelerator_id(id);
    }
    places.back() = {accelerators.size() - 1, accelerators.rbegin()->paths_size()};
    Encode(route.probe, *accelerators.rbegin()->add_paths());
  }
  NodeAnswers answers = RunOnNodes(nodes, tasks, limit);
  for (size_t index = 0; index < routes.size(); ++index) {
    if (!routes[index].can_probe()) continue;
    auto& answer = answers.at(routes[index].near.accelerator->node);
    if (!answer.ok()) continue;
    TakeResult(*answer, places[index], routes[index]);
    if (!routes[index].asked) answer = absl::InternalError("its answer does not fit the request");
  }
  return answers;
}

// Empty if the manager knows nothing against the link.
std::string KnownProblem(const LinkRef& end) {
  const LinkView& link = end.link();
  if (link.state == LinkState::kUp && link.plane) return "";
  return fmt::format("link {}: {}", end.name(), link.detail.empty() ? "not in use" : link.detail);
}

std::string WhyDown(const Route& route) {
  if (std::string near = KnownProblem(route.near); !near.empty()) return near;
  if (!route.far) return fmt::format("accelerator {} has no link to match", route.probe.peer);
  if (std::string far = KnownProblem(*route.far); !far.empty()) return far;
  return route.probe.sent == 0 ? fmt::format("link {}: no carrier", route.near.name()) : "";
}

// Names the switch's ports whose queues the probes found long.
std::string WhereCongested(const Route& route, const std::string& switch_name) {
  std::vector<std::string> ports;
  const auto add = [&](const LinkRef& end, uint32_t bytes) {
    if (bytes < kCongestedQueueBytes) return;
    ports.push_back(fmt::format("{} {} queues {} KiB for link {}", switch_name,
                                end.link().switch_port, bytes >> 10, end.name()));
  };
  if (route.far) add(*route.far, route.probe.queue_out);
  add(route.near, route.probe.queue_back);
  return ports.empty() ? "" : fmt::format("congested: {}", fmt::join(ports, "; "));
}

tpb::Path Describe(const Snapshot& snapshot, const Route& route) {
  tpb::Path path;
  const LinkView& link = route.near.link();
  path.set_from_link(route.near.name());
  if (route.far) path.set_to_link(route.far->name());
  if (link.far_switch && snapshot.switches.contains(*link.far_switch)) {
    path.set_switch_(snapshot.switches.at(*link.far_switch)->name);
  }
  path.set_sent(route.probe.sent);
  path.set_answered(route.probe.answered);
  path.set_drained(link.drained || (route.far && route.far->link().drained));
  if (route.probe.round_trip_us > 0) {
    *path.mutable_round_trip() = ToProto(std::chrono::microseconds(route.probe.round_trip_us));
  }
  path.set_queue_out_bytes(route.probe.queue_out);
  path.set_queue_back_bytes(route.probe.queue_back);
  if (route.probe.answered > 0) {
    path.set_detail(WhereCongested(route, path.switch_()));
    path.set_result(path.answered() == path.sent() ? tpb::PATH_RESULT_OK : tpb::PATH_RESULT_LOSSY);
  } else {
    path.set_detail(WhyDown(route));
    path.set_result(path.detail().empty() ? tpb::PATH_RESULT_SILENT : tpb::PATH_RESULT_DOWN);
  }
  return path;
}

absl::StatusOr<const AcceleratorView*> FindActive(const Snapshot& snapshot, uint32_t id) {
  api::GetAcceleratorRequest request;
  request.set_id(id);
  RETURN_IF_ERROR(Query(snapshot, request).status());
  const AcceleratorView& view = *snapshot.accelerators.at(AcceleratorId(static_cast<uint16_t>(id)));
  if (view.state == AcceleratorState::kActive) return &view;
  if (view.vpod.empty()) {
    return Refuse(Reason::kNotAMember,
                  fmt::format("accelerator {}: in no vpod, and only members of one can reach each "
                              "other; see `ualctl vpod create`",
                              id));
  }
  return Refuse(Reason::kAcceleratorUnavailable,
                fmt::format("accelerator {}: its place in vpod {} is changing; try again when the "
                            "vpod is ready",
                            id, Quoted(view.vpod)));
}

// Adds routes to the next few members on the link's plane; if there is none, one that shows why.
void AddRoutes(LinkRef near, const std::vector<const AcceleratorView*>& members, size_t index,
               std::vector<Route>& routes) {
  size_t added = 0;
  for (size_t step = 1; near.link().plane && step < members.size() && added < kPeersOfLink;
       ++step) {
    const Route route = RouteTo(near, *members[(index + step) % members.size()]);
    if (!route.can_probe()) continue;
    routes.push_back(route);
    ++added;
  }
  if (added == 0) routes.push_back(RouteTo(near, *members[(index + 1) % members.size()]));
}

struct LinkScore {
  int paths = 0;
  int ok = 0;
  std::optional<Route> own;  // Its own routes, added up.
};

std::map<std::pair<AcceleratorId, size_t>, LinkScore> Score(const std::vector<Route>& routes) {
  std::map<std::pair<AcceleratorId, size_t>, LinkScore> scores;
  for (const Route& route : routes) {
    if (route.can_probe() && !route.asked) continue;
    LinkScore& near = scores[{route.near.accelerator->id, route.near.port}];
    if (near.own) {
      near.own->probe.sent += route.probe.sent;
      near.own->probe.answered += route.probe.answered;
    } else {
      near.own = route;
    }
    if (!route.asked) continue;
    for (LinkScore* score : {&near, &scores[{route.probe.peer, route.far->port}]}) {
      ++score->paths;
      score->ok += route.probe.sent > 0 && route.probe.answered == route.probe.sent;
    }
  }
  return scores;
}

}  // namespace

absl::StatusOr<tpb::PingResponse> Ping(const Snapshot& snapshot, NodeTasks& nodes,
                                       const tpb::PingRequest& request, const WaitLimit& limit) {
  ASSIGN_OR_RETURN(const uint32_t count, CountOf(request.count()));
  if (request.from() == request.to()) {
    return Refuse(Reason::kInvalidRequest,
                  fmt::format("accelerator {}: it has no path to itself; name another member of "
                              "its vpod",
                              request.from()));
  }
  ASSIGN_OR_RETURN(const AcceleratorView* from, FindActive(snapshot, request.from()));
  ASSIGN_OR_RETURN(const AcceleratorView* to, FindActive(snapshot, request.to()));
  if (from->vpod != to->vpod) {
    return Refuse(Reason::kNotAMember,
                  fmt::format("accelerator {} is in vpod {} and {} is in {}, so neither can reach "
                              "the other; name two members of one vpod",
                              from->id, Quoted(from->vpod), to->id, Quoted(to->vpod)));
  }
  std::vector<Route> routes;
  for (size_t port = 0; port < from->links.size(); ++port)
    routes.push_back(RouteTo({from, port}, *to));
  const std::vector<std::string> failures = Failures(
      snapshot, ProbeRoutes(routes, snapshot.vpods.at(from->vpod)->id, count, nodes, limit));
  // Not UNAVAILABLE, which tells a client that the manager is gone.
  if (!failures.empty()) return Refuse(Reason::kAcceleratorUnavailable, failures.front());
  tpb::PingResponse response;
  for (const Route& route : routes) *response.add_paths() = Describe(snapshot, route);
  return response;
}

absl::StatusOr<tpb::ProbeVpodResponse> ProbeVpod(const Snapshot& snapshot, NodeTasks& nodes,
                                                 const tpb::ProbeVpodRequest& request,
                                                 const WaitLimit& limit) {
  ASSIGN_OR_RETURN(const uint32_t count, CountOf(request.count()));
  ASSIGN_OR_RETURN(const VpodView* vpod, FindVpodToCheck(snapshot, request.vpod()));
  std::vector<const AcceleratorView*> members;
  for (const AcceleratorId id : vpod->accelerators)
    members.push_back(snapshot.accelerators.at(id).get());
  tpb::ProbeVpodResponse response;
  std::vector<Route> routes;
  for (size_t index = 0; index < members.size(); ++index) {
    for (size_t port = 0; port < members[index]->links.size(); ++port) {
      AddRoutes({members[index], port}, members, index, routes);
      response.set_links(response.links() + 1);
    }
  }
  for (std::string& line : Failures(snapshot, ProbeRoutes(routes, vpod->id, count, nodes, limit))) {
    response.add_unanswered(std::move(line));
  }
  for (const auto& [link, score] : Score(routes)) {
    if (score.ok > 0 && 2 * score.ok >= score.paths) {
      response.set_links_passed(response.links_passed() + 1);
    } else if (score.own && response.failed_size() < kMaxFailedLinks) {
      tpb::Path& path = *response.add_failed() = Describe(snapshot, *score.own);
      // This is a verdict on one link, which a peer's drain does not excuse.
      path.set_drained(score.own->near.link().drained);
      // Its own probes were answered, so the others' were lost.
      if (path.result() == tpb::PATH_RESULT_OK) path.set_result(tpb::PATH_RESULT_LOSSY);
    }
  }
  return response;
}

}  // namespace ualink
