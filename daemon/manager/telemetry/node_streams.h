// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>

#include "common/net/rpc/server.h"
#include "daemon/manager/telemetry/hub.h"
#include "daemon/manager/telemetry/sources.h"

namespace ualink {

// The manager's end of the node agents' telemetry streams. Nodes measure from the first Tick on.
class NodeStreams : public NodeTasks, public CounterSource {
 public:
  static std::unique_ptr<NodeStreams> Make(TelemetryHub& hub);

  virtual NamedService Service() = 0;
};

}  // namespace ualink
