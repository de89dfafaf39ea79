// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/pki/revocation_keeper.h"

#include "common/base/log.h"
#include "common/base/pause.h"
#include "common/base/status_macros.h"
#include "common/domain/refusal.h"
#include "common/net/tls/credentials.h"
#include "daemon/manager/pki/switch_updater.h"

namespace ualink {
namespace {

constexpr std::chrono::seconds kRevocationSyncPeriod{1};

size_t CountRevokedIn(const std::string& lists) {
  return tls::CountRevoked(tls::ParseRevocations("", lists).value_or(tls::RevocationLists()));
}

}  // namespace

void RevocationLoader::Load(const RevocationRecords& stored) {
  if (!credentials_ || stored == loaded_) return;
  for (const std::string& lists : loaded_ = stored) {
    const absl::Status taken = credentials_->RestoreRevocations("the stored revocations", lists);
    if (!taken.ok()) LogError("{}, with ualctl pki publish", taken);
  }
}

RevocationKeeper::RevocationKeeper(Manager& manager, std::shared_ptr<tls::Credentials> credentials)
    : manager_(manager), credentials_(credentials), loader_(std::move(credentials)) {
  if (!credentials_) return;
  loader_.Load(manager_.revocations());
  thread_ = std::jthread(std::bind_front(&RevocationKeeper::Run, this));
}

absl::Status RevocationKeeper::SyncWithStore(const Origin& origin) {
  const RevocationRecords stored = manager_.revocations();
  loader_.Load(stored);
  const std::string newest = credentials_->revocations();
  if (newest.empty() || stored == RevocationRecords{newest}) return absl::OkStatus();
  if (newest.size() > tls::kMaxRevocationBytes) {
    return absl::FailedPreconditionError(fmt::format(
        "they have more than {} bytes; copy ca.crl to each agent", tls::kMaxRevocationBytes));
  }
  return manager_.StoreRevocations(
      newest, stored,
      {.kind = EventKind::kRevocationsStored,
       .text = "the revocation lists now have " + Counted(CountRevokedIn(newest), "certificate"),
       .origin = origin});
}

absl::StatusOr<size_t> RevocationKeeper::Publish(const std::string& lists, const Origin& origin) {
  if (!credentials_) {
    return Refuse(Reason::kInsecure,
                  "this manager has no TLS, so it checks no certificate; name the rack's manager");
  }
  const std::lock_guard lock(mutex_);
  if (const absl::Status usable = credentials_->CheckRevocations(lists); !usable.ok()) {
    return Refuse(Reason::kInvalidRequest, ToStd(usable.message()));
  }
  RETURN_IF_ERROR(credentials_->AcceptRevocations(lists));
  if (const absl::Status stored = SyncWithStore(origin); !stored.ok()) {
    if (IsLeadershipError(stored)) return absl::UnavailableError(stored.message());
    return Refuse(Reason::kStorageFailed,
                  fmt::format("the list counts at this manager, but is not stored: {}", stored));
  }
  return CountRevokedIn(credentials_->revocations());
}

void RevocationKeeper::Run(const std::stop_token& stop) {
  SwitchUpdater switches;
  absl::Status last;
  do {
    credentials_->Current();
    std::unique_lock lock(mutex_);
    const absl::Status stored = SyncWithStore({});
    lock.unlock();
    if (std::exchange(last, stored) != stored && !stored.ok() && !IsLeadershipError(stored))
      LogWarning("the revocation lists are not stored, nor passed on: {}", stored);
    if (stored.ok()) switches.Update(*manager_.Read(), credentials_->revocations());
  } while (Pause(kRevocationSyncPeriod, stop));
}

}  // namespace ualink
