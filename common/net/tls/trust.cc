// SPDX-License-Identifier: Apache-2.0
#include "common/net/tls/trust.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <map>

#include "absl/time/clock.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::tls {
namespace {

constexpr int kMaxIntermediates = 8;
// 112 bits: RSA from 2048 bits on, and no SHA-1.
constexpr int kSecurityLevel = 2;

auto Borrow(const Chain& chain) {
  auto stack = Own(sk_X509_new_null(), +[](STACK_OF(X509) * borrowed) { sk_X509_free(borrowed); });
  for (const Certificate& certificate : chain) sk_X509_push(stack.get(), certificate.get());
  return stack;
}

VerifyResult Refusal(int error, const X509& certificate, std::string_view problem) {
  return {error, fmt::format("the certificate of {} {}", Describe(certificate), problem)};
}

std::string Explain(int error, const X509& certificate, const std::string& anchors) {
  switch (error) {
    case X509_V_ERR_CERT_HAS_EXPIRED:
      return fmt::format("expired at {}; issue a new one",
                         FormatUtc(ToTime(*X509_get0_notAfter(&certificate))));
    case X509_V_ERR_CERT_NOT_YET_VALID:
      return fmt::format("is not valid until {}; check this machine's clock",
                         FormatUtc(ToTime(*X509_get0_notBefore(&certificate))));
    case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
    case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
    case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
    case X509_V_ERR_CERT_SIGNATURE_FAILURE:
      return fmt::format("comes from an unknown CA, {}; issue one from a CA in {}",
                         Describe(*X509_get_issuer_name(&certificate)), anchors);
    default:
      return fmt::format("is refused ({}); issue a new one", X509_verify_cert_error_string(error));
  }
}

bool NamesHost(X509& certificate, const std::string& host) {
  const std::string address = host.substr(0, host.find('%'));
  return X509_check_ip_asc(&certificate, address.c_str(), 0) == 1 ||
         X509_check_host(&certificate, host.data(), host.size(), 0, nullptr) == 1;
}

bool SignedByAny(X509_CRL& list, const Chain& authorities) {
  const bool found = std::ranges::any_of(authorities, [&](const Certificate& authority) {
    return X509_NAME_cmp(X509_CRL_get_issuer(&list), X509_get_subject_name(authority.get())) == 0 &&
           X509_CRL_verify(&list, X509_get0_pubkey(authority.get())) == 1;
  });
  ERR_clear_error();
  return found;
}

std::string IssuerOf(const X509_CRL& list) {
  const unsigned char* bytes = nullptr;
  size_t size = 0;
  X509_NAME_get0_der(X509_CRL_get_issuer(&list), &bytes, &size);
  return {bytes, bytes + size};
}

// Within one second only the numbers differ, and not every CA gives its lists any.
std::pair<absl::Time, long> AgeOf(const X509_CRL& list) {
  const auto number =
      Own(static_cast<ASN1_INTEGER*>(X509_CRL_get_ext_d2i(&list, NID_crl_number, nullptr, nullptr)),
          ASN1_INTEGER_free);
  return {ToTime(*X509_CRL_get0_lastUpdate(&list)), ASN1_INTEGER_get(number.get())};
}

// A CA that was put back from a backup signs a newer list that lacks the later revocations. Other
// CAs drop expired certificates on purpose, but their lists soon pass their own date.
bool AddsTo(const RevocationLists& kept, X509_CRL& older) {
  const ASN1_TIME* until = X509_CRL_get0_nextUpdate(&older);
  if (until == nullptr || ToTime(*until) < absl::Now()) return false;
  const STACK_OF(X509_REVOKED)* entries = X509_CRL_get_REVOKED(&older);
  for (int i = 0; i < sk_X509_REVOKED_num(entries); ++i) {
    const ASN1_INTEGER* serial = X509_REVOKED_get0_serialNumber(sk_X509_REVOKED_value(entries, i));
    const auto mentions = [&](const RevocationList& list) {
      return X509_CRL_get0_by_serial(list.get(), nullptr, serial) != 0;
    };
    if (std::ranges::none_of(kept, mentions)) return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Trust>> Trust::Read(const Files& files, bool with_crl,
                                                         std::string domain) {
  auto trust = std::make_shared<Trust>();
  trust->domain_ = std::move(domain);
  trust->roleless_ = files.roleless;
  trust->own_.path = files.ca;
  ASSIGN_OR_RETURN(trust->own_.certificates, ReadCertificates(files.ca));
  if (!files.switch_ca.empty()) {
    trust->switches_.path = files.switch_ca;
    ASSIGN_OR_RETURN(trust->switches_.certificates, ReadCertificates(files.switch_ca));
  }
  if (with_crl) {
    ASSIGN_OR_RETURN(trust->revocations_, ReadRevocations(files.crl));
  }
  for (const RevocationList& list : trust->revocations_) {
    if (trust->HasSignerOf(list)) continue;
    return absl::FailedPreconditionError(
        fmt::format("{}: the list of {} is signed by no CA in {}; copy both files again", files.crl,
                    Describe(*X509_CRL_get_issuer(list.get())), files.ca));
  }
  return std::shared_ptr<const Trust>(std::move(trust));
}

bool Trust::HasSignerOf(const RevocationList& list) const {
  return SignedByAny(*list, own_.certificates) || SignedByAny(*list, switches_.certificates);
}

std::shared_ptr<const Trust> Trust::With(const RevocationLists& more) const {
  auto trust = std::make_shared<Trust>(*this);
  std::ranges::copy_if(more, std::back_inserter(trust->revocations_),
                       std::bind_front(&Trust::HasSignerOf, this));
  return trust;
}

RevocationLists Trust::Newest(const RevocationLists& current,
                              const RevocationLists& offered) const {
  struct OfIssuer {
    std::pair<bool, std::pair<absl::Time, long>> rank{false, {absl::InfinitePast(), 0}};
    RevocationLists lists;
  };
  const auto by_issuer = [&](const RevocationLists& lists) {
    std::map<std::string, OfIssuer> groups;
    for (const RevocationList& list : lists) {
      OfIssuer& group = groups[IssuerOf(*list)];
      group.rank = std::max(group.rank, std::pair(HasSignerOf(list), AgeOf(*list)));
      group.lists.push_back(list);
    }
    return groups;
  };
  std::map<std::string, OfIssuer> groups = by_issuer(current);
  for (auto& [issuer, other] : by_issuer(offered)) {
    OfIssuer& winner = groups[issuer];
    if (other.rank > winner.rank) std::swap(winner, other);
    for (const RevocationList& list : other.lists) {
      if (AddsTo(winner.lists, *list)) winner.lists.push_back(list);
    }
  }
  RevocationLists newest;
  for (const auto& [issuer, group] : groups)
    std::ranges::copy(group.lists, std::back_inserter(newest));
  return newest;
}

VerifyResult Trust::Verify(const Chain& chain, const Anchors& anchors, int purpose) const {
  const auto trusted = Borrow(anchors.certificates);
  const auto presented = Borrow(chain);
  const auto context = Own(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  X509_STORE_CTX_init(context.get(), nullptr, chain[0].get(), presented.get());
  X509_STORE_CTX_set0_trusted_stack(context.get(), trusted.get());
  X509_STORE_CTX_set_purpose(context.get(), purpose);
  X509_STORE_CTX_set_depth(context.get(), kMaxIntermediates);
  // So that one intermediate CA can be trusted without all that its root has signed.
  X509_STORE_CTX_set_flags(context.get(), X509_V_FLAG_PARTIAL_CHAIN);
  X509_VERIFY_PARAM_set_auth_level(X509_STORE_CTX_get0_param(context.get()), kSecurityLevel);
  const bool valid = X509_verify_cert(context.get()) == 1;
  ERR_clear_error();
  if (!valid) {
    const int reported = X509_STORE_CTX_get_error(context.get());
    const int error = reported == X509_V_OK ? X509_V_ERR_UNSPECIFIED : reported;
    const X509* current = X509_STORE_CTX_get_current_cert(context.get());
    const X509& culprit = *(current != nullptr ? current : chain[0].get());
    return Refusal(error, culprit, Explain(error, culprit, anchors.path));
  }
  // Not OpenSSL's own check, which would lock everybody out once a list is past its date.
  VerifyResult verdict{.until = absl::InfiniteFuture()};
  const STACK_OF(X509)* path = X509_STORE_CTX_get0_chain(context.get());
  for (int i = 0; i < sk_X509_num(path); ++i) {
    X509* certificate = sk_X509_value(path, i);
    verdict.until = std::min(verdict.until, ToTime(*X509_get0_notAfter(certificate)));
    for (const RevocationList& list : revocations_) {
      X509_REVOKED* entry = nullptr;
      if (X509_CRL_get0_by_cert(list.get(), &entry, certificate) != 1) continue;
      return Refusal(X509_V_ERR_CERT_REVOKED, *certificate,
                     fmt::format("was revoked at {}; issue a new one",
                                 FormatUtc(ToTime(*X509_REVOKED_get0_revocationDate(entry)))));
    }
  }
  return verdict;
}

VerifyResult Trust::VerifyAndName(const Chain& chain, int purpose) const {
  VerifyResult verdict = Verify(chain, own_, purpose);
  if (!verdict.ok() || roleless_) return verdict;
  const absl::StatusOr<Identity> identity = IdentityOf(*chain[0]);
  if (!identity.ok()) {
    return Refusal(X509_V_ERR_CERT_REJECTED, *chain[0], ToStd(identity.status().message()));
  }
  if (!identity->GoodIn(domain_)) {
    return Refusal(X509_V_ERR_CERT_REJECTED, *chain[0],
                   fmt::format("is good only in domain {}, not in {}; use one for this domain",
                               Quoted(identity->domain), Quoted(domain_)));
  }
  verdict.identity = *identity;
  return verdict;
}

VerifyResult Trust::OfClient(const Chain& chain) const {
  return VerifyAndName(chain, X509_PURPOSE_SSL_CLIENT);
}

VerifyResult Trust::OfServer(const Chain& chain, const ExpectedServer& expected) const {
  X509& leaf = *chain[0];
  const absl::StatusOr<Identity> identity = IdentityOf(leaf);
  if (!roleless_ && identity.ok() && identity->role != expected.role) {
    return Refusal(X509_V_ERR_CERT_REJECTED, leaf,
                   fmt::format("is not a {}'s; check what listens there", NameOf(expected.role)));
  }
  const bool outside = expected.role == Role::kSwitch && absl::IsNotFound(identity.status()) &&
                       !switches_.certificates.empty();
  VerifyResult verdict = outside ? Verify(chain, switches_, X509_PURPOSE_SSL_SERVER)
                                 : VerifyAndName(chain, X509_PURPOSE_SSL_SERVER);
  const auto is_leaf = [&](const Certificate& one) { return X509_cmp(one.get(), &leaf) == 0; };
  const bool pinned = outside && std::ranges::any_of(switches_.certificates, is_leaf);
  if (!verdict.ok() || expected.host.empty() || pinned || NamesHost(leaf, expected.host)) {
    return verdict;
  }
  return Refusal(X509_V_ERR_HOSTNAME_MISMATCH, leaf,
                 fmt::format("is not for {0}; dial an address that it names, or issue one with "
                             "--host {0}",
                             expected.host));
}

}  // namespace ualink::tls
