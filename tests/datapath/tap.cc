// SPDX-License-Identifier: Apache-2.0
#include "tests/datapath/tap.h"

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "lab/uallab/process.h"
#include "tests/support/lab_accelerator.h"

namespace ualink {

UniqueFd OpenTapSocket(int side, ualink_encapsulation encapsulation) {
  UniqueFd tap;
  Must(lab::InNamespace("dpsw", [&] {
    tap = UniqueFd(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0));
    const int fd = tap.get(), buffer_bytes = 8 << 20;
    const sockaddr_ll address = {
        .sll_family = AF_PACKET,
        .sll_protocol = htons(encapsulation == UALINK_ENCAPSULATION_UDP ? ETH_P_IP : ETH_P_802_EX1),
        .sll_ifindex = static_cast<int>(if_nametoindex(side ? "s1tap" : "s0tap"))};
    if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &buffer_bytes, sizeof(buffer_bytes)) != 0 ||
        bind(fd, reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) {
      return absl::ErrnoToStatus(errno, "cannot open the tap");
    }
    return absl::OkStatus();
  }));
  return tap;
}

std::optional<Frame> ReceiveFrame(const UniqueFd& socket) {
  uint8_t buffer[9216];
  const ssize_t length = recv(socket.get(), buffer, sizeof(buffer), MSG_DONTWAIT);
  if (length < static_cast<ssize_t>(Frame::kBody)) return std::nullopt;
  return FromWire({.bytes = {buffer, buffer + length}}).at(0);
}

bool SendFrame(const UniqueFd& socket, const Frame& frame) {
  const Frame packet = ToWire(frame, LabEncapsulation());
  return send(socket.get(), packet.bytes.data(), packet.bytes.size(), 0) >= 0;
}

Tap::Tap() : sockets_{OpenTapSocket(0), OpenTapSocket(1)} {
  thread_ = std::jthread([this](const std::stop_token& stop) { Forward(stop); });
}

void Tap::SetFilter(Filter filter) {
  std::lock_guard lock(mutex_);
  filter_ = std::move(filter);
}

std::vector<Frame> Tap::Seen(Frame::Type type) const {
  std::lock_guard lock(mutex_);
  std::vector<Frame> frames;
  for (const Frame& frame : seen_) {
    if (frame.type() == type) frames.push_back(frame);
  }
  return frames;
}

void Tap::Send(const Frame& frame) const { SendFrame(sockets_[!frame.from], frame); }

void Tap::Forward(const std::stop_token& stop) {
  pollfd sides[] = {{sockets_[0].get(), POLLIN}, {sockets_[1].get(), POLLIN}};
  while (!stop.stop_requested() && poll(sides, 2, 20) >= 0) {
    for (int side : {0, 1}) {
      if (!sides[side].revents) continue;
      std::optional<Frame> frame = ReceiveFrame(sockets_[side]);
      if (!frame) continue;
      frame->from = side;
      std::lock_guard lock(mutex_);
      seen_.push_back(*frame);
      if (!filter_ || filter_(*frame)) Send(*frame);
    }
  }
}

}  // namespace ualink
