// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/api/messages.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/base/version.h"
#include "daemon/fabric/model/parts.h"
#include "daemon/fabric/plan/change.h"

namespace ualink {
namespace {

// Each of the fabric's enums is in the order of the API's, which starts with "unspecified".
template <typename Api, typename Own>
constexpr Api ToApiEnum(Own value) {
  return static_cast<Api>(static_cast<int>(value) + 1);
}

template <auto own, auto wire>
constexpr bool kSame = ToApiEnum<decltype(wire)>(own) == wire;
static_assert(kSame<Reason::kLimitExceeded, api::ERROR_REASON_LIMIT_EXCEEDED> &&
              kSame<LinkSource::kPlanAndPing, api::LINK_SOURCE_PLAN_AND_PING> &&
              kSame<PartKind::kTray, api::PART_KIND_TRAY> &&
              kSame<DifferenceKind::kDelete, api::DIFFERENCE_KIND_DELETE> &&
              kSame<EventKind::kRevocationsStored, api::EVENT_KIND_REVOCATIONS_STORED> &&
              kSame<ConditionCode::kStoreFilling, api::CONDITION_CODE_STORE_FILLING> &&
              kSame<Fitness::kReserved, api::FITNESS_RESERVED> &&
              kSame<Health::kUnknown, api::HEALTH_UNKNOWN> &&
              kSame<LinkState::kUnknown, api::LINK_STATE_UNKNOWN> &&
              kSame<DeviceState::kUnreachable, api::DEVICE_STATE_UNREACHABLE> &&
              kSame<DeviceKind::kSwitch, api::DEVICE_KIND_SWITCH> &&
              kSame<AcceleratorState::kQuarantined, api::ACCELERATOR_STATE_QUARANTINED> &&
              kSame<VpodState::kDeleting, api::VPOD_STATE_DELETING> &&
              kSame<VpodHealth::kUnknown, api::VPOD_HEALTH_UNKNOWN>);

static_assert(static_cast<int>(LinkFault::kSilent) == api::LINK_FAULT_SILENT);

void AddToCount(api::Count& count, bool up) {
  count.set_total(count.total() + 1);
  count.set_up(count.up() + (up ? 1 : 0));
}

template <typename Message>
void SetLinks(Message& out, const LinkCount& links) {
  out.set_health(ToApi(links.health()));
  out.mutable_links()->set_up(links.up);
  out.mutable_links()->set_total(links.total);
}

template <typename Field, typename Ids>
void SetIds(Field& out, const Ids& ids) {
  for (AcceleratorId id : ids) out.Add(id.value());
}

void SetModules(api::Status& out, const Snapshot& snapshot) {
  std::map<std::pair<std::string, std::string>, api::ModuleVersions> groups;
  for (const auto& [slot, view] : snapshot.nodes) {
    const auto version = [&versions = view->versions](const char* component) {
      return versions.contains(component) ? versions.at(component) : "";
    };
    const std::pair key(version("driver"), version("driver-installed"));
    if (!key.first.empty()) groups[key].add_nodes(view->name);
  }
  for (auto& [versions, group] : groups) {
    group.set_loaded(versions.first);
    group.set_installed(versions.second);
    *out.add_modules() = std::move(group);
  }
}

template <typename Message>
Message DescribeDevice(const Snapshot& snapshot, const DeviceView& view) {
  Message out;
  out.set_name(view.name);
  out.set_state(ToApiEnum<api::DeviceState>(view.state));
  if (view.condition) {
    out.set_detail(view.condition->why.Text());
    out.set_code(ToApiEnum<api::ConditionCode>(view.condition->why.code));
  }
  SetLinks(out, view.link_count);
  out.set_health(ToApi(view.health()));
  for (const char* component : {"software", "agent"}) {
    if (view.versions.contains(component)) out.set_software_version(view.versions.at(component));
  }
  if (view.last_contact)
    SetTime(*out.mutable_last_contact(), *view.last_contact + snapshot.clock_step);
  out.set_drained(view.drained);
  out.mutable_versions()->insert(view.versions.begin(), view.versions.end());
  for (const DeviceCondition& warning : view.warnings) out.add_warnings(warning.why.Text());
  return out;
}

std::vector<DeviceCondition> ListWarnings(const Snapshot& snapshot) {
  std::vector<DeviceCondition> list = snapshot.unmatched_nodes;
  const auto add = [&](const DeviceView& view) {
    list.insert(list.end(), view.warnings.begin(), view.warnings.end());
  };
  for (const auto& [slot, view] : snapshot.nodes) add(*view);
  for (const auto& [position, view] : snapshot.switches) add(*view);
  return list;
}

std::map<uint16_t, LinkCount> CountByStation(const AcceleratorView& view) {
  std::map<uint16_t, LinkCount> stations;
  for (const LinkView& link : view.links) {
    stations[link.station].Add(link.state);
    stations[link.station].AddFault(link.state, link.fault);
  }
  return stations;
}

template <typename Message>
void SetFitness(Message& out, const FitnessView& view) {
  out.set_fitness(ToApiEnum<api::Fitness>(view.fitness));
  out.set_fitness_detail(view.detail);
}

api::Finding DescribeFinding(const FindingRecord& finding) {
  api::Finding out;
  out.set_kind(finding.kind);
  out.set_part(finding.part);
  out.set_message(finding.Text());
  out.set_next_step(finding.next_step);
  SetTime(*out.mutable_open_time(), finding.since);
  out.set_links(static_cast<uint32_t>(finding.links.size()));
  out.set_out_of_use(finding.out_of_use);
  return out;
}

void SetTenantShare(api::Status& out, const Snapshot& snapshot) {
  out.set_tenant(snapshot.tenant->name);
  IdSet ids(snapshot.tenant->free.begin(), snapshot.tenant->free.end());
  SetIds(*out.mutable_free_accelerators(), ids);
  for (const auto& [name, vpod] : snapshot.vpods)
    ids.insert(vpod->accelerators.begin(), vpod->accelerators.end());
  out.mutable_accelerators()->set_total(static_cast<uint32_t>(ids.size()));
  out.mutable_accelerators()->set_up(static_cast<uint32_t>(ids.size()));
}

}  // namespace

void SetTime(google::protobuf::Timestamp& out, Time time) {
  out = google::protobuf::util::TimeUtil::MillisecondsToTimestamp(time.time_since_epoch().count());
}

void SetFraction(api::Fraction& out, Fraction fraction) {
  out.set_numerator(fraction.numerator);
  out.set_denominator(fraction.denominator);
}

api::ErrorReason ToApi(Reason reason) { return ToApiEnum<api::ErrorReason>(reason); }
api::Health ToApi(Health health) { return ToApiEnum<api::Health>(health); }
api::LinkState ToApi(LinkState state) { return ToApiEnum<api::LinkState>(state); }

api::PartKind ToApi(PartKind kind) { return ToApiEnum<api::PartKind>(kind); }
api::EventKind ToApi(EventKind kind) { return ToApiEnum<api::EventKind>(kind); }

absl::StatusOr<PartName> FromApi(const api::Part& part) {
  for (PartKind kind : kPartKinds) {
    if (ToApi(kind) == part.kind()) return PartName{kind, part.name()};
  }
  return Refuse(Reason::kInvalidRequest, "the part has no known kind; give a value of PartKind");
}

api::Part DescribePart(const PartName& part) {
  api::Part out;
  out.set_kind(ToApi(part.kind));
  out.set_name(part.name);
  return out;
}

void SetConditions(google::protobuf::RepeatedPtrField<api::DeviceCondition>& out,
                   const std::vector<DeviceCondition>& conditions) {
  for (const DeviceCondition& condition : conditions) {
    api::DeviceCondition& added = *out.Add();
    added.set_kind(ToApiEnum<api::DeviceKind>(condition.kind));
    added.set_name(condition.name);
    added.set_detail(condition.why.Text());
    added.set_code(ToApiEnum<api::ConditionCode>(condition.why.code));
    SetTime(*added.mutable_since(), condition.since);
  }
}

void SetLosses(google::protobuf::RepeatedPtrField<api::Loss>& out,
               const std::vector<Loss>& losses) {
  for (const Loss& loss : losses) {
    api::Loss& added = *out.Add();
    added.set_kind(ToApiEnum<api::LossKind>(loss.kind));
    added.set_vpod(loss.vpod);
    SetIds(*added.mutable_accelerators(), loss.accelerators);
    added.set_detail(loss.detail);
  }
}

void SetDifferences(google::protobuf::RepeatedPtrField<api::Difference>& out,
                    const std::vector<Difference>& differences) {
  for (const Difference& difference : differences) {
    api::Difference& added = *out.Add();
    added.set_kind(ToApiEnum<api::DifferenceKind>(difference.kind));
    added.set_vpod(difference.vpod);
    SetIds(*added.mutable_added(), difference.added);
    SetIds(*added.mutable_removed(), difference.removed);
    added.set_detail(difference.detail);
    SetIds(*added.mutable_interrupted(), difference.interrupted);
  }
}

api::Status DescribeStatus(const Snapshot& snapshot, const api::GetStatusRequest& request) {
  api::Status out;
  out.set_domain(snapshot.fabric.domain);
  out.set_profile(snapshot.fabric.profile);
  out.set_version(Version());
  for (const char* name :
       {"adopt",     "apply",      "assume-links",  "backup",     "bandwidth-floor",
        "doctor",    "drain",      "drain-reason",  "encryption", "etag",
        "findings",  "fitness",    "forget",        "history",    "labels",
        "losses",    "managers",   "members",       "prune",      "reclaim",
        "reduction", "request-id", "revocations",   "telemetry",  "tenant-list",
        "tenants",   "test-vpods", "validate-only", "vpods",      "watch"}) {
    out.add_capabilities(name);
  }
  out.set_simulated(snapshot.fabric.simulated);
  out.set_observe_only(snapshot.observe_only);
  if (snapshot.write_block) {
    out.set_writes_held(Printable(snapshot.write_block->Text()));
    out.set_writes_held_code(ToApiEnum<api::ConditionCode>(snapshot.write_block->code));
  }
  out.set_etag(DomainEtag(snapshot.fabric));
  out.set_revision(snapshot.last_event().value());
  out.set_epoch(EpochOf(snapshot.fabric));
  out.set_term(snapshot.fabric.term.value());
  SetDifferences(*out.mutable_differences(), snapshot.differences);
  for (const auto& [part, drain] : snapshot.drains) {
    *out.add_drained() = DescribePart({part.kind, drain->name});
    *out.add_drains() = DescribeDrain(snapshot, part);
  }
  SetModules(out, snapshot);

  LinkCount links;
  api::Count& accelerators = *out.mutable_accelerators();
  for (const auto& [id, view] : snapshot.accelerators) {
    links += view->link_count;
    out.set_held_down_links(out.held_down_links() + view->held_down_links);
    out.set_unchecked_links(out.unchecked_links() + view->unchecked_links);
    AddToCount(accelerators, view->link_count.up > 0);
  }
  SetIds(*out.mutable_free_accelerators(), FreeAccelerators(snapshot, ""));
  if (snapshot.tenant) SetTenantShare(out, snapshot);
  SetLinks(out, links);
  out.set_health(ToApi(DomainHealth(snapshot)));
  for (const auto& [key, finding] : snapshot.findings)
    *out.add_findings() = DescribeFinding(*finding);
  api::Count& nodes = *out.mutable_nodes();
  for (const auto& [slot, view] : snapshot.nodes) AddToCount(nodes, view->answers);
  api::Count& switches = *out.mutable_switches();
  for (const auto& [position, view] : snapshot.switches) AddToCount(switches, view->answers);
  api::Count& trays = *out.mutable_trays();
  for (const api::Tray& tray : DescribeTrays(snapshot)) AddToCount(trays, tray.links().up() > 0);
  api::Count& vpods = *out.mutable_vpods();
  for (const auto& [name, view] : snapshot.vpods)
    AddToCount(vpods, view->state == VpodState::kReady);

  SetConditions(*out.mutable_pending(), snapshot.pending);
  SetConditions(*out.mutable_unreachable(), snapshot.unreachable);
  SetConditions(*out.mutable_kept_out(), snapshot.kept_out);
  SetConditions(*out.mutable_warnings(), ListWarnings(snapshot));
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
  out.set_state(ToApiEnum<api::AcceleratorState>(view.state));
  out.set_vpod(view.vpod);
  SetLinks(out, view.link_count);
  api::Count& stations = *out.mutable_stations();
  for (const auto& [index, links] : CountByStation(view)) AddToCount(stations, links.up > 0);
  out.set_memory_bytes(view.memory_bytes);
  out.set_open_windows(view.open_windows);
  out.set_drained(view.drained);
  out.set_drain_reason(DrainReason(snapshot.drains, {PartId::Of(view.id), PartId::Of(view.node)}));
  out.set_working_links(view.working_links);
  SetFitness(out, FitnessOf(snapshot, view));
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
    const PartId part{PartKind::kStation, view.id.value(), index};
    out.set_drained(view.drained || snapshot.drains.contains(part));
    out.set_drain_reason(
        DrainReason(snapshot.drains, {part, PartId::Of(view.id), PartId::Of(view.node)}));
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
    out.set_source(ToApiEnum<api::LinkSource>(link.source));
    out.set_tray(TrayName(link.far_switch->tray));
  }
  out.set_state(ToApi(link.state));
  out.set_detail(link.detail);
  out.set_speed_mbps(link.node_end.speed_mbps);
  out.set_drained(link.drained);
  if (link.drained) {
    const LinkPlace place{view.node, view.id, link.station, static_cast<uint16_t>(port),
                          link.far_switch};
    out.set_drain_reason(DrainReason(snapshot.drains, place));
  }
  if (link.held_down_until)
    SetTime(*out.mutable_held_down_until(), *link.held_down_until + snapshot.clock_step);
  out.set_fault(static_cast<api::LinkFault>(link.fault));
  out.set_out_of_use(link.out_of_use);
  return out;
}

