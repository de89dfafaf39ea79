// SPDX-License-Identifier: Apache-2.0
#include "daemon/store/records.h"

#include "absl/strings/escaping.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/text.h"
#include "ualink/store/v1/store.pb.h"

namespace ualink {
namespace {

namespace pb = store::v1;

// Raised by any release that stores something which the one before would drop or misread.
constexpr char kFormat[] = "1";
constexpr char kFormatKey[] = "format";
constexpr char kFabricKey[] = "fabric";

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

uint16_t Narrow(uint32_t value) { return static_cast<uint16_t>(value); }

pb::Fabric Encode(const FabricRecord& record) {
  pb::Fabric out;
  out.set_id(record.id.value());
  out.set_domain(record.domain);
  out.set_profile(record.profile);
  out.set_simulated(record.simulated);
  out.set_term(record.term.value());
  out.set_revision(record.revision.value());
  out.set_next_vpod(record.next_vpod.value());
  out.set_established(record.established);
  return out;
}

void Decode(const pb::Fabric& in, Intent& intent) {
  intent.fabric = {FabricId(in.id()),      in.domain(),     in.profile(),
                   in.simulated(),         Term(in.term()), Revision(in.revision()),
                   VpodId(in.next_vpod()), in.established()};
}

pb::Node Encode(NodeSlot slot, const NodeRecord& record) {
  pb::Node out;
  out.set_slot(slot.value());
  out.set_name(record.name);
  out.set_chassis_id(record.chassis_id);
  for (const AcceleratorRecord& accelerator : record.accelerators) {
    pb::Node::Accelerator& stored = *out.add_accelerators();
    stored.set_id(accelerator.id.value());
    stored.set_index(accelerator.index);
    stored.set_guid(accelerator.guid);
    stored.set_memory_bytes(accelerator.memory_bytes);
    for (const PortRecord& port : accelerator.ports) {
      pb::Node::Port& stored_port = *stored.add_ports();
      stored_port.set_name(port.name);
      stored_port.set_station(port.station);
      if (port.plane) stored_port.set_plane(port.plane->value());
      stored_port.set_switch_port(port.switch_port);
    }
  }
  return out;
}

void Decode(const pb::Node& in, Intent& intent) {
  NodeRecord& node = intent.nodes[NodeSlot(Narrow(in.slot()))] = {in.name(), in.chassis_id()};
  for (const pb::Node::Accelerator& stored : in.accelerators()) {
    AcceleratorRecord& accelerator = node.accelerators.emplace_back(
        AcceleratorRecord{AcceleratorId(Narrow(stored.id())), Narrow(stored.index()), stored.guid(),
                          stored.memory_bytes()});
    for (const pb::Node::Port& port : stored.ports()) {
      accelerator.ports.push_back(
          {port.name(), Narrow(port.station()),
           port.has_plane() ? std::optional(PlaneId(Narrow(port.plane()))) : std::nullopt,
           port.switch_port()});
    }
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
  return out;
}

void Decode(const pb::Switch& in, Intent& intent) {
  intent.switches[{Narrow(in.tray()), Narrow(in.slot())}] = {
      in.name(), in.address(), in.chassis_id(),
      in.has_first_unseen_vpod() ? std::optional(VpodId(in.first_unseen_vpod())) : std::nullopt};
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
  out.set_created_ms(record.created.time_since_epoch().count());
  return out;
}

void Decode(const pb::Vpod& in, Intent& intent) {
  VpodRecord& record = intent.vpods[VpodId(in.id())] = {
      .name = in.name(),
      .vlan = VlanId(Narrow(in.vlan())),
      .phase = static_cast<VpodPhase>(in.phase()),
      .labels = Labels(in.labels().begin(), in.labels().end()),
      .revision = Revision(in.revision()),
      .created = Time(Duration(in.created_ms())),
  };
  for (uint32_t member : in.members()) record.members.emplace(Narrow(member));
  for (uint32_t leaver : in.leavers()) record.leavers.emplace(Narrow(leaver));
}

pb::Receipt Encode(const std::string& request_id, const Receipt& receipt) {
  pb::Receipt out;
  out.set_request_id(request_id);
  out.set_sequence(receipt.sequence);
  out.set_request(receipt.request);
  out.set_response(receipt.response);
  return out;
}

void Decode(const pb::Receipt& in, Intent& intent) {
  intent.receipts[in.request_id()] = {in.sequence(), in.request(), in.response()};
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
  if (key.starts_with("node/")) return Parse<pb::Node>(value, intent);
  if (key.starts_with("switch/")) return Parse<pb::Switch>(value, intent);
  if (key.starts_with("vpod/")) return Parse<pb::Vpod>(value, intent);
  if (key.starts_with("receipt/")) return Parse<pb::Receipt>(value, intent);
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

absl::StatusOr<std::optional<Intent>> LoadIntent(Store& store) {
  ASSIGN_OR_RETURN(const Store::Contents contents, store.Load());
  if (contents.empty()) return std::optional<Intent>();
  const auto format = contents.find(kFormatKey);
  if (format != contents.end() && format->second != kFormat) {
    return TooNew(store.location(),
                  fmt::format("format {}; this one knows {}", Quoted(format->second), kFormat));
  }
  if (format == contents.end() || !contents.contains(kFabricKey)) {
    return Unreadable(store.location(), "its main records are missing");
  }
  Intent intent;
  for (const auto& [key, value] : contents) {
    if (ParseRecord(key, value, intent)) continue;
    return Unreadable(store.location(), fmt::format("record {} makes no sense", Quoted(key)));
  }
  return std::optional(std::move(intent));
}

absl::Status CommitIntent(Store& store, const IntentChange& change) {
  Store::Batch batch;
  if (change.fabric) {
    batch[kFormatKey] = kFormat;
    batch[kFabricKey] = Encode(*change.fabric).SerializeAsString();
  }
  AddTo(batch, change.nodes);
  AddTo(batch, change.switches);
  AddTo(batch, change.vpods);
  AddTo(batch, change.receipts);
  return store.Commit(batch);
}

}  // namespace ualink
