// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "common/net/tls/trust.h"

namespace ualink::tls {

// A program's own certificate and whom it trusts, kept in step with their files. Any thread may
// use it.
class Credentials {
 public:
  struct State {
    std::shared_ptr<const Trust> trust;
    Chain chain;
    Key key;
  };

  // Commands pass false for `logs`, since their standard error is for their outcome.
  static absl::StatusOr<std::shared_ptr<Credentials>> Load(Files files, bool logs);

  // Reloads the files that have changed, and returns the result. If a file is unusable, that is
  // logged and its previous contents stay in force. Also warns when our certificate is invalid or
  // expires soon.
  State Current();
  // Whether a peer with the same CA and revocations would take the own certificate.
  absl::Status CheckOwn();

  const Files& files() const { return files_; }
  // It stays the same for as long as the program runs.
  const Identity& identity() const { return identity_; }

 private:
  Credentials(Files files, bool logs) : files_(std::move(files)), logs_(logs) {}

  // These need the mutex.
  bool TrustChanged();
  bool OwnChanged();
  absl::Status ReadTrust();
  absl::Status ReadOwn();
  VerifyResult VerifyOwn() const;
  void WarnAboutOwn();

  const Files files_;
  const bool logs_;
  Identity identity_;
  std::mutex mutex_;
  State state_;
  std::string trust_stamp_;
  std::string own_stamp_;
  absl::Time warn_at_ = absl::InfinitePast();
};

}  // namespace ualink::tls