api::Switch DescribeSwitch(const Snapshot& snapshot, const SwitchView& view) {
  auto out = DescribeDevice<api::Switch>(snapshot, view);
  out.set_tray(TrayName(view.position.tray));
  out.set_index(view.position.slot);
  out.set_address(view.address);
  out.set_dialect(view.dialect);
  out.set_drain_reason(
      DrainReason(snapshot.drains, {PartId::Of(view.position), PartId::Tray(view.position.tray)}));
  return out;
}

std::vector<api::Tray> DescribeTrays(const Snapshot& snapshot) {
  std::vector<api::Tray> trays;
  LinkCount links;
  for (const auto& [position, view] : snapshot.switches) {
    if (trays.empty() || trays.back().index() != position.tray) {
      trays.emplace_back().set_name(TrayName(position.tray));
      trays.back().set_index(position.tray);
      trays.back().set_drained(snapshot.drains.contains(PartId::Tray(position.tray)));
      trays.back().set_drain_reason(DrainReason(snapshot.drains, {PartId::Tray(position.tray)}));
      links = {};
    }
    trays.back().add_switches(view->name);
    SetLinks(trays.back(), links += view->link_count);
  }
  return trays;
}

api::Node DescribeNode(const Snapshot& snapshot, const NodeView& view) {
  auto out = DescribeDevice<api::Node>(snapshot, view);
  out.set_slot(view.slot.value());
  out.set_tenant(view.tenant);
  out.set_drain_reason(DrainReason(snapshot.drains, {PartId::Of(view.slot)}));
  SetFitness(out, FitnessOf(snapshot, view));
  SetIds(*out.mutable_accelerators(), view.accelerators);
  out.mutable_capabilities()->Assign(view.capabilities.begin(), view.capabilities.end());
  return out;
}

