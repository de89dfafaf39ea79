// SPDX-License-Identifier: Apache-2.0
//
// ualswitchd's gRPC server. requests.h and subscription.h handle its calls.
#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "common/base/address.h"
#include "common/net/tls/transport.h"
#include "daemon/switch/switch.h"

namespace ualink::switchd {

// A manager with a certificate does not count, so that viewers cannot keep it out.
inline constexpr int kMaxSubscribers = 64;
inline constexpr int kMaxRequestBytes = 16 << 20;

// Serves gNMI, reflection, health and with TLS SwitchPki, from threads of its own, until it is
// destroyed.
class Server {
 public:
  // `target` must outlive the server. Without `credentials`, TCP is in plain text.
  static absl::StatusOr<std::unique_ptr<Server>> Start(
      const Address& address, Switch& target,
      std::shared_ptr<tls::Credentials> credentials = nullptr);
  virtual ~Server() = default;

  // The TCP port, which the kernel chose if the address had 0.
  virtual int port() const = 0;
};

}  // namespace ualink::switchd
