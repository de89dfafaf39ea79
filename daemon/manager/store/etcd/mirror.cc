// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/etcd/mirror.h"

#include "common/base/pause.h"
#include "common/base/status_macros.h"
#include "daemon/manager/store/etcd/keys.h"

namespace ualink::etcd {
namespace {

constexpr int kKeysInPage = 2000;
constexpr std::chrono::seconds kPageTimeout{30};

}  // namespace

const Entry& Find(const Entries& entries, std::string_view key) {
  static const Entry absent;
  const auto found = entries.find(key);
  return found == entries.end() ? absent : found->second;
}

Mirror::Mirror(Client& client, std::string prefix, OnChange on_change)
    : client_(client),
      prefix_(std::move(prefix)),
      on_change_(std::move(on_change)),
      thread_([this](const std::stop_token& stop) {
        do {
          const absl::Status error = Follow(stop);
          on_change_(entries_, error);
        } while (Pause(kRetryPause, stop));
      }) {}

Entries Mirror::Copy() const {
  const std::lock_guard lock(mutex_);
  return entries_;
}

std::map<std::string, std::string> Mirror::ValuesUnder(
    const std::vector<std::string>& prefixes) const {
  std::map<std::string, std::string> values;
  const std::lock_guard lock(mutex_);
  for (const std::string& prefix : prefixes) {
    for (auto at = entries_.lower_bound(prefix);
         at != entries_.end() && at->first.starts_with(prefix); ++at) {
      values[at->first] = at->second.value;
    }
  }
  return values;
}

// A watch is never resumed: etcd may have compacted its history since, or been put back from a
// snapshot.
absl::Status Mirror::Follow(const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const int64_t revision, Load(stop));
  on_change_(entries_, absl::OkStatus());
  pb::WatchRequest request;
  request.mutable_create()->set_key(prefix_);
  request.mutable_create()->set_range_end(prefix_ + keys::kUnmirrored);
  request.mutable_create()->set_start_revision(revision + 1);
  return client_.Watch(request, stop, [&](const pb::WatchResponse& response) {
    std::unique_lock lock(mutex_);
    for (const pb::WatchResponse::Event& event : response.events()) {
      if (event.type() == pb::WatchResponse::Event::PUT) {
        Take(event.kv(), entries_);
      } else if (event.kv().key().starts_with(prefix_)) {
        entries_.erase(event.kv().key().substr(prefix_.size()));
      }
    }
    lock.unlock();
    on_change_(entries_, absl::OkStatus());
  });
}

absl::StatusOr<int64_t> Mirror::Load(const std::stop_token& stop) {
  pb::RangeRequest request;
  request.set_key(prefix_);
  request.set_range_end(prefix_ + keys::kUnmirrored);
  request.set_limit(kKeysInPage);
  Entries entries;
  for (;;) {
    ASSIGN_OR_RETURN(const pb::RangeResponse page, client_.Range(request, {kPageTimeout, stop}));
    if (request.revision() == 0) request.set_revision(page.header().revision());
    for (const pb::KeyValue& item : page.kvs()) Take(item, entries);
    if (!page.more() || page.kvs().empty()) break;
    request.set_key(page.kvs().rbegin()->key() + '\0');
  }
  const std::lock_guard lock(mutex_);
  entries_.swap(entries);
  return request.revision();
}

void Mirror::Take(const pb::KeyValue& item, Entries& entries) const {
  if (!item.key().starts_with(prefix_)) return;
  entries[item.key().substr(prefix_.size())] = {item.value(), item.mod_revision(), item.lease()};
}

}  // namespace ualink::etcd