api::Vpod DescribeVpod(FabricId fabric, const VpodView& view) {
  api::Vpod out;
  out.set_name(view.record.name);
  out.set_uid(VpodUid(fabric, view.id));
  out.set_state(ToApiEnum<api::VpodState>(view.state));
  SetIds(*out.mutable_accelerators(), view.accelerators);
  for (const std::string& node : view.nodes) out.add_nodes(node);
  out.set_health(ToApiEnum<api::VpodHealth>(view.health));
  SetFraction(*out.mutable_bandwidth(), view.bandwidth);
  out.set_detail(view.detail);
  SetConditions(*out.mutable_pending(), view.pending);
  out.mutable_labels()->insert(view.record.labels.begin(), view.record.labels.end());
  out.set_vlan(view.record.vlan.value());
  out.set_open_windows(view.open_windows);
  out.set_etag(VpodEtag(fabric, view.record));
  SetTime(*out.mutable_create_time(), view.record.created);
  SetFraction(*out.mutable_bandwidth_floor(), view.record.floor);
  SetIds(*out.mutable_weak_members(), view.weak_members);
  out.set_tenant(view.record.tenant);
  out.set_reduce(view.record.reduce);
  out.set_reduce_engines(view.reduction.engines);
  out.set_reduce_slots(view.reduction.slots);
  out.set_reduce_detail(view.reduction.detail);
  for (const auto& [id, part] : view.record.tests) *out.add_tests() = DescribePart(part);
  for (const auto& finding : view.findings) *out.add_findings() = DescribeFinding(*finding);
  if (const std::optional<KeyRecord>& keys = view.record.encryption) {
    out.set_encrypted(true);
    out.set_key_count(keys->count);
    if (keys->count > 0) SetTime(*out.mutable_key_time(), keys->changed);
    SetConditions(*out.mutable_key_pending(), view.key_pending);
  }
  if (view.last_contact) SetTime(*out.mutable_last_contact(), *view.last_contact);
  return out;
}

