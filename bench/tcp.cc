// SPDX-License-Identifier: Apache-2.0
// Usage: bench_tcp FROM_NAMESPACE TO_NAMESPACE TO_ADDRESS SECONDS plain|crc|loads
//
// The TCP side of bench/measure. One stream carries 64 KiB messages; but for "plain", each has a
// CRC-32C that both ends compute. Prints the bytes carried and the MB/s. With "loads", a second
// connection makes 8-byte round trips meanwhile, and the second number is their mean in us.
#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/if_alg.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <future>
#include <random>
#include <system_error>

#include "lab/uallab/process.h"
#include "tests/support/lab_accelerator.h"

namespace ualink {
namespace {

using Clock = std::chrono::steady_clock;

// As many as `ualperf bw` has in flight, so that both touch as much memory.
constexpr size_t kMessages = 128;

struct Message {
  std::array<uint32_t, (64 << 10) / sizeof(uint32_t)> data;
  uint32_t crc;
};

template <typename Result>
Result Check(Result result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

template <typename Object>
void Send(const UniqueFd& fd, const Object& object) {
  if (Check(send(fd.get(), &object, sizeof(object), MSG_NOSIGNAL), "send") != sizeof(object)) {
    throw std::runtime_error("a send was cut short");
  }
}

// False at the end of the stream.
template <typename Object>
bool Receive(const UniqueFd& fd, Object& object) {
  return Check(recv(fd.get(), &object, sizeof(object), MSG_WAITALL), "recv") == sizeof(object);
}

// The kernel's own CRC-32C, so that TCP pays what ualink_eth does on any CPU, real or emulated.
class KernelCrc {
 public:
  KernelCrc() {
    const UniqueFd algorithm(Check(socket(AF_ALG, SOCK_SEQPACKET, 0), "AF_ALG"));
    const sockaddr_alg name = {.salg_family = AF_ALG, .salg_type = "hash", .salg_name = "crc32c"};
    Check(bind(algorithm.get(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)), "crc32c");
    hash_ = UniqueFd(Check(accept(algorithm.get(), nullptr, nullptr), "crc32c"));
  }

  uint32_t Of(const Message& message) const {
    uint32_t crc = 0;
    Send(hash_, message.data);
    if (!Receive(hash_, crc)) throw std::runtime_error("the kernel gave no CRC");
    return crc;
  }

 private:
  UniqueFd hash_;
};

struct Route {
  std::string from_namespace;
  std::string to_namespace;
  std::string to_address;
};

struct TcpConnection {
  UniqueFd near;
  UniqueFd far;
};

UniqueFd SocketIn(const std::string& name_space) {
  UniqueFd fd;
  Must(lab::InNamespace(name_space, [&] {
    fd = UniqueFd(socket(AF_INET, SOCK_STREAM, 0));
    return fd.valid() ? absl::OkStatus() : absl::ErrnoToStatus(errno, "socket");
  }));
  return fd;
}

TcpConnection Connect(const Route& route) {
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {inet_addr(route.to_address.c_str())}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof(address);
  const UniqueFd listener = SocketIn(route.to_namespace);
  Check(bind(listener.get(), generic, length), "bind");
  Check(listen(listener.get(), 1), "listen");
  Check(getsockname(listener.get(), generic, &length), "getsockname");
  UniqueFd near = SocketIn(route.from_namespace);
  Check(connect(near.get(), generic, length), "connect");
  return {std::move(near), UniqueFd(Check(accept(listener.get(), nullptr, nullptr), "accept"))};
}

// Each end owns its socket, so that its end or its failure ends the other too.
void SendStream(UniqueFd fd, bool with_crc, std::vector<Message>& messages,
                const std::atomic<bool>& stop) {
  const KernelCrc crc;
  for (size_t count = 0; !stop; ++count) {
    Message& message = messages[count % kMessages];
    if (with_crc) message.crc = crc.Of(message);
    Send(fd, message);
  }
}

// Returns the bytes of data.
uint64_t ReceiveStream(UniqueFd fd, bool with_crc, std::vector<Message>& messages) {
  const KernelCrc crc;
  uint64_t count = 0;
  for (; Receive(fd, messages[count % kMessages]); ++count) {
    const Message& message = messages[count % kMessages];
    if (with_crc && message.crc != crc.Of(message)) throw std::runtime_error("a CRC is wrong");
  }
  return count * sizeof(Message::data);
}

double MeanRoundTripUs(TcpConnection connection, std::chrono::seconds duration) {
  const int on = 1;
  for (const UniqueFd* end : {&connection.near, &connection.far}) {
    Check(setsockopt(end->get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)), "TCP_NODELAY");
  }
  const std::future<void> echo = std::async(std::launch::async, [&] {
    const UniqueFd far = std::move(connection.far);
    for (uint64_t word = 0; Receive(far, word);) Send(far, word);
  });
  const UniqueFd near = std::move(connection.near);
  const Clock::time_point start = Clock::now();
  Clock::duration elapsed{};
  uint64_t count = 0;
  for (; elapsed < duration; ++count, elapsed = Clock::now() - start) {
    uint64_t answer = 0;
    Send(near, count);
    if (!Receive(near, answer) || answer != count) throw std::runtime_error("an answer is wrong");
  }
  return std::chrono::duration<double, std::micro>(elapsed).count() / static_cast<double>(count);
}

void Measure(const Route& route, std::chrono::seconds duration, const std::string& mode) {
  std::vector<Message> sent(kMessages), received(kMessages);
  std::minstd_rand random;
  for (Message& message : sent) std::ranges::generate(message.data, std::ref(random));
  TcpConnection bulk = Connect(route);
  TcpConnection loads = Connect(route);

  const bool with_crc = mode != "plain";
  std::atomic<bool> stop = false;
  const Clock::time_point start = Clock::now();
  auto receiver = std::async(std::launch::async, ReceiveStream, std::move(bulk.far), with_crc,
                             std::ref(received));
  auto sender = std::async(std::launch::async, SendStream, std::move(bulk.near), with_crc,
                           std::ref(sent), std::cref(stop));
  std::future<double> round_trip;
  if (mode == "loads") {
    round_trip = std::async(std::launch::async, MeanRoundTripUs, std::move(loads), duration);
    round_trip.wait();
  } else {
    sender.wait_for(duration);
  }
  stop = true;
  const uint64_t bytes = receiver.get();
  const std::chrono::duration<double, std::micro> elapsed = Clock::now() - start;
  sender.get();
  fmt::print("{} {}\n", bytes,
             round_trip.valid() ? round_trip.get() : static_cast<double>(bytes) / elapsed.count());
}

}  // namespace
}  // namespace ualink

int main(int argc, char** argv) try {
  const std::string mode = argc == 6 ? argv[5] : "";
  if (mode != "plain" && mode != "crc" && mode != "loads") {
    throw std::runtime_error("give FROM_NAMESPACE TO_NAMESPACE TO_ADDRESS SECONDS plain|crc|loads");
  }
  ualink::Measure({argv[1], argv[2], argv[3]}, std::chrono::seconds(std::stoi(argv[4])), mode);
} catch (const std::exception& failure) {
  fmt::print(stderr, "bench_tcp: {}\n", failure.what());
  return 1;
}
