// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/net/tls/certificates.h"
#include "common/net/tls/transport.h"

namespace ualink::tls {

// What a client requires of the server that it has dialled.
struct ExpectedServer {
  Role role;
  std::string host;  // empty for any
};

// The outcome of verifying a certificate chain.
struct VerifyResult {
  int error = X509_V_OK;  // decides which alert the peer gets
  std::string problem;    // "the certificate of ...", with the cause and the next step
  Identity identity;
  absl::Time until;  // when the first certificate of the chain expires

  bool ok() const { return error == X509_V_OK; }
};

// The CAs and their revocations, as the files had them at one time.
class Trust {
 public:
  static absl::StatusOr<std::shared_ptr<Trust>> Read(const Files& files, bool with_crl);

  // Prevents a rollback of revocations: keeps each list of `before` whose CA is still trusted,
  // unless ours is at least as new. Returns the names of those CAs.
  std::vector<std::string> KeepNewerLists(const Trust& before);

  VerifyResult OfClient(const Chain& chain) const;
  VerifyResult OfServer(const Chain& chain, const ExpectedServer& expected) const;

  bool has_crl() const { return !revocations_.empty(); }

 private:
  struct Anchors {
    std::string path;
    Chain certificates;
  };

  // Checks all but the subject.
  VerifyResult Verify(const Chain& chain, const Anchors& anchors, int purpose) const;
  VerifyResult VerifyAndName(const Chain& chain, int purpose) const;

  bool roleless_ = false;
  Anchors own_;
  Anchors switches_;
  std::vector<RevocationList> revocations_;
};

}  // namespace ualink::tls
