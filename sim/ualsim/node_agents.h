// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "common/base/address.h"
#include "common/net/tls/transport.h"
#include "sim/simulated_rack.h"

namespace ualink::sim {

// One for each node; null for plain text.
using NodeCredentials = std::vector<std::shared_ptr<tls::Credentials>>;

// The agents of all nodes. Each has a session on a connection of its own; one thread serves them.
// That thread uses `devices` under `mutex`, which the caller of each method must hold too.
class NodeAgents {
 public:
  enum class State {
    kRunning,  // It dials as soon as a manager listens, or comes to lead.
    kFrozen,   // It keeps its session, but takes no write and reports nothing.
    kStopped,
  };

  static std::unique_ptr<NodeAgents> Start(SimulatedRack& devices, std::mutex& mutex,
                                           const std::vector<Address>& managers,
                                           const NodeCredentials& credentials);
  // Needs the mutex to be free.
  virtual ~NodeAgents() = default;

  virtual void Set(int node, State state) = 0;
  // Sends what has changed in the devices.
  virtual void Report() = 0;
  // How many configurations have reached an accelerator.
  virtual uint64_t writes() const = 0;
};

}  // namespace ualink::sim
