// SPDX-License-Identifier: Apache-2.0
#include "common/net/tls/authority.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <tuple>

#include "absl/strings/ascii.h"
#include "common/base/replace_file.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/net/tls/certificates.h"

namespace ualink::tls {
namespace {

namespace fs = std::filesystem;

// For a machine whose clock is behind.
constexpr long kBackdatedSeconds = 3600;
constexpr int kSerialBits = 127;
constexpr mode_t kSecret = 0600;
constexpr mode_t kPublic = 0644;

absl::Status CannotWrite(const fs::path& path, std::string_view cause) {
  return absl::FailedPreconditionError(fmt::format(
      "{}: cannot write there: {}; choose another place, or run as root", path.string(), cause));
}

absl::Status Made(bool made) {
  if (made) return absl::OkStatus();
  return absl::InternalError(fmt::format("OpenSSL cannot make the certificate: {}", TakeError()));
}

template <typename Write>
absl::Status Save(const fs::path& path, mode_t mode, Write write) {
  const auto pem = Own(BIO_new(BIO_s_secmem()), BIO_free);
  RETURN_IF_ERROR(Made(pem && write(pem.get()) > 0));
  char* text = nullptr;
  const size_t size = BIO_get_mem_data(pem.get(), &text);
  const std::error_code error =
      ReplaceFile(path, {text, size}, {.mode = mode, .owned_like_directory = true});
  return error ? CannotWrite(path, error.message()) : absl::OkStatus();
}

absl::Status Save(const fs::path& path, const Key& key) {
  return Save(path, kSecret, [&](BIO* out) {
    return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

absl::Status Save(const fs::path& path, const Certificate& certificate) {
  return Save(path, kPublic, [&](BIO* out) { return PEM_write_bio_X509(out, certificate.get()); });
}

absl::Status Save(const fs::path& path, const RevocationList& list) {
  return Save(path, kPublic, [&](BIO* out) { return PEM_write_bio_X509_CRL(out, list.get()); });
}

bool Exists(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

absl::Status MakeDirectory(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  return error ? CannotWrite(path, error.message()) : absl::OkStatus();
}

std::string SerialOf(const X509& certificate) {
  const auto number =
      Own(ASN1_INTEGER_to_BN(X509_get0_serialNumber(&certificate), nullptr), BN_free);
  char* digits = BN_bn2hex(number.get());
  std::string serial = digits;
  OPENSSL_free(digits);
  return serial;
}

// A certificate with a new key. Each step does nothing once one has failed.
class CertificateBuilder {
 public:
  explicit CertificateBuilder(int days) {
    const auto serial = Own(BN_new(), BN_free);
    good_ = key && X509_set_version(certificate.get(), X509_VERSION_3) &&
            BN_rand(serial.get(), kSerialBits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
            BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate.get())) &&
            X509_gmtime_adj(X509_getm_notBefore(certificate.get()), -kBackdatedSeconds) &&
            X509_time_adj_ex(X509_getm_notAfter(certificate.get()), days, 0, nullptr) &&
            X509_set_pubkey(certificate.get(), key.get());
  }

  // Not with MBSTRING_UTF8, for which OpenSSL would refuse the OU of a domain with a long name.
  void AddToSubject(int field, const std::string& text) {
    good_ = good_ && X509_NAME_add_entry_by_NID(
                         X509_get_subject_name(certificate.get()), field, V_ASN1_UTF8STRING,
                         reinterpret_cast<const unsigned char*>(text.c_str()), -1, -1, 0);
  }

  void Extend(const Certificate& issuer, int kind, const std::string& value) {
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer.get(), certificate.get(), nullptr, nullptr, 0);
    const auto extension =
        Own(X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()), X509_EXTENSION_free);
    good_ = good_ && extension && X509_add_ext(certificate.get(), extension.get(), -1);
  }

  absl::Status Sign(const Certificate& issuer, const Key& issuer_key) {
    Extend(issuer, NID_subject_key_identifier, "hash");
    return Made(good_ &&
                X509_set_issuer_name(certificate.get(), X509_get_subject_name(issuer.get())) &&
                X509_sign(certificate.get(), issuer_key.get(), EVP_sha256()) > 0);
  }

  const Key key{EVP_EC_gen("P-256"), EVP_PKEY_free};
  const Certificate certificate{X509_new(), X509_free};

 private:
  bool good_ = false;
};

absl::StatusOr<std::string> AlternativeNames(const std::vector<std::string>& hosts) {
  std::vector<std::string> names;
  for (const std::string& host : hosts) {
    const bool is_address = Own(a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free) != nullptr;
    const auto in_name = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '.'; };
    if (!is_address && (host.empty() || !std::ranges::all_of(host, in_name))) {
      return absl::InvalidArgumentError(fmt::format(
          "host {}: not a name or an IP address; give one, without a port", Quoted(host)));
    }
    names.push_back((is_address ? "IP:" : "DNS:") + host);
  }
  return fmt::to_string(fmt::join(names, ","));
}

std::vector<std::string> HostsOf(const X509& certificate) {
  const auto names = Own(static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(
                             &certificate, NID_subject_alt_name, nullptr, nullptr)),
                         GENERAL_NAMES_free);
  std::vector<std::string> hosts;
  for (int i = 0; i < sk_GENERAL_NAME_num(names.get()); ++i) {
    int type = 0;
    const auto* value = static_cast<const ASN1_STRING*>(
        GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), i), &type));
    if (type != GEN_DNS && type != GEN_IPADD) continue;
    const unsigned char* bytes = ASN1_STRING_get0_data(value);
    const size_t size = ASN1_STRING_length(value);
    std::array<char, INET6_ADDRSTRLEN> address{};
    if (type == GEN_DNS) {
      hosts.emplace_back(bytes, bytes + size);
    } else {
      inet_ntop(size == sizeof(in6_addr) ? AF_INET6 : AF_INET, bytes, address.data(),
                address.size());
      hosts.emplace_back(address.data());
    }
  }
  return hosts;
}

