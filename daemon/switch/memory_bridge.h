// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <mutex>

#include "daemon/switch/bridge.h"

namespace ualink::switchd {

// A bridge that forwards nothing, for simulation and tests. It follows Linux where that is awkward:
// MACs outlive their port's VLAN, and cannot then be removed one by one. Thread-safe.
class MemoryBridge : public Bridge {
 public:
  absl::StatusOr<BridgeChanges> TakeChanges() override;
  absl::Status Apply(const std::string& port, const Action& action) override;
  // All zero.
  absl::StatusOr<std::map<std::string, Counters>> ReadCounters() override;

  // Makes the port, enabled and secured, if it is new.
  void SetLink(const std::string& port, bool carrier, uint32_t mtu);
  // Costs as much as the whole table.
  void Edit(const std::function<void(BridgeTables&)>& edit);
  BridgeTables tables() const;

 private:
  mutable std::mutex mutex_;
  BridgeTables tables_;
  BridgeChanges changes_;
};

}  // namespace ualink::switchd
