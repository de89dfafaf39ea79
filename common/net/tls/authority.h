// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/net/tls/identity.h"

namespace ualink::tls {

inline constexpr int kAuthorityDays = 20 * 365;
inline constexpr int kDefaultDays = 365;

struct Issued {
  Identity identity;
  std::string serial;  // in hexadecimal
  absl::Time expires;
  bool revoked = false;
  // What a renewal needs.
  std::vector<std::string> hosts;
  absl::Time begins;
  int days = 0;
};

// A small CA in a directory: ca.key, ca.crt, ca.crl, and a copy of each certificate in issued/.
// The directory is locked for as long as this object lives.
class Authority {
 public:
  // Refuses a directory that holds any part of a CA.
  static absl::StatusOr<std::unique_ptr<Authority>> Create(const std::string& directory);
  static absl::StatusOr<std::unique_ptr<Authority>> Open(const std::string& directory);
  virtual ~Authority() = default;

  // Fills `out` with a new key, its certificate, and the CA's certificate and revocations. The
  // files belong to the owner of `out`, which may hold an earlier certificate of the same identity.
  // `hosts` are the names and addresses at which a manager or a switch is dialled.
  virtual absl::StatusOr<Issued> Issue(const Identity& identity,
                                       const std::vector<std::string>& hosts, int days,
                                       const std::string& out) = 0;
  virtual absl::Status Revoke(const std::vector<std::string>& serials) = 0;
  // By role, name and expiry.
  virtual absl::StatusOr<std::vector<Issued>> List() const = 0;
  // The certificate in a directory that Issue() has filled. Its key must be there too.
  virtual absl::StatusOr<Issued> CurrentCertificate(const std::string& folder) const = 0;
  // As PEM.
  virtual std::string Revocations() const = 0;
};

}  // namespace ualink::tls
