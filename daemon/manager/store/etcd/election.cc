// SPDX-License-Identifier: Apache-2.0
// Leader election in etcd. A manager leads while the key "leader" is attached to its lease, and
// each write of that key starts a new leadership. A manager takes the election's state only from
// its mirror, never from the answer to a write, so it can retry for as long as the mirror shows a
// reason.
#include "daemon/manager/store/etcd/election.h"

#include <algorithm>
#include <condition_variable>

#include "common/base/text.h"
#include "daemon/manager/store/etcd/fenced_store.h"
#include "daemon/manager/store/etcd/keys.h"
#include "daemon/manager/store/etcd/lease.h"
#include "daemon/manager/store/etcd/pieces.h"
#include "daemon/manager/store/etcd/quota.h"
#include "daemon/manager/store/records.h"
#include "ualink/store/v1/etcd_values.pb.h"

namespace ualink::etcd {
namespace {

// Longer than etcd takes to elect a leader of its own.
constexpr std::chrono::seconds kWriteTimeout{5};
constexpr std::chrono::milliseconds kCampaignInterval{250};

// The part of the mirror that the election needs.
struct ElectionKeys {
  std::vector<Candidate> candidates;
  Entry leader;
  Entry successor;
  Term term;

  bool Has(int64_t lease) const {
    return std::ranges::count(candidates, CandidateId{lease}, &Candidate::id) > 0;
  }
  bool handover_pending() const { return successor.revision > leader.revision; }
};

ElectionKeys ReadElectionKeys(const Entries& entries) {
  ElectionKeys observed{.leader = Find(entries, keys::kLeader),
                        .successor = Find(entries, keys::kSuccessor)};
  observed.term = DecodeTerm(
      [&](const std::string& record) { return Find(entries, keys::kRecords + record).value; });
  for (auto at = entries.lower_bound(keys::kManagers);
       at != entries.end() && at->first.starts_with(keys::kManagers); ++at) {
    const Entry& entry = at->second;
    store::v1::Candidate stored;
    if (!stored.ParseFromString(entry.value)) stored.set_name(at->first);
    observed.candidates.push_back({stored.name(),
                                   {stored.addresses().begin(), stored.addresses().end()},
                                   stored.version(),
                                   CandidateId{entry.lease},
                                   entry.lease == observed.leader.lease});
  }
  std::ranges::stable_sort(observed.candidates, {}, &Candidate::name);
  return observed;
}

std::string Encode(const Candidate& candidate) {
  store::v1::Candidate stored;
  stored.set_name(candidate.name);
  stored.mutable_addresses()->Add(candidate.addresses.begin(), candidate.addresses.end());
  stored.set_version(candidate.version);
  return stored.SerializeAsString();
}

absl::Status NoQuorum(const absl::Status& cause) {
  if (IsRefusal(cause)) {
    return absl::UnavailableError(fmt::format("{}; traffic goes on", cause));
  }
  return absl::UnavailableError(fmt::format(
      "no quorum of etcd answers ({}); traffic goes on; see that most of etcd's members run",
      cause.ok() ? "none has in time" : ToStd(cause.message())));
}

class EtcdElection final : public Election {
 public:
  EtcdElection(const Url& url, const std::string& domain,
               std::shared_ptr<tls::Credentials> credentials, std::chrono::seconds lease)
      : client_(url.members, credentials),
        quota_(url.members, std::move(credentials)),
        prefix_(url.prefix + domain + '/'),
        ttl_(lease) {}

  ~EtcdElection() override { Leave(); }

  bool shared() const override { return true; }

  void Join(Candidate self, std::function<void()> on_change) override {
    self_ = Encode(self);
    on_change_ = std::move(on_change);
    mirror_.emplace(client_, prefix_, [this](const Entries& entries, const absl::Status& error) {
      ElectionKeys observed = ReadElectionKeys(entries);
      Change([&] {
        observed_ = std::move(observed);
        mirror_error_ = error;
      });
    });
    lease_.emplace(client_, ttl_,
                   [this](const Lease::State& state) { Change([&] { lease_state_ = state; }); });
    quota_.Start();
    campaigner_ = std::jthread(std::bind_front(&EtcdElection::Campaign, this));
  }

  void Leave() override {
    std::unique_lock lock(mutex_);
    left_ = true;
    lock.unlock();
    campaigner_ = {};
    lease_.reset();
    mirror_.reset();
  }

  ElectionState state() const override {
    const std::lock_guard lock(mutex_);
    ElectionState state{observed_.candidates, observed_.term, CurrentLeadership(),
                        observed_.handover_pending()};
    std::optional<absl::Status> cause;
    if (!campaign_error_.ok()) cause = campaign_error_;
    if (!mirror_error_.ok()) cause = mirror_error_;
    if (!LeaseHolds()) cause = lease_state_.error;
    if (cause) state.error = NoQuorum(*cause);
    state.refused = cause && IsRefusal(*cause);
    return state;
  }