api::Tenant DescribeTenant(const Snapshot& snapshot, const std::string& name) {
  api::Tenant out;
  out.set_name(name);
  const TenantUsage& usage = *snapshot.tenants.at(name);
  out.set_used_accelerators(static_cast<uint32_t>(usage.accelerators));
  out.set_used_vpods(static_cast<uint32_t>(usage.vpods));
  if (usage.quota) {
    out.set_configured(true);
    out.set_max_accelerators(static_cast<uint32_t>(usage.quota->max_accelerators));
    out.set_max_vpods(static_cast<uint32_t>(usage.quota->max_vpods));
    out.mutable_reserved_nodes()->Assign(usage.quota->nodes.begin(), usage.quota->nodes.end());
  }
  std::vector<AcceleratorId> ids = FreeAccelerators(snapshot, name);
  SetIds(*out.mutable_free_accelerators(), ids);
  std::set<NodeSlot> in_use;
  for (const auto& [vpod_name, vpod] : snapshot.vpods) {
    if (vpod->record.tenant != name) continue;
    out.add_vpods(vpod_name);
    for (const AcceleratorId id : vpod->accelerators) {
      ids.push_back(id);
      in_use.insert(snapshot.accelerators.at(id)->node);
    }
  }
  for (const auto& [slot, node] : snapshot.nodes) {
    if (node->tenant == name || in_use.contains(slot)) out.add_nodes(node->name);
  }
  const auto memory_of = [&](AcceleratorId id) {
    return snapshot.accelerators.at(id)->memory_bytes;
  };
  if (!ids.empty())
    out.set_accelerator_memory_bytes(memory_of(std::ranges::min(ids, {}, memory_of)));
  return out;
}

