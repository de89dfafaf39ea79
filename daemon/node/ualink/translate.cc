// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/ualink/translate.h"

#include "common/base/status_macros.h"
#include "common/domain/id_bitmap.h"
#include "common/domain/id_list.h"

namespace ualink {

static_assert(int{node::v1::ENCAPSULATION_RAW} == UALINK_ENCAPSULATION_RAW &&
              int{node::v1::ENCAPSULATION_UDP} == UALINK_ENCAPSULATION_UDP);

absl::StatusOr<Driver::Settings> ToSettings(const node::v1::AcceleratorConfig& config) {
  RETURN_IF_ERROR(CheckAtMost("the ID", config.accelerator_id(), kMaxAccelerators - 1));
  RETURN_IF_ERROR(CheckAtMost("the size of members", config.members().size(), UALINK_BITMAP_BYTES));
  RETURN_IF_ERROR(
      CheckAtMost("the encapsulation", config.encapsulation(), UALINK_ENCAPSULATION_UDP));
  Driver::Settings settings = {
      .term = Term(config.term()),
      .generation = Generation(config.generation()),
      .id = AcceleratorId(config.accelerator_id()),
      .vpod = VpodId(config.vpod_id()),
      .members = BitmapFromBytes(config.members()),
      .agent_data = config.note(),
      .encapsulation = static_cast<ualink_encapsulation>(config.encapsulation())};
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
  config.set_encapsulation(static_cast<node::v1::Encapsulation>(settings.encapsulation));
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

std::string WarnOfOldPeers(const IdBitmap& peers) {
  if (peers.none()) return "";
  // The list comes last, since the manager cuts a long warning short.
  return "cannot reach peers that speak frame version 1; upgrade the driver and run ualink-reload "
         "on the nodes of accelerators " +
         FormatIdList(IdsOf(peers));
}

}  // namespace ualink
