// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/core/idempotency.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/domain/refusal.h"
#include "daemon/manager/store/records.h"

namespace ualink {
namespace {

// Request IDs are UTF-8, in which this byte never occurs.
constexpr char kTenantSeparator = '\xff';

std::string TenantOf(const std::string& key) {
  const size_t end = key.find(kTenantSeparator);
  return end == std::string::npos ? "" : key.substr(0, end);
}

std::string QuotedId(const std::string& key) {
  return Quoted(key.substr(key.find(kTenantSeparator) + 1));
}

size_t SizeOf(const IdempotencyRecord& record) {
  return record.request.size() + record.response.size();
}

// Replaces the request in a record whose response is dropped. It equals no real request.
std::string DroppedForm(const std::string& request) { return "dropped:" + DigestOf(request); }

}  // namespace

IdempotencyCache::IdempotencyCache(std::map<std::string, IdempotencyRecord> stored) {
  for (auto& [id, record] : stored) Put(id, std::move(record));
}

absl::StatusOr<std::string> IdempotencyCache::KeyOf(const std::string& tenant,
                                                    const std::string& id) {
  if (id.size() > kMaxIdBytes) {
    return Refuse(Reason::kInvalidRequest, fmt::format("the request ID has {} bytes; keep it to {}",
                                                       id.size(), kMaxIdBytes));
  }
  return tenant.empty() || id.empty() ? id : tenant + kTenantSeparator + id;
}

absl::StatusOr<std::optional<std::string>> IdempotencyCache::Find(
    const std::string& id, const std::string& request) const {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return std::optional<std::string>();
  if (found->second.request == request) return std::optional(found->second.response);
  if (found->second.request == DroppedForm(request)) {
    return Refuse(Reason::kRevisionExpired,
                  fmt::format("request ID {}: the change was made earlier, and its answer is no "
                              "longer kept; read the present state, and do not send it again",
                              QuotedId(id)));
  }
  return Refuse(Reason::kRequestIdReused,
                fmt::format("request ID {} was used for a different request; choose a new one",
                            QuotedId(id)));
}

void IdempotencyCache::AddTo(IntentChange& change, const std::string& id,
                             const std::string& request, const std::string& response) const {
  if (ids_by_age_.size() >= kMaxRecords)
    change.idempotency_records[ids_by_age_.begin()->second] = std::nullopt;
  const uint64_t sequence = ids_by_age_.empty() ? 0 : ids_by_age_.rbegin()->first + 1;
  change.idempotency_records[id] = IdempotencyRecord{sequence, request, response};
}

void IdempotencyCache::OnStored(const IntentChange& change) {
  for (const auto& [id, record] : change.idempotency_records) {
    Erase(id);
    if (record) Put(id, *record);
  }
}

bool IdempotencyCache::OverBudget() const {
  size_t total = 0;
  for (const auto& [tenant, large] : large_by_tenant_) {
    if (large.bytes > kMaxBytesOfTenant) return true;
    total += large.bytes;
  }
  return total > kMaxBytes;
}

IntentChange IdempotencyCache::DropAnswers() {
  IntentChange change;
  for (size_t dropped = 0; dropped < kMaxBytes && OverBudget();) {
    const auto largest = std::ranges::max_element(
        large_by_tenant_, {}, [](const auto& entry) { return entry.second.bytes; });
    const std::string id = largest->second.ids_by_age.begin()->second;
    const IdempotencyRecord& whole = by_id_.at(id);
    const IdempotencyRecord rest{whole.sequence, DroppedForm(whole.request), ""};
    dropped += SizeOf(whole);
    Erase(id);
    Put(id, rest);
    change.idempotency_records[id] = rest;
  }
  return change;
}

void IdempotencyCache::Put(const std::string& id, IdempotencyRecord record) {
  ids_by_age_[record.sequence] = id;
  if (SizeOf(record) > kSmallBytes) {
    LargeAnswers& large = large_by_tenant_[TenantOf(id)];
    large.bytes += SizeOf(record);
    large.ids_by_age.emplace(record.sequence, id);
  }
  by_id_.emplace(id, std::move(record));
}

void IdempotencyCache::Erase(const std::string& id) {
  const auto old = by_id_.extract(id);
  if (!old) return;
  const IdempotencyRecord& record = old.mapped();
  ids_by_age_.erase(record.sequence);
  if (SizeOf(record) <= kSmallBytes) return;
  const auto large = large_by_tenant_.find(TenantOf(id));
  large->second.bytes -= SizeOf(record);
  large->second.ids_by_age.erase({record.sequence, id});
  if (large->second.ids_by_age.empty()) large_by_tenant_.erase(large);
}

}  // namespace ualink
