// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/agent/genl_socket.h"

#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>

#include <cstring>
#include <new>

#include "common/base/text.h"

namespace ualink {
namespace {

constexpr int kSocketBufferBytes = 1 << 18;

absl::Status LibnlError(int error) {
  std::string message = fmt::format("netlink: {}", nl_geterror(error));
  return error == -NLE_DUMP_INTR ? absl::AbortedError(message) : absl::UnavailableError(message);
}

absl::Status KernelError(nlmsgerr* error) {
  // NETLINK_CAP_ACK keeps the request out of the reply, so the attributes follow at once.
  auto* header = reinterpret_cast<nlmsghdr*>(reinterpret_cast<char*>(error) - NLMSG_HDRLEN);
  std::string sentence =
      Attributes(nlmsg_attrdata(header, sizeof *error), nlmsg_attrlen(header, sizeof *error))
          .String(NLMSGERR_ATTR_MSG);
  return {absl::ErrnoToStatusCode(-error->error),
          sentence.empty() ? std::strerror(-error->error) : sentence};
}

struct Exchange {
  const GenlSocket::Visitor& visit;
  bool done = false;
  absl::Status status;
};

int OnReply(nl_msg* message, void* exchange) {
  genlmsghdr* header = genlmsg_hdr(nlmsg_hdr(message));
  if (const GenlSocket::Visitor& visit = static_cast<Exchange*>(exchange)->visit) {
    visit(header->cmd, Attributes(genlmsg_attrdata(header, 0), genlmsg_attrlen(header, 0)));
  }
  return NL_OK;
}

int OnEnd(nl_msg*, void* exchange) {
  static_cast<Exchange*>(exchange)->done = true;
  return NL_OK;
}

int OnError(sockaddr_nl*, nlmsgerr* error, void* exchange) {
  static_cast<Exchange*>(exchange)->status = KernelError(error);
  return NL_STOP;
}

}  // namespace

std::string_view Attributes::Bytes(int type) const {
  nlattr* found = Find(type);
  if (!found) return {};
  return {static_cast<const char*>(nla_data(found)), static_cast<size_t>(nla_len(found))};
}

std::string Attributes::String(int type) const {
  std::string_view bytes = Bytes(type);
  return std::string(bytes.substr(0, bytes.find('\0')));
}

void Attributes::ForEach(int type, const std::function<void(const Attributes&)>& visit_nest) const {
  nlattr* attribute;
  int remaining;
  nla_for_each_attr(attribute, first_, size_, remaining) {
    if (nla_type(attribute) == type) visit_nest(Attributes(attribute));
  }
}

void WipeRequest(const NlMessage& request) {
  nlmsghdr* header = nlmsg_hdr(request.get());
  explicit_bzero(nlmsg_data(header), nlmsg_datalen(header));
}

absl::StatusOr<GenlSocket> GenlSocket::Open(const char* family, uint8_t version) {
  GenlSocket self;
  self.socket_.reset(nl_socket_alloc());
  nl_sock* socket = self.socket_.get();
  if (!socket) throw std::bad_alloc();
  if (int error = genl_connect(socket); error < 0) return LibnlError(error);
  nl_socket_set_buffer_size(socket, kSocketBufferBytes, kSocketBufferBytes);
  nl_socket_enable_msg_peek(socket);
  const int on = 1;
  setsockopt(self.fd(), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof on);
  setsockopt(self.fd(), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof on);

  self.family_ = genl_ctrl_resolve(socket, family);
  if (self.family_ < 0) {
    return absl::NotFoundError(fmt::format(
        "the kernel has no netlink family \"{0}\"; load the driver with `modprobe {0}`", family));
  }
  // One request is out at a time, and libnl loses count of the sequence after an error.
  nl_socket_disable_seq_check(socket);
  self.family_name_ = family;
  self.version_ = version;
  return self;
}

NlMessage GenlSocket::NewRequest(uint8_t command, size_t capacity, int flags) const {
  NlMessage request(nlmsg_alloc_size(capacity));
  if (!request || !genlmsg_put(request.get(), NL_AUTO_PORT, NL_AUTO_SEQ, family_, 0, flags, command,
                               version_)) {
    throw std::bad_alloc();
  }
  return request;
}

absl::Status GenlSocket::Call(const NlMessage& request, const Visitor& visit) {
  if (int error = nl_send_auto(socket_.get(), request.get()); error < 0) return LibnlError(error);
  return ReceiveUntil(true, visit);
}

absl::Status GenlSocket::Subscribe(const char* group) {
  int result = genl_ctrl_resolve_grp(socket_.get(), family_name_, group);
  if (result >= 0) result = nl_socket_add_membership(socket_.get(), result);
  return result < 0 ? LibnlError(result) : absl::OkStatus();
}

absl::Status GenlSocket::Receive(const Visitor& visit) { return ReceiveUntil(false, visit); }

absl::Status GenlSocket::ReceiveUntil(bool acknowledged, const Visitor& visit) {
  Exchange exchange = {.visit = visit, .done = !acknowledged};
  NlCallbacks defaults(nl_socket_get_cb(socket_.get()));
  NlCallbacks callbacks(nl_cb_clone(defaults.get()));
  if (!callbacks) throw std::bad_alloc();
  nl_cb_set(callbacks.get(), NL_CB_VALID, NL_CB_CUSTOM, OnReply, &exchange);
  nl_cb_set(callbacks.get(), NL_CB_ACK, NL_CB_CUSTOM, OnEnd, &exchange);
  nl_cb_set(callbacks.get(), NL_CB_FINISH, NL_CB_CUSTOM, OnEnd, &exchange);
  nl_cb_err(callbacks.get(), NL_CB_CUSTOM, OnError, &exchange);
  do {
    int error = nl_recvmsgs(socket_.get(), callbacks.get());
    if (error < 0) return exchange.status.ok() ? LibnlError(error) : exchange.status;
  } while (!exchange.done);
  return absl::OkStatus();
}

}  // namespace ualink
