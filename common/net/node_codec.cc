// SPDX-License-Identifier: Apache-2.0
#include "common/net/node_codec.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/id_bitmap.h"
#include "common/domain/lldp_ids.h"
#include "common/domain/planes.h"
#include "ualink/node/v1/node.pb.h"
#include "ualink/store/v1/store.pb.h"

namespace ualink {
namespace {

namespace pb = node::v1;

constexpr size_t kMaxTextBytes = 255;
constexpr size_t kMaxAcceleratorsPerNode = 64;
constexpr size_t kMaxPorts = 256;
constexpr size_t kMaxListed = 32;
constexpr size_t kMaxRefusals = 1024;
constexpr size_t kMaxExceptions = 16384;
constexpr size_t kMemberBytes = kMaxAccelerators / 8;

// Checks fields as they are read, and keeps the first mistake.
class Limits {
 public:
  uint16_t Number(const char* what, size_t value, size_t highest) {
    if (value > highest) Fail(fmt::format("{} is {}, above the limit of {}", what, value, highest));
    return static_cast<uint16_t>(std::min(value, highest));
  }

  const std::string& Text(const char* what, const std::string& text) {
    if (text.size() > kMaxTextBytes) Fail(fmt::format("{} exceeds {} bytes", what, kMaxTextBytes));
    return text;
  }

  void Fail(const std::string& mistake) { status_.Update(absl::InvalidArgumentError(mistake)); }
  const absl::Status& status() const { return status_; }

