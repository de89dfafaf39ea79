// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/loopback.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cstring>

#include "common/base/unique_fd.h"

namespace ualink::rpc {
namespace {

// One end of a connection, in network byte order. An IPv4 address is mapped into IPv6.
struct Endpoint {
  in6_addr address{};
  in_port_t port = 0;
};

// `get_name` is getsockname or getpeername.
Endpoint EndpointOf(int fd, int (*get_name)(int, sockaddr*, socklen_t*)) {
  sockaddr_in6 six{};
  socklen_t size = sizeof six;
  get_name(fd, reinterpret_cast<sockaddr*>(&six), &size);
  if (six.sin6_family != AF_INET) return {six.sin6_addr, six.sin6_port};
  sockaddr_in four;
  std::memcpy(&four, &six, sizeof four);
  Endpoint mapped{.port = four.sin_port};
  mapped.address.s6_addr32[2] = htonl(0xffff);
  mapped.address.s6_addr32[3] = four.sin_addr.s_addr;
  return mapped;
}

}  // namespace

bool IsToLoopback(int fd) {
  const in6_addr address = EndpointOf(fd, getsockname).address;
  return IN6_IS_ADDR_LOOPBACK(&address) ||
         (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET);
}

// TCP has no SO_PEERCRED, but sock_diag(7) finds a socket by its two ends.
std::optional<uid_t> PeerUser(int fd) {
  const Endpoint theirs = EndpointOf(fd, getpeername);
  const Endpoint ours = EndpointOf(fd, getsockname);
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{};
  request.header = {
      .nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST};
  request.body.sdiag_family = AF_INET6;
  request.body.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& id = request.body.id;
  id = {.idiag_sport = theirs.port,
        .idiag_dport = ours.port,
        .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}};
  std::memcpy(id.idiag_src, &theirs.address, sizeof id.idiag_src);
  std::memcpy(id.idiag_dst, &ours.address, sizeof id.idiag_dst);
  // A kernel without IPv6 does not know mapped addresses.
  if (IN6_IS_ADDR_V4MAPPED(&ours.address)) {
    request.body.sdiag_family = AF_INET;
    id.idiag_src[0] = id.idiag_src[3];
    id.idiag_dst[0] = id.idiag_dst[3];
  }

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  const UniqueFd kernel(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
  if (send(kernel.get(), &request, sizeof request, 0) < 0 ||
      recv(kernel.get(), &reply, sizeof reply, MSG_DONTWAIT) != sizeof reply ||
      reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY) {
    return std::nullopt;
  }
  // A closed socket shows as root's, and in place of one that is gone the kernel gives a listener.
  if (reply.body.idiag_state != TCP_ESTABLISHED) return std::nullopt;
  return reply.body.idiag_uid;
}

}  // namespace ualink::rpc
