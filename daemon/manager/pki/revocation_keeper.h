// SPDX-License-Identifier: Apache-2.0
#pragma once

// A revocation must outlive the file that brought it, and reach every daemon. The credentials know
// the newest list of each CA, whether it came from ca.crl, a caller, the store or a backup. The
// keeper copies those to the store, from where the nodes get them, and to the switches.

#include <memory>
#include <mutex>
#include <thread>

#include "common/net/tls/transport.h"
#include "daemon/manager/core/manager.h"

namespace ualink {

// Puts stored lists into force.
class RevocationLoader {
 public:
  // Without `credentials` it does nothing.
  explicit RevocationLoader(std::shared_ptr<tls::Credentials> credentials)
      : credentials_(std::move(credentials)) {}

  // It costs little if they are the same as last time.
  void Load(const RevocationRecords& stored);

 private:
  const std::shared_ptr<tls::Credentials> credentials_;
  RevocationRecords loaded_;
};

class RevocationKeeper {
 public:
  // The stored lists are in force when this returns. `credentials` are null without TLS.
  RevocationKeeper(Manager& manager, std::shared_ptr<tls::Credentials> credentials);

  // For a caller's PEM text. Gives how many certificates are now revoked.
  absl::StatusOr<size_t> Publish(const std::string& lists, const Origin& origin);

 private:
  void Run(const std::stop_token& stop);
  // Needs the mutex.
  absl::Status SyncWithStore(const Origin& origin);

  Manager& manager_;
  const std::shared_ptr<tls::Credentials> credentials_;
  std::mutex mutex_;
  RevocationLoader loader_;
  std::jthread thread_;
};

}  // namespace ualink