// Whom a certificate for this directory is to name. It keeps the domain of the one that it
// replaces.
absl::StatusOr<Identity> HolderFor(Identity identity, const fs::path& out) {
  if (Exists(out / "ca.key")) {
    return absl::FailedPreconditionError(
        fmt::format("{}: this directory holds a CA's key; choose another", out.string()));
  }
  const absl::StatusOr<Chain> current = ReadCertificates(out / "tls.crt");
  if (!current.ok()) return identity;
  const Identity holder = IdentityOf(*current->front()).value_or(Identity());
  if (holder.role == identity.role && holder.name == identity.name &&
      holder.GoodIn(identity.domain)) {
    if (identity.domain.empty()) identity.domain = holder.domain;
    return identity;
  }
  return absl::FailedPreconditionError(fmt::format(
      "{}: it holds the certificate of {}{}; choose another directory, or empty this one",
      out.string(), Describe(*current->front()),
      holder.domain.empty() ? "" : " for domain " + holder.domain));
}

class DirectoryAuthority final : public Authority {
 public:
  explicit DirectoryAuthority(const std::string& directory) : directory_(directory) {}

  absl::Status Begin() {
    RETURN_IF_ERROR(MakeDirectory(directory_));
    RETURN_IF_ERROR(Lock());
    for (const char* name : {"ca.key", "ca.crt", "ca.crl", "issued"}) {
      if (!Exists(directory_ / name)) continue;
      return absl::AlreadyExistsError(
          fmt::format("{}: it exists, and a CA is never overwritten; choose another directory",
                      (directory_ / name).string()));
    }
    CertificateBuilder builder(kAuthorityDays);
    certificate_ = builder.certificate;
    key_ = builder.key;
    // Two CAs with one name would be taken for each other in messages and revocation lists.
    builder.AddToSubject(NID_commonName, "UALink CA " + SerialOf(*certificate_).substr(0, 12));
    builder.Extend(certificate_, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    builder.Extend(certificate_, NID_key_usage, "critical,keyCertSign,cRLSign");
    RETURN_IF_ERROR(builder.Sign(certificate_, key_));
    RETURN_IF_ERROR(Save(directory_ / "ca.key", key_));
    RETURN_IF_ERROR(Save(directory_ / "ca.crt", certificate_));
    RETURN_IF_ERROR(MakeDirectory(directory_ / "issued"));
    revocations_.reset(X509_CRL_new(), X509_CRL_free);
    return Revoke({});
  }

  absl::Status Load() {
    RETURN_IF_ERROR(Lock());
    ASSIGN_OR_RETURN(key_, ReadKey(directory_ / "ca.key"));
    ASSIGN_OR_RETURN(const Chain chain, ReadCertificates(directory_ / "ca.crt"));
    ASSIGN_OR_RETURN(const auto lists, ReadRevocations(directory_ / "ca.crl"));
    certificate_ = chain[0];
    revocations_ = lists[0];
    if (X509_check_private_key(certificate_.get(), key_.get()) == 1 &&
        X509_CRL_verify(revocations_.get(), key_.get()) == 1) {
      return absl::OkStatus();
    }
    ERR_clear_error();
    return absl::FailedPreconditionError(
        fmt::format("{}: ca.key, ca.crt and ca.crl are not of one CA; put back the right ones",
                    directory_.string()));
  }

  absl::StatusOr<Issued> Issue(const Identity& wanted, const std::vector<std::string>& hosts,
                               int days, const std::string& out) override {
    ASSIGN_OR_RETURN(const std::string names, AlternativeNames(hosts));
    ASSIGN_OR_RETURN(const Identity identity, HolderFor(wanted, out));
    CertificateBuilder builder(days);
    builder.AddToSubject(NID_organizationalUnitName,
                         fmt::format("{}{}", kRolePrefix, NameOf(identity.role)));
    if (identity.slot) {
      builder.AddToSubject(NID_organizationalUnitName,
                           fmt::format("{}{}", kSlotPrefix, *identity.slot));
    }
    if (!identity.domain.empty()) {
      builder.AddToSubject(NID_organizationalUnitName,
                           fmt::format("{}{}", kDomainPrefix, identity.domain));
    }
    builder.AddToSubject(NID_commonName, identity.name);
    builder.Extend(certificate_, NID_basic_constraints, "critical,CA:FALSE");
    builder.Extend(certificate_, NID_key_usage, "critical,digitalSignature");
    builder.Extend(certificate_, NID_ext_key_usage,
                   identity.role == Role::kManager  ? "serverAuth,clientAuth"
                   : identity.role == Role::kSwitch ? "serverAuth"
                                                    : "clientAuth");
    builder.Extend(certificate_, NID_authority_key_identifier, "keyid");
    if (!hosts.empty()) builder.Extend(certificate_, NID_subject_alt_name, names);
    RETURN_IF_ERROR(builder.Sign(certificate_, key_));

    const fs::path folder = out;
    RETURN_IF_ERROR(MakeDirectory(folder));
    // The copy comes first, so that no certificate exists that could not be revoked.
    RETURN_IF_ERROR(Save(CopyOf(SerialOf(*builder.certificate)), builder.certificate));
    if (!TrustsOthersToo(folder)) {
      RETURN_IF_ERROR(Save(folder / "ca.crt", certificate_));
      RETURN_IF_ERROR(Save(folder / "ca.crl", revocations_));
    }
    RETURN_IF_ERROR(Save(folder / "tls.key", builder.key));
    RETURN_IF_ERROR(Save(folder / "tls.crt", builder.certificate));
    return Summary(identity, *builder.certificate);
  }

  absl::Status Revoke(const std::vector<std::string>& serials) override {
    X509_CRL* list = revocations_.get();
    const auto now = Own(X509_gmtime_adj(nullptr, 0), ASN1_TIME_free);
    for (const std::string& serial : serials) {
      ASSIGN_OR_RETURN(const Chain copy, ReadCertificates(CopyOf(serial)));
      X509_REVOKED* entry = X509_REVOKED_new();
      RETURN_IF_ERROR(Made(
          X509_REVOKED_set_serialNumber(entry, X509_get_serialNumber(copy[0].get())) &&
          X509_REVOKED_set_revocationDate(entry, now.get()) && X509_CRL_add0_revoked(list, entry)));
    }
    // Even if this machine's clock has gone back, the new list must not look like the older one.
    const ASN1_TIME* before = X509_CRL_get0_lastUpdate(list);
    const bool keeps_date = before != nullptr && ASN1_TIME_compare(before, now.get()) > 0;
    // The list only grows, so its length will do for its number.
    const auto number = Own(ASN1_INTEGER_new(), ASN1_INTEGER_free);
    RETURN_IF_ERROR(
        Made(ASN1_INTEGER_set(number.get(), sk_X509_REVOKED_num(X509_CRL_get_REVOKED(list)) + 2) &&
             X509_CRL_add1_ext_i2d(list, NID_crl_number, number.get(), 0, X509V3_ADD_REPLACE) > 0 &&
             X509_CRL_set_version(list, X509_CRL_VERSION_2) &&
             X509_CRL_set_issuer_name(list, X509_get_subject_name(certificate_.get())) &&
             (keeps_date || X509_CRL_set1_lastUpdate(list, now.get())) &&
             X509_CRL_set1_nextUpdate(list, X509_get0_notAfter(certificate_.get())) &&
             X509_CRL_sort(list) && X509_CRL_sign(list, key_.get(), EVP_sha256()) > 0));
    return Save(directory_ / "ca.crl", revocations_);
  }

  absl::StatusOr<std::vector<Issued>> List() const override {
    std::vector<Issued> all;
    std::error_code error;
    for (const fs::path& path : fs::directory_iterator(directory_ / "issued", error)) {
      if (path.extension() != ".crt") continue;
      ASSIGN_OR_RETURN(const Chain copy, ReadCertificates(path));
      const absl::StatusOr<Identity> identity = IdentityOf(*copy[0]);
      if (identity.ok()) all.push_back(Summary(*identity, *copy[0]));
    }
    if (error) {
      return absl::FailedPreconditionError(fmt::format("{}/issued: {}; put it back from a copy",
                                                       directory_.string(), error.message()));
    }
    std::ranges::sort(all, {}, [](const Issued& one) {
      return std::tie(one.identity.role, one.identity.name, one.expires, one.serial);
    });
    return all;
  }

  absl::StatusOr<Issued> CurrentCertificate(const std::string& folder) const override {
    ASSIGN_OR_RETURN(const Chain current, ReadCertificates(fs::path(folder) / "tls.crt"));
    ASSIGN_OR_RETURN(const Key key, ReadKey(fs::path(folder) / "tls.key"));
    const absl::StatusOr<Identity> identity = IdentityOf(*current[0]);
    const bool is_ours = identity.ok() && X509_verify(current[0].get(), key_.get()) == 1;
    // A certificate is public, so without its key it proves nothing about the directory's owner.
    const bool has_key = X509_check_private_key(current[0].get(), key.get()) == 1;
    ERR_clear_error();
    if (is_ours && has_key) return Summary(*identity, *current[0]);
    return absl::FailedPreconditionError(fmt::format(
        "{}: the certificate of {} {}; use ualctl pki issue", folder, Describe(*current[0]),
        is_ours ? "does not go with the key there"
                : fmt::format("is not from the CA in {}", directory_.string())));
  }

  std::string Revocations() const override { return ToPem({revocations_}); }

 private:
  absl::Status Lock() {
    lock_ = UniqueFd(open(directory_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (lock_.valid() && flock(lock_.get(), LOCK_EX) == 0) return absl::OkStatus();
    return absl::FailedPreconditionError(
        fmt::format("{}: {}; name the CA's directory with --ca, or make one with ualctl pki init",
                    directory_.string(), std::strerror(errno)));
  }

  fs::path CopyOf(const std::string& serial) const {
    return directory_ / "issued" / (serial + ".crt");
  }

  // As while one CA takes over from another. Those files are then the operator's.
  bool TrustsOthersToo(const fs::path& folder) const {
    const Chain trusted = ReadCertificates(folder / "ca.crt").value_or(Chain());
    return trusted.size() > 1 && std::ranges::any_of(trusted, [&](const Certificate& one) {
             return X509_cmp(one.get(), certificate_.get()) == 0;
           });
  }

  Issued Summary(const Identity& identity, X509& certificate) const {
    X509_REVOKED* entry = nullptr;
    const absl::Time begins = ToTime(*X509_get0_notBefore(&certificate));
    const absl::Time expires = ToTime(*X509_get0_notAfter(&certificate));
    return {.identity = identity,
            .serial = SerialOf(certificate),
            .expires = expires,
            .revoked = X509_CRL_get0_by_cert(revocations_.get(), &entry, &certificate) == 1,
            .hosts = HostsOf(certificate),
            .begins = begins,
            .days = std::max(1, static_cast<int>((expires - begins) / absl::Hours(24)))};
  }

  const fs::path directory_;
  UniqueFd lock_;
  Key key_;
  Certificate certificate_;
  RevocationList revocations_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Authority>> Authority::Create(const std::string& directory) {
  auto authority = std::make_unique<DirectoryAuthority>(directory);
  RETURN_IF_ERROR(authority->Begin());
  return authority;
}

absl::StatusOr<std::unique_ptr<Authority>> Authority::Open(const std::string& directory) {
  auto authority = std::make_unique<DirectoryAuthority>(directory);
  RETURN_IF_ERROR(authority->Load());
  return authority;
}

}  // namespace ualink::tls
