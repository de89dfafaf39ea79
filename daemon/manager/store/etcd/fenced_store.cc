// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/etcd/fenced_store.h"

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "daemon/manager/store/etcd/keys.h"
#include "daemon/manager/store/etcd/pieces.h"

namespace ualink::etcd {
namespace {

class FencedStore final : public Store {
 public:
  FencedStore(Client& client, std::string prefix, Fence fence, Clock::duration timeout)
      : client_(client), prefix_(std::move(prefix)), fence_(fence), timeout_(timeout) {}

  absl::Status Open(Entries entries) {
    head_revision_ = Find(entries, keys::kHead).revision;
    Contents stored;
    for (auto& [key, entry] : entries)
      stored.emplace_hint(stored.end(), key, std::move(entry.value));
    const auto first_staged = stored.lower_bound(keys::kStaged);
    const bool has_staged =
        first_staged != stored.end() && first_staged->first.starts_with(keys::kStaged);

    const absl::StatusOr<Batch> unfinished = Unstage(stored);
    if (!unfinished.ok()) return Damaged(unfinished.status());
    for (const auto& [key, value] : *unfinished) {
      stored.erase(key);
      if (value) stored[key] = *value;
    }
    absl::StatusOr<Contents> contents = JoinValues(std::move(stored), part_counts_);
    if (!contents.ok()) return Damaged(contents.status());
    opened_with_ = *std::move(contents);
    return has_staged ? Finish(*unfinished) : absl::OkStatus();
  }

  absl::StatusOr<Contents> Load() override { return std::exchange(opened_with_, {}); }

  absl::StatusOr<Contents> ReadHistory(const std::string& from,
                                       const std::string& end) const override {
    RETURN_IF_ERROR(Confirm());
    const std::string prefix = prefix_ + keys::kUnmirrored;
    pb::RangeRequest request;
    request.set_key(prefix + from);
    request.set_range_end(prefix + end);
    request.set_limit(kRecordsInRead);
    const Clock::time_point deadline = Clock::now() + timeout_;
    absl::StatusOr<pb::RangeResponse> page = reader_->Range(request, {kSendAgainAfter});
    while (absl::IsUnavailable(page.status()) && Clock::now() < deadline) {
      std::this_thread::sleep_for(kRetryPause);
      page = reader_->Range(request, {timeout_ / 2});
    }
    if (!page.ok()) {
      LogWarning("cannot read the history from etcd: {}", page.status());
      return absl::UnavailableError(
          fmt::format("cannot read the history from etcd: {}", WithoutAddresses(page.status())));
    }
    Contents contents;
    for (pb::KeyValue& item : *page->mutable_kvs()) {
      if (!item.key().starts_with(prefix)) continue;
      contents[item.key().substr(prefix.size())] = std::move(*item.mutable_value());
    }
    return contents;
  }

  absl::Status Commit(const Batch& batch) override {
    RETURN_IF_ERROR(Confirm());
    PartCounts counts = part_counts_;
    RETURN_IF_ERROR(Write(SplitValues(batch, counts)));
    part_counts_ = std::move(counts);
    can_wait_for_room_ = true;
    return absl::OkStatus();
  }

  absl::Status Confirm() const override { return fence_.election.Confirm(fence_.leadership); }

  std::optional<StoreUsage> usage() const override { return fence_.election.usage(); }

  std::string location() const override { return "etcd's " + prefix_; }

 private:
  absl::Status Damaged(const absl::Status& cause) const {
    return Unreadable(location(), std::string(cause.message()));
  }

  pb::TxnRequest TxnFor(const Batch& writes) const {
    pb::TxnRequest txn;
    for (const auto& [key, value] : writes) {
      if (value) {
        AddPut(txn, prefix_ + key, *value);
      } else {
        txn.add_success()->mutable_erase()->set_key(prefix_ + key);
      }
    }
    return txn;
  }

  absl::Status Write(const Batch& writes) {
    if (Group(writes, prefix_.size()).size() == 1) return Send(TxnFor(writes));

    const Staged staged = Stage(writes);
    if (const absl::Status sent = SendAll(staged.pieces); !sent.ok()) {
      return absl::IsUnknown(sent) ? absl::UnavailableError(sent.message()) : sent;
    }
    RETURN_IF_ERROR(Send(TxnFor(staged.commit_marker)));
    // The change is durable now. If copying it into place fails, the next leader does that.
    Finish(writes).IgnoreError();
    return absl::OkStatus();
  }

