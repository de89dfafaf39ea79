// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/topology/fetch.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <random>

#include "cli/ualctl/messages.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/api_limits.h"
#include "ualink/fabric/v1/fabric.pb.h"
#include "ualink/telemetry/v1/telemetry.pb.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;
namespace counters = telemetry::v1;

// The lists are fetched one after another, so one may name a part that another lacks.
struct Lists {
  api::Status status;
  api::ListNodesResponse nodes;
  api::ListAcceleratorsResponse accelerators;
  api::ListTraysResponse trays;
  api::ListSwitchesResponse switches;
  api::ListVpodsResponse vpods;
};

absl::StatusOr<Lists> FetchLists(Client& client) {
  Lists lists;
  RETURN_IF_ERROR(client.Call(api::GetStatusRequest(), lists.status));
  RETURN_IF_ERROR(client.ListAll(api::ListNodesRequest(), lists.nodes));
  RETURN_IF_ERROR(client.ListAll(api::ListAcceleratorsRequest(), lists.accelerators));
  RETURN_IF_ERROR(client.ListAll(api::ListTraysRequest(), lists.trays));
  RETURN_IF_ERROR(client.ListAll(api::ListSwitchesRequest(), lists.switches));
  RETURN_IF_ERROR(client.ListAll(api::ListVpodsRequest(), lists.vpods));
  return lists;
}

Fabric::Health FromApi(api::Health health) {
  if (health == api::HEALTH_HEALTHY) return Fabric::Health::kHealthy;
  if (health == api::HEALTH_DEGRADED) return Fabric::Health::kDegraded;
  return health == api::HEALTH_DOWN ? Fabric::Health::kDown : Fabric::Health::kUnknown;
}

Fabric::Health FromApi(api::VpodHealth health) {
  if (health == api::VPOD_HEALTH_PARTITIONED) return Fabric::Health::kDown;
  if (health == api::VPOD_HEALTH_DEGRADED) return Fabric::Health::kDegraded;
  return health == api::VPOD_HEALTH_HEALTHY ? Fabric::Health::kHealthy : Fabric::Health::kUnknown;
}

Fabric::LinkState FromApi(api::LinkState state) {
  using enum Fabric::LinkState;
  if (state == api::LINK_STATE_UP) return kUp;
  if (state == api::LINK_STATE_DOWN) return kDown;
  return state == api::LINK_STATE_UNVERIFIED ? kUnverified : kUnknown;
}

std::string Describe(const api::Part& part) {
  const char* kind = part.kind() == api::PART_KIND_LINK      ? "link "
                     : part.kind() == api::PART_KIND_STATION ? "station "
                                                             : "";
  return kind + Printable(part.name());
}

Fabric::Traffic TrafficOf(const counters::LinkCounters& link) {
  Fabric::Traffic traffic{.silent = link.silent()};
  for (const counters::LinkEnd* end : {&link.node_end(), &link.switch_end()}) {
    traffic.bits_per_second = std::max(
        {traffic.bits_per_second, 8 * end->rates().tx_bytes(), 8 * end->rates().rx_bytes()});
    const counters::Counters& recent = end->recent();
    traffic.recent_errors += recent.tx_lost() + recent.tx_dropped() + recent.rx_damaged();
  }
  return traffic;
}

template <typename Key>
std::optional<size_t> Find(const std::map<Key, size_t>& places, const Key& key) {
  const auto found = places.find(key);
  return found == places.end() ? std::nullopt : std::optional(found->second);
}

// Joins the API's lists into a Fabric.
class FabricBuilder {
 public:
  explicit FabricBuilder(const Lists& lists) {
    SetStatus(lists.status);
    for (const api::Tray& tray : lists.trays.trays()) AddPart(fabric_.trays, trays_, tray);
    for (const api::Node& node : lists.nodes.nodes()) {
      AddPart(fabric_.nodes, nodes_, node).unreachable =
          node.state() == api::DEVICE_STATE_UNREACHABLE;
    }
    for (const api::Switch& device : lists.switches.switches()) Add(device);
    for (const api::Accelerator& one : lists.accelerators.accelerators()) Add(one);
    std::multimap<uint32_t, const api::Vpod*> by_position;
    for (const api::Vpod& vpod : lists.vpods.vpods()) {
      by_position.emplace(vpod.accelerators().empty() ? UINT32_MAX : vpod.accelerators(0), &vpod);
    }
    for (const auto& [first_member, vpod] : by_position) Add(*vpod);
  }

  void Add(const api::Link& link) {
    const std::optional<size_t> accelerator = Find(accelerators_, link.accelerator());
    if (!accelerator) return;
    fabric_.links.push_back({
        .accelerator = *accelerator,
        .port = link.port(),
        .node_port = Printable(link.node_port()),
        .far_switch = Find(switches_, link.switch_()),
        .switch_port = Printable(link.switch_port()),
        .state = FromApi(link.state()),
        .detail = Printable(link.detail()),
        .speed_mbps = link.speed_mbps(),
        .drained = link.drained(),
        .held_down = link.has_held_down_until() || link.out_of_use(),
    });
  }

  void Add(const counters::LinkCounters& counted) {
    const std::optional<size_t> accelerator = Find(accelerators_, counted.accelerator());
    if (!accelerator || !(counted.has_node_end() || counted.has_switch_end())) return;
    const auto key = [](const Fabric::Link& link) {
      return std::pair(link.accelerator, link.port);
    };
    const std::pair wanted(*accelerator, counted.port());
    const auto link = std::ranges::lower_bound(fabric_.links, wanted, {}, key);
    if (link != fabric_.links.end() && key(*link) == wanted) link->traffic = TrafficOf(counted);
  }