 private:
  absl::Status status_;
};

// For text that the node only passes on, such as LLDP's: too much of it is not the node's fault, so
// it is cut rather than refused.
std::string Truncated(const std::string& text) {
  return text.size() <= kMaxTextBytes ? text : Printable(text).substr(0, kMaxTextBytes);
}

AcceleratorPortReport DecodePort(const pb::Port& in, Limits& limits) {
  AcceleratorPortReport out{
      limits.Number("a port's index", in.index(), kMaxPorts - 1),
      limits.Number("a port's station", in.station(), kMaxPorts - 1),
      {limits.Text("a port's name", in.name()), in.carrier(), in.speed_mbps(), in.mtu()}};
  if (in.mac_address() != 0) out.port.address = MacAddress(in.mac_address());
  const auto add = [&neighbors = out.port.neighbors](const pb::Neighbor& heard) {
    if (neighbors.size() == kMaxNeighbors) return;
    neighbors.push_back({Truncated(heard.chassis_id()), Truncated(heard.port_id()),
                         Truncated(heard.system_name()), Truncated(heard.management_address())});
  };
  if (in.has_neighbor()) add(in.neighbor());
  std::ranges::for_each(in.other_neighbors(), add);
  return out;
}

AcceleratorConfig DecodeConfig(const pb::AcceleratorConfig& in, Limits& limits) {
  const auto id = [&](uint32_t value) {
    return AcceleratorId(limits.Number("an accelerator ID", value, kMaxAccelerators - 1));
  };
  const auto plane = [&](uint32_t value) {
    return PlaneId(limits.Number("a plane", value, kHighestPlane));
  };
  AcceleratorConfig out{.stamp = {Term(in.term()), Generation(in.generation())},
                        .id = id(in.accelerator_id()),
                        .vpod = VpodId(in.vpod_id())};
  limits.Number("the size of members", in.members().size(), kMemberBytes);
  out.members = BitmapFromBytes(in.members());
  out.ports.resize(limits.Number("the number of configured ports", in.ports_size(), kMaxPorts));
  for (size_t i = 0; i < out.ports.size(); ++i) {
    const pb::PortConfig& port = in.ports(static_cast<int>(i));
    if (!port.has_plane()) continue;
    out.ports[i] = {plane(port.plane()), port.drained(),
                    static_cast<uint8_t>(std::min(port.weight(), 255U))};
  }
  limits.Number("the number of exceptions", in.exceptions_size(), kMaxExceptions);
  for (const pb::PathException& path : in.exceptions()) {
    out.exceptions.push_back({id(path.peer_id()), plane(path.plane())});
  }
  std::ranges::sort(out.exceptions);
  out.encapsulation = static_cast<Encapsulation>(in.encapsulation());
  // Another program may have stored something else in this field.
  if (store::v1::DeviceMetadata note; note.ParseFromString(in.note())) {
    out.fabric = FabricId(note.fabric());
    out.revision = Revision(note.revision());
    out.vpod_name = Truncated(note.vpod_name());
    out.tenant = Truncated(note.tenant());
    out.revision_mac = note.revision_mac();
  }
  if (in.has_encryption()) {
    const pb::Encryption& keys = in.encryption();
    out.keys = {{KeyId(keys.slot0_key()), KeyId(keys.slot1_key())}, KeyId(keys.send_key())};
  }
  return out;
}

template <typename Accelerators>
std::vector<AcceleratorReport> DecodeAccelerators(const Accelerators& accelerators,
                                                  Limits& limits) {
  limits.Number("the number of accelerators", accelerators.size(), kMaxAcceleratorsPerNode);
  std::vector<AcceleratorReport> reports;
  std::set<std::string> guids;
  std::set<uint32_t> indices;
  for (const pb::Accelerator& in : accelerators) {
    limits.Number("the number of ports", in.ports_size(), kMaxPorts);
    if (in.guid().empty() || !guids.insert(in.guid()).second ||
        !indices.insert(in.index()).second) {
      limits.Fail(fmt::format("accelerator {} needs a GUID and an index of its own", in.index()));
    }
    if (!limits.status().ok()) break;
    AcceleratorReport& out = reports.emplace_back(AcceleratorReport{
        limits.Text("a GUID", in.guid()),
        limits.Number("an accelerator's index", in.index(), kMaxAcceleratorsPerNode - 1),
        in.memory_bytes(), in.open_windows()});
    for (const pb::Port& port : in.ports()) out.ports.push_back(DecodePort(port, limits));
    out.warning = Truncated(in.warning());
    out.blocker = Truncated(in.blocker().cause());
    out.blocker_step = Truncated(in.blocker().next_step());
    if (in.has_config()) out.config = DecodeConfig(in.config(), limits);
  }
  return reports;
}

}  // namespace

absl::StatusOr<NodeHello> Decode(const pb::Hello& hello) {
  Limits limits;
  if (!IsValidName(hello.name())) {
    limits.Fail(fmt::format("node name {} is ill-formed; {}", Quoted(hello.name()), kNameRule));
  }
  NodeHello out{
      .name = hello.name(),
      .domain = limits.Text("the domain", hello.domain()),
      .profile = absl::AsciiStrToLower(limits.Text("the profile", hello.profile())),
      .slot = NodeSlot(limits.Number("the slot", hello.slot(), kMaxAccelerators - 1)),
      .chassis_id = limits.Text("the chassis ID", hello.chassis_id()),
      .accelerator_slots =
          limits.Number("accelerator_slots", hello.accelerator_slots(), kMaxAcceleratorsPerNode),
      .accelerators = DecodeAccelerators(hello.accelerators(), limits),
  };
  limits.Number("the number of versions", hello.versions_size(), kMaxListed);
  limits.Number("the number of capabilities", hello.capabilities_size(), kMaxListed);
  limits.Number("the number of required capabilities", hello.required_capabilities_size(),
                kMaxListed);
  RETURN_IF_ERROR(limits.status());
  for (const auto& [component, version] : hello.versions()) {
    out.versions[limits.Text("a component", component)] = limits.Text("a version", version);
  }
  for (const std::string& capability : hello.capabilities()) {
    out.capabilities.push_back(limits.Text("a capability", capability));
  }
  for (const std::string& capability : hello.required_capabilities()) {
    out.required_capabilities.push_back(limits.Text("a capability", capability));
  }
  for (const AcceleratorReport& report : out.accelerators) {
    if (hello.accelerator_slots() == 0) {
      out.accelerator_slots = std::max<uint16_t>(out.accelerator_slots, report.index + 1);
    }
  }
  RETURN_IF_ERROR(limits.status());
  return out;
}

absl::StatusOr<NodeUpdate> Decode(const pb::Update& update) {
  Limits limits;
  limits.Number("the number of removals", update.removed_size(), kMaxAcceleratorsPerNode);
  limits.Number("the number of refusals", update.refusals_size(), kMaxRefusals);
  NodeUpdate out{DecodeAccelerators(update.accelerators(), limits)};
  RETURN_IF_ERROR(limits.status());
  if (update.has_shutting_down()) out.shutting_down = update.shutting_down();
  out.removed.assign(update.removed().begin(), update.removed().end());
  for (const pb::Refusal& refusal : update.refusals()) {
    out.refusals.push_back({refusal.guid(),
                            {Term(refusal.term()), Generation(refusal.generation())},
                            Truncated(refusal.reason())});
  }
  return out;
}

void Encode(const AcceleratorConfig& config, pb::AcceleratorConfig& out) {
  out.set_term(config.stamp.term.value());
  out.set_generation(config.stamp.generation.value());
  out.set_accelerator_id(config.id.value());
  out.set_vpod_id(config.vpod.value());
  out.set_members(BitmapToBytes(config.members));
  for (const PortConfig& port : config.ports) {
    pb::PortConfig& encoded = *out.add_ports();
    if (port.plane) encoded.set_plane(port.plane->value());
    encoded.set_drained(port.drained);
    encoded.set_weight(port.weight);
  }
  for (const PathException& path : config.exceptions) {
    pb::PathException& encoded = *out.add_exceptions();
    encoded.set_peer_id(path.peer.value());
    encoded.set_plane(path.plane.value());
  }
  out.set_encapsulation(static_cast<pb::Encapsulation>(config.encapsulation));
  store::v1::DeviceMetadata note;
  note.set_fabric(config.fabric.value());
  note.set_revision(config.revision.value());
  note.set_vpod_name(config.vpod_name);
  note.set_tenant(config.tenant);
  note.set_revision_mac(config.revision_mac);
  out.set_note(note.SerializeAsString());
  if (!config.keys) return;
  pb::Encryption& keys = *out.mutable_encryption();
  keys.set_slot0_key(config.keys->slots[0].value());
  keys.set_slot1_key(config.keys->slots[1].value());
  keys.set_send_key(config.keys->sending.value());
}

void Encode(const std::string& guid, const AcceleratorConfig& config, pb::Configure& out) {
  out.set_guid(guid);
  Encode(config, *out.mutable_config());
  if (!config.secret) return;
  out.mutable_secret()->set_key_id(config.secret->id.value());
  out.mutable_secret()->set_secret(config.secret->bytes);
}

}  // namespace ualink
