// SPDX-License-Identifier: Apache-2.0
//
// Sends one frame from a veth, and prints every interface of this namespace where it arrives.
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <sched.h>
#include <sys/socket.h>

#include <array>
#include <set>
#include <system_error>
#include <vector>

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/base/unique_fd.h"
#include "common/net/gnmi/keys.h"

namespace ualink {
namespace {

constexpr uint16_t kEtherType = 0x88b5;
// More than the veths that a frame crosses.
constexpr int kHops = 4;

absl::Status Check(ssize_t result, std::string_view what) {
  if (result >= 0) return absl::OkStatus();
  return absl::UnknownError(fmt::format("{}: {}", what, std::generic_category().message(errno)));
}

void Append(std::string& frame, uint64_t value, int bytes) {
  while (bytes-- > 0) frame += static_cast<char>(value >> (8 * bytes));
}

std::string Frame(MacAddress from, MacAddress to, std::optional<VlanId> tag,
                  std::string_view payload) {
  std::string frame;
  Append(frame, to.value(), ETH_ALEN);
  Append(frame, from.value(), ETH_ALEN);
  if (tag) Append(frame, uint64_t{ETH_P_8021Q} << 16 | tag->value(), 4);
  Append(frame, kEtherType, 2);
  return frame.append(payload);
}

absl::Status Send(int fd, const char* interface, const std::string& frame) {
  const sockaddr_ll to = {.sll_family = AF_PACKET,
                          .sll_ifindex = static_cast<int>(if_nametoindex(interface))};
  return Check(
      sendto(fd, frame.data(), frame.size(), 0, reinterpret_cast<const sockaddr*>(&to), sizeof(to)),
      interface);
}

// Reads up to `marker`, noting where `payload` arrives.
absl::Status Listen(int fd, std::string_view payload, std::string_view marker,
                    std::set<std::string>& arrivals) {
  for (;;) {
    std::array<char, 256> buffer{};
    sockaddr_ll from{};
    socklen_t from_size = sizeof(from);
    const ssize_t size = recvfrom(fd, buffer.data(), buffer.size(), 0,
                                  reinterpret_cast<sockaddr*>(&from), &from_size);
    RETURN_IF_ERROR(Check(size, "recvfrom"));
    if (from.sll_pkttype == PACKET_OUTGOING) continue;
    const std::string_view frame(buffer.data(), size);
    if (frame.ends_with(marker)) return absl::OkStatus();
    std::array<char, IF_NAMESIZE> name{};
    if (frame.ends_with(payload)) arrivals.insert(if_indextoname(from.sll_ifindex, name.data()));
  }
}

// Veths and the loopback device share one queue for each CPU. So on one CPU, a marker that has
// gone round the loopback shows that the frame has made a hop, and no timeout is needed.
absl::Status Trace(const char* interface, const std::string& frame, std::string_view payload) {
  cpu_set_t one_cpu{};
  CPU_SET(sched_getcpu(), &one_cpu);
  RETURN_IF_ERROR(Check(sched_setaffinity(0, sizeof(one_cpu), &one_cpu), "sched_setaffinity"));
  const UniqueFd fd(socket(AF_PACKET, SOCK_RAW, htons(ETH_P_ALL)));
  RETURN_IF_ERROR(Check(fd.get(), "socket"));

  RETURN_IF_ERROR(Send(fd.get(), interface, frame));
  std::set<std::string> arrivals;
  for (int hop = 0; hop < kHops; ++hop) {
    const std::string marker = fmt::format("marker {} of {}", hop, getpid());
    RETURN_IF_ERROR(Send(fd.get(), "lo", Frame({}, {}, {}, marker)));
    RETURN_IF_ERROR(Listen(fd.get(), payload, marker, arrivals));
  }
  fmt::print("{}\n", fmt::join(arrivals, " "));
  return absl::OkStatus();
}

absl::Status Run(const std::vector<std::string>& arguments) {
  const auto usage = absl::InvalidArgumentError("usage: ualframe INTERFACE FROM_MAC TO_MAC [VLAN]");
  if (arguments.size() != 3 && arguments.size() != 4) return usage;
  const std::optional<MacAddress> from = oc::ParseMac(arguments[1]);
  const std::optional<MacAddress> to = oc::ParseMac(arguments[2]);
  const std::optional<VlanId> tag = oc::ParseVlan(arguments.back());
  if (!from || !to || tag.has_value() != (arguments.size() == 4)) return usage;
  const std::string payload = fmt::format("{:>46}", fmt::format("frame of {}", getpid()));
  return Trace(arguments[0].c_str(), Frame(*from, *to, tag, payload), payload);
}

}  // namespace
}  // namespace ualink

int main(int argc, char** argv) { return ualink::ExitStatus(ualink::Run({argv + 1, argv + argc})); }
