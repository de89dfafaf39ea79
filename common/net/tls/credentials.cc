// SPDX-License-Identifier: Apache-2.0
#include "common/net/tls/credentials.h"

#include <openssl/err.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "absl/time/clock.h"
#include "common/base/log.h"
#include "common/base/replace_file.h"
#include "common/base/status_macros.h"

namespace ualink::tls {
namespace {

constexpr absl::Duration kWarnAgainAfter = absl::Hours(24);
constexpr absl::Duration kLongestNotice = absl::Hours(30 * 24);

// Differs after any change to the file, its mode or the link that leads to it. Empty if it is
// absent.
std::string StampOf(const std::string& path) {
  struct stat file;
  if (stat(path.c_str(), &file) != 0) return errno == ENOENT ? "" : "unreachable";
  return fmt::format("{} {} {} {}.{};", file.st_dev, file.st_ino, file.st_size, file.st_ctim.tv_sec,
                     file.st_ctim.tv_nsec);
}

absl::StatusOr<RevocationLists> ParseFromPeer(const std::string& text) {
  if (text.size() > kMaxRevocationBytes) {
    return absl::InvalidArgumentError(
        fmt::format("the lists have more than {} bytes; change to a new CA", kMaxRevocationBytes));
  }
  return ParseRevocations("what was sent", text);
}

// The lists of CAs that are no longer trusted are kept only while there is room.
RevocationLists WithinLimit(RevocationLists lists, const Trust& trust) {
  if (ToPem(lists).size() > kMaxRevocationBytes) {
    std::erase_if(lists, [&](const RevocationList& list) { return !trust.HasSignerOf(list); });
  }
  return lists;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Credentials>> Credentials::Load(Files files, bool logs,
                                                               std::string domain) {
  // Tunnels have threads that nobody joins, and these may outlive main().
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  std::shared_ptr<Credentials> credentials(
      new Credentials(std::move(files), logs, std::move(domain)));
  credentials->TrustChanged();
  credentials->OwnChanged();
  RETURN_IF_ERROR(credentials->ReadTrust());
  RETURN_IF_ERROR(credentials->ReadOwn());
  if (credentials->domain_.empty() && !credentials->identity_.domain.empty()) {
    credentials->domain_ = credentials->identity_.domain;
    RETURN_IF_ERROR(credentials->ReadTrust());
  }
  return credentials;
}

bool Credentials::TrustChanged() {
  const std::string stamp = StampOf(files_.ca) + StampOf(files_.crl) + StampOf(files_.switch_ca);
  return std::exchange(trust_stamp_, stamp) != stamp;
}

bool Credentials::OwnChanged() {
  const std::string stamp = StampOf(files_.certificate) + StampOf(files_.key);
  return std::exchange(own_stamp_, stamp) != stamp;
}

absl::Status Credentials::ReadTrust() {
  const bool with_crl =
      !files_.crl.empty() && (!files_.crl_may_be_absent || !StampOf(files_.crl).empty());
  ASSIGN_OR_RETURN(from_files_, Trust::Read(files_, with_crl, domain_));
  Merge(from_files_->revocations());
  if (const absl::Status saved = SaveRevocations(); !saved.ok()) LogWarning("{}", saved);
  return absl::OkStatus();
}

absl::Status Credentials::ReadOwn() {
  ASSIGN_OR_RETURN(Chain chain, ReadCertificates(files_.certificate));
  ASSIGN_OR_RETURN(Key key, ReadKey(files_.key));
  const auto refuse = [&](std::string_view problem) {
    return absl::FailedPreconditionError(fmt::format(
        "{}: the certificate of {} {}", files_.certificate, Describe(*chain[0]), problem));
  };
  if (X509_check_private_key(chain[0].get(), key.get()) != 1) {
    ERR_clear_error();
    return refuse(fmt::format("does not go with the key in {}; copy both again", files_.key));
  }
  const absl::StatusOr<Identity> identity = files_.roleless ? Identity() : IdentityOf(*chain[0]);
  if (!identity.ok()) return refuse(ToStd(identity.status().message()));
  if (!identity->GoodIn(domain_)) {
    return refuse(fmt::format("is good only in domain {}; issue one with --domain {}",
                              Quoted(identity->domain), domain_));
  }
  if (!state_.key) identity_ = *identity;
  if (!identity->SameHolder(identity_)) {
    return refuse(fmt::format("cannot replace that of {}; restart to use it", Describe(identity_)));
  }
  state_.chain = std::move(chain);
  state_.key = std::move(key);
  return absl::OkStatus();
}

VerifyResult Credentials::VerifyOwn() const {
  const Role role = identity_.role;
  if (role == Role::kManager || role == Role::kSwitch) {
    VerifyResult verdict = state_.trust->OfServer(state_.chain, {role});
    if (role == Role::kSwitch || !verdict.ok()) return verdict;
  }
  return state_.trust->OfClient(state_.chain);
}

bool Credentials::IsInForce(const Trust& trust) {
  const std::lock_guard lock(mutex_);
  return state_.trust.get() == &trust;
}

absl::Status Credentials::CheckOwn() {
  const std::lock_guard lock(mutex_);
  const VerifyResult verdict = VerifyOwn();
  if (verdict.ok()) return absl::OkStatus();
  return absl::FailedPreconditionError(fmt::format("{}: {}", files_.certificate, verdict.problem));
}

absl::Time Credentials::OwnExpiry() {
  const std::lock_guard lock(mutex_);
  const VerifyResult verdict = VerifyOwn();
  return verdict.ok() ? verdict.until : ToTime(*X509_get0_notAfter(state_.chain[0].get()));
}

void Credentials::Merge(const RevocationLists& offered) {
  newest_ = WithinLimit(from_files_->Newest(newest_, offered), *from_files_);
  state_.trust = from_files_->With(newest_);
  if (!newest_text_.empty() || CountRevoked(newest_) > 0) newest_text_ = ToPem(newest_);
}

absl::Status Credentials::SaveRevocations() {
  if (saved_path_.empty() || saved_text_ == newest_text_) return absl::OkStatus();
  std::error_code error;
  std::filesystem::create_directories(saved_path_.parent_path(), error);
  if (!error) error = ReplaceFile(saved_path_, newest_text_);
  if (error) {
    return absl::FailedPreconditionError(
        fmt::format("{}: {}, so the revocations count only until a restart; correct \"state_dir\"",
                    saved_path_.string(), error.message()));
  }
  saved_text_ = newest_text_;
  return absl::OkStatus();
}

std::string Credentials::revocations() {
  const std::lock_guard lock(mutex_);
  return newest_text_;
}

absl::Status Credentials::AcceptRevocations(const std::string& text) {
  ASSIGN_OR_RETURN(RevocationLists lists, ParseFromPeer(text));
  Current();
  const std::lock_guard lock(mutex_);
  std::erase_if(lists, [&](const RevocationList& list) { return !from_files_->HasSignerOf(list); });
  if (from_files_->Newest(newest_, lists) != newest_) {
    Merge(lists);
    if (logs_) {
      LogInfo("got a newer revocation list; {} revoked",
              Counted(CountRevoked(newest_), "certificate"));
    }
  }
  return SaveRevocations();
}

absl::Status Credentials::CheckRevocations(const std::string& text) {
  ASSIGN_OR_RETURN(const RevocationLists lists, ParseFromPeer(text));
  Current();
  const std::lock_guard lock(mutex_);
  // With the sides swapped, the offered lists win a tie.
  const RevocationLists winners = from_files_->Newest(lists, newest_);
  for (const RevocationList& list : lists) {
    const std::string issuer = Describe(*X509_CRL_get_issuer(list.get()));
    if (!from_files_->HasSignerOf(list)) {
      return absl::InvalidArgumentError(
          fmt::format("the list of {} is signed by no CA in {}; give one of this rack's CA", issuer,
                      files_.ca));
    }
    if (std::ranges::count(winners, list) > 0) continue;
    return absl::InvalidArgumentError(
        fmt::format("the list of {} from {} is older than the one in force; give the CA's latest",
                    issuer, FormatUtc(ToTime(*X509_CRL_get0_lastUpdate(list.get())))));
  }
  return ParseFromPeer(ToPem(WithinLimit(winners, *from_files_))).status();
}

absl::Status Credentials::RestoreRevocations(const std::string& source, const std::string& text) {
  ASSIGN_OR_RETURN(const RevocationLists lists, ParseRevocations(source, text));
  const std::lock_guard lock(mutex_);
  Merge(lists);
  newest_text_ = ToPem(newest_);
  return absl::OkStatus();
}

absl::Status Credentials::KeepRevocationsIn(const std::string& directory) {
  const std::lock_guard lock(mutex_);
  saved_path_ = std::filesystem::path(directory) / "ca.crl";
  if (!StampOf(saved_path_).empty()) {
    const absl::StatusOr<RevocationLists> saved = ReadRevocations(saved_path_);
    if (!saved.ok()) {
      return absl::FailedPreconditionError(
          fmt::format("{}, or remove it, and the manager sends its lists again", saved.status()));
    }
    Merge(*saved);
    saved_text_ = ToPem(*saved);
    newest_text_ = ToPem(newest_);
  }
  if (const absl::Status saved = SaveRevocations(); !saved.ok()) LogWarning("{}", saved);
  return absl::OkStatus();
}

void Credentials::WarnAboutOwn() {
  const absl::Time now = absl::Now();
  if (now < warn_at_) return;
  warn_at_ = now + kWarnAgainAfter;
  const VerifyResult verdict = VerifyOwn();
  if (!verdict.ok()) return LogWarning("{}: {}", files_.certificate, verdict.problem);
  warn_at_ = std::min(warn_at_, verdict.until + absl::Seconds(1));
  const absl::Duration life = verdict.until - ToTime(*X509_get0_notBefore(state_.chain[0].get()));
  if (verdict.until - now > std::min(kLongestNotice, life / 4)) return;
  LogWarning("{}: the certificate, or its CA's, expires at {}; issue a new one before then",
             files_.certificate, FormatUtc(verdict.until));
}

Credentials::State Credentials::Current() {
  const std::lock_guard lock(mutex_);
  const auto report = [&](const absl::Status& read, std::string_view what) {
    if (!logs_) return;
    if (!read.ok()) return LogWarning("going on with the {} from before: {}", what, read);
    LogInfo("reloaded the {}", what);
    warn_at_ = absl::InfinitePast();
  };
  if (TrustChanged()) report(ReadTrust(), "CAs and revocations");
  if (OwnChanged()) report(ReadOwn(), "certificate and key");
  if (logs_) WarnAboutOwn();
  return state_;
}

}  // namespace ualink::tls
