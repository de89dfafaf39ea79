// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/api/event_filter.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "common/base/status_macros.h"
#include "daemon/fabric/model/conventions.h"
#include "daemon/fabric/model/parts.h"
#include "daemon/manager/api/pager.h"

namespace ualink {
namespace {

// As many as a vPod can have.
constexpr size_t kMaxLabelsInFilter = 64;

template <typename Item>
bool Lists(const std::vector<Item>& items, const Item& item) {
  return std::ranges::find(items, item) != items.end();
}

const std::vector<std::string>& NamesOfKind(const Event& event, PartKind kind) {
  if (kind == PartKind::kNode) return event.nodes;
  if (kind == PartKind::kSwitch) return event.switches;
  return kind == PartKind::kTray ? event.trays : event.links;
}

}  // namespace

bool MaySee(const std::string& tenant, const Event& event) {
  return tenant.empty() ||
         (ClassOf(event.kind) != EventClass::kFaults && event.vpod_details.size() == 1 &&
          event.vpod_details[0].tenant == tenant);
}

api::Event DescribeEventFor(const std::string& tenant, const Event& event) {
  api::Event out = DescribeEvent(event);
  if (!tenant.empty()) {
    out.clear_caller();
    out.clear_request_id();
  }
  return out;
}

absl::StatusOr<Time> TimeOf(std::string_view field, const google::protobuf::Timestamp& time) {
  using google::protobuf::util::TimeUtil;
  if (time.seconds() < TimeUtil::kTimestampMinSeconds ||
      time.seconds() > TimeUtil::kTimestampMaxSeconds || time.nanos() < 0 ||
      time.nanos() > 999'999'999) {
    return Refuse(Reason::kInvalidRequest,
                  fmt::format("{} is no time; give one of the years 1 to 9999", field));
  }
  return Time(Duration(TimeUtil::TimestampToMilliseconds(time)));
}

absl::StatusOr<EventFilter> EventFilter::For(const Snapshot& snapshot,
                                             const api::ListEventsRequest& request,
                                             const std::string& tenant) {
  if (request.labels().size() > kMaxLabelsInFilter) {
    return Refuse(Reason::kInvalidRequest,
                  fmt::format("no vpod has {} labels; give at most {}", request.labels().size(),
                              kMaxLabelsInFilter));
  }
  EventFilter filter(snapshot, request, tenant);
  EventRange& range = filter.range_;
  range.after = EventRevision(request.since());
  if (request.has_start_time()) {
    ASSIGN_OR_RETURN(range.start, TimeOf("start_time", request.start_time()));
  }
  if (request.has_end_time()) {
    ASSIGN_OR_RETURN(range.end, TimeOf("end_time", request.end_time()));
  }
  RETURN_IF_ERROR(filter.AddPart({PartKind::kNode, request.node()}));
  RETURN_IF_ERROR(filter.AddPart({PartKind::kLink, request.link()}));
  RETURN_IF_ERROR(filter.AddPart({PartKind::kSwitch, request.switch_()}));
  RETURN_IF_ERROR(filter.AddPart({PartKind::kTray, request.tray()}));
  filter.NarrowRange();
  return filter;
}

absl::Status EventFilter::AddPart(PartName name) {
  if (name.name.empty()) return absl::OkStatus();
  if (!tenant_.empty()) {
    return Refuse(Reason::kInvalidRequest,
                  "a tenant sees no parts of the rack; filter by vpod, label or time");
  }
  const absl::StatusOr<PartId> id = FindPart(snapshot_, name);
  if (id.ok()) {
    parts_.push_back({{name.kind, ListedName(snapshot_, name, *id)}, *id});
  } else if (absl::IsNotFound(id.status())) {
    unknown_part_.Update(id.status());
    parts_.push_back({std::move(name), std::nullopt});
  } else {
    return id.status();
  }
  return absl::OkStatus();
}

void EventFilter::NarrowRange() {
  range_.texts = {request_.vpod(), request_.tenant(), tenant_};
  for (const auto& [key, value] : request_.labels()) range_.texts.push_back(value);
  std::erase(range_.texts, "");

  // Only a node is among the parts that a vPod's own events concern.
  const auto is_node = [](const Part& part) { return part.name.kind == PartKind::kNode; };
  if (!std::ranges::all_of(parts_, is_node)) {
    range_.only = EventClass::kFaults;
  } else if (request_.kind() != api::EVENT_KIND_UNSPECIFIED) {
    range_.only = ClassOf(static_cast<EventKind>(request_.kind() - 1));
  }
}

bool EventFilter::Matches(const Event& event) const {
  return ualink::Matches(request_.kind(), ToApi(event.kind)) &&
         ualink::Matches(request_.severity(),
                         event.bad ? api::SEVERITY_WARNING : api::SEVERITY_INFO) &&
         MaySee(tenant_, event) && ConcernsVpod(event) &&
         std::ranges::all_of(parts_, [&](const Part& part) { return Concerns(event, part); });
}

// One and the same vPod must have the name, the tenant and the labels.
bool EventFilter::ConcernsVpod(const Event& event) const {
  if (request_.labels().empty() && request_.tenant().empty()) {
    return request_.vpod().empty() || Lists(event.vpods, request_.vpod());
  }
  for (size_t i = 0; i < event.vpod_details.size(); ++i) {
    const EventVpod& vpod = event.vpod_details[i];
    const auto has_label = [&](const auto& label) {
      const auto found = vpod.labels.find(label.first);
      return found != vpod.labels.end() && found->second == label.second;
    };
    if (ualink::Matches(request_.vpod(), event.vpods[i]) &&
        ualink::Matches(request_.tenant(), vpod.tenant) &&
        std::all_of(request_.labels().begin(), request_.labels().end(), has_label)) {
      return true;
    }
  }
  return false;
}

// An event names the largest parts that it can, so the rest follows from today's wiring.
bool EventFilter::Concerns(const Event& event, const Part& part) const {
  if (Lists(NamesOfKind(event, part.name.kind), part.name.name)) return true;
  if (!part.id) return false;
  const PartId id = *part.id;
  if (id.kind == PartKind::kLink) {
    const std::optional<LinkPlace> place = PlaceOf(part.name.name);
    return place && ClassOf(event.kind) == EventClass::kFaults && ConcernsLink(event, *place);
  }
  const auto is_on_part = [&](const std::string& link) {
    const std::optional<LinkPlace> place = PlaceOf(link);
    return place && place->IsOn(id);
  };
  if (id.kind == PartKind::kNode) {
    if (event.accelerators.empty()) return std::ranges::any_of(event.links, is_on_part);
    const auto node = snapshot_.nodes.find(NodeSlot(id.major));
    return node != snapshot_.nodes.end() &&
           std::ranges::find_first_of(event.accelerators, node->second->accelerators) !=
               event.accelerators.end();
  }
  if (event.switches.empty() && event.trays.empty()) {
    return std::ranges::any_of(event.links, is_on_part);
  }
  if (id.kind == PartKind::kSwitch) return NamesSwitch(event, {id.major, id.minor});
  for (auto at = snapshot_.switches.lower_bound({id.major, 0});
       at != snapshot_.switches.end() && at->first.tray == id.major; ++at) {
    if (NamesSwitch(event, at->first)) return true;
  }
  return false;
}

// For an event that does not name the link.
bool EventFilter::ConcernsLink(const Event& event, const LinkPlace& link) const {
  const bool on_switch = link.far_switch && NamesSwitch(event, *link.far_switch);
  if (!event.links.empty() && event.links.size() < kMaxLinksNamed) return false;
  if (!event.accelerators.empty()) {
    return Lists(event.accelerators, link.accelerator) && (on_switch || event.switches.empty());
  }
  return on_switch || Lists(event.nodes, snapshot_.nodes.at(link.node)->name);
}

// By itself, or by its whole tray.
bool EventFilter::NamesSwitch(const Event& event, SwitchPosition position) const {
  if (event.switches.empty()) return Lists(event.trays, TrayName(position.tray));
  const auto found = snapshot_.switches.find(position);
  return found != snapshot_.switches.end() && Lists(event.switches, found->second->name);
}

std::optional<LinkPlace> EventFilter::PlaceOf(const std::string& link) const {
  const absl::StatusOr<PartId> id = FindPart(snapshot_, {PartKind::kLink, link});
  if (!id.ok()) return std::nullopt;
  const auto found = snapshot_.accelerators.find(AcceleratorId(id->major));
  if (found == snapshot_.accelerators.end() || id->minor >= found->second->links.size()) {
    return std::nullopt;
  }
  const LinkView& view = found->second->links[id->minor];
  return LinkPlace{found->second->node, found->first, view.station, id->minor, view.far_switch};
}

}  // namespace ualink
