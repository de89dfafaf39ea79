// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>

#include "common/net/tls/seen_peers.h"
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

  // Commands pass false for `logs`, since their standard error is for their outcome. Certificates
  // that name a domain must name `domain`, or without that the one of the own certificate.
  static absl::StatusOr<std::shared_ptr<Credentials>> Load(Files files, bool logs,
                                                           std::string domain = "");

  // Reloads the files that have changed, and returns the result. If a file is unusable, that is
  // logged and its previous contents stay in force. Also warns when our certificate is invalid or
  // expires soon.
  State Current();
  // Whether nothing has replaced a Trust that Current() gave. It looks at no file, and so is cheap.
  bool IsInForce(const Trust& trust);
  // Whether a peer with the same CA and revocations would take the own certificate.
  absl::Status CheckOwn();
  // When the first certificate of the own chain expires, or of the CAs above it.
  absl::Time OwnExpiry();
  SeenPeers& peers() { return peers_; }

  // Of each CA, the newest revocation list that it has met stays in force, whatever happens to the
  // files. These are those lists as PEM; empty until any has revoked a certificate.
  std::string revocations();
  // Takes the lists of a peer's PEM text that a trusted CA has signed, and that are newer.
  absl::Status AcceptRevocations(const std::string& text);
  // Says why it would pass over one of the lists.
  absl::Status CheckRevocations(const std::string& text);
  // The same for an earlier revocations(), whose lists are kept even if their CA is not trusted
  // now.
  absl::Status RestoreRevocations(const std::string& source, const std::string& text);
  // For an agent: restores the lists from a file in this directory, and saves each change there.
  absl::Status KeepRevocationsIn(const std::string& directory);

  const Files& files() const { return files_; }
  bool logs() const { return logs_; }
  // Its role, name and slot stay the same for as long as the program runs.
  const Identity& identity() const { return identity_; }

 private:
  Credentials(Files files, bool logs, std::string domain)
      : files_(std::move(files)), logs_(logs), domain_(std::move(domain)) {}

  // These need the mutex.
  bool TrustChanged();
  bool OwnChanged();
  absl::Status ReadTrust();
  absl::Status ReadOwn();
  void Merge(const RevocationLists& offered);
  absl::Status SaveRevocations();
  VerifyResult VerifyOwn() const;
  void WarnAboutOwn();

  const Files files_;
  const bool logs_;
  std::string domain_;
  Identity identity_;
  SeenPeers peers_;
  std::mutex mutex_;
  State state_;
  std::shared_ptr<const Trust> from_files_;
  RevocationLists newest_;
  std::string newest_text_;
  std::filesystem::path saved_path_;
  std::string saved_text_;
  std::string trust_stamp_;
  std::string own_stamp_;
  absl::Time warn_at_ = absl::InfinitePast();
};

}  // namespace ualink::tls
