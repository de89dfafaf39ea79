// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/receipts.h"

#include "daemon/common/text.h"
#include "daemon/fabric/refusal.h"

namespace ualink {

Receipts::Receipts(std::map<std::string, Receipt> stored) : by_id_(std::move(stored)) {
  for (const auto& [id, receipt] : by_id_) ids_by_age_[receipt.sequence] = id;
}

absl::StatusOr<std::string> Receipts::KeyOf(const std::string& tenant, const std::string& id) {
  if (id.size() > kMaxIdBytes) {
    return Refuse(Reason::kInvalidRequest, fmt::format("the request ID has {} bytes; keep it to {}",
                                                       id.size(), kMaxIdBytes));
  }
  // No request ID has this byte, because none is in UTF-8.
  return tenant.empty() || id.empty() ? id : tenant + '\xff' + id;
}

absl::StatusOr<std::optional<std::string>> Receipts::Find(const std::string& id,
                                                          const std::string& request) const {
  const auto found = by_id_.find(id);
  if (found == by_id_.end()) return std::optional<std::string>();
  if (found->second.request == request) return std::optional(found->second.response);
  return Refuse(Reason::kRequestIdReused,
                fmt::format("request ID {} was used for a different request; choose a new one",
                            Quoted(id.substr(id.find('\xff') + 1))));
}

void Receipts::AddTo(IntentChange& change, const std::string& id, const std::string& request,
                     const std::string& response) const {
  if (ids_by_age_.size() >= kKept) change.receipts[ids_by_age_.begin()->second] = std::nullopt;
  const uint64_t sequence = ids_by_age_.empty() ? 0 : ids_by_age_.rbegin()->first + 1;
  change.receipts[id] = Receipt{sequence, request, response};
}

void Receipts::NoteStored(const IntentChange& change) {
  for (const auto& [id, receipt] : change.receipts) {
    if (auto old = by_id_.extract(id)) ids_by_age_.erase(old.mapped().sequence);
    if (!receipt) continue;
    by_id_[id] = *receipt;
    ids_by_age_[receipt->sequence] = id;
  }
}

}  // namespace ualink
