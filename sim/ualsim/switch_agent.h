// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "daemon/switch/memory_bridge.h"
#include "daemon/switch/server.h"

namespace ualink::sim {

// One switch from power-on to power-off: ualswitchd's own gNMI target, over a bridge in memory.
class SwitchAgent {
 public:
  // It starts with empty tables, whatever `directory` held, and serves nobody yet.
  static absl::StatusOr<std::unique_ptr<SwitchAgent>> Boot(const SwitchReport& whole,
                                                           const std::string& directory);
  ~SwitchAgent();

  // A frozen switch keeps its connections, but answers no Get, Set or Subscribe. Thaw it before
  // calling the next three.
  void SetFrozen(bool frozen);

  // Gives these ports their link state and LLDP neighbours.
  absl::Status UpdatePorts(const std::vector<PortReport>& ports);
  absl::Status Serve(const Address& address, std::shared_ptr<tls::Credentials> credentials);
  void StopServing() { server_.reset(); }

  uint64_t writes() const { return target_.writes(); }
  switchd::BridgeTables tables() const { return bridge_.tables(); }

 private:
  struct FreezableBridge final : switchd::MemoryBridge {
    // The target calls this first in every read and write.
    absl::StatusOr<switchd::BridgeChanges> TakeChanges() override;

    std::atomic<bool> frozen = false;
  };

  SwitchAgent(const SwitchIdentity& identity, switchd::StateFile state_file);

  FreezableBridge bridge_;
  LldpState lldp_;
  switchd::Switch target_;
  std::unique_ptr<switchd::Server> server_;
};

}  // namespace ualink::sim
