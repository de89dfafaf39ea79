// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/ualink/translate.h"

#include "common/base/status_macros.h"

namespace ualink {

absl::StatusOr<Driver::Settings> ToSettings(const node::v1::AcceleratorConfig& config) {
  RETURN_IF_ERROR(CheckAtMost("the ID", config.accelerator_id(), kMaxAccelerators - 1));
  RETURN_IF_ERROR(CheckAtMost("the size of members", config.members().size(), UALINK_BITMAP_BYTES));
  Driver::Settings settings = {.term = Term(config.term()),
                               .generation = Generation(config.generation()),
                               .id = AcceleratorId(config.accelerator_id()),
                               .vpod = VpodId(config.vpod_id()),
                               .members = BitmapFromBytes(config.members()),
                               .agent_data = config.note()};
  if (config.has_encryption()) {
    const node::v1::Encryption& keys = config.encryption();
    settings.encryption = {.slots = {keys.slot0_key(), keys.slot1_key()}, .send = keys.send_key()};
  }
  ASSIGN_OR_RETURN(settings.ports, PortsOf(config, UALINK_MAX_PORTS));
  return settings;
}

node::v1::AcceleratorConfig ToConfig(const Driver::Settings& settings) {
  node::v1::AcceleratorConfig config;
  config.set_term(settings.term.value());
  config.set_generation(settings.generation.value());
  config.set_accelerator_id(settings.id.value_or(AcceleratorId()).value());
  config.set_vpod_id(settings.vpod.value());
  config.set_members(BitmapToBytes(settings.members));
  config.set_note(settings.agent_data);
  if (settings.encryption) {
    node::v1::Encryption& keys = *config.mutable_encryption();
    keys.set_slot0_key(settings.encryption->slots[0]);
    keys.set_slot1_key(settings.encryption->slots[1]);
    keys.set_send_key(settings.encryption->send);
  }
  for (const PortSettings& port : settings.ports) {
    node::v1::PortConfig& reported = *config.add_ports();
    reported.set_drained(port.drained);
    reported.set_weight(port.weight);
    if (!port.plane) continue;
    reported.set_plane(port.plane->value());
    if (port.avoid.none()) continue;
    for (uint32_t peer = 0; peer < port.avoid.size(); ++peer) {
      if (!port.avoid[peer]) continue;
      node::v1::PathException& exception = *config.add_exceptions();
      exception.set_peer_id(peer);
      exception.set_plane(port.plane->value());
    }
  }
  return config;
}

}  // namespace ualink
