// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/listener.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/acl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstring>
#include <memory>
#include <set>

#include "common/base/listen.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink {
namespace {

constexpr int kSocketType = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;

absl::Status CannotListen(const Address& address, std::string_view cause) {
  return absl::FailedPreconditionError(
      fmt::format("{}: cannot listen there ({}); {}", address.text, cause,
                  address.is_unix() ? "choose a path in a directory that you can write"
                                    : "choose a free port on an address of this machine"));
}

// A file's mode has room for only one group. Root is named for the node agent, which runs without
// CAP_DAC_OVERRIDE.
absl::Status OpenOnlyTo(const std::string& path, const std::vector<gid_t>& groups) {
  std::string text = "user::rw-,user:0:rw-,group::---,mask::rw-,other::---";
  for (const gid_t group : std::set(groups.begin(), groups.end())) {
    text += fmt::format(",group:{}:rw-", group);
  }
  const std::unique_ptr<std::remove_pointer_t<acl_t>, int (*)(void*)> acl(
      acl_from_text(text.c_str()), acl_free);
  if (acl && acl_set_file(path.c_str(), ACL_TYPE_ACCESS, acl.get()) == 0) return absl::OkStatus();
  if (groups.empty() && chmod(path.c_str(), S_IRUSR | S_IWUSR) == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(fmt::format(
      "{}: cannot say who may open it ({}); put it on a file system with ACLs, as /run is", path,
      std::strerror(errno)));
}

// The port is at the same place in an IPv6 address.
in_port_t& PortOf(const addrinfo& address) {
  return reinterpret_cast<sockaddr_in*>(address.ai_addr)->sin_port;
}

// Puts the port that it got in `address`.
bool BindAndListen(int fd, addrinfo& address) {
  const int on = 1;
  const int off = 0;
  setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (address.ai_family == AF_INET6) setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &off, sizeof off);
  return bind(fd, address.ai_addr, address.ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0 &&
         getsockname(fd, address.ai_addr, &address.ai_addrlen) == 0;
}

// Either wildcard means every address of both families, as it does to gRPC.
std::string HostToBind(const std::string& host) {
  if (host != "0.0.0.0" && host != "::") return host;
  return UniqueFd(socket(AF_INET6, kSocketType, 0)).valid() ? "::" : "0.0.0.0";
}

}  // namespace

absl::StatusOr<Listener> Listener::Open(const Address& address, const std::vector<gid_t>& groups) {
  Listener listener(address);
  RETURN_IF_ERROR(address.is_unix() ? listener.ListenOnPath(groups) : listener.ListenOnPort());
  return listener;
}

Listener::~Listener() {
  if (address_.is_unix() && !sockets_.empty()) unlink(address_.unix_path.c_str());
}

absl::Status Listener::OpenTo(const std::vector<gid_t>& groups) const {
  return address_.is_unix() ? OpenOnlyTo(address_.unix_path, groups) : absl::OkStatus();
}

absl::Status Listener::ListenOnPath(const std::vector<gid_t>& groups) {
  RETURN_IF_ERROR(PrepareToListen(address_));
  unlink(address_.unix_path.c_str());
  sockaddr_un path{.sun_family = AF_UNIX};
  address_.unix_path.copy(path.sun_path, sizeof path.sun_path - 1);
  UniqueFd fd(socket(AF_UNIX, kSocketType, 0));
  if (bind(fd.get(), reinterpret_cast<sockaddr*>(&path), sizeof path) != 0) {
    return CannotListen(address_, std::strerror(errno));
  }
  sockets_.push_back(std::move(fd));
  // Nobody can connect before listen().
  RETURN_IF_ERROR(OpenOnlyTo(address_.unix_path, groups));
  if (listen(sockets_[0].get(), SOMAXCONN) == 0) return absl::OkStatus();
  return CannotListen(address_, std::strerror(errno));
}

absl::Status Listener::ListenOnPort() {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(HostToBind(address_.host).c_str(), nullptr, &hints, &first)) {
    return CannotListen(address_, gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  int error = 0;
  for (addrinfo* one = first; one != nullptr; one = one->ai_next) {
    PortOf(*one) = htons(static_cast<uint16_t>(address_.port));
    UniqueFd fd(socket(one->ai_family, kSocketType, 0));
    if (fd.valid() && BindAndListen(fd.get(), *one)) {
      address_.port = ntohs(PortOf(*one));
      sockets_.push_back(std::move(fd));
    } else {
      error = errno;
    }
  }
  // A name may have an address that this machine lacks, as localhost does without IPv6.
  if (sockets_.empty()) return CannotListen(address_, std::strerror(error));
  address_.text.replace(address_.text.rfind(':') + 1, std::string::npos,
                        fmt::to_string(address_.port));
  return absl::OkStatus();
}

}  // namespace ualink
