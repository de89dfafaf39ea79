// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <netlink/msg.h>
#include <netlink/netlink.h>
#include <netlink/socket.h>

#include <memory>

namespace ualink {

// Owns a libnl object: NlPtr<rtnl_link, rtnl_link_put>.
template <auto Free>
struct NlDeleter {
  void operator()(auto* object) const { Free(object); }
};
template <typename T, auto Free>
using NlPtr = std::unique_ptr<T, NlDeleter<Free>>;

using NlSocket = NlPtr<nl_sock, nl_socket_free>;
using NlMessage = NlPtr<nl_msg, nlmsg_free>;
using NlCallbacks = NlPtr<nl_cb, nl_cb_put>;

}  // namespace ualink
