// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/etcd/quota.h"

#include <curl/curl.h>

#include "absl/strings/numbers.h"
#include "common/base/log.h"
#include "common/base/pause.h"
#include "common/net/tls/credentials.h"

namespace ualink::etcd {
namespace {

constexpr std::chrono::seconds kQuotaInterval{15};
constexpr long kMetricsTimeoutSeconds = 10;
constexpr size_t kMaxMetricsBytes = 8 << 20;

// To take fewer bytes than were given ends the transfer.
size_t AppendToPage(char* bytes, size_t /*size*/, size_t count, std::string* page) {
  if (page->size() + count > kMaxMetricsBytes) return 0;
  page->append(bytes, count);
  return count;
}

int EndIfStopped(const std::stop_token* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return stop->stop_requested() ? 1 : 0;
}

// 0 if the page lacks it.
uint64_t Gauge(const std::string& page, std::string_view name) {
  const std::string line = fmt::format("\n{} ", name);
  const size_t found = page.find(line);
  if (found == std::string::npos) return 0;
  const size_t begin = found + line.size();
  double value = 0;
  const bool parsed = absl::SimpleAtod(page.substr(begin, page.find('\n', begin) - begin), &value);
  return parsed && value > 0 && value < 1e18 ? static_cast<uint64_t>(value) : 0;
}

double ShareOf(const StoreUsage& usage) {
  return static_cast<double>(usage.bytes) / static_cast<double>(usage.quota);
}

}  // namespace

QuotaMonitor::QuotaMonitor(std::vector<Address> members,
                           std::shared_ptr<tls::Credentials> credentials)
    : members_(std::move(members)), credentials_(std::move(credentials)) {}

void QuotaMonitor::Start() { thread_ = std::jthread(std::bind_front(&QuotaMonitor::Run, this)); }

std::optional<StoreUsage> QuotaMonitor::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

void QuotaMonitor::Run(const std::stop_token& stop) {
  bool logged = false;
  // The first pause keeps this out of the way of a start.
  for (auto pause = kQuotaInterval / 5; Pause(pause, stop); pause = kQuotaInterval) {
    std::optional<StoreUsage> fullest;
    absl::Status error;
    for (const Address& member : members_) {
      const absl::StatusOr<StoreUsage> usage = Ask(member, stop);
      if (stop.stop_requested()) return;
      error.Update(usage.status());
      if (usage.ok() && (!fullest || ShareOf(*usage) > ShareOf(*fullest))) fullest = *usage;
    }
    if (!std::exchange(logged, !fullest) && !fullest) {
      LogWarning("cannot tell how full etcd is: {}", error);
    }
    const std::lock_guard lock(mutex_);
    if (fullest) usage_ = fullest;
  }
}

absl::StatusOr<StoreUsage> QuotaMonitor::Ask(const Address& member,
                                             const std::stop_token& stop) const {
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(curl.get(), option, value);
  };
  const std::string url = fmt::format("http{}://{}/metrics", credentials_ ? "s" : "", member.text);
  std::string page;
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_PROXY, "");
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_FAILONERROR, 1L);
  set(CURLOPT_TIMEOUT, kMetricsTimeoutSeconds);
  set(CURLOPT_WRITEFUNCTION, &AppendToPage);
  set(CURLOPT_WRITEDATA, &page);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, &EndIfStopped);
  set(CURLOPT_XFERINFODATA, &stop);
  if (credentials_) {
    const tls::Files& files = credentials_->files();
    set(CURLOPT_CAINFO, files.ca.c_str());
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    set(CURLOPT_SSLCERT, files.certificate.c_str());
    set(CURLOPT_SSLKEY, files.key.c_str());
  }
  if (const CURLcode result = curl_easy_perform(curl.get()); result != CURLE_OK) {
    return absl::UnavailableError(fmt::format("{}: {}", url, curl_easy_strerror(result)));
  }
  const StoreUsage usage{Gauge(page, "etcd_mvcc_db_total_size_in_bytes"),
                         Gauge(page, "etcd_server_quota_backend_bytes")};
  if (usage.quota == 0) return absl::NotFoundError(url + ": it shows no quota");
  return usage;
}

}  // namespace ualink::etcd
