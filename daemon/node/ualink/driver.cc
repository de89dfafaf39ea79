// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/ualink/driver.h"

#include <algorithm>

#include "common/base/status_macros.h"

namespace ualink {
namespace {

// No nla_put below can fail: every request has room for the largest message.
void PutBytes(nl_msg* message, int type, std::string_view bytes) {
  nla_put(message, type, static_cast<int>(bytes.size()), bytes.data());
}

nlattr* StartPort(nl_msg* message, uint32_t index) {
  nlattr* nest = nla_nest_start(message, UALINK_A_PORT | NLA_F_NESTED);
  nla_put_u32(message, UALINK_A_PORT_INDEX, index);
  return nest;
}

void PutPort(nl_msg* message, uint32_t index, const PortSettings& port) {
  nlattr* nest = StartPort(message, index);
  if (port.plane) nla_put_u16(message, UALINK_A_PORT_PLANE, port.plane->value());
  if (port.drained) nla_put_flag(message, UALINK_A_PORT_DRAINED);
  nla_put_u32(message, UALINK_A_PORT_WEIGHT, port.weight);
  if (port.avoid.any()) PutBytes(message, UALINK_A_PORT_AVOID, BitmapToBytes(port.avoid));
  nla_nest_end(message, nest);
}

void PutKeys(nl_msg* message, const Driver::Keys& keys) {
  nlattr* nest = nla_nest_start(message, UALINK_A_ENCRYPTION | NLA_F_NESTED);
  // Even the zeros: libnl takes an empty nest out again.
  nla_put_u64(message, UALINK_A_ENCRYPTION_SLOT0_KEY, keys.slots[0]);
  nla_put_u64(message, UALINK_A_ENCRYPTION_SLOT1_KEY, keys.slots[1]);
  nla_put_u64(message, UALINK_A_ENCRYPTION_SEND_KEY, keys.send);
  nla_nest_end(message, nest);
}

std::optional<Driver::Keys> ParseKeys(nlattr* nest) {
  if (!nest) return std::nullopt;
  const Attributes keys(nest);
  return Driver::Keys{.slots = {keys.Get<uint64_t>(UALINK_A_ENCRYPTION_SLOT0_KEY),
                                keys.Get<uint64_t>(UALINK_A_ENCRYPTION_SLOT1_KEY)},
                      .send = keys.Get<uint64_t>(UALINK_A_ENCRYPTION_SEND_KEY)};
}

template <typename Id>
std::optional<Id> OptionalId(const Attributes& attributes, int type) {
  if (!attributes.Find(type)) return std::nullopt;
  return Id(attributes.Get<uint16_t>(type));
}

Driver::Accelerator ParseAccelerator(const Attributes& message) {
  Driver::Accelerator accelerator = {
      .guid = Guid(message.Get<uint64_t>(UALINK_A_GUID)),
      .stations = message.Get<uint32_t>(UALINK_A_STATIONS),
      .ports_per_station = message.Get<uint32_t>(UALINK_A_PORTS_PER_STATION),
      .windows = message.Get<uint32_t>(UALINK_A_WINDOWS),
      .settings = {.term = Term(message.Get<uint64_t>(UALINK_A_TERM)),
                   .generation = Generation(message.Get<uint64_t>(UALINK_A_GENERATION)),
                   .id = OptionalId<AcceleratorId>(message, UALINK_A_ID),
                   .vpod = VpodId(message.Get<uint32_t>(UALINK_A_VPOD)),
                   .members = BitmapFromBytes(message.Bytes(UALINK_A_MEMBERS)),
                   .agent_data = std::string(message.Bytes(UALINK_A_AGENT_DATA)),
                   .encryption = ParseKeys(message.Find(UALINK_A_ENCRYPTION)),
                   .encapsulation = static_cast<ualink_encapsulation>(
                       message.Get<uint32_t>(UALINK_A_ENCAPSULATION))},
      .old_peers = BitmapFromBytes(message.Bytes(UALINK_A_OLD_PEERS))};
  message.ForEach(UALINK_A_PORT, [&](const Attributes& port) {
    accelerator.settings.ports.push_back(
        {.plane = OptionalId<PlaneId>(port, UALINK_A_PORT_PLANE),
         .drained = port.Find(UALINK_A_PORT_DRAINED) != nullptr,
         .weight = std::max(1U, port.Get<uint32_t>(UALINK_A_PORT_WEIGHT)),
         .avoid = BitmapFromBytes(port.Bytes(UALINK_A_PORT_AVOID))});
    accelerator.links.push_back({.ifindex = port.Get<uint32_t>(UALINK_A_PORT_IFINDEX),
                                 .name = port.String(UALINK_A_PORT_IFNAME),
                                 .carrier = port.Get<uint8_t>(UALINK_A_PORT_CARRIER) != 0,
                                 .mtu = port.Get<uint32_t>(UALINK_A_PORT_MTU)});
  });
  return accelerator;
}

}  // namespace

absl::StatusOr<GenlSocket> Driver::OpenSocket() {
  return GenlSocket::Open(UALINK_GENL_NAME, UALINK_GENL_VERSION);
}

absl::StatusOr<Driver> Driver::Open() {
  ASSIGN_OR_RETURN(GenlSocket socket, OpenSocket());
  return Driver(std::move(socket));
}

NlMessage Driver::NewRequest(ualink_cmd command, std::optional<Guid> guid, int flags) const {
  NlMessage request = socket_.NewRequest(command, UALINK_MAX_MESSAGE, flags);
  if (guid) nla_put_u64(request.get(), UALINK_A_GUID, guid->value());
  return request;
}

absl::Status Driver::Create(Guid guid, uint32_t stations, uint32_t ports_per_station) {
  NlMessage request = NewRequest(UALINK_CMD_ACCEL_NEW, guid);
  nla_put_string(request.get(), UALINK_A_PROVIDER, "eth");
  nla_put_u32(request.get(), UALINK_A_STATIONS, stations);
  nla_put_u32(request.get(), UALINK_A_PORTS_PER_STATION, ports_per_station);
  return socket_.Call(request);
}

absl::Status Driver::Delete(Guid guid) {
  return socket_.Call(NewRequest(UALINK_CMD_ACCEL_DEL, guid));
}

absl::Status Driver::Bind(Guid guid, uint32_t port, uint32_t ifindex) {
  NlMessage request = NewRequest(UALINK_CMD_PORT_BIND, guid);
  nlattr* nest = StartPort(request.get(), port);
  nla_put_u32(request.get(), UALINK_A_PORT_IFINDEX, ifindex);
  nla_nest_end(request.get(), nest);
  return socket_.Call(request);
}

absl::Status Driver::Set(Guid guid, const Settings& settings, std::optional<Secret> secret) {
  if (secret && secret->bytes.size() != UALINK_SECRET_BYTES) {
    return absl::InvalidArgumentError("a key's secret must have 32 bytes");
  }
  if (settings.ports.size() > UALINK_MAX_PORTS ||
      settings.agent_data.size() > UALINK_MAX_AGENT_DATA) {
    return absl::InvalidArgumentError("more ports or a longer note than the driver takes");
  }
  NlMessage request = NewRequest(UALINK_CMD_ACCEL_SET, guid);
  nl_msg* message = request.get();
  nla_put_u64(message, UALINK_A_TERM, settings.term.value());
  nla_put_u64(message, UALINK_A_GENERATION, settings.generation.value());
  if (settings.id) nla_put_u16(message, UALINK_A_ID, settings.id->value());
  nla_put_u32(message, UALINK_A_VPOD, settings.vpod.value());
  PutBytes(message, UALINK_A_MEMBERS, BitmapToBytes(settings.members));
  if (!settings.agent_data.empty()) PutBytes(message, UALINK_A_AGENT_DATA, settings.agent_data);
  for (uint32_t index = 0; index < settings.ports.size(); ++index) {
    PutPort(message, index, settings.ports[index]);
  }
  if (settings.encryption) PutKeys(message, *settings.encryption);
  if (settings.encapsulation != UALINK_ENCAPSULATION_RAW) {
    nla_put_u32(message, UALINK_A_ENCAPSULATION, settings.encapsulation);
  }
  if (settings.domain_id) nla_put_u64(message, UALINK_A_DOMAIN_ID, *settings.domain_id);
  if (secret) {
    nla_put_u64(message, UALINK_A_SECRET_KEY, secret->key_id);
    PutBytes(message, UALINK_A_SECRET, secret->bytes);
  }
  absl::Status status = socket_.Call(request);
  WipeRequest(request);
  return status;
}

absl::StatusOr<std::vector<Driver::Accelerator>> Driver::List() {
  for (;;) {
    std::vector<Accelerator> accelerators;
    absl::Status status = Dump(UALINK_CMD_ACCEL_GET, {}, [&](uint8_t, const Attributes& message) {
      accelerators.push_back(ParseAccelerator(message));
    });
    if (status.ok()) return accelerators;
    if (!absl::IsAborted(status)) return status;
  }
}

absl::Status Driver::Ping(Guid guid, std::span<PathProbe> paths, uint32_t count,
                          std::chrono::milliseconds timeout) {
  if (paths.size() > UALINK_MAX_PING_PATHS) {
    return absl::InvalidArgumentError("more paths than the driver takes");
  }
  NlMessage request = NewRequest(UALINK_CMD_PING, guid);
  nl_msg* message = request.get();
  nla_put_u32(message, UALINK_A_PING_COUNT, count);
  nla_put_u32(message, UALINK_A_PING_TIMEOUT_MS, static_cast<uint32_t>(timeout.count()));
  for (const PathProbe& path : paths) {
    nlattr* nest = nla_nest_start(message, UALINK_A_PATH | NLA_F_NESTED);
    nla_put_u32(message, UALINK_A_PATH_PORT, path.port);
    nla_put_u16(message, UALINK_A_PATH_PEER, path.peer.value());
    nla_nest_end(message, nest);
  }
  return socket_.Call(request, [&](uint8_t, const Attributes& reply) {
    auto path = paths.begin();
    reply.ForEach(UALINK_A_PATH, [&](const Attributes& result) {
      if (path == paths.end()) return;
      path->sent = result.Get<uint32_t>(UALINK_A_PATH_SENT);
      path->answered = result.Get<uint32_t>(UALINK_A_PATH_ANSWERED);
      path->round_trip_us = result.Get<uint32_t>(UALINK_A_PATH_RTT_US);
      path->queue_out = result.Get<uint32_t>(UALINK_A_PATH_QUEUE_OUT);
      path->queue_back = result.Get<uint32_t>(UALINK_A_PATH_QUEUE_BACK);
      ++path;
    });
  });
}

absl::Status Driver::Dump(ualink_cmd command, std::optional<Guid> guid,
                          const GenlSocket::Visitor& visit) {
  return socket_.Call(NewRequest(command, guid, NLM_F_DUMP), visit);
}

}  // namespace ualink
