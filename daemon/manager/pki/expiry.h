// SPDX-License-Identifier: Apache-2.0
#pragma once

// When the certificates expire that the manager has, or sees.

#include <atomic>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/time/time.h"
#include "common/domain/timing.h"
#include "common/net/tls/transport.h"

namespace ualink {

class Manager;

// Each is null without TLS.
struct ManagerCredentials {
  std::shared_ptr<tls::Credentials> rack;
  std::shared_ptr<tls::Credentials> store;
};

struct CertificateInUse {
  // A certificate's role; or "etcd" for a member, and "etcd-client" for the manager's own there.
  std::string role;
  std::string name;
  absl::Time expires;
  bool of_client = false;  // The rack runs without it.
};

// The manager's own, and those that peers have shown within the last day.
std::vector<CertificateInUse> ListCertificates(const ManagerCredentials& credentials);

// Keeps the snapshot's certificate_warning up to date, from a thread of its own.
class ExpiryMonitor {
 public:
  ExpiryMonitor(Manager& manager, ManagerCredentials credentials, Duration notice);

  // How long before a certificate expires the warning begins. 0 is never.
  void SetNotice(Duration notice) { notice_ = notice; }

 private:
  std::atomic<Duration> notice_;
  std::jthread thread_;
};

}  // namespace ualink
