// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/amd/translate.h"

#include <algorithm>
#include <set>

#include "common/base/status_macros.h"

namespace ualink::amd {
namespace {

namespace pb = node::v1;

constexpr size_t kHighestWeight = 255;
constexpr size_t kMaxNoteBytes = 256;
// A vPod whose ID amdgpu does not tell is reported as this number plus its lowest member.
constexpr uint32_t kFirstUnnumberedVpod = 1'000'000;

absl::Status CheckMembers(const Settings& settings, uint32_t id_limit) {
  if (settings.id.value() >= id_limit || (settings.members >> id_limit).any()) {
    return absl::InvalidArgumentError(fmt::format("this device takes only IDs below {}", id_limit));
  }
  if (settings.vpod == kNoVpod && settings.members.any()) {
    return absl::InvalidArgumentError("vPod 0 means none, and has no members");
  }
  if (settings.vpod != kNoVpod && !settings.members[settings.id.value()]) {
    return absl::InvalidArgumentError("the members must include the accelerator itself");
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<PortSettings>> ToPorts(const pb::AcceleratorConfig& config,
                                                  size_t count) {
  ASSIGN_OR_RETURN(std::vector<PortSettings> ports, PortsOf(config, count));
  std::set<PlaneId> planes;
  for (const PortSettings& port : ports) {
    RETURN_IF_ERROR(CheckAtMost("a weight", port.weight, kHighestWeight));
    if (port.plane && !planes.insert(*port.plane).second) {
      return absl::InvalidArgumentError("each port needs a plane of its own");
    }
  }
  ports.resize(count);
  return ports;
}

absl::StatusOr<Keys> ToKeys(const pb::AcceleratorConfig& config) {
  const pb::Encryption& named = config.encryption();
  const Keys keys = {{KeyId(named.slot0_key()), KeyId(named.slot1_key())}, KeyId(named.send_key())};
  if (config.vpod_id() == 0) return absl::InvalidArgumentError("only a vPod can be encrypted");
  if (keys.sending != kNoKey && std::ranges::count(keys.slots, keys.sending) == 0) {
    return absl::InvalidArgumentError("the key to send under is in neither slot");
  }
  if (keys.slots[0] != kNoKey && keys.slots[0] == keys.slots[1]) {
    return absl::InvalidArgumentError("both slots have the same key");
  }
  return keys;
}

}  // namespace

absl::StatusOr<Settings> ToSettings(const pb::AcceleratorConfig& config, const Ifoe::Shape& shape) {
  RETURN_IF_ERROR(CheckAtMost("the ID", config.accelerator_id(), kMaxAccelerators - 1));
  RETURN_IF_ERROR(
      CheckAtMost("the size of members", config.members().size(), kMaxAccelerators / 8));
  RETURN_IF_ERROR(CheckAtMost("the size of the note", config.note().size(), kMaxNoteBytes));
  if (config.encapsulation() != pb::ENCAPSULATION_RAW) {
    return absl::InvalidArgumentError("AMD's driver has no choice of encapsulation");
  }
  Settings settings = {.id = AcceleratorId(static_cast<uint16_t>(config.accelerator_id())),
                       .vpod = VpodId(config.vpod_id()),
                       .members = BitmapFromBytes(config.members())};
  RETURN_IF_ERROR(CheckMembers(settings, shape.id_limit));
  ASSIGN_OR_RETURN(settings.ports, ToPorts(config, shape.ports.size()));
  if (config.has_encryption()) {
    ASSIGN_OR_RETURN(settings.keys, ToKeys(config));
  }
  return settings;
}

pb::AcceleratorConfig WithKeys(pb::AcceleratorConfig config, const Keys& keys) {
  if (!config.has_encryption()) return config;
  pb::Encryption& named = *config.mutable_encryption();
  named.set_slot0_key(keys.slots[0].value());
  named.set_slot1_key(keys.slots[1].value());
  named.set_send_key(keys.sending.value());
  return config;
}

pb::AcceleratorConfig DescribeForeign(const Ifoe::Config& applied, VpodId amdgpu_vpod) {
  pb::AcceleratorConfig config;
  const AcceleratorId id = applied.id.value_or(AcceleratorId());
  config.set_accelerator_id(id.value());
  if (applied.members.none()) return config;
  const IdBitmap members = IdBitmap(applied.members).set(id.value());
  uint32_t lowest = 0;
  while (!members[lowest]) ++lowest;
  config.set_vpod_id(amdgpu_vpod != kNoVpod ? amdgpu_vpod.value() : kFirstUnnumberedVpod + lowest);
  config.set_members(BitmapToBytes(members));
  if (applied.encrypted) config.mutable_encryption();
  return config;
}

}  // namespace ualink::amd
