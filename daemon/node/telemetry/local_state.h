// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "common/domain/devices.h"

namespace ualink {

struct LocalDevice {
  std::string guid;
  std::optional<AcceleratorConfig> config;
  uint32_t open_windows = 0;
};

struct LocalNode {
  std::string name;
  NodeSlot slot;
  std::vector<LocalDevice> devices;

  // Null unless the accelerator is in this node and in that vPod.
  const LocalDevice* FindMember(uint32_t id, VpodId vpod) const {
    for (const LocalDevice& device : devices) {
      const auto& config = device.config;
      if (config && config->id.value() == id && config->vpod == vpod && vpod != kNoVpod) {
        return &device;
      }
    }
    return nullptr;
  }
};

// The latest that the agent has read of its node, for any thread.
class LocalState {
 public:
  std::shared_ptr<const LocalNode> Get() const {
    const std::lock_guard lock(mutex_);
    return node_;
  }

  void Set(LocalNode node) {
    const std::lock_guard lock(mutex_);
    node_ = std::make_shared<const LocalNode>(std::move(node));
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const LocalNode> node_ = std::make_shared<const LocalNode>();
};

}  // namespace ualink
