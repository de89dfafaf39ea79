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
  // Unless `domain` is empty, it refuses certificates that name another.
  static absl::StatusOr<std::shared_ptr<const Trust>> Read(const Files& files, bool with_crl,
                                                           std::string domain);

  // A copy in which these count too, as far as one of its CAs has signed them.
  std::shared_ptr<const Trust> With(const RevocationLists& more) const;
  bool HasSignerOf(const RevocationList& list) const;
  // For each CA, the lists of whichever side has its newest; `current` wins a tie. One of the other
  // side's stays too, if it is not past its date and revokes more. A list whose CA is not trusted
  // now is kept for later, but never displaces one that counts.
  RevocationLists Newest(const RevocationLists& current, const RevocationLists& offered) const;

  VerifyResult OfClient(const Chain& chain) const;
  VerifyResult OfServer(const Chain& chain, const ExpectedServer& expected) const;

  const RevocationLists& revocations() const { return revocations_; }

 private:
  struct Anchors {
    std::string path;
    Chain certificates;
  };

  // Checks all but the subject.
  VerifyResult Verify(const Chain& chain, const Anchors& anchors, int purpose) const;
  VerifyResult VerifyAndName(const Chain& chain, int purpose) const;

  bool roleless_ = false;
  std::string domain_;
  Anchors own_;
  Anchors switches_;
  RevocationLists revocations_;
};

}  // namespace ualink::tls
