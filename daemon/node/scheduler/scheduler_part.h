// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "daemon/node/agent/agent_part.h"
#include "daemon/node/scheduler/files.h"

namespace ualink {

// Feeds the agent's state to the files that schedulers read.
class SchedulerPart final : public AgentPart {
 public:
  explicit SchedulerPart(SchedulerPaths paths) : files_(std::move(paths)) {}

  void OnState(const node::v1::Hello& state) override {
    NodeFacts node{state.domain(), state.profile()};
    for (const node::v1::Accelerator& accelerator : state.accelerators()) {
      node.accelerators[accelerator.index()] = {accelerator.guid(), VpodNameOf(accelerator)};
    }
    files_.Update(std::move(node));
  }

 private:
  SchedulerFiles files_;
};

}  // namespace ualink
