// SPDX-License-Identifier: Apache-2.0
#pragma once

// OpenSSL's objects, and the files that hold them.

#include <openssl/x509.h>

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "common/net/tls/identity.h"

namespace ualink::tls {

using Certificate = std::shared_ptr<X509>;
// The holder's own comes first.
using Chain = std::vector<Certificate>;
using Key = std::shared_ptr<EVP_PKEY>;
using RevocationList = std::shared_ptr<X509_CRL>;
using RevocationLists = std::vector<RevocationList>;

inline constexpr size_t kMaxPemBytes = 4 << 20;
// For the lists that the manager stores and passes on: about 20,000 certificates.
inline constexpr size_t kMaxRevocationBytes = 1 << 20;
// A subject has OU=ualink-ROLE, and a node's has OU=ualink-slot-N as well. Any may have
// OU=ualink-domain-NAME, which a release that cannot check it takes for a second role, and refuses.
inline constexpr std::string_view kRolePrefix = "ualink-";
inline constexpr std::string_view kSlotPrefix = "ualink-slot-";
inline constexpr std::string_view kDomainPrefix = "ualink-domain-";

template <typename Object, typename Result>
std::unique_ptr<Object, Result (*)(Object*)> Own(Object* object, Result (*release)(Object*)) {
  return {object, release};
}

// Each gives at least one object, and refuses a file that is cut short.
absl::StatusOr<Chain> ReadCertificates(const std::string& path);
absl::StatusOr<RevocationLists> ReadRevocations(const std::string& path);
absl::StatusOr<Key> ReadKey(const std::string& path);
// The same for PEM text, which messages call `source`.
absl::StatusOr<RevocationLists> ParseRevocations(const std::string& source,
                                                 const std::string& text);

std::string ToPem(const RevocationLists& lists);
size_t CountRevoked(const RevocationLists& lists);

// An error is a phrase about the certificate. It is NOT_FOUND if the subject has no role.
absl::StatusOr<Identity> IdentityOf(const X509& certificate);
// Its identity, or failing that its subject.
std::string Describe(const X509& certificate);
std::string Describe(const X509_NAME& name);

// Whether one of the CAs in the file `cas` has issued a certificate of the file `chain`.
absl::StatusOr<bool> IsIssuedBy(const std::string& cas, const std::string& chain);

absl::Time ToTime(const ASN1_TIME& time);
std::string FormatUtc(absl::Time time);

// Empties this thread's queue of OpenSSL's errors, and gives the first.
std::string TakeError();

}  // namespace ualink::tls
