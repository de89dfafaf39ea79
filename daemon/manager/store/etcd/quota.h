// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <mutex>
#include <thread>
#include <vector>

#include "common/base/address.h"
#include "common/net/tls/transport.h"
#include "daemon/manager/store/store.h"

namespace ualink::etcd {

// Follows how full etcd's members are. It reads their metrics, which they serve beside the API,
// since before etcd 3.6 no RPC tells the quota.
class QuotaMonitor {
 public:
  // Without `credentials`, it uses plain text.
  QuotaMonitor(std::vector<Address> members, std::shared_ptr<tls::Credentials> credentials);

  void Start();
  // Of the fullest member when any last answered. Any thread may ask.
  std::optional<StoreUsage> usage() const;

 private:
  void Run(const std::stop_token& stop);
  absl::StatusOr<StoreUsage> Ask(const Address& member, const std::stop_token& stop) const;

  const std::vector<Address> members_;
  const std::shared_ptr<tls::Credentials> credentials_;
  mutable std::mutex mutex_;
  std::optional<StoreUsage> usage_;
  std::jthread thread_;
};

}  // namespace ualink::etcd
