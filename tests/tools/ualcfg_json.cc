// SPDX-License-Identifier: Apache-2.0
// Maps the attributes to JSON without Driver::List, so that a mistake in the agent's mapping cannot
// hide from the tests.
#include "tests/tools/ualcfg_json.h"

namespace ualink {
namespace {

using nlohmann::json;

constexpr const char* kCounters[] = {"tx_frames",
                                     "tx_bytes",
                                     "rx_frames",
                                     "rx_bytes",
                                     "tx_lost",
                                     "tx_retransmits",
                                     "tx_probes",
                                     "rx_duplicates",
                                     "rx_reordered",
                                     "path_failures",
                                     "path_recoveries",
                                     "tx_dropped",
                                     "no_memory",
                                     "rx_malformed",
                                     "rx_bad_crc",
                                     "rx_unsupported",
                                     "rx_wrong_destination",
                                     "rx_bad_source",
                                     "rx_wrong_vpod",
                                     "rx_not_member",
                                     "rx_bad_context",
                                     "rx_no_credit",
                                     "rx_bad_handle",
                                     "rx_bad_access",
                                     "rx_not_encrypted",
                                     "rx_no_key",
                                     "rx_bad_tag",
                                     "rx_replayed",
                                     "rx_old_incarnation",
                                     "rx_key_backlog",
                                     "tx_no_key",
                                     "reduced_bytes",
                                     "reduce_failures"};
static_assert(UALINK_CNT_TX_FRAMES + std::size(kCounters) == __UALINK_CNT_COUNT);

constexpr std::array kEncapsulations = {"raw", "udp"};
constexpr std::array kPathStates = {"unused", "up", "suspect", "down", "lossy", "slow"};

json Counters(nlattr* nest) {
  Attributes attributes(nest);
  json counters = json::object();
  int type = UALINK_CNT_TX_FRAMES;
  for (const char* name : kCounters) {
    if (attributes.Find(type)) counters[name] = attributes.Get<uint64_t>(type);
    ++type;
  }
  return counters;
}

json Ids(std::string_view bytes) { return IdsOf(BitmapFromBytes(bytes)); }

json NumberOrNull(const Attributes& attributes, int type) {
  return attributes.Find(type) ? json(attributes.Get<uint16_t>(type)) : json();
}

json Port(const Attributes& port) {
  return {{"index", port.Get<uint32_t>(UALINK_A_PORT_INDEX)},
          {"plane", NumberOrNull(port, UALINK_A_PORT_PLANE)},
          {"drained", port.Find(UALINK_A_PORT_DRAINED) != nullptr},
          {"weight", port.Get<uint32_t>(UALINK_A_PORT_WEIGHT)},
          {"avoid", Ids(port.Bytes(UALINK_A_PORT_AVOID))},
          {"ifname", port.String(UALINK_A_PORT_IFNAME)},
          {"carrier", port.Get<uint8_t>(UALINK_A_PORT_CARRIER) != 0},
          {"mtu", port.Get<uint32_t>(UALINK_A_PORT_MTU)},
          {"counters", Counters(port.Find(UALINK_A_PORT_COUNTERS))}};
}

json Peer(const Attributes& peer) {
  json paths = json::array();
  for (unsigned char state : peer.Bytes(UALINK_A_PEER_PATHS))
    paths.push_back(kPathStates.at(state));
  return {{"id", peer.Get<uint16_t>(UALINK_A_PEER_ID)},
          {"memory", peer.Get<uint32_t>(UALINK_A_PEER_MEMORY)},
          {"active", peer.Find(UALINK_A_PEER_ACTIVE) != nullptr},
          {"rtt_us", peer.Get<uint32_t>(UALINK_A_PEER_RTT_US)},
          {"window", peer.Get<uint32_t>(UALINK_A_PEER_WINDOW)},
          {"paths", paths},
          {"counters", Counters(peer.Find(UALINK_A_PEER_COUNTERS))}};
}

// As text, since jq cannot hold every 64-bit number.
json Encryption(nlattr* nest) {
  if (!nest) return nullptr;
  const auto key = [&](int type) { return std::to_string(Attributes(nest).Get<uint64_t>(type)); };
  return {{"slots",
           json::array({key(UALINK_A_ENCRYPTION_SLOT0_KEY), key(UALINK_A_ENCRYPTION_SLOT1_KEY)})},
          {"send", key(UALINK_A_ENCRYPTION_SEND_KEY)}};
}

json Accelerator(const Attributes& message) {
  json ports = json::array();
  message.ForEach(UALINK_A_PORT, [&](const Attributes& port) { ports.push_back(Port(port)); });
  return {{"guid", ToString(Guid(message.Get<uint64_t>(UALINK_A_GUID)))},
          {"device_index", message.Get<uint32_t>(UALINK_A_DEVICE_INDEX)},
          {"term", message.Get<uint64_t>(UALINK_A_TERM)},
          {"generation", message.Get<uint64_t>(UALINK_A_GENERATION)},
          {"id", NumberOrNull(message, UALINK_A_ID)},
          {"vpod", message.Get<uint32_t>(UALINK_A_VPOD)},
          {"members", Ids(message.Bytes(UALINK_A_MEMBERS))},
          {"can_encrypt", message.Find(UALINK_A_CAN_ENCRYPT) != nullptr},
          {"encryption", Encryption(message.Find(UALINK_A_ENCRYPTION))},
          {"encapsulation", kEncapsulations.at(message.Get<uint32_t>(UALINK_A_ENCAPSULATION))},
          {"domain_id", std::to_string(message.Get<uint64_t>(UALINK_A_DOMAIN_ID))},
          {"old_peers", Ids(message.Bytes(UALINK_A_OLD_PEERS))},
          {"windows", message.Get<uint32_t>(UALINK_A_WINDOWS)},
          {"imports", message.Get<uint32_t>(UALINK_A_IMPORTS)},
          {"config_writes", message.Get<uint64_t>(UALINK_A_CONFIG_WRITES)},
          {"counters", Counters(message.Find(UALINK_A_COUNTERS))},
          {"ports", ports}};
}

}  // namespace

json ToJson(ualink_cmd command, const Attributes& message) {
  auto notification = [](const char* event, json body) {
    body["event"] = event;
    return body;
  };
  switch (command) {
    case UALINK_CMD_PORT_GET:
      return Port(Attributes(message.Find(UALINK_A_PORT)));
    case UALINK_CMD_PEER_GET:
      return Peer(Attributes(message.Find(UALINK_A_PEER)));
    case UALINK_CMD_PORT_CHANGE_NTF:
      return notification("port_change", ToJson(UALINK_CMD_PORT_GET, message));
    case UALINK_CMD_ACCEL_ADD_NTF:
      return notification("accel_add", Accelerator(message));
    case UALINK_CMD_ACCEL_CHANGE_NTF:
      return notification("accel_change", Accelerator(message));
    case UALINK_CMD_ACCEL_DEL_NTF:
      return notification("accel_del", Accelerator(message));
    default:
      return Accelerator(message);
  }
}

}  // namespace ualink
