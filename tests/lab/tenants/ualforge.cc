// SPDX-License-Identifier: Apache-2.0
//
// What root on a node, or on a switch, can do with frames. Each is one line, "INTERFACE HEX", of a
// raw frame; on the wire it has the lab's encapsulation.
//
//   ualforge record          prints all that pass this namespace's interfaces
//   ualforge send            sends those of its input, in order
//   ualforge open SECRET...  prints in the clear those that one of the secrets opens
//   ualforge seal [SECRET]   gives each a right CRC, or encrypts it
#include <linux/if_ether.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netpacket/packet.h>
#include <sched.h>

#include <functional>
#include <iostream>
#include <system_error>

#include "absl/strings/escaping.h"
#include "common/base/unique_fd.h"
#include "tests/datapath/udp.h"
#include "tests/support/hex.h"
#include "tests/support/lab_encapsulation.h"

namespace ualink {
namespace {

ssize_t Check(ssize_t result, const std::string& what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

void Print(const std::string& interface, const Frame& frame) {
  const std::string bytes(frame.bytes.begin(), frame.bytes.end());
  std::cout << interface << ' ' << absl::BytesToHexString(bytes) << std::endl;
}

void ForEachInput(const std::function<void(const std::string&, Frame&)>& visit) {
  for (std::string interface, hex; std::cin >> interface >> hex;) {
    const std::string bytes = FromHex(hex);
    Frame frame = {.bytes = {bytes.begin(), bytes.end()}};
    visit(interface, frame);
  }
}

[[noreturn]] void Record() {
  const UniqueFd fd(socket(AF_PACKET, SOCK_RAW, htons(ETH_P_ALL)));
  const int buffer_bytes = 16 << 20;
  Check(setsockopt(fd.get(), SOL_SOCKET, SO_RCVBUFFORCE, &buffer_bytes, sizeof(buffer_bytes)),
        "packet socket");
  std::cerr << "listening" << std::endl;
  for (;;) {
    uint8_t buffer[1 << 16];
    sockaddr_ll from = {};
    socklen_t from_size = sizeof(from);
    const ssize_t size = Check(recvfrom(fd.get(), buffer, sizeof(buffer), 0,
                                        reinterpret_cast<sockaddr*>(&from), &from_size),
                               "recvfrom");
    // By the address, so that frames with a VLAN tag show too.
    if (buffer[0] != 0x02 || buffer[1] != 0x55) continue;
    char name[IF_NAMESIZE] = "gone";
    if_indextoname(from.sll_ifindex, name);
    for (const Frame& frame : FromWire({.bytes = {buffer, buffer + size}})) Print(name, frame);
  }
}

void Send() {
  // Veths have a queue for each CPU, so only frames from one CPU arrive in order.
  cpu_set_t one_cpu{};
  CPU_SET(sched_getcpu(), &one_cpu);
  Check(sched_setaffinity(0, sizeof(one_cpu), &one_cpu), "sched_setaffinity");
  const UniqueFd fd(socket(AF_PACKET, SOCK_RAW, 0));
  ForEachInput([&](const std::string& interface, Frame& frame) {
    const sockaddr_ll to = {.sll_family = AF_PACKET,
                            .sll_ifindex = static_cast<int>(if_nametoindex(interface.c_str()))};
    const Frame packet = ToWire(frame, LabEncapsulation());
    Check(sendto(fd.get(), packet.bytes.data(), packet.bytes.size(), 0,
                 reinterpret_cast<const sockaddr*>(&to), sizeof(to)),
          interface);
  });
}

void Run(const std::string& verb, std::vector<FrameCipher>& ciphers) {
  if (verb == "record") Record();
  if (verb == "send") return Send();
  if (verb != "open" && verb != "seal") throw std::runtime_error("use record, send, open or seal");
  ForEachInput([&](const std::string& interface, Frame& frame) {
    if (verb == "seal") {
      ciphers.empty() ? frame.Seal() : ciphers[0].Encrypt(frame);
      return Print(interface, frame);
    }
    for (FrameCipher& cipher : ciphers) {
      if (const std::optional<Frame> clear = cipher.Decrypt(frame)) return Print(interface, *clear);
    }
  });
}

}  // namespace
}  // namespace ualink

int main(int argc, char** argv) try {
  std::ios::sync_with_stdio(false);
  std::vector<ualink::FrameCipher> ciphers;
  for (int at = 2; at < argc; ++at) ciphers.emplace_back(ualink::FromHex(argv[at]));
  ualink::Run(argc > 1 ? argv[1] : "", ciphers);
} catch (const std::exception& failure) {
  std::cerr << "ualforge: " << failure.what() << '\n';
  return 1;
}
