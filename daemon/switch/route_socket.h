// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>

#include "absl/status/statusor.h"
#include "common/base/netlink.h"

namespace ualink::switchd {

// An rtnetlink socket: either for requests, or for events.
class RouteSocket {
 public:
  using Handler = std::function<void(nlmsghdr&)>;

  static absl::StatusOr<RouteSocket> ForRequests();
  // Hears of links, and of one more RTNLGRP_ group.
  static absl::StatusOr<RouteSocket> ForEvents(int group);

  // Waits for the acknowledgement, or the end of the dump. An error carries the kernel's own
  // sentence, if it has one. DATA_LOSS means that the table changed during the dump.
  absl::Status Request(const NlMessage& request, const Handler& on_reply = {});

  // Reads all that is waiting. Returns false if the kernel had to drop some.
  bool Drain(const Handler& on_event);

  int fd() const { return nl_socket_get_fd(socket_.get()); }

 private:
  explicit RouteSocket(NlSocket socket) : socket_(std::move(socket)) {}

  NlSocket socket_;
};

}  // namespace ualink::switchd
