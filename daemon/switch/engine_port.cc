// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/engine_port.h"

#include <endian.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/socket.h>

#include <cstring>

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "daemon/switch/bridge_netlink.h"
#include "daemon/switch/route_socket.h"

namespace ualink::switchd {
namespace {

// By itself a bridge takes the least MTU of its ports, so one small port would stop all results.
constexpr uint32_t kBridgeMtu = 9000;
// Room for all the frames that the driver lets one group have in flight.
constexpr int kSocketBytes = 8 << 20;
constexpr int kAttachRetryMs = 1000;
constexpr uint16_t kVlanMask = 0xfff;

}  // namespace

EnginePort::EnginePort(std::string bridge, uint16_t position, uint16_t capacity)
    : bridge_(std::move(bridge)),
      engine_(position, capacity),
      received_(ETH_HLEN + kBridgeMtu),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {}

// A mutex is not fair. Without the turnstile, a flood of frames could hold up the end of a grant,
// and with it every write to the switch.
std::unique_lock<std::mutex> EnginePort::Lock() {
  const std::lock_guard in_turn(turnstile_);
  return std::unique_lock(mutex_);
}

void EnginePort::SetGrants(const Grants& grants) {
  const std::unique_lock lock = Lock();
  grants_ = grants;
  engine_.SetGrants(grants);
  Attach();
  wake_.Signal();
}

void EnginePort::Run(const std::stop_token& stop) {
  const std::stop_callback wake_to_stop(stop, [&] { wake_.Signal(); });
  while (!stop.stop_requested()) {
    std::unique_lock lock = Lock();
    if (!attached_.ok()) Attach();
    if (socket_.valid() && ServeFrame()) continue;
    pollfd fds[] = {{wake_.fd(), POLLIN, 0}, {socket_.get(), POLLIN, 0}};
    const int timeout = attached_.ok() ? -1 : kAttachRetryMs;
    lock.unlock();
    poll(fds, std::size(fds), timeout);
    if (fds[0].revents != 0) wake_.Clear();
  }
}

void EnginePort::Attach() {
  const absl::Status status = TryToAttach();
  if (std::exchange(attached_, status) != status && !status.ok()) {
    LogWarning("the reduction engine is not on bridge {}, so hosts do its work: {}; retrying",
               bridge_, status);
  }
}

absl::Status EnginePort::TryToAttach() {
  if (grants_.empty() && joined_.empty()) return absl::OkStatus();
  const auto bridge = static_cast<int>(if_nametoindex(bridge_.c_str()));
  if (bridge == 0) return absl::NotFoundError("there is no such bridge");
  ASSIGN_OR_RETURN(RouteSocket requests, RouteSocket::ForRequests());
  const auto key = [](VlanId vlan) { return MacKey{vlan, MacAddress(UALINK_ENGINE_ADDRESS)}; };

  // What cannot be removed does no harm: the engine ignores a VLAN that has no grant.
  std::erase_if(joined_, [&](VlanId vlan) {
    if (grants_.contains(vlan)) return false;
    requests.Request(EncodeForBridge(bridge, RemoveMac{key(vlan)})).IgnoreError();
    requests.Request(EncodeForBridge(bridge, LeaveVlan{vlan})).IgnoreError();
    return true;
  });
  if (grants_.empty()) return absl::OkStatus();

  if (bound_to_ != bridge || !attached_.ok()) {
    joined_.clear();
    RETURN_IF_ERROR(requests.Request(Encode(bridge, SetMtu{kBridgeMtu})));
    RETURN_IF_ERROR(OpenSocket(bridge));
    bound_to_ = bridge;
  }
  for (const auto& [vlan, grant] : grants_) {
    if (!joined_.insert(vlan).second) continue;
    const Membership tagged = {.vlan = vlan, .pvid = false, .untagged = false};
    RETURN_IF_ERROR(requests.Request(EncodeForBridge(bridge, JoinVlan{tagged})));
    RETURN_IF_ERROR(requests.Request(EncodeForBridge(bridge, AddMac{key(vlan)})));
  }
  return absl::OkStatus();
}

// Only a socket for all protocols is told a frame's VLAN.
absl::Status EnginePort::OpenSocket(int bridge) {
  if (!socket_.valid()) socket_ = UniqueFd(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0));
  const auto set = [&](int level, int option, int value) {
    return setsockopt(socket_.get(), level, option, &value, sizeof value) == 0;
  };
  const sockaddr_ll address = {
      .sll_family = AF_PACKET, .sll_protocol = htobe16(ETH_P_ALL), .sll_ifindex = bridge};
  if (socket_.valid() && set(SOL_PACKET, PACKET_AUXDATA, 1) &&
      set(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1) && set(SOL_SOCKET, SO_RCVBUFFORCE, kSocketBytes) &&
      set(SOL_SOCKET, SO_SNDBUFFORCE, kSocketBytes) &&
      bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(fmt::format(
      "cannot open a packet socket, which needs CAP_NET_RAW: {}", std::strerror(errno)));
}

bool EnginePort::ServeFrame() {
  alignas(cmsghdr) std::byte control[CMSG_SPACE(sizeof(tpacket_auxdata))];
  iovec buffer = {received_.data(), received_.size()};
  msghdr message = {.msg_iov = &buffer,
                    .msg_iovlen = 1,
                    .msg_control = control,
                    .msg_controllen = sizeof control};
  const ssize_t length = recvmsg(socket_.get(), &message, MSG_DONTWAIT);
  if (length < 0) {
    // Somebody has deleted the bridge or set it down. It will be repaired, with a new index.
    if (errno == ENETDOWN) attached_ = absl::UnavailableError("it is down");
    return false;
  }
  const std::optional<Frame> frame = ParseFrame(Bytes(received_).first(length));
  const cmsghdr* header = CMSG_FIRSTHDR(&message);
  if (!frame || header == nullptr) return true;
  tpacket_auxdata details;
  std::memcpy(&details, CMSG_DATA(header), sizeof details);
  const VlanId vlan(static_cast<uint16_t>(details.tp_vlan_tci & kVlanMask));

  // An answer that cannot be sent is as good as lost, and the rank asks again.
  engine_.Handle(vlan, *frame, Engine::Clock::now(), [&](const Frame& answer) {
    WriteFrame(answer, vlan, answer_);
    send(socket_.get(), answer_.data(), answer_.size(), MSG_DONTWAIT);
  });
  return true;
}

}  // namespace ualink::switchd