  std::string Peek(const std::string& key) const override {
    PartCounts counts;
    return JoinValues(mirror_->ValuesUnder({keys::kRecords + key, keys::kParts + key + '/'}),
                      counts)
        .value_or(Store::Contents())[key];
  }

  absl::Status Confirm(LeadershipId leadership) const override {
    const std::lock_guard lock(mutex_);
    if (leadership != LeadershipId::kNone && leadership == CurrentLeadership()) {
      if (!LeaseHolds()) return NoQuorum(WithoutAddresses(lease_state_.error));
      if (leadership != resigned_) return absl::OkStatus();
      if (!campaign_error_.ok()) return NoQuorum(WithoutAddresses(campaign_error_));
    }
    return absl::AbortedError("this manager no longer leads");
  }

  std::optional<StoreUsage> usage() const override { return quota_.usage(); }

  absl::StatusOr<std::unique_ptr<Store>> OpenStore(LeadershipId leadership) override {
    return OpenFencedStore(client_, prefix_, {*this, leadership}, mirror_->Copy(), kWriteTimeout);
  }

  void Resign(LeadershipId leadership) override {
    Change([&] {
      if (leadership == CurrentLeadership()) resigned_ = leadership;
    });
  }

  absl::Status AskForHandover(CandidateId successor) override {
    pb::TxnRequest txn;
    AddPut(txn, prefix_ + keys::kSuccessor, "", static_cast<int64_t>(successor));
    const absl::Status sent = client_.Txn(txn, {kWriteTimeout}).status();
    if (sent.ok()) return sent;
    return absl::UnavailableError(fmt::format("the lead may yet move: {}", NoQuorum(sent)));
  }

 private:
  void Change(const std::function<void()>& change) {
    std::unique_lock lock(mutex_);
    change();
    // Resigning is final, even if the successor's key then expires with its lease.
    if (observed_.handover_pending()) resigned_ = CurrentLeadership();
    has_update_ = true;
    lock.unlock();
    changed_.notify_one();
    on_change_();
  }

  // These three need the mutex.
  LeadershipId CurrentLeadership() const {
    const bool is_ours =
        !left_ && lease_state_.id != 0 && observed_.leader.lease == lease_state_.id;
    return is_ours ? LeadershipId{observed_.leader.revision} : LeadershipId::kNone;
  }

  bool LeaseHolds() const { return Clock::now() < lease_state_.valid_until; }

  std::optional<pb::TxnRequest> NextCampaignTxn() const {
    if (!LeaseHolds() || !mirror_error_.ok()) return std::nullopt;
    pb::TxnRequest txn;
    if (!observed_.Has(lease_state_.id)) {
      AddPut(txn, fmt::format("{}{}{:016x}", prefix_, keys::kManagers, lease_state_.id), self_,
             lease_state_.id);
      return txn;
    }
    const bool passes_on =
        CurrentLeadership() != LeadershipId::kNone && CurrentLeadership() == resigned_;
    if (observed_.leader.revision != 0 && !passes_on) return std::nullopt;
    RequireRevision(txn, prefix_ + keys::kLeader, observed_.leader.revision);
    RequireRevision(txn, prefix_ + keys::kSuccessor, observed_.successor.revision);
    AddPut(txn, prefix_ + keys::kLeader, "",
           observed_.handover_pending() ? observed_.successor.lease : lease_state_.id);
    txn.add_success()->mutable_erase()->set_key(prefix_ + keys::kSuccessor);
    return txn;
  }

  void Campaign(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
      changed_.wait_for(lock, stop, kCampaignInterval, [&] { return has_update_; });
      has_update_ = false;
      const std::optional<pb::TxnRequest> txn = NextCampaignTxn();
      lock.unlock();
      const absl::Status sent =
          txn ? client_.Txn(*txn, {kSendAgainAfter, stop}).status() : absl::OkStatus();
      lock.lock();
      campaign_error_ = sent;
    }
  }

  Client client_;
  QuotaMonitor quota_;
  const std::string prefix_;
  const std::chrono::seconds ttl_;
  std::string self_;
  std::function<void()> on_change_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_update_ = false;
  bool left_ = false;
  ElectionKeys observed_;
  Lease::State lease_state_;
  LeadershipId resigned_ = LeadershipId::kNone;  // Given up, though etcd may not know yet.
  absl::Status mirror_error_ = absl::UnavailableError("none has yet");
  absl::Status campaign_error_;

  std::optional<Mirror> mirror_;
  std::optional<Lease> lease_;
  std::jthread campaigner_;
};

}  // namespace

std::unique_ptr<Election> OpenElection(const Url& url, const std::string& domain,
                                       std::shared_ptr<tls::Credentials> credentials,
                                       std::chrono::seconds lease) {
  return std::make_unique<EtcdElection>(url, domain, std::move(credentials), lease);
}

}  // namespace ualink::etcd