  Fabric Finish() && { return std::move(fabric_); }

 private:
  using Places = std::map<std::string, size_t>;

  template <typename Message>
  static Fabric::Part& AddPart(std::vector<Fabric::Part>& parts, Places& places,
                               const Message& part) {
    places[part.name()] = parts.size();
    parts.push_back({Printable(part.name()), FromApi(part.health()), part.links().total()});
    return parts.back();
  }

  void SetStatus(const api::Status& status) {
    fabric_.domain = Printable(status.domain());
    fabric_.simulated = status.simulated();
    fabric_.health = FromApi(status.health());
    fabric_.writes_held = Printable(status.writes_held());
    fabric_.free.assign(status.free_accelerators().begin(), status.free_accelerators().end());
    for (const api::DrainedPart& drain : status.drains()) {
      std::string& text = fabric_.drained.emplace_back(Describe(drain.part()));
      if (!drain.reason().empty()) text += " (" + Printable(drain.reason()) + ")";
    }
    for (const api::DeviceCondition& device : status.kept_out()) {
      fabric_.kept_out.push_back(Printable(device.name()));
    }
  }

  void Add(const api::Switch& device) {
    const std::optional<size_t> tray = Find(trays_, device.tray());
    if (!tray) return;
    Fabric::Part& part = AddPart(fabric_.switches, switches_, device);
    part.unreachable = device.state() == api::DEVICE_STATE_UNREACHABLE;
    part.tray = *tray;
  }

  void Add(const api::Accelerator& accelerator) {
    const std::optional<size_t> node = Find(nodes_, accelerator.node());
    if (!node) return;
    accelerators_[accelerator.id()] = fabric_.accelerators.size();
    fabric_.accelerators.push_back({.id = AcceleratorId(static_cast<uint16_t>(accelerator.id())),
                                    .node = *node,
                                    .memory_bytes = accelerator.memory_bytes()});
  }

  void Add(const api::Vpod& vpod) {
    if (vpod.state() == api::VPOD_STATE_DELETING) return;
    for (uint32_t id : vpod.accelerators()) {
      if (const std::optional<size_t> member = Find(accelerators_, id)) {
        fabric_.accelerators[*member].vpod = fabric_.vpods.size();
      }
    }
    fabric_.vpods.push_back({
        .name = Printable(vpod.name()),
        .members = {vpod.accelerators().begin(), vpod.accelerators().end()},
        .ready = vpod.state() == api::VPOD_STATE_READY,
        .health = FromApi(vpod.health()),
        .bandwidth_numerator = vpod.bandwidth().numerator(),
        .bandwidth_denominator = std::max(vpod.bandwidth().denominator(), 1U),
    });
  }

  Fabric fabric_;
  Places nodes_;
  Places trays_;
  Places switches_;
  std::map<uint32_t, size_t> accelerators_;
};

template <typename Request, typename Page, typename Visit>
absl::Status ForEachLink(Client& client, Visit visit) {
  Request request;
  request.set_page_size(kMaxPageSize);
  Page page;
  return client.ForEachPage(request, page, [&] {
    for (const auto& link : page.links()) visit(link);
  });
}

}  // namespace

absl::StatusOr<Fabric> FetchFabric(Client& client, Depth depth) {
  ASSIGN_OR_RETURN(const Lists lists, FetchLists(client));
  FabricBuilder builder(lists);
  const auto add = [&](const auto& link) { builder.Add(link); };
  if (depth >= Depth::kLinks) {
    RETURN_IF_ERROR((ForEachLink<api::ListLinksRequest, api::ListLinksResponse>(client, add)));
  }
  if (depth >= Depth::kTraffic) {
    RETURN_IF_ERROR(
        (ForEachLink<counters::ListLinkCountersRequest, counters::ListLinkCountersResponse>(client,
                                                                                            add)));
  }
  return std::move(builder).Finish();
}

absl::StatusOr<Record> FetchFabricRecord(Client& client) {
  ASSIGN_OR_RETURN(const Lists lists, FetchLists(client));
  Record status = ToRecord(lists.status);
  Record record;
  for (const char* field : {"domain", "profile", "simulated", "health"}) {
    record[field] = status.at(field);
  }
  record["nodes"] = ToRecord(lists.nodes).at("nodes");
  record["accelerators"] = ToRecord(lists.accelerators).at("accelerators");
  record["trays"] = ToRecord(lists.trays).at("trays");
  record["switches"] = ToRecord(lists.switches).at("switches");
  record["vpods"] = ToRecord(lists.vpods).at("vpods");
  Record& links = record["links"] = Record::array();
  RETURN_IF_ERROR((ForEachLink<api::ListLinksRequest, api::ListLinksResponse>(
      client, [&](const api::Link& link) { links.push_back(ToRecord(link)); })));
  return record;
}

absl::StatusOr<std::vector<uint32_t>> FetchPlacement(Client& client, uint32_t size) {
  api::CreateVpodRequest request;
  request.mutable_options()->set_validate_only(true);
  request.set_name(fmt::format("plan-{:08x}", std::random_device()()));
  request.set_size(size);
  api::CreateVpodResponse response;
  RETURN_IF_ERROR(client.Call(request, response));
  const auto& members = response.vpod().accelerators();
  return std::vector<uint32_t>(members.begin(), members.end());
}

}  // namespace ualink::ctl
