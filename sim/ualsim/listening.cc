// SPDX-License-Identifier: Apache-2.0
#include "sim/ualsim/listening.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>

namespace ualink::sim {
namespace {

bool Connects(const sockaddr* address, socklen_t size) {
  const UniqueFd probe(socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // A server that has stopped accepting would make this wait for minutes.
  const timeval timeout = {.tv_usec = 100'000};
  setsockopt(probe.get(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
  return connect(probe.get(), address, size) == 0;
}

}  // namespace

bool IsListening(const Address& address) {
  if (address.is_unix()) {
    sockaddr_un path{.sun_family = AF_UNIX};
    address.unix_path.copy(path.sun_path, sizeof(path.sun_path) - 1);
    return Connects(reinterpret_cast<sockaddr*>(&path), sizeof(path));
  }
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found) !=
      0) {
    return false;
  }
  const addrinfo* each = found;
  while (each != nullptr && !Connects(each->ai_addr, each->ai_addrlen)) each = each->ai_next;
  const bool answers = each != nullptr;
  freeaddrinfo(found);
  return answers;
}

absl::StatusOr<ReservedPort> ReservePort(const std::string& host) {
  UniqueFd holder(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {inet_addr(host.c_str())}};
  socklen_t size = sizeof(address);
  if (bind(holder.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      getsockname(holder.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0) {
    return absl::ErrnoToStatus(errno, "cannot get a port on " + host);
  }
  return ReservedPort{std::move(holder), ntohs(address.sin_port)};
}

}  // namespace ualink::sim