  absl::Status SendAll(const Batch& writes) {
    for (const Batch& group : Group(writes, prefix_.size())) RETURN_IF_ERROR(Send(TxnFor(group)));
    return absl::OkStatus();
  }

  absl::Status Finish(const Batch& staged) {
    can_wait_for_room_ = false;
    RETURN_IF_ERROR(SendAll(staged));
    pb::TxnRequest txn;
    pb::Erase& erase = *txn.add_success()->mutable_erase();
    erase.set_key(prefix_ + keys::kStaged);
    erase.set_range_end(PrefixEnd(erase.key()));
    return Send(std::move(txn));
  }

  absl::Status Send(pb::TxnRequest txn) {
    absl::Status sent = SendUntilKnown(txn);
    if (sent.ok() || (absl::IsResourceExhausted(sent) && can_wait_for_room_)) return sent;
    LogWarning("giving up the lead: {}", sent);
    fence_.election.Resign(fence_.leadership);
    return IsRefusal(sent) ? absl::UnavailableError(sent.message()) : sent;
  }

  // Retries until the outcome is known. Each transaction requires and rewrites the key "head", so a
  // retry or a late duplicate changes nothing, and "head" shows whether an unanswered one was made.
  absl::Status SendUntilKnown(pb::TxnRequest& txn) {
    const auto leadership = static_cast<int64_t>(fence_.leadership);
    const std::string mark = fmt::format("{}/{}", leadership, ++transactions_);
    RequireRevision(txn, prefix_ + keys::kLeader, leadership);
    RequireRevision(txn, prefix_ + keys::kHead, head_revision_);
    AddPut(txn, prefix_ + keys::kHead, mark);
    txn.add_failure()->mutable_range()->set_key(prefix_ + keys::kHead);

    const Clock::time_point deadline = Clock::now() + timeout_;
    absl::StatusOr<pb::TxnResponse> answer = client_.Txn(txn, {kSendAgainAfter});
    const bool sent_once = answer.ok();
    if (IsRefusal(answer.status())) return AfterRefusal(answer.status(), mark);
    while (!answer.ok() && Clock::now() < deadline) {
      std::this_thread::sleep_for(kRetryPause);
      answer = client_.Txn(txn, {deadline + kRetryPause * 2 - Clock::now()});
    }
    if (!answer.ok()) {
      LogWarning("a write to etcd has failed: {}", answer.status());
      return absl::UnknownError(
          fmt::format("etcd has not confirmed a write ({})", WithoutAddresses(answer.status())));
    }
    if (answer->succeeded()) {
      head_revision_ = answer->header().revision();
      return absl::OkStatus();
    }

    pb::KeyValue head;
    for (const pb::OperationResult& result : answer->responses()) {
      for (const pb::KeyValue& item : result.range().kvs()) head = item;
    }
    if (head.value() == mark) {
      head_revision_ = head.mod_revision();
      return absl::OkStatus();
    }
    const bool not_made = sent_once || head.mod_revision() == head_revision_;
    return {not_made ? absl::StatusCode::kAborted : absl::StatusCode::kUnknown,
            "etcd says that this manager no longer leads"};
  }

  // The write that fills etcd is refused, and made all the same.
  absl::Status AfterRefusal(const absl::Status& refusal, const std::string& mark) {
    pb::RangeRequest request;
    request.set_key(prefix_ + keys::kHead);
    const absl::StatusOr<pb::RangeResponse> head = client_.Range(request, {kSendAgainAfter});
    if (!head.ok()) return absl::UnknownError(refusal.message());
    if (head->kvs().empty() || head->kvs(0).value() != mark) return refusal;
    head_revision_ = head->kvs(0).mod_revision();
    return absl::OkStatus();
  }

  Client& client_;
  // A slow query must not hold up the lease, or end its connection.
  const std::unique_ptr<Client> reader_ = client_.Another();
  const std::string prefix_;
  const Fence fence_;
  const Clock::duration timeout_;
  Contents opened_with_;
  PartCounts part_counts_;
  // No other manager could write to a full etcd, so a leader stays, as it would with a full disk.
  // That needs its term to be stored, and no staged change to be half copied.
  bool can_wait_for_room_ = false;
  int64_t head_revision_ = 0;
  uint64_t transactions_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Store>> OpenFencedStore(Client& client, std::string prefix,
                                                       Fence fence, Entries entries,
                                                       Clock::duration timeout) {
  auto store = std::make_unique<FencedStore>(client, std::move(prefix), fence, timeout);
  RETURN_IF_ERROR(store->Open(std::move(entries)));
  return store;
}

}  // namespace ualink::etcd
