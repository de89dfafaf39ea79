// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "cli/ualctl/client.h"
#include "cli/ualctl/topology/fabric.h"
#include "common/base/wakeup.h"

namespace ualink::ctl {

// Reads the fabric again and again on a thread of its own, so that keys never wait for the manager.
class Sampler {
 public:
  struct Sample {
    std::shared_ptr<const Fabric> fabric;  // the latest that could be read
    absl::Time time;
    absl::Duration took;
    absl::Status error;
    absl::Time asking_since = absl::InfiniteFuture();

    // Why the fabric is out of date. Empty if it is not.
    std::string StaleReason() const;
  };

  // Signals `changed` after each try.
  Sampler(const Client& client, absl::Duration interval, const Wakeup& changed);

  Sample Latest();

 private:
  void Run(const Client& client, absl::Duration interval, const std::stop_token& stop);

  const Wakeup& changed_;
  std::mutex mutex_;
  Sample sample_;
  std::jthread thread_;
};

}  // namespace ualink::ctl
