// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/route_socket.h"

#include <linux/rtnetlink.h>
#include <netlink/attr.h>
#include <sys/socket.h>

#include <system_error>

#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::switchd {
namespace {

// Holds a port with 4,094 VLANs. With a fixed size, libnl need not peek at each message first.
constexpr size_t kMessageBytes = 64 << 10;
// Holds the events of a Set that moves every port of a full bridge.
constexpr int kEventQueueBytes = 4 << 20;

absl::Status Check(int result) {
  if (result >= 0) return absl::OkStatus();
  return absl::UnavailableError(fmt::format("rtnetlink: {}", nl_geterror(result)));
}

absl::StatusOr<NlSocket> Connect() {
  NlSocket socket(nl_socket_alloc());
  if (!socket) return Check(-NLE_NOMEM);
  RETURN_IF_ERROR(Check(nl_connect(socket.get(), NETLINK_ROUTE)));
  nl_socket_disable_msg_peek(socket.get());
  nl_socket_set_msg_buf_size(socket.get(), kMessageBytes);
  return socket;
}

absl::Status KernelError(int error, const char* sentence) {
  const std::string cause =
      sentence != nullptr ? Printable(sentence) : std::generic_category().message(error);
  return error == EPERM ? absl::PermissionDeniedError(cause) : absl::AbortedError(cause);
}

// One request, as libnl's callbacks see it.
struct Exchange {
  uint32_t sequence;
  bool ended = false;
  absl::Status status;

  // Skips what is left of an earlier request that failed half way.
  static int OnSequence(nl_msg* message, void* self) {
    const bool ours = nlmsg_hdr(message)->nlmsg_seq == static_cast<Exchange*>(self)->sequence;
    return ours ? NL_OK : NL_SKIP;
  }

  // An acknowledgement and the end of a dump both start with an error number.
  static int OnEnd(nl_msg* message, void* self) {
    Exchange& exchange = *static_cast<Exchange*>(self);
    exchange.ended = true;
    const int error = *static_cast<const int*>(nlmsg_data(nlmsg_hdr(message)));
    if (error < 0) exchange.status = KernelError(-error, nullptr);
    return NL_STOP;
  }

  static int OnError(sockaddr_nl* /*from*/, nlmsgerr* error, void* self) {
    Exchange& exchange = *static_cast<Exchange*>(self);
    exchange.ended = true;
    auto* header = reinterpret_cast<nlmsghdr*>(reinterpret_cast<char*>(error) - NLMSG_HDRLEN);
    nlattr* sentence = (header->nlmsg_flags & NLM_F_CAPPED) != 0
                           ? nlmsg_find_attr(header, sizeof(nlmsgerr), NLMSGERR_ATTR_MSG)
                           : nullptr;
    exchange.status =
        KernelError(-error->error, sentence != nullptr ? nla_get_string(sentence) : nullptr);
    return NL_STOP;
  }
};

int CallHandler(nl_msg* message, void* handler) {
  const auto& call = *static_cast<const RouteSocket::Handler*>(handler);
  if (call) call(*nlmsg_hdr(message));
  return NL_OK;
}

void SetHandler(nl_cb* callbacks, const RouteSocket::Handler& handler) {
  nl_cb_set(callbacks, NL_CB_VALID, NL_CB_CUSTOM, CallHandler,
            const_cast<RouteSocket::Handler*>(&handler));
}

}  // namespace

absl::StatusOr<RouteSocket> RouteSocket::ForRequests() {
  ASSIGN_OR_RETURN(NlSocket socket, Connect());
  const int on = 1;
  setsockopt(nl_socket_get_fd(socket.get()), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
  setsockopt(nl_socket_get_fd(socket.get()), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
  return RouteSocket(std::move(socket));
}

absl::StatusOr<RouteSocket> RouteSocket::ForEvents(int group) {
  ASSIGN_OR_RETURN(NlSocket socket, Connect());
  nl_socket_disable_seq_check(socket.get());
  RETURN_IF_ERROR(Check(nl_socket_set_nonblocking(socket.get())));
  RETURN_IF_ERROR(Check(nl_socket_add_memberships(socket.get(), RTNLGRP_LINK, group, 0)));
  // If this is refused, a smaller queue only means more resyncs.
  setsockopt(nl_socket_get_fd(socket.get()), SOL_SOCKET, SO_RCVBUFFORCE, &kEventQueueBytes,
             sizeof(kEventQueueBytes));
  return RouteSocket(std::move(socket));
}

absl::Status RouteSocket::Request(const NlMessage& request, const Handler& on_reply) {
  RETURN_IF_ERROR(Check(nl_send_auto(socket_.get(), request.get())));

  Exchange exchange{.sequence = nlmsg_hdr(request.get())->nlmsg_seq};
  const NlCallbacks callbacks(nl_socket_get_cb(socket_.get()));
  SetHandler(callbacks.get(), on_reply);
  nl_cb_set(callbacks.get(), NL_CB_SEQ_CHECK, NL_CB_CUSTOM, Exchange::OnSequence, &exchange);
  nl_cb_set(callbacks.get(), NL_CB_ACK, NL_CB_CUSTOM, Exchange::OnEnd, &exchange);
  nl_cb_set(callbacks.get(), NL_CB_FINISH, NL_CB_CUSTOM, Exchange::OnEnd, &exchange);
  nl_cb_err(callbacks.get(), NL_CB_CUSTOM, Exchange::OnError, &exchange);
  while (!exchange.ended) {
    const int result = nl_recvmsgs(socket_.get(), callbacks.get());
    if (result == -NLE_DUMP_INTR) return absl::DataLossError("rtnetlink: a dump was interrupted");
    if (!exchange.ended) RETURN_IF_ERROR(Check(result));
  }
  return exchange.status;
}

bool RouteSocket::Drain(const Handler& on_event) {
  const NlCallbacks callbacks(nl_socket_get_cb(socket_.get()));
  SetHandler(callbacks.get(), on_event);
  bool complete = true;
  for (;;) {
    const int result = nl_recvmsgs(socket_.get(), callbacks.get());
    if (result == -NLE_AGAIN) return complete;
    if (result >= 0) continue;
    complete = false;
    // This is libnl's name for an overrun. The kernel reports no second one until the queue has
    // been empty, so read on.
    if (result != -NLE_NOMEM) return false;
  }
}

}  // namespace ualink::switchd
