// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <memory>
#include <string>
#include <thread>

#include "daemon/fabric/model/snapshot.h"

namespace ualink {

// Gives the revocation lists to each switch that answers, and again after it has been away. No
// switch waits for another.
class SwitchUpdater {
 public:
  // Call it every second or so. It does not wait.
  void Update(const Snapshot& snapshot, const std::string& lists);

 private:
  std::shared_ptr<const std::string> lists_ = std::make_shared<const std::string>();
  // By address. Each ends once its switch has the lists.
  std::map<std::string, std::jthread> deliveries_;
};

}  // namespace ualink
