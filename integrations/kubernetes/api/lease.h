// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <thread>

#include "common/base/wakeup.h"
#include "integrations/kubernetes/api/client.h"

namespace ualink::dra {

// Elects one of the controller's replicas through a Lease, on a thread of its own. No clocks are
// compared: a standby takes over once it has seen the Lease unchanged for its whole duration, and
// the holder stops acting well before that.
class Lease {
 public:
  Lease(const ApiServer& server, const std::string& name_space, std::string identity,
        std::chrono::seconds duration, const Wakeup& acquired);

  // 0 while this replica does not lead. It differs each time that it begins to.
  uint64_t term() const { return Clock::now() < held_until_.load() ? term_.load() : 0; }

 private:
  void Run(const ApiServer& server, const std::stop_token& stop);
  absl::Status AcquireOrRenew(ApiClient& api);

  const std::string collection_;
  const std::string identity_;
  const std::chrono::seconds duration_;
  const Wakeup& acquired_;
  std::atomic<Clock::time_point> held_until_;
  std::atomic<uint64_t> term_ = 0;
  std::string seen_version_;
  Clock::time_point seen_since_;
  std::jthread thread_;
};

}  // namespace ualink::dra
