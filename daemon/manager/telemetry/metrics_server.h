// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <prometheus/collectable.h>

#include <memory>

#include "common/net/rpc/listener.h"
#include "common/net/tls/transport.h"

namespace ualink {

// Answers GET /metrics for as long as it lives: with `credentials`, to admins and viewers only.
class MetricsServer {
 public:
  static std::unique_ptr<MetricsServer> Start(Listener listener,
                                              std::shared_ptr<tls::Credentials> credentials,
                                              std::shared_ptr<prometheus::Collectable> metrics);
  virtual ~MetricsServer() = default;
};

}  // namespace ualink
