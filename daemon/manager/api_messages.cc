// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/api_messages.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "daemon/common/text.h"
#include "daemon/common/version.h"
#include "daemon/fabric/layout.h"

namespace ualink {
namespace {

// Each of the fabric's enums is in the order of the API's, which starts with "unspecified".
template <typename Api, typename Own>
constexpr Api Shift(Own value) {
  return static_cast<Api>(static_cast<int>(value) + 1);
}

template <auto own, auto wire>
constexpr bool kSame = Shift<decltype(wire)>(own) == wire;
static_assert(kSame<Reason::kWritesHeld, api::ERROR_REASON_WRITES_HELD> &&
              kSame<Health::kUnknown, api::HEALTH_UNKNOWN> &&
              kSame<LinkState::kUnknown, api::LINK_STATE_UNKNOWN> &&
              kSame<DeviceState::kUnreachable, api::DEVICE_STATE_UNREACHABLE> &&
              kSame<DeviceKind::kSwitch, api::DEVICE_KIND_SWITCH> &&
              kSame<AcceleratorState::kQuarantined, api::ACCELERATOR_STATE_QUARANTINED> &&
              kSame<VpodState::kDeleting, api::VPOD_STATE_DELETING> &&
              kSame<VpodHealth::kUnknown, api::VPOD_HEALTH_UNKNOWN>);

void Tally(api::Count& count, bool up) {
  count.set_total(count.total() + 1);
  count.set_up(count.up() + (up ? 1 : 0));
}

template <typename Message>
void SetLinks(Message& out, const LinkCount& links) {
  out.set_health(ToApi(links.health()));
  out.mutable_links()->set_up(links.up);
  out.mutable_links()->set_total(links.total);
}

void SetTime(google::protobuf::Timestamp& out, Time time) {
  out = google::protobuf::util::TimeUtil::MillisecondsToTimestamp(time.time_since_epoch().count());
}

void SetConditions(google::protobuf::RepeatedPtrField<api::DeviceCondition>& out,
                   const std::vector<DeviceCondition>& conditions) {
  for (const DeviceCondition& condition : conditions) {
    api::DeviceCondition& added = *out.Add();
    added.set_kind(Shift<api::DeviceKind>(condition.kind));
    added.set_name(condition.name);
    added.set_detail(condition.detail);
  }
}

template <typename Message>
Message DescribeDevice(const DeviceView& view) {
  Message out;
  out.set_name(view.name);
  out.set_state(Shift<api::DeviceState>(view.state));
  out.set_detail(view.detail);
  SetLinks(out, view.link_count);
  for (const char* component : {"software", "agent"}) {
    if (view.versions.contains(component)) out.set_software_version(view.versions.at(component));
  }
  if (view.last_contact) SetTime(*out.mutable_last_contact(), *view.last_contact);
  return out;
}

std::map<uint16_t, LinkCount> CountByStation(const AcceleratorView& view) {
  std::map<uint16_t, LinkCount> stations;
  for (const LinkView& link : view.links) stations[link.station].Add(link.state);
  return stations;
}

}  // namespace

api::ErrorReason ToApi(Reason reason) { return Shift<api::ErrorReason>(reason); }
api::Health ToApi(Health health) { return Shift<api::Health>(health); }
api::LinkState ToApi(LinkState state) { return Shift<api::LinkState>(state); }

api::Status DescribeStatus(const Snapshot& snapshot, const api::GetStatusRequest& request) {
  api::Status out;
  out.set_domain(snapshot.fabric.domain);
  out.set_profile(snapshot.fabric.profile);
  out.set_version(Version());
  for (const char* name : {"etag", "labels", "request-id", "validate-only", "vpods"}) {
    out.add_capabilities(name);
  }
  out.set_simulated(snapshot.fabric.simulated);
  out.set_writes_held(Printable(snapshot.writes_held));

  LinkCount links;
  api::Count& accelerators = *out.mutable_accelerators();
  for (const auto& [id, view] : snapshot.accelerators) {
    links += view->link_count;
    Tally(accelerators, view->link_count.up > 0);
    if (view->available && snapshot.writes_held.empty()) out.add_free_accelerators(id.value());
  }
  SetLinks(out, links);
  if (links.health() == Health::kHealthy &&
      !(snapshot.unreachable.empty() && snapshot.kept_out.empty())) {
    out.set_health(api::HEALTH_DEGRADED);
  }
  api::Count& nodes = *out.mutable_nodes();
  for (const auto& [slot, view] : snapshot.nodes) Tally(nodes, view->answers);
  api::Count& switches = *out.mutable_switches();
  for (const auto& [position, view] : snapshot.switches) Tally(switches, view->answers);
  api::Count& trays = *out.mutable_trays();
  for (const api::Tray& tray : DescribeTrays(snapshot)) Tally(trays, tray.links().up() > 0);
  api::Count& vpods = *out.mutable_vpods();
  for (const auto& [name, view] : snapshot.vpods) Tally(vpods, view->state == VpodState::kReady);

  SetConditions(*out.mutable_pending(), snapshot.pending);
  SetConditions(*out.mutable_unreachable(), snapshot.unreachable);
  SetConditions(*out.mutable_kept_out(), snapshot.kept_out);
  out.set_settled(snapshot.settled() && accelerators.total() >= request.expect_accelerators() &&
                  out.links().up() >= request.expect_links());
  return out;
}

api::Accelerator DescribeAccelerator(const Snapshot& snapshot, const AcceleratorView& view) {
  api::Accelerator out;
  out.set_id(view.id.value());
  out.set_guid(view.guid);
  out.set_node(snapshot.nodes.at(view.node)->name);
  out.set_index(view.index);
  out.set_state(Shift<api::AcceleratorState>(view.state));
  out.set_vpod(view.vpod);
  SetLinks(out, view.link_count);
  api::Count& stations = *out.mutable_stations();
  for (const auto& [index, links] : CountByStation(view)) Tally(stations, links.up > 0);
  out.set_memory_bytes(view.memory_bytes);
  out.set_open_windows(view.open_windows);
  return out;
}

std::vector<api::Station> DescribeStations(const Snapshot& snapshot, const AcceleratorView& view) {
  std::vector<api::Station> stations;
  for (const auto& [index, links] : CountByStation(view)) {
    api::Station& out = stations.emplace_back();
    out.set_name(fmt::format("{}/{}", view.id, index));
    out.set_accelerator(view.id.value());
    out.set_index(index);
    out.set_node(snapshot.nodes.at(view.node)->name);
    SetLinks(out, links);
    for (uint32_t port = 0; port < view.links.size(); ++port) {
      const LinkView& link = view.links[port];
      if (link.station != index) continue;
      out.add_ports(port);
      if (!link.far_switch) continue;
      const std::string& name = snapshot.switches.at(*link.far_switch)->name;
      if (std::count(out.switches().begin(), out.switches().end(), name) == 0)
        out.add_switches(name);
    }
  }
  return stations;
}

api::Link DescribeLink(const Snapshot& snapshot, const AcceleratorView& view, uint32_t port) {
  const LinkView& link = view.links[port];
  api::Link out;
  out.set_name(fmt::format("{}/{}", view.id, port));
  out.set_accelerator(view.id.value());
  out.set_port(port);
  out.set_station(link.station);
  out.set_node(snapshot.nodes.at(view.node)->name);
  out.set_node_port(link.node_port);
  if (link.far_switch) {
    out.set_switch_(snapshot.switches.at(*link.far_switch)->name);
    out.set_switch_port(link.switch_port);
    out.set_tray(TrayName(link.far_switch->tray));
  }
  out.set_state(ToApi(link.state));
  out.set_detail(link.detail);
  out.set_speed_mbps(link.node_end.speed_mbps);
  return out;
}

api::Switch DescribeSwitch(const SwitchView& view) {
  auto out = DescribeDevice<api::Switch>(view);
  out.set_tray(TrayName(view.position.tray));
  out.set_index(view.position.slot);
  out.set_address(view.address);
  return out;
}

std::vector<api::Tray> DescribeTrays(const Snapshot& snapshot) {
  std::vector<api::Tray> trays;
  LinkCount links;
  for (const auto& [position, view] : snapshot.switches) {
    if (trays.empty() || trays.back().index() != position.tray) {
      trays.emplace_back().set_name(TrayName(position.tray));
      trays.back().set_index(position.tray);
      links = {};
    }
    trays.back().add_switches(view->name);
    SetLinks(trays.back(), links += view->link_count);
  }
  return trays;
}

api::Node DescribeNode(const NodeView& view) {
  auto out = DescribeDevice<api::Node>(view);
  out.set_slot(view.slot.value());
  for (AcceleratorId id : view.accelerators) out.add_accelerators(id.value());
  return out;
}

api::Vpod DescribeVpod(FabricId fabric, const VpodView& view) {
  api::Vpod out;
  out.set_name(view.record.name);
  out.set_uid(VpodUid(fabric, view.id));
  out.set_state(Shift<api::VpodState>(view.state));
  for (AcceleratorId id : view.accelerators) out.add_accelerators(id.value());
  for (const std::string& node : view.nodes) out.add_nodes(node);
  out.set_health(Shift<api::VpodHealth>(view.health));
  out.mutable_bandwidth()->set_numerator(view.bandwidth.numerator);
  out.mutable_bandwidth()->set_denominator(view.bandwidth.denominator);
  out.set_detail(view.detail);
  SetConditions(*out.mutable_pending(), view.pending);
  out.mutable_labels()->insert(view.record.labels.begin(), view.record.labels.end());
  out.set_vlan(view.record.vlan.value());
  out.set_open_windows(view.open_windows);
  out.set_etag(VpodEtag(fabric, view.record));
  SetTime(*out.mutable_create_time(), view.record.created);
  return out;
}

}  // namespace ualink
