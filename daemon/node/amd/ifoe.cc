// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/amd/ifoe.h"

#include <linux/genetlink.h>

#include <algorithm>
#include <fstream>

#include "common/base/status_macros.h"

namespace ualink::amd {
namespace {

// Room for any request but a port's peers. So no nla_put below can fail.
constexpr size_t kRequestBytes = 1024;
constexpr size_t kMacBytes = 6;

static_assert(sizeof(PortNumber) == sizeof(__u32));

template <typename T>
void PutArray(const NlMessage& request, int type, const T* items, size_t count) {
  nla_put(request.get(), type, static_cast<int>(count * sizeof(T)), items);
}

template <typename T>
std::vector<T> ArrayOf(std::string_view bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  std::copy_n(bytes.data(), items.size() * sizeof(T), reinterpret_cast<char*>(items.data()));
  return items;
}

void WriteMac(MacAddress address, __u8 (&bytes)[kMacBytes]) {
  for (size_t i = 0; i < kMacBytes; ++i)
    bytes[i] = static_cast<__u8>(address.value() >> (40 - 8 * i));
}

MacAddress ReadMac(std::string_view bytes) {
  uint64_t address = 0;
  for (const char byte : bytes.substr(0, kMacBytes))
    address = address << 8 | static_cast<__u8>(byte);
  return MacAddress(address);
}

// The family's version is the same in all drivers. Those that lack this command also lay out a
// ping's results differently.
absl::Status CheckDriverIsRecent() {
  ASSIGN_OR_RETURN(GenlSocket control, GenlSocket::Open("nlctrl", 1));
  const NlMessage request = control.NewRequest(CTRL_CMD_GETFAMILY, kRequestBytes);
  nla_put_string(request.get(), CTRL_ATTR_FAMILY_NAME, IFOE_FAMILY);
  bool recent = false;
  RETURN_IF_ERROR(control.Call(request, [&](uint8_t, const Attributes& family) {
    const Attributes commands(family.Find(CTRL_ATTR_OPS));
    for (int place = 1; nlattr* const command = commands.Find(place); ++place)
      recent |= Attributes(command).Get<uint32_t>(CTRL_ATTR_OP_ID) == IFOE_CMD_GET_PEERS;
  }));
  if (recent) return absl::OkStatus();
  const std::string version = DriverVersion();
  return absl::UnimplementedError(fmt::format(
      "the driver {}{}{} is too old: it cannot read back a port's peers (command {}); install one "
      "that goes with AMD's ualoe_lib 0.2.0 or later",
      IFOE_FAMILY, version.empty() ? "" : " ", version, int{IFOE_CMD_GET_PEERS}));
}

}  // namespace

std::string DriverVersion() {
  std::string version;
  std::ifstream("/sys/module/ifoe_cfg/version") >> version;
  return version;
}

absl::StatusOr<GenlSocket> Ifoe::OpenEvents(BoundedCalls& calls) {
  return calls.Run([]() -> absl::StatusOr<GenlSocket> {
    ASSIGN_OR_RETURN(GenlSocket socket, GenlSocket::Open(IFOE_FAMILY, IFOE_FAMILY_VERSION));
    RETURN_IF_ERROR(socket.Subscribe(IFOE_EVENT_GROUP));
    return socket;
  });
}

absl::StatusOr<Ifoe> Ifoe::Connect(BoundedCalls& calls, const std::string& pci_address) {
  ASSIGN_OR_RETURN(GenlSocket socket,
                   calls.Run([] { return GenlSocket::Open(IFOE_FAMILY, IFOE_FAMILY_VERSION); }));
  RETURN_IF_ERROR(calls.Run(CheckDriverIsRecent));
  Ifoe self(calls, std::move(socket));
  NlMessage request = self.socket_->NewRequest(IFOE_CMD_CONNECT, kRequestBytes);
  nla_put_string(request.get(), IFOE_A_PCI_ADDRESS, pci_address.c_str());
  const absl::Status status = self.Call(
      "open " + pci_address, std::move(request),
      [&](const Attributes& reply) { self.shape_.device = reply.Get<uint32_t>(IFOE_A_DEVICE); });
  if (absl::IsDeadlineExceeded(status)) return status;
  if (!status.ok()) {
    return absl::NotFoundError(
        fmt::format("{}; give one of the addresses in /sys/bus/pci/drivers/ifoe", status));
  }
  RETURN_IF_ERROR(self.ReadShape());
  return self;
}

absl::Status Ifoe::ReadShape() {
  RETURN_IF_ERROR(
      Call("read the version", NewRequest(IFOE_CMD_GET_VERSION), [&](const Attributes& reply) {
        const Attributes version(reply.Find(IFOE_A_FIRMWARE));
        shape_.firmware = fmt::format("{}.{}.{}", version.Get<uint32_t>(IFOE_A_VERSION_MAJOR),
                                      version.Get<uint32_t>(IFOE_A_VERSION_MINOR),
                                      version.Get<uint32_t>(IFOE_A_VERSION_PATCH));
      }));
  RETURN_IF_ERROR(
      Call("read the limits", NewRequest(IFOE_CMD_GET_LIMITS), [&](const Attributes& reply) {
        const Attributes limits(reply.Find(IFOE_A_LIMITS));
        shape_.id_limit =
            std::min<uint32_t>(limits.Get<uint32_t>(IFOE_A_LIMITS_ACCELERATORS), kMaxAccelerators);
      }));
  RETURN_IF_ERROR(
      Call("list the ports", NewRequest(IFOE_CMD_LIST_PORTS), [&](const Attributes& port) {
        shape_.ports.push_back(
            {PortNumber(port.Get<uint32_t>(IFOE_A_PORT)), port.Get<uint32_t>(IFOE_A_STATION)});
      }));
  std::ranges::sort(shape_.ports, {}, &Shape::Port::number);
  for (size_t i = 0; i < shape_.ports.size(); ++i) {
    const uint32_t station = shape_.ports[i].station;
    shape_.stations[station].push_back(i);
    if (shape_.ports[i].number.value() >= IFOE_MAX_PORTS || station >= IFOE_MAX_PORTS ||
        shape_.stations[station].size() > IFOE_MAX_STATION_PORTS) {
      return absl::UnimplementedError(
          "the driver lists more stations or ports than this agent knows of; upgrade ualnoded");
    }
  }
  return absl::OkStatus();
}

NlMessage Ifoe::NewRequest(ifoe_command command, size_t extra_bytes) const {
  NlMessage request = socket_->NewRequest(command, kRequestBytes + extra_bytes);
  nla_put_u32(request.get(), IFOE_A_DEVICE, shape_.device);
  return request;
}

void Ifoe::PutBitmap(const NlMessage& request, int type, const IdBitmap& bitmap) const {
  PutArray(request, type, BitmapToBytes(bitmap).data(), bitmap_bytes());
}

absl::Status Ifoe::Call(std::string_view what, NlMessage request,
                        const std::function<void(const Attributes&)>& visit) {
  using Replies = std::vector<std::string>;
  absl::StatusOr<Replies> replies =
      calls_->Run([socket = socket_, request = std::move(request)]() -> absl::StatusOr<Replies> {
        Replies copies;
        const absl::Status status = socket->Call(
            request, [&](uint8_t, const Attributes& reply) { copies.emplace_back(reply.raw()); });
        WipeRequest(request);
        RETURN_IF_ERROR(status);
        return copies;
      });
  if (absl::IsDeadlineExceeded(replies.status())) return replies.status();
  if (!replies.ok()) {
    return {replies.status().code(), fmt::format("cannot {}: {}", what, replies.status())};
  }
  for (std::string& reply : *replies) {
    if (!visit) break;
    visit(Attributes(reinterpret_cast<nlattr*>(reply.data()), static_cast<int>(reply.size())));
  }
  return absl::OkStatus();
}

absl::StatusOr<Ifoe::Config> Ifoe::ReadConfig() {
  Config config;
  RETURN_IF_ERROR(
      Call("read the configuration", NewRequest(IFOE_CMD_GET_CONFIG), [&](const Attributes& reply) {
        const Attributes applied(reply.Find(IFOE_A_CONFIG));
        const auto id = applied.Get<uint32_t>(IFOE_A_CONFIG_ID);
        if ((applied.Get<uint32_t>(IFOE_A_CONFIG_FLAGS) & IFOE_FLAG_HAS_ID) &&
            id < kMaxAccelerators) {
          config.id = AcceleratorId(static_cast<uint16_t>(id));
        }
        config.phase = applied.Get<uint32_t>(IFOE_A_CONFIG_PHASE);
        config.enabled = BitmapFromBytes(applied.Bytes(IFOE_A_CONFIG_ENABLED));
        config.encrypted = applied.Get<uint32_t>(IFOE_A_CONFIG_CIPHER) != IFOE_CIPHER_NONE;
        config.members =
            BitmapFromBytes(Attributes(reply.Find(IFOE_A_MEMBERS)).Bytes(IFOE_A_MEMBERS_ALL));
      }));
  return config;
}

absl::StatusOr<Ifoe::Port> Ifoe::ReadPort(PortNumber number) {
  NlMessage request = NewRequest(IFOE_CMD_GET_PORT);
  nla_put_u32(request.get(), IFOE_A_PORT, number.value());
  Port port;
  RETURN_IF_ERROR(Call("read a port", std::move(request), [&](const Attributes& reply) {
    port.carrier = reply.Get<uint32_t>(IFOE_A_PORT_STATE) == IFOE_PORT_ENABLED &&
                   (reply.Get<uint64_t>(IFOE_A_PORT_LINK_FLAGS) & IFOE_LINK_UP) != 0;
    port.address = ReadMac(reply.Bytes(IFOE_A_MAC));
    if (port.address == MacAddress()) port.address = ReadMac(reply.Bytes(IFOE_A_PERMANENT_MAC));
  }));
  return port;
}

absl::StatusOr<Ifoe::Station> Ifoe::ReadStation(uint32_t number) {
  NlMessage request = NewRequest(IFOE_CMD_GET_STATION);
  nla_put_u32(request.get(), IFOE_A_STATION, number);
  Station station;
  RETURN_IF_ERROR(Call("read a station", std::move(request), [&](const Attributes& reply) {
    station.working = reply.Get<uint32_t>(IFOE_A_STATION_STATE) == IFOE_STATION_ACTIVE &&
                      reply.Get<uint8_t>(IFOE_A_STATION_ISOLATED) == 0;
    station.gbps = reply.Get<uint32_t>(IFOE_A_STATION_GBPS);
    for (int port = 0; port < IFOE_MAX_STATION_PORTS; ++port) {
      const Attributes streams(reply.Find(IFOE_A_FIRST_STREAMS + port));
      station.moved_streams |= streams.Get<uint32_t>(IFOE_A_STREAMS_MOVED) > 0;
      station.paused_streams |= streams.Get<uint32_t>(IFOE_A_STREAMS_PAUSED) > 0;
    }
  }));
  return station;
}

absl::StatusOr<PeerAddresses> Ifoe::ReadPeers(PortNumber port, size_t count) {
  NlMessage request = NewRequest(IFOE_CMD_GET_PEERS);
  nla_put_u32(request.get(), IFOE_A_PORT, port.value());
  nla_put_u32(request.get(), IFOE_A_COUNT, static_cast<uint32_t>(count));
  PeerAddresses peers;
  RETURN_IF_ERROR(Call("read a port's peers", std::move(request), [&](const Attributes& reply) {
    for (const ifoe_peer& peer : ArrayOf<ifoe_peer>(reply.Bytes(IFOE_A_PEERS))) {
      peers[AcceleratorId(static_cast<uint16_t>(peer.id))] =
          ReadMac({reinterpret_cast<const char*>(peer.mac), kMacBytes});
    }
  }));
  return peers;
}

absl::Status Ifoe::Reset() { return Call("reset the device", NewRequest(IFOE_CMD_RESET)); }

absl::Status Ifoe::Enter(ifoe_phase phase) {
  NlMessage request = NewRequest(IFOE_CMD_SET_PHASE);
  nla_put_u32(request.get(), IFOE_A_PHASE, phase);
  return Call("enter the next phase", std::move(request));
}

absl::Status Ifoe::SetModes() {
  NlMessage request = NewRequest(IFOE_CMD_SET_MODES);
  nla_put_u32(request.get(), IFOE_A_CONFIG_VIRTUALIZATION, IFOE_BARE_METAL);
  nla_put_u32(request.get(), IFOE_A_CONFIG_ENCAPSULATION, IFOE_ENCAPSULATION_ETHERNET);
  nla_put_u32(request.get(), IFOE_A_CONFIG_FAILOVER, IFOE_FAILOVER_ON);
  nla_put_u32(request.get(), IFOE_A_CONFIG_LOOPBACK, IFOE_LOOPBACK_OFF);
  return Call("set the modes", std::move(request));
}

absl::Status Ifoe::SetId(AcceleratorId id) {
  NlMessage request = NewRequest(IFOE_CMD_SET_ID);
  nla_put_u32(request.get(), IFOE_A_ID, id.value());
  return Call("set the ID", std::move(request));
}

absl::Status Ifoe::SetMembers(const IdBitmap& all, const IdBitmap& local) {
  NlMessage request = NewRequest(IFOE_CMD_SET_MEMBERS);
  nlattr* nest = nla_nest_start(request.get(), IFOE_A_MEMBERS | NLA_F_NESTED);
  nla_put_u32(request.get(), IFOE_A_MEMBERS_BYTES, bitmap_bytes());
  PutBitmap(request, IFOE_A_MEMBERS_ALL, all);
  PutBitmap(request, IFOE_A_MEMBERS_LOCAL, local);
  nla_nest_end(request.get(), nest);
  return Call("set the members", std::move(request));
}

absl::Status Ifoe::SetAddress(PortNumber port, MacAddress address) {
  __u8 mac[kMacBytes];
  WriteMac(address, mac);
  NlMessage request = NewRequest(IFOE_CMD_SET_ADDRESS);
  nla_put_u32(request.get(), IFOE_A_PORT, port.value());
  nla_put_u32(request.get(), IFOE_A_ADDRESS_TYPE, IFOE_ADDRESS_MAC);
  PutArray(request, IFOE_A_MAC, mac, kMacBytes);
  nla_put_u32(request.get(), IFOE_A_IP, 0);
  return Call("set a port's address", std::move(request));
}

absl::Status Ifoe::SetPeers(PortNumber port, const PeerAddresses& peers) {
  std::vector<ifoe_peer> entries;
  for (const auto& [id, address] : peers) {
    WriteMac(address, entries.emplace_back(ifoe_peer{.id = id.value()}).mac);
  }
  NlMessage request = NewRequest(IFOE_CMD_SET_PEERS, entries.size() * sizeof(ifoe_peer));
  nla_put_u32(request.get(), IFOE_A_PORT, port.value());
  nla_put_u32(request.get(), IFOE_A_ADDRESS_TYPE, IFOE_ADDRESS_MAC);
  nla_put_u32(request.get(), IFOE_A_COUNT, static_cast<uint32_t>(entries.size()));
  PutArray(request, IFOE_A_PEERS, entries.data(), entries.size());
  return Call("set a port's peers", std::move(request));
}

absl::Status Ifoe::SetEncrypted(bool encrypted) {
  NlMessage request = NewRequest(IFOE_CMD_SET_CIPHER);
  nla_put_u32(request.get(), IFOE_A_CIPHER, encrypted ? IFOE_CIPHER_AES_GCM_256 : IFOE_CIPHER_NONE);
  return Call("set the cipher", std::move(request));
}

absl::Status Ifoe::Enable(const IdBitmap& peers) {
  NlMessage request = NewRequest(IFOE_CMD_SET_ENABLED);
  nla_put_u32(request.get(), IFOE_A_ENABLED_BYTES, bitmap_bytes());
  PutBitmap(request, IFOE_A_ENABLED, peers);
  return Call("enable the peers", std::move(request));
}

absl::Status Ifoe::SetKey(ifoe_command command, uint32_t slot, std::string_view secret) {
  NlMessage request = NewRequest(command, secret.size());
  nla_put_u32(request.get(), IFOE_A_KEY_SLOT, slot);
  nla_put_u32(request.get(), IFOE_A_KEY_WORDS, IFOE_KEY_BYTES / sizeof(__u32));
  PutArray(request, IFOE_A_KEY, secret.data(), secret.size());
  return Call("set a key", std::move(request));
}

absl::Status Ifoe::SetSendKey(uint32_t slot, std::string_view secret) {
  return SetKey(IFOE_CMD_SET_SEND_KEY, slot, secret);
}

absl::Status Ifoe::SetReceiveKey(uint32_t slot, std::string_view secret) {
  return SetKey(IFOE_CMD_SET_RECEIVE_KEY, slot, secret);
}

absl::Status Ifoe::DropReceiveKey(uint32_t slot) {
  NlMessage request = NewRequest(IFOE_CMD_DROP_RECEIVE_KEY);
  nla_put_u32(request.get(), IFOE_A_KEY_SLOT, slot);
  return Call("drop a key", std::move(request));
}

absl::StatusOr<PathMap> Ifoe::ReadPaths(uint32_t station, AcceleratorId peer) {
  NlMessage request = NewRequest(IFOE_CMD_GET_PATHS);
  nla_put_u32(request.get(), IFOE_A_STATION, station);
  nla_put_u32(request.get(), IFOE_A_ID, peer.value());
  PathMap paths;
  RETURN_IF_ERROR(Call("read a station's paths", std::move(request), [&](const Attributes& reply) {
    paths = ArrayOf<PortNumber>(reply.Bytes(IFOE_A_PATHS));
  }));
  return paths;
}

absl::Status Ifoe::SetPaths(uint32_t station, AcceleratorId peer, const PathMap& paths) {
  NlMessage request = NewRequest(IFOE_CMD_SET_PATHS);
  nla_put_u32(request.get(), IFOE_A_COUNT, static_cast<uint32_t>(paths.size()));
  nla_put_u8(request.get(), IFOE_A_RESUME, 1);
  PutArray(request, IFOE_A_PATHS, paths.data(), paths.size());
  nla_put_u32(request.get(), IFOE_A_STATION, station);
  nla_put_u32(request.get(), IFOE_A_ID, peer.value());
  return Call("set a station's paths", std::move(request));
}

}  // namespace ualink::amd
