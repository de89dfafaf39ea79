// SPDX-License-Identifier: Apache-2.0
#include "cli/ualperf/channel.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <chrono>
#include <cstring>
#include <functional>
#include <memory>

#include "cli/ualperf/signals.h"
#include "lib/perf/failure.h"

namespace ualink::perf {
namespace {

constexpr size_t kMaxLineBytes = 1024;
// Longer than the driver's longest wait for an import, which an answer may depend on.
constexpr std::chrono::seconds kLineTimeout{60};
constexpr timeval kConnectTimeout = {.tv_sec = 10};
constexpr int kPollMilliseconds = 200;

bool PollReadable(const UniqueFd& socket) {
  pollfd wanted = {.fd = socket.get(), .events = POLLIN};
  return poll(&wanted, 1, kPollMilliseconds) > 0;
}

template <typename Value>
void SetOption(int socket, int level, int name, Value value) {
  setsockopt(socket, level, name, &value, sizeof(value));
}

// A socket for the first of the host's addresses that `use` succeeds with. Or else none, and `why`.
UniqueFd OpenSocket(const std::string& host, uint16_t port, std::string& why,
                    const std::function<bool(int, const addrinfo&)>& use) {
  const addrinfo hints = {.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    why = gai_strerror(error);
    return {};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  for (const addrinfo* address = found; address; address = address->ai_next) {
    UniqueFd candidate(socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (candidate.valid() && use(candidate.get(), *address)) return candidate;
    why = std::strerror(errno == EINPROGRESS ? ETIMEDOUT : errno);
  }
  return {};
}

}  // namespace

Channel Channel::Dial(const std::string& host, uint16_t port) {
  std::string why;
  UniqueFd socket = OpenSocket(host, port, why, [](int fd, const addrinfo& address) {
    SetOption(fd, SOL_SOCKET, SO_SNDTIMEO, kConnectTimeout);
    return connect(fd, address.ai_addr, address.ai_addrlen) == 0;
  });
  if (socket.valid()) return Channel(std::move(socket));
  throw Failure("cannot connect to port {}: {}; run 'ualperf serve' there", port, why);
}

Channel::Channel(UniqueFd socket) : socket_(std::move(socket)) {
  // A run sends no line until it ends. These notice within two minutes that the other machine died.
  SetOption(socket_.get(), SOL_SOCKET, SO_KEEPALIVE, 1);
  SetOption(socket_.get(), IPPROTO_TCP, TCP_KEEPIDLE, 30);
  SetOption(socket_.get(), IPPROTO_TCP, TCP_KEEPINTVL, 10);
  SetOption(socket_.get(), IPPROTO_TCP, TCP_KEEPCNT, 9);
}

void Channel::Send(std::string_view line) const {
  const std::string bytes = std::string(line.substr(0, kMaxLineBytes)) + '\n';
  if (send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL) < 0) {
    throw Failure("the connection is lost: {}", std::strerror(errno));
  }
}

std::string Channel::Receive() const {
  const auto deadline = std::chrono::steady_clock::now() + kLineTimeout;
  std::string line;
  while (std::chrono::steady_clock::now() < deadline) {
    if (!Poll()) {
      if (StopRequested()) throw Failure("stopped by a signal");
      continue;
    }
    char byte = 0;
    const ssize_t count = recv(socket_.get(), &byte, 1, 0);
    if (count < 0) throw Failure("the connection is lost: {}", std::strerror(errno));
    if (count == 0) throw Failure("the other end closed the connection");
    if (byte == '\n') return line;
    if (line.size() == kMaxLineBytes) throw Failure("a line exceeds {} bytes", kMaxLineBytes);
    line += byte;
  }
  throw Failure("the other end sent no line in {} s", kLineTimeout.count());
}

bool Channel::Poll() const { return PollReadable(socket_); }

Listener::Listener(const std::string& address, uint16_t port) {
  const auto listen_at = [](int fd, const addrinfo& at) {
    SetOption(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (at.ai_family == AF_INET6) SetOption(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    return bind(fd, at.ai_addr, at.ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0;
  };
  std::string why;
  socket_ = OpenSocket(address.empty() ? "::" : address, port, why, listen_at);
  // The kernel may have no IPv6.
  if (!socket_.valid() && address.empty()) socket_ = OpenSocket("0.0.0.0", port, why, listen_at);
  if (socket_.valid()) return;
  throw Failure("cannot listen on port {}: {}; give another --port or --bind", port, why);
}

uint16_t Listener::port() const {
  sockaddr_in6 address = {};  // IPv4's has its port in the same place.
  socklen_t length = sizeof(address);
  getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &length);
  return ntohs(address.sin6_port);
}

std::optional<Channel> Listener::Accept() const {
  if (!PollReadable(socket_)) return std::nullopt;
  UniqueFd client(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (client.valid()) return Channel(std::move(client));
  // The client stays queued, so this would spin until a descriptor is free.
  if (errno == EMFILE) poll(nullptr, 0, kPollMilliseconds);
  return std::nullopt;
}

}  // namespace ualink::perf
