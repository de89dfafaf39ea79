// SPDX-License-Identifier: Apache-2.0
#include "common/net/tls/certificates.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/domain/ids.h"

namespace ualink::tls {
namespace {

absl::Status BadFile(const std::string& path, std::string_view problem) {
  return absl::FailedPreconditionError(fmt::format("{}: {}", path, problem));
}

absl::StatusOr<std::string> ReadPem(const std::string& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat about;
  if (!file.valid() || fstat(file.get(), &about) != 0) {
    const int error = errno;
    return BadFile(path, fmt::format("{}; {}", std::strerror(error),
                                     error == EACCES ? "give it to the user who runs this program"
                                                     : "check the path, or see ualctl pki --help"));
  }
  if (!S_ISREG(about.st_mode) || static_cast<size_t>(about.st_size) > kMaxPemBytes) {
    return BadFile(path, fmt::format("not a file of at most {} bytes; check that it is the right "
                                     "one",
                                     kMaxPemBytes));
  }
  std::string text(about.st_size, '\0');
  if (read(file.get(), text.data(), text.size()) != about.st_size) {
    return BadFile(path, "it cannot be read to its end; write it again");
  }
  return text;
}

auto OpenText(const std::string& text) {
  ERR_clear_error();
  return Own(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
}

// Otherwise OpenSSL would ask at the terminal.
int NoPassphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*context*/) { return -1; }

// OpenSSL takes half of a BEGIN line for a comment.
bool EndsInsideFirstLine(const std::string& text) {
  const absl::string_view trimmed = absl::StripTrailingAsciiWhitespace(text);
  const absl::string_view last_line = trimmed.substr(trimmed.rfind('\n') + 1);
  return absl::StartsWith(last_line, "-") && !absl::StartsWith(last_line, "-----END");
}

template <typename Object>
absl::StatusOr<std::vector<std::shared_ptr<Object>>> ParseAll(
    const std::string& path, const std::string& text, std::string_view what,
    Object* (*parse)(BIO*, Object**, pem_password_cb*, void*), void (*release)(Object*)) {
  const auto input = OpenText(text);
  std::vector<std::shared_ptr<Object>> objects;
  while (Object* object = parse(input.get(), nullptr, NoPassphrase, nullptr)) {
    objects.emplace_back(object, release);
  }
  const bool whole = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  if (!whole || EndsInsideFirstLine(text)) {
    return BadFile(path, fmt::format("a {} in it is cut short or damaged; copy it again", what));
  }
  if (objects.empty()) {
    return BadFile(path, fmt::format("it holds no {} in PEM form; copy or convert it again", what));
  }
  return objects;
}

std::vector<std::string> ValuesOf(const X509_NAME& name, int field) {
  std::vector<std::string> values;
  for (int at = -1; (at = X509_NAME_get_index_by_NID(&name, field, at)) >= 0;) {
    unsigned char* text = nullptr;
    const int size =
        ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(&name, at)));
    values.push_back(size > 0 ? std::string(text, text + size) : "");
    OPENSSL_free(text);
  }
  return values;
}

}  // namespace

absl::StatusOr<Chain> ReadCertificates(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadPem(path));
  return ParseAll(path, text, "certificate", PEM_read_bio_X509, X509_free);
}

absl::StatusOr<RevocationLists> ReadRevocations(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadPem(path));
  return ParseRevocations(path, text);
}

absl::StatusOr<RevocationLists> ParseRevocations(const std::string& source,
                                                 const std::string& text) {
  ASSIGN_OR_RETURN(RevocationLists lists,
                   ParseAll(source, text, "revocation list", PEM_read_bio_X509_CRL, X509_CRL_free));
  // Otherwise the first look-up would sort them, while other threads read them.
  for (const RevocationList& list : lists) sk_X509_REVOKED_sort(X509_CRL_get_REVOKED(list.get()));
  return lists;
}

std::string ToPem(const RevocationLists& lists) {
  const auto pem = Own(BIO_new(BIO_s_mem()), BIO_free);
  for (const RevocationList& list : lists) PEM_write_bio_X509_CRL(pem.get(), list.get());
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(pem.get(), &text);
  return {text, text + size};
}

