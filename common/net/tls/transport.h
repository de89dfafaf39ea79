// SPDX-License-Identifier: Apache-2.0
#pragma once

// How a program is told to use TCP: with TLS, in plain text, or not at all.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/net/tls/identity.h"

namespace ualink::tls {

struct Files {
  std::string ca;
  std::string certificate;
  std::string key;
  std::string crl;  // empty for none
  bool crl_may_be_absent = false;
  // Vouches for switches whose certificates have no role, and for nothing else. Empty for none.
  std::string switch_ca;
  // The CA is another system's, such as etcd's, so no certificate needs a role.
  bool roleless = false;
};

// Takes one directory, or the CA, the certificate, the key and perhaps the revocation list.
absl::StatusOr<Files> FilesAt(const std::vector<std::string>& paths);

struct TransportFlags {
  bool insecure = false;
  std::string tls;  // as FilesAt takes them, with commas between
};

struct Transport {
  bool insecure = false;
  std::optional<Files> tls;

  bool allows_tcp() const { return insecure || tls.has_value(); }
};

inline constexpr char kDaemonVariable[] = "UALINK_TLS";

// From a flag's or a variable's text, which has the paths with commas between.
absl::StatusOr<Files> FilesFrom(std::string_view source, const std::string& text);

// The flags decide; without them the configuration file does; without that, the variable.
absl::StatusOr<Transport> ChooseTransport(const TransportFlags& flags, const Transport& configured,
                                          const char* variable);

class Credentials;

// Null without TLS. A daemon starts with a certificate that is out of date or revoked, and warns,
// since it can be replaced while it runs; with `must_be_valid` that is an error.
// The certificate must have the role of `own`, and for a node its name and slot too. Neither it
// nor a peer's may name another domain than that of `own`.
absl::StatusOr<std::shared_ptr<Credentials>> LoadCredentials(const Transport& transport,
                                                             const Identity& own,
                                                             bool must_be_valid);

}  // namespace ualink::tls