api::DrainedPart DescribeDrain(const Snapshot& snapshot, PartId part) {
  const DrainRecord& drain = *snapshot.drains.at(part);
  api::DrainedPart out;
  *out.mutable_part() = DescribePart({part.kind, drain.name});
  out.set_caller(drain.caller);
  out.set_reason(drain.reason);
  SetTime(*out.mutable_create_time(), drain.created);
  SetConditions(*out.mutable_pending(), PendingOn(snapshot, part));
  return out;
}

api::Event DescribeEvent(const Event& event) {
  api::Event out;
  out.set_revision(event.revision.value());
  SetTime(*out.mutable_time(), event.time);
  out.set_kind(ToApi(event.kind));
  out.set_severity(event.bad ? api::SEVERITY_WARNING : api::SEVERITY_INFO);
  out.set_message(event.text);
  out.mutable_vpods()->Assign(event.vpods.begin(), event.vpods.end());
  SetIds(*out.mutable_accelerators(), event.accelerators);
  out.mutable_nodes()->Assign(event.nodes.begin(), event.nodes.end());
  out.mutable_switches()->Assign(event.switches.begin(), event.switches.end());
  out.mutable_trays()->Assign(event.trays.begin(), event.trays.end());
  out.mutable_links()->Assign(event.links.begin(), event.links.end());
  out.set_caller(event.origin.caller);
  out.set_request_id(event.origin.request_id);
  if (event.health) {
    out.set_health(ToApiEnum<api::VpodHealth>(*event.health));
    SetFraction(*out.mutable_bandwidth(), event.bandwidth);
  }
  out.set_finding(event.finding);
  out.set_part(event.part);
  if (event.vpod_details.size() == 1) {
    const EventVpod& vpod = event.vpod_details[0];
    out.set_tenant(vpod.tenant);
    out.mutable_labels()->insert(vpod.labels.begin(), vpod.labels.end());
  }
  return out;
}

}  // namespace ualink