size_t CountRevoked(const RevocationLists& lists) {
  std::set<std::pair<std::string, std::string>> revoked;
  for (const RevocationList& list : lists) {
    const std::string issuer = Describe(*X509_CRL_get_issuer(list.get()));
    const STACK_OF(X509_REVOKED)* entries = X509_CRL_get_REVOKED(list.get());
    for (int i = 0; i < sk_X509_REVOKED_num(entries); ++i) {
      const ASN1_INTEGER* serial =
          X509_REVOKED_get0_serialNumber(sk_X509_REVOKED_value(entries, i));
      const unsigned char* bytes = ASN1_STRING_get0_data(serial);
      revoked.emplace(issuer, std::string(bytes, bytes + ASN1_STRING_length(serial)));
    }
  }
  return revoked.size();
}

absl::StatusOr<Key> ReadKey(const std::string& path) {
  ASSIGN_OR_RETURN(std::string text, ReadPem(path));
  const Key key(PEM_read_bio_PrivateKey(OpenText(text).get(), nullptr, NoPassphrase, nullptr),
                EVP_PKEY_free);
  ERR_clear_error();
  const bool encrypted = absl::StrContains(text, "ENCRYPTED");
  OPENSSL_cleanse(text.data(), text.size());
  if (key) return key;
  return BadFile(path, encrypted ? "the key has a passphrase; remove that with openssl pkey"
                                 : "it holds no whole private key in PEM form; copy it again");
}

absl::StatusOr<Identity> IdentityOf(const X509& certificate) {
  const X509_NAME& subject = *X509_get_subject_name(&certificate);
  std::vector<std::optional<Role>> roles;
  std::vector<std::string> slots;
  std::vector<std::string> domains;
  for (const std::string& unit : ValuesOf(subject, NID_organizationalUnitName)) {
    if (unit.starts_with(kSlotPrefix)) {
      slots.push_back(unit.substr(kSlotPrefix.size()));
    } else if (unit.starts_with(kDomainPrefix)) {
      domains.push_back(unit.substr(kDomainPrefix.size()));
    } else if (unit.starts_with(kRolePrefix)) {
      roles.push_back(RoleNamed(unit.substr(kRolePrefix.size())));
    }
  }
  if (roles.size() != 1 || !roles[0]) {
    return absl::Status(
        roles.empty() ? absl::StatusCode::kNotFound : absl::StatusCode::kInvalidArgument,
        fmt::format("does not name one role; its subject needs OU={}ROLE, with one of {}",
                    kRolePrefix, fmt::join(kRoleNames, ", ")));
  }
  const std::vector<std::string> names = ValuesOf(subject, NID_commonName);
  if (names.size() != 1 || names[0].empty()) {
    return absl::InvalidArgumentError("does not name its holder; its subject needs one CN");
  }
  if (domains.size() > 1 || !std::ranges::all_of(domains, IsValidName)) {
    return absl::InvalidArgumentError(
        fmt::format("does not name one domain; its subject may have one OU={}NAME", kDomainPrefix));
  }
  Identity identity{*roles[0], names[0], std::nullopt, domains.empty() ? "" : domains[0]};
  if (identity.role != Role::kNode) return identity;
  uint32_t slot = 0;
  if (slots.size() != 1 || !absl::SimpleAtoi(slots[0], &slot) || slot >= kMaxAccelerators) {
    return absl::InvalidArgumentError(
        fmt::format("does not name one slot; a node's subject needs OU={}N", kSlotPrefix));
  }
  identity.slot = static_cast<uint16_t>(slot);
  return identity;
}

std::string Describe(const X509& certificate) {
  const absl::StatusOr<Identity> identity = IdentityOf(certificate);
  return identity.ok() ? Describe(*identity) : Describe(*X509_get_subject_name(&certificate));
}

std::string Describe(const X509_NAME& name) {
  std::array<char, 256> text{};
  X509_NAME_oneline(&name, text.data(), text.size());
  return Quoted(text.data());
}

absl::StatusOr<bool> IsIssuedBy(const std::string& cas, const std::string& chain) {
  ASSIGN_OR_RETURN(const Chain issuers, ReadCertificates(cas));
  ASSIGN_OR_RETURN(const Chain certificates, ReadCertificates(chain));
  bool issued = false;
  for (const Certificate& issuer : issuers) {
    for (const Certificate& one : certificates) {
      issued |= X509_verify(one.get(), X509_get0_pubkey(issuer.get())) == 1;
    }
  }
  ERR_clear_error();
  return issued;
}

absl::Time ToTime(const ASN1_TIME& time) {
  tm fields{};
  ASN1_TIME_to_tm(&time, &fields);
  return absl::FromTM(fields, absl::UTCTimeZone());
}

std::string FormatUtc(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", time, absl::UTCTimeZone());
}

std::string TakeError() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "OpenSSL gives no reason";
}

}  // namespace ualink::tls
