// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/records.h"

#include <google/protobuf/wrappers.pb.h>
#include <openssl/sha.h>

#include <algorithm>

#include "absl/strings/escaping.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "daemon/manager/store/segments.h"
#include "ualink/store/v1/store.pb.h"

namespace ualink {
namespace {

namespace pb = store::v1;

// Raised by any release that stores something which the one before would drop or misread.
constexpr char kFormat[] = "6";
// The earlier ones only lack records and fields, each of which has a default that means the same,
// and have idempotency records that MigrateIdempotencyRecord() converts.
constexpr std::string_view kKnownFormats[] = {"1", "2", "3", "4", "5", kFormat};
constexpr char kFormatKey[] = "format";
constexpr char kFabricKey[] = "fabric";
constexpr char kReplacedKey[] = "replaced";
constexpr char kRevocationsKey[] = "revocations";

static_assert(static_cast<int>(VpodPhase::kChanging) == pb::Vpod::CHANGING &&
              static_cast<int>(VpodPhase::kConfirmed) == pb::Vpod::CONFIRMED &&
              static_cast<int>(VpodPhase::kDeleting) == pb::Vpod::DELETING &&
              static_cast<int>(VpodPhase::kRetired) == pb::Vpod::RETIRED);

std::string KeyOf(NodeSlot slot) { return fmt::format("node/{}", slot); }
std::string KeyOf(SwitchPosition at) { return fmt::format("switch/{}/{}", at.tray, at.slot); }
std::string KeyOf(VpodId id) { return fmt::format("vpod/{}", id); }
std::string KeyOf(const std::string& request_id) {
  return "receipt/" + absl::BytesToHexString(request_id);
}

std::string KeyOf(PartId part) {
  return fmt::format("drain/{}/{}/{}", static_cast<int>(part.kind), part.major, part.minor);
}
std::string KeyOf(EventRevision revision) { return fmt::format("event/{:020}", revision); }

uint16_t Narrow(uint32_t value) { return static_cast<uint16_t>(value); }
int64_t Milliseconds(Time time) { return time.time_since_epoch().count(); }
// Sums of times must not overflow, whatever a backup says.
Time TimeOf(int64_t milliseconds) {
  constexpr int64_t kYear9000 = 221'845'392'000'000;
  return Time(Duration(std::clamp<int64_t>(milliseconds, 0, kYear9000)));
}

void Encode(Fraction fraction, pb::Fraction& out) {
  out.set_numerator(fraction.numerator);
  out.set_denominator(fraction.denominator);
}

Fraction Decode(const pb::Fraction& in) {
  return {Narrow(in.numerator()), std::max<int>(1, Narrow(in.denominator()))};
}

template <typename Message>
void EncodePart(PartId part, const std::string& name, Message& out) {
  out.set_kind(static_cast<uint32_t>(part.kind));
  out.set_outer(part.major);
  out.set_inner(part.minor);
  out.set_name(name);
}

template <typename Message>
PartId DecodePart(const Message& in) {
  return {static_cast<PartKind>(in.kind()), Narrow(in.outer()), Narrow(in.inner())};
}

pb::Fabric Encode(const FabricRecord& record) {
  pb::Fabric out;
  out.set_id(record.id.value());
  out.set_domain(record.domain);
  out.set_profile(record.profile);
  out.set_simulated(record.simulated);
  out.set_term(record.term.value());
  out.set_revision(record.revision.value());
  out.set_next_vpod(record.next_vpod.value());
  out.set_established(record.ownership != Ownership::kNew);
  out.set_restored(record.ownership == Ownership::kRestored);
  out.set_first_term(record.first_term.value());
  out.set_term_to_beat(record.term_to_beat.value());
  out.set_mac_secret(record.mac_secret);
  out.set_first_event(record.first_event.value());
  return out;
}

void Decode(const pb::Fabric& in, Intent& intent) {
  intent.fabric = {FabricId(in.id()),
                   in.domain(),
                   in.profile(),
                   in.simulated(),
                   Term(in.term()),
                   Revision(in.revision()),
                   VpodId(in.next_vpod()),
                   in.restored()      ? Ownership::kRestored
                   : in.established() ? Ownership::kOwner
                                      : Ownership::kNew,
                   Term(in.first_term()),
                   Term(in.term_to_beat()),
                   in.mac_secret(),
                   EventRevision(in.first_event())};
}

void Encode(const PortRecord& port, pb::Node::Port& out) {
  out.set_name(port.name);
  out.set_station(port.station);
  if (port.plane) out.set_plane(port.plane->value());
  out.set_switch_port(port.switch_port);
  out.set_source(static_cast<uint32_t>(port.source));
  if (port.moved_from) {
    out.mutable_moved_from()->set_tray(port.moved_from->position.tray);
    out.mutable_moved_from()->set_slot(port.moved_from->position.slot);
    out.mutable_moved_from()->set_port(port.moved_from->port);
  }
  if (port.hold != HoldDown()) {
    out.mutable_hold()->set_active(port.hold.active);
    out.mutable_hold()->set_until_ms(Milliseconds(port.hold.until));
    out.mutable_hold()->set_count(port.hold.count);
  }
}

PortRecord Decode(const pb::Node::Port& in) {
  PortRecord port{
      .name = in.name(),
      .station = Narrow(in.station()),
      .switch_port = in.switch_port(),
      .hold = {in.hold().active(), TimeOf(in.hold().until_ms()), Narrow(in.hold().count())},
      .source = static_cast<LinkSource>(Narrow(in.source()))};
  if (in.has_plane()) port.plane = PlaneId(Narrow(in.plane()));
  if (in.has_moved_from()) {
    const pb::Node::SwitchEnd& end = in.moved_from();
    port.moved_from = {{Narrow(end.tray()), Narrow(end.slot())}, end.port()};
  }
  return port;
}

pb::Node Encode(NodeSlot slot, const NodeRecord& record) {
  pb::Node out;
  out.set_slot(slot.value());
  out.set_name(record.name);
  out.set_chassis_id(record.chassis_id);
  out.set_shut_down(record.shut_down);
  out.set_slot_capacity(record.slot_capacity);
  out.set_tenant(record.tenant);
  for (const AcceleratorRecord& accelerator : record.accelerators) {
    pb::Node::Accelerator& stored = *out.add_accelerators();
    stored.set_id(accelerator.id.value());
    stored.set_index(accelerator.index);
    stored.set_guid(accelerator.guid);
    stored.set_memory_bytes(accelerator.memory_bytes);
    for (const PortRecord& port : accelerator.ports) Encode(port, *stored.add_ports());
  }
  return out;
}

void Decode(const pb::Node& in, Intent& intent) {
  NodeRecord& node = intent.nodes[NodeSlot(Narrow(in.slot()))] = {
      in.name(), in.chassis_id(), {}, in.shut_down(), Narrow(in.slot_capacity()), in.tenant()};
  for (const pb::Node::Accelerator& stored : in.accelerators()) {
    AcceleratorRecord& accelerator = node.accelerators.emplace_back(
        AcceleratorRecord{AcceleratorId(Narrow(stored.id())), Narrow(stored.index()), stored.guid(),
                          stored.memory_bytes()});
    for (const pb::Node::Port& port : stored.ports()) accelerator.ports.push_back(Decode(port));
  }
}

pb::Switch Encode(SwitchPosition position, const SwitchRecord& record) {
  pb::Switch out;
  out.set_tray(position.tray);
  out.set_slot(position.slot);
  out.set_name(record.name);
  out.set_address(record.address);
  out.set_chassis_id(record.chassis_id);
  if (record.first_unseen_vpod) out.set_first_unseen_vpod(record.first_unseen_vpod->value());
  for (VlanId vlan : record.foreign_vlans) out.add_foreign_vlans(vlan.value());
  out.set_unlocked_ports(record.unlocked_ports);
  return out;
}

void Decode(const pb::Switch& in, Intent& intent) {
  SwitchRecord& record = intent.switches[{Narrow(in.tray()), Narrow(in.slot())}] = {
      in.name(), in.address(), in.chassis_id(),
      in.has_first_unseen_vpod() ? std::optional(VpodId(in.first_unseen_vpod())) : std::nullopt};
  for (uint32_t vlan : in.foreign_vlans()) record.foreign_vlans.emplace(Narrow(vlan));
  record.unlocked_ports = in.unlocked_ports();
}

void Encode(const KeyRecord& record, pb::Vpod::Keys& out) {
  out.set_slot0(record.keys.slots[0].value());
  out.set_slot1(record.keys.slots[1].value());
  out.set_sending(record.keys.sending.value());
  out.set_next(record.next.value());
  out.set_due(record.due);
  out.set_changed_ms(Milliseconds(record.changed));
  out.set_count(record.count);
}

KeyRecord Decode(const pb::Vpod::Keys& in) {
  return {.keys = {{KeyId(in.slot0()), KeyId(in.slot1())}, KeyId(in.sending())},
          .next = KeyId(in.next()),
          .due = in.due(),
          .changed = TimeOf(in.changed_ms()),
          .count = in.count()};
}

pb::Vpod Encode(VpodId id, const VpodRecord& record) {
  pb::Vpod out;
  out.set_id(id.value());
  out.set_name(record.name);
  out.set_vlan(record.vlan.value());
  out.set_phase(static_cast<pb::Vpod::Phase>(record.phase));
  for (AcceleratorId member : record.members) out.add_members(member.value());
  for (AcceleratorId leaver : record.leavers) out.add_leavers(leaver.value());
  out.mutable_labels()->insert(record.labels.begin(), record.labels.end());
  out.set_revision(record.revision.value());
  out.set_created_ms(Milliseconds(record.created));
  for (AcceleratorId member : record.members) {
    const bool stays = record.phase == VpodPhase::kChanging && !record.joiners.contains(member);
    if (stays) out.add_stayers(member.value());
  }
  if (record.floor != Fraction()) Encode(record.floor, *out.mutable_floor());
  out.set_tenant(record.tenant);
  out.set_reduce(record.reduce);
  if (record.encryption) Encode(*record.encryption, *out.mutable_keys());
  if (record.adopted_from) out.set_adopted_from(record.adopted_from->value());
  for (const auto& [part, named] : record.tests) EncodePart(part, named.name, *out.add_tests());
  return out;
}

void Decode(const pb::Vpod& in, Intent& intent) {
  VpodRecord& record = intent.vpods[VpodId(in.id())] = {
      .name = in.name(),
      .vlan = VlanId(Narrow(in.vlan())),
      .phase = static_cast<VpodPhase>(in.phase()),
      .labels = Labels(in.labels().begin(), in.labels().end()),
      .revision = Revision(in.revision()),
      .created = TimeOf(in.created_ms()),
      .floor = Decode(in.floor()),
      .tenant = in.tenant(),
      .reduce = in.reduce(),
  };
  if (in.has_keys()) record.encryption = Decode(in.keys());
  if (in.has_adopted_from()) record.adopted_from = FabricId(in.adopted_from());
  for (const pb::Part& stored : in.tests()) {
    const PartId part = DecodePart(stored);
    record.tests[part] = {part.kind, stored.name()};
  }
  for (uint32_t member : in.members()) record.members.emplace(Narrow(member));
  for (uint32_t leaver : in.leavers()) record.leavers.emplace(Narrow(leaver));
  if (record.phase == VpodPhase::kChanging) record.joiners = record.members;
  for (uint32_t stayer : in.stayers()) record.joiners.erase(AcceleratorId(Narrow(stayer)));
}

pb::Drain Encode(PartId part, const DrainRecord& record) {
  pb::Drain out;
  EncodePart(part, record.name, out);
  out.set_reason(record.reason);
  out.set_caller(record.caller);
  out.set_created_ms(Milliseconds(record.created));
  return out;
}

void Decode(const pb::Drain& in, Intent& intent) {
  intent.drains[DecodePart(in)] = {in.name(), in.caller(), TimeOf(in.created_ms()), in.reason()};
}

void Decode(const pb::Revocations& in, Intent& intent) {
  intent.revocations = {in.lists().begin(), in.lists().end()};
}

pb::Finding Encode(const FindingRecord& record) {
  pb::Finding out;
  out.set_kind(record.kind);
  out.set_part(record.part);
  for (const FindingPart& part : record.parts) {
    pb::Finding::Part& stored = *out.add_parts();
    stored.set_kind(part.kind);
    stored.set_name(part.name);
  }
  out.set_ambiguous(record.ambiguous);
  out.set_subject(record.subject);
  out.set_predicate(record.predicate);
  out.mutable_evidence()->Assign(record.evidence.begin(), record.evidence.end());
  out.set_next_step(record.next_step);
  for (const PartId link : record.links) out.add_links(uint32_t{link.major} << 16 | link.minor);
  out.set_fault(static_cast<uint32_t>(record.fault));
  out.set_out_of_use(record.out_of_use);
  out.set_unfit(record.unfit);
  out.set_since_ms(Milliseconds(record.since));
  return out;
}

void Decode(const pb::Finding& in, Intent& intent) {
  FindingRecord record{.kind = in.kind(),
                       .part = in.part(),
                       .ambiguous = in.ambiguous(),
                       .subject = in.subject(),
                       .predicate = in.predicate(),
                       .evidence = {in.evidence().begin(), in.evidence().end()},
                       .next_step = in.next_step(),
                       .fault = std::min(static_cast<LinkFault>(in.fault()), LinkFault::kSilent),
                       .out_of_use = in.out_of_use(),
                       .unfit = in.unfit(),
                       .since = TimeOf(in.since_ms())};
  for (const pb::Finding::Part& part : in.parts())
    record.parts.push_back({part.kind(), part.name()});
  for (const uint32_t link : in.links())
    record.links.push_back({PartKind::kLink, Narrow(link >> 16), Narrow(link)});
  std::ranges::sort(record.links);
  intent.findings[record.Key()] = record;
}

pb::Event Encode(EventRevision /*revision*/, const Event& event) { return EncodeEvent(event); }

void Decode(const pb::Event& in, Intent& intent) {
  DecodeEvent(in, intent.events[EventRevision(in.revision())]);
}

template <typename Numbers>
void DecodeIds(const Numbers& in, std::vector<AcceleratorId>& ids) {
  ids.clear();
  for (uint32_t id : in) ids.emplace_back(Narrow(id));
}

void Encode(const EventVpod& vpod, pb::Event::Vpod& out) {
  out.set_tenant(vpod.tenant);
  for (const auto& [key, value] : vpod.labels) {
    out.add_labels(key);
    out.add_labels(value);
  }
  for (AcceleratorId id : vpod.members) out.add_members(id.value());
}

void Decode(const pb::Event::Vpod& in, EventVpod& vpod) {
  vpod.tenant = in.tenant();
  vpod.labels.clear();
  for (int i = 1; i < in.labels_size(); i += 2) {
    vpod.labels.emplace_hint(vpod.labels.end(), in.labels(i - 1), in.labels(i));
  }
  DecodeIds(in.members(), vpod.members);
}

pb::IdempotencyRecord Encode(const std::string& request_id, const IdempotencyRecord& record) {
  pb::IdempotencyRecord out;
  out.set_request_id(request_id);
  out.set_sequence(record.sequence);
  out.set_request(record.request);
  out.set_response(record.response);
  return out;
}

// Up to format 3, CreateVpod and DeleteVpod left the request itself in place of its digest, and the
// bare vPod, which is field 1 of their responses.
void MigrateIdempotencyRecord(IdempotencyRecord& record) {
  if (!record.request.starts_with("ualink.fabric.v1.")) return;
  record.request = DigestOf(record.request);
  google::protobuf::BytesValue field_one;
  field_one.set_value(record.response);
  record.response = field_one.SerializeAsString();
}

void Decode(const pb::IdempotencyRecord& in, Intent& intent) {
  MigrateIdempotencyRecord(
      intent.idempotency_records[in.request_id()] = {in.sequence(), in.request(), in.response()});
}

bool ParseReplaced(const std::string& value, Intent& intent) {
  absl::StatusOr<Intent> replaced = DecodeRecords(value);
  if (!replaced.ok()) return false;
  intent.replaced = std::make_shared<const Intent>(*std::move(replaced));
  return true;
}

template <typename Message>
bool Parse(const std::string& value, Intent& intent) {
  Message message;
  if (!message.ParseFromString(value)) return false;
  Decode(message, intent);
  return true;
}

bool ParseRecord(const std::string& key, const std::string& value, Intent& intent) {
  if (key == kFabricKey) return Parse<pb::Fabric>(value, intent);
  if (key == kReplacedKey) return ParseReplaced(value, intent);
  if (key == kRevocationsKey) return Parse<pb::Revocations>(value, intent);
  if (key.starts_with("node/")) return Parse<pb::Node>(value, intent);
  if (key.starts_with("switch/")) return Parse<pb::Switch>(value, intent);
  if (key.starts_with("vpod/")) return Parse<pb::Vpod>(value, intent);
  if (key.starts_with("receipt/")) return Parse<pb::IdempotencyRecord>(value, intent);
  if (key.starts_with("finding/")) return Parse<pb::Finding>(value, intent);
  if (key.starts_with("drain/")) return Parse<pb::Drain>(value, intent);
  if (key.starts_with("event/")) return Parse<pb::Event>(value, intent);
  return key == kFormatKey;
}

template <typename Records>
void AddTo(Store::Batch& batch, const Records& records) {
  for (const auto& [key, record] : records) {
    std::optional<std::string>& value = batch[KeyOf(key)];
    if (record) value = Encode(key, *record).SerializeAsString();
  }
}

}  // namespace

pb::Event EncodeEvent(const Event& event) {
  pb::Event out;
  out.set_revision(event.revision.value());
  out.set_time_ms(Milliseconds(event.time));
  out.set_kind(static_cast<uint32_t>(event.kind));
  out.set_bad(event.bad);
  out.set_text(event.text);
  out.mutable_vpods()->Assign(event.vpods.begin(), event.vpods.end());
  for (AcceleratorId id : event.accelerators) out.add_accelerators(id.value());
  out.mutable_nodes()->Assign(event.nodes.begin(), event.nodes.end());
  out.mutable_switches()->Assign(event.switches.begin(), event.switches.end());
  out.mutable_trays()->Assign(event.trays.begin(), event.trays.end());
  out.mutable_links()->Assign(event.links.begin(), event.links.end());
  out.set_caller(event.origin.caller);
  out.set_request_id(event.origin.request_id);
  if (event.health) {
    out.set_health(static_cast<uint32_t>(*event.health));
    Encode(event.bandwidth, *out.mutable_bandwidth());
  }
  for (const EventVpod& vpod : event.vpod_details) Encode(vpod, *out.add_vpod_details());
  out.set_finding(event.finding);
  out.set_part(event.part);
  return out;
}

void DecodeEvent(const pb::Event& in, Event& event) {
  event.kind = static_cast<EventKind>(in.kind());
  event.bad = in.bad();
  event.text = in.text();
  event.vpods.assign(in.vpods().begin(), in.vpods().end());
  DecodeIds(in.accelerators(), event.accelerators);
  event.nodes.assign(in.nodes().begin(), in.nodes().end());
  event.switches.assign(in.switches().begin(), in.switches().end());
  event.trays.assign(in.trays().begin(), in.trays().end());
  event.links.assign(in.links().begin(), in.links().end());
  event.origin.caller = in.caller();
  event.origin.request_id = in.request_id();
  event.health.reset();
  if (in.has_health()) event.health = static_cast<VpodHealth>(in.health());
  event.bandwidth = Decode(in.bandwidth());
  event.revision = EventRevision(in.revision());
  event.time = TimeOf(in.time_ms());
  event.vpod_details.resize(in.vpod_details_size() == in.vpods_size() ? event.vpods.size() : 0);
  for (int i = 0; EventVpod & vpod : event.vpod_details) Decode(in.vpod_details(i++), vpod);
  event.finding = in.finding();
  event.part = in.part();
}

absl::StatusOr<Intent> DecodeIntent(const Store::Contents& contents) {
  const auto format = contents.find(kFormatKey);
  if (format != contents.end() && std::ranges::count(kKnownFormats, format->second) == 0) {
    return absl::UnimplementedError(
        fmt::format("format {}; this one knows up to {}", Quoted(format->second), kFormat));
  }
  if (format == contents.end() || !contents.contains(kFabricKey)) {
    return absl::DataLossError("its main records are missing");
  }
  Intent intent;
  HistoryRecords history;
  for (const auto& [key, value] : contents) {
    if (IsSegment(key, value)) {
      history.emplace(key, value);
    } else if (!ParseRecord(key, value, intent)) {
      return absl::DataLossError(fmt::format("record {} makes no sense", Quoted(key)));
    }
  }
  if (!history.empty()) intent.history = std::make_shared<const HistoryRecords>(std::move(history));
  return intent;
}

Store::Batch EncodeChange(const IntentChange& change) {
  Store::Batch batch;
  if (change.fabric) {
    batch[kFormatKey] = kFormat;
    batch[kFabricKey] = Encode(*change.fabric).SerializeAsString();
  }
  AddTo(batch, change.nodes);
  AddTo(batch, change.switches);
  AddTo(batch, change.vpods);
  AddTo(batch, change.idempotency_records);
  AddTo(batch, change.drains);
  for (const auto& [key, record] : change.findings) {
    std::optional<std::string>& value = batch["finding/" + absl::BytesToHexString(key)];
    if (record) value = Encode(*record).SerializeAsString();
  }
  AddTo(batch, change.events);
  if (change.replaced) batch[kReplacedKey] = EncodeRecords(*change.replaced);
  if (!change.revocations.empty()) {
    pb::Revocations stored;
    stored.mutable_lists()->Assign(change.revocations.begin(), change.revocations.end());
    batch[kRevocationsKey] = stored.SerializeAsString();
  }
  if (change.history) batch.insert(change.history->begin(), change.history->end());
  return batch;
}

std::string EncodeRecords(const Intent& intent) {
  const IntentChange whole{.fabric = intent.fabric,
                           .nodes = {intent.nodes.begin(), intent.nodes.end()},
                           .switches = {intent.switches.begin(), intent.switches.end()},
                           .vpods = {intent.vpods.begin(), intent.vpods.end()},
                           .drains = {intent.drains.begin(), intent.drains.end()},
                           .events = {intent.events.begin(), intent.events.end()},
                           .history = intent.history,
                           .revocations = intent.revocations};
  pb::Records records;
  for (auto& [key, value] : EncodeChange(whole))
    (*records.mutable_records())[key] = *std::move(value);
  return records.SerializeAsString();
}

absl::StatusOr<Intent> DecodeRecords(std::string_view bytes) {
  pb::Records records;
  // The record "replaced" never nests, so the recursion is one level deep.
  if (!records.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
      records.records().contains(kReplacedKey)) {
    return absl::DataLossError("it is damaged or cut short");
  }
  return DecodeIntent({records.records().begin(), records.records().end()});
}

std::string DigestOf(const std::string& request) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(request.data()), request.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

Term DecodeTerm(const ReadRecord& read) {
  Intent intent;
  Parse<pb::Fabric>(read(kFabricKey), intent);
  return intent.fabric.term;
}

RevocationRecords DecodeRevocations(const ReadRecord& read) {
  Intent intent;
  Parse<pb::Revocations>(read(kRevocationsKey), intent);
  return intent.revocations;
}

absl::StatusOr<std::optional<Intent>> LoadIntent(Store& store) {
  ASSIGN_OR_RETURN(const Store::Contents contents, store.Load());
  if (contents.empty()) return std::optional<Intent>();
  absl::StatusOr<Intent> intent = DecodeIntent(contents);
  if (intent.ok()) return std::optional(*std::move(intent));
  const auto explain = absl::IsUnimplemented(intent.status()) ? TooNew : Unreadable;
  return explain(store.location(), std::string(intent.status().message()));
}

absl::Status CommitIntent(Store& store, const IntentChange& change) {
  return store.Commit(EncodeChange(change));
}

}  // namespace ualink
