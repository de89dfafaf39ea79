// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <thread>

#include "daemon/manager/store/etcd/client.h"

namespace ualink::etcd {

// Keeps a lease alive, and takes a new one whenever it has expired.
class Lease {
 public:
  struct State {
    int64_t id = 0;  // 0 for none
    // etcd lets it expire no earlier, since this counts from when the renewal was sent.
    Clock::time_point valid_until;
    absl::Status error;  // Of the last attempt.
  };

  // `on_change` is called from the lease's thread, after each attempt.
  Lease(Client& client, std::chrono::seconds ttl, std::function<void(const State&)> on_change);
  // Revokes it, if etcd answers soon.
  ~Lease();

 private:
  void KeepAlive(const std::stop_token& stop);

  Client& client_;
  const std::chrono::seconds ttl_;
  const std::function<void(const State&)> on_change_;
  State state_;
  std::jthread thread_;
};

}  // namespace ualink::etcd
