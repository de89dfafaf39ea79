// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/pki/expiry.h"

#include <algorithm>
#include <map>

#include "absl/time/clock.h"
#include "common/base/pause.h"
#include "common/base/text.h"
#include "common/domain/host_list.h"
#include "common/net/tls/credentials.h"
#include "daemon/manager/core/manager.h"

namespace ualink {
namespace {

constexpr std::chrono::seconds kExpiryCheckPeriod{2};
constexpr size_t kMaxDetails = 16;

std::optional<CertificateWarning> WarnOfExpiry(std::vector<CertificateInUse> certificates,
                                               Duration notice) {
  const absl::Time now = absl::Now();
  std::erase_if(certificates, [&](const CertificateInUse& one) {
    return one.of_client || one.expires > now + absl::FromChrono(notice);
  });
  if (certificates.empty() || notice == Duration()) return std::nullopt;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> by_day_and_role;
  for (const CertificateInUse& one : certificates) {
    by_day_and_role[{absl::FormatTime("%F", one.expires, absl::UTCTimeZone()), one.role}].push_back(
        Printable(one.name));
  }
  const CertificateInUse& first =
      *std::ranges::min_element(certificates, {}, &CertificateInUse::expires);
  CertificateWarning warning{
      fmt::format("has {} to renew: that of {} {} {} at {}",
                  Counted(certificates.size(), "certificate"), first.role, Quoted(first.name),
                  first.expires < now ? "expired" : "expires", tls::FormatUtc(first.expires))};
  for (const auto& [key, names] : by_day_and_role) {
    if (warning.details.size() == kMaxDetails) break;
    warning.details.push_back(
        fmt::format("{} {}: until {}", key.second, FoldNames(names), key.first));
  }
  return warning;
}

}  // namespace

std::vector<CertificateInUse> ListCertificates(const ManagerCredentials& credentials) {
  using enum tls::Role;
  std::vector<CertificateInUse> all;
  if (const auto& rack = credentials.rack) {
    rack->Current();
    all.push_back({"manager", rack->identity().name, rack->OwnExpiry()});
    for (const auto& [holder, expires] : rack->peers().List()) {
      // Another manager reports its own.
      if (holder.role == kManager) continue;
      all.push_back({std::string(tls::NameOf(holder.role)), holder.name, expires,
                     holder.role != kNode && holder.role != kSwitch});
    }
  }
  if (const auto& store = credentials.store) {
    all.push_back({"etcd-client", store->files().certificate, store->OwnExpiry()});
    for (const auto& [holder, expires] : store->peers().List())
      all.push_back({"etcd", holder.name, expires});
  }
  return all;
}

ExpiryMonitor::ExpiryMonitor(Manager& manager, ManagerCredentials credentials, Duration notice)
    : notice_(notice) {
  if (!credentials.rack && !credentials.store) return;
  thread_ =
      std::jthread([this, &manager, own = std::move(credentials)](const std::stop_token& stop) {
        do {
          std::optional<CertificateWarning> warning = WarnOfExpiry(ListCertificates(own), notice_);
          if (warning != manager.Read()->certificate_warning)
            manager.SetCertificateWarning(std::move(warning));
        } while (Pause(kExpiryCheckPeriod, stop));
      });
}

}  // namespace ualink
