// SPDX-License-Identifier: Apache-2.0
#include "common/net/tls/credentials.h"

#include <openssl/err.h>
#include <sys/stat.h>

#include <utility>

#include "absl/time/clock.h"
#include "common/base/log.h"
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

}  // namespace

absl::StatusOr<std::shared_ptr<Credentials>> Credentials::Load(Files files, bool logs) {
  // Tunnels have threads that nobody joins, and these may outlive main().
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  std::shared_ptr<Credentials> credentials(new Credentials(std::move(files), logs));
  credentials->TrustChanged();
  credentials->OwnChanged();
  RETURN_IF_ERROR(credentials->ReadTrust());
  RETURN_IF_ERROR(credentials->ReadOwn());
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
  // Neither a list that disappears nor an older one may bring the revoked back.
  const bool needs_crl = !files_.crl_may_be_absent || (state_.trust && state_.trust->has_crl());
  const bool with_crl = !files_.crl.empty() && (needs_crl || !StampOf(files_.crl).empty());
  ASSIGN_OR_RETURN(const std::shared_ptr<Trust> trust, Trust::Read(files_, with_crl));
  const auto kept =
      state_.trust ? trust->KeepNewerLists(*state_.trust) : std::vector<std::string>();
  state_.trust = trust;
  if (logs_ && !kept.empty()) {
    LogWarning(
        "{}: it lacks the latest list of {}, which stays in force until a restart; copy that list "
        "here",
        files_.crl, fmt::join(kept, " and "));
  }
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
  if (!state_.key) identity_ = *identity;
  if (*identity != identity_) {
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

absl::Status Credentials::CheckOwn() {
  const std::lock_guard lock(mutex_);
  const VerifyResult verdict = VerifyOwn();
  if (verdict.ok()) return absl::OkStatus();
  return absl::FailedPreconditionError(fmt::format("{}: {}", files_.certificate, verdict.problem));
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
