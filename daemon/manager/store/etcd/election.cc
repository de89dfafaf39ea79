// SPDX-License-Identifier: Apache-2.0
//
// A manager leads while the key "leader" hangs on its lease, and each write of that key is a new
// win. All that a manager believes comes from its mirror, so it never needs to know what became of
// a bid: it bids again for as long as the mirror shows reason to.
#include "daemon/manager/store/etcd/election.h"

#include <algorithm>
#include <condition_variable>

#include "common/base/text.h"
#include "daemon/manager/store/etcd/fenced_store.h"
#include "daemon/manager/store/etcd/keys.h"
#include "daemon/manager/store/etcd/lease.h"
#include "daemon/manager/store/records.h"
#include "ualink/store/v1/etcd_values.pb.h"

namespace ualink::etcd {
namespace {

// Longer than etcd takes to elect a leader of its own.
constexpr std::chrono::seconds kWritePatience{5};
constexpr std::chrono::milliseconds kBidAgainAfter{250};

// The part of the mirror that the election needs.
struct Ballot {
  std::vector<Candidate> candidates;
  Entry leader;
  Entry successor;
  Term term;

  bool Has(int64_t lease) const {
    return std::ranges::count(candidates, CandidateId{lease}, &Candidate::id) > 0;
  }
  bool heir_waits() const { return successor.revision > leader.revision; }
};

Ballot ReadBallot(const Entries& entries) {
  Ballot ballot{.leader = Find(entries, keys::kLeader), .successor = Find(entries, keys::kHeir)};
  ballot.term = DecodeTerm(
      [&](const std::string& record) { return Find(entries, keys::kRecords + record).value; });
  for (auto at = entries.lower_bound(keys::kManagers);
       at != entries.end() && at->first.starts_with(keys::kManagers); ++at) {
    const Entry& entry = at->second;
    store::v1::Candidate stored;
    if (!stored.ParseFromString(entry.value)) stored.set_name(at->first);
    ballot.candidates.push_back({stored.name(),
                                 {stored.addresses().begin(), stored.addresses().end()},
                                 stored.version(),
                                 CandidateId{entry.lease},
                                 entry.lease == ballot.leader.lease});
  }
  std::ranges::stable_sort(ballot.candidates, {}, &Candidate::name);
  return ballot;
}

std::string Encode(const Candidate& candidate) {
  store::v1::Candidate stored;
  stored.set_name(candidate.name);
  stored.mutable_addresses()->Add(candidate.addresses.begin(), candidate.addresses.end());
  stored.set_version(candidate.version);
  return stored.SerializeAsString();
}

absl::Status NoQuorum(const absl::Status& cause) {
  if (absl::IsFailedPrecondition(cause)) {
    return absl::UnavailableError(
        fmt::format("etcd refuses ({}); traffic goes on; see etcdctl alarm list", cause));
  }
  return absl::UnavailableError(fmt::format(
      "no quorum of etcd answers ({}); traffic goes on; see that most of etcd's members run",
      cause.ok() ? "none has in time" : ToStd(cause.message())));
}

class EtcdElection final : public Election {
 public:
  EtcdElection(const Url& url, const std::string& domain,
               std::shared_ptr<tls::Credentials> credentials, std::chrono::seconds lease)
      : client_(url.members, std::move(credentials)),
        prefix_(url.prefix + domain + '/'),
        life_(lease) {}

  ~EtcdElection() override { Leave(); }

  bool shared() const override { return true; }

  void Join(Candidate self, std::function<void()> on_change) override {
    self_ = Encode(self);
    on_change_ = std::move(on_change);
    mirror_.emplace(client_, prefix_, [this](const Entries& entries, const absl::Status& trouble) {
      Ballot ballot = ReadBallot(entries);
      Change([&] {
        ballot_ = std::move(ballot);
        mirror_trouble_ = trouble;
      });
    });
    lease_.emplace(client_, life_,
                   [this](const Lease::State& state) { Change([&] { held_ = state; }); });
    bidder_ = std::jthread(std::bind_front(&EtcdElection::Bid, this));
  }

  void Leave() override {
    std::unique_lock lock(mutex_);
    left_ = true;
    lock.unlock();
    bidder_ = {};
    lease_.reset();
    mirror_.reset();
  }

  Standing standing() const override {
    const std::lock_guard lock(mutex_);
    Standing standing{ballot_.candidates, ballot_.term, WinNow(), ballot_.heir_waits()};
    if (!LeaseHolds()) standing.trouble = NoQuorum(held_.trouble);
    if (!mirror_trouble_.ok()) standing.trouble.Update(NoQuorum(mirror_trouble_));
    if (!bid_trouble_.ok()) standing.trouble.Update(NoQuorum(bid_trouble_));
    return standing;
  }

  absl::Status Confirm(Win win) const override {
    const std::lock_guard lock(mutex_);
    if (win != Win::kNone && win == WinNow()) {
      if (!LeaseHolds()) return NoQuorum(WithoutAddresses(held_.trouble));
      if (win != spent_) return absl::OkStatus();
      if (!bid_trouble_.ok()) return NoQuorum(WithoutAddresses(bid_trouble_));
    }
    return absl::AbortedError("this manager no longer leads");
  }

  absl::StatusOr<std::unique_ptr<Store>> OpenStore(Win win) override {
    return OpenFencedStore(client_, prefix_, {*this, win}, mirror_->Copy(), kWritePatience);
  }

  void GiveUp(Win win) override {
    Change([&] {
      if (win == WinNow()) spent_ = win;
    });
  }

  absl::Status AskForHandover(CandidateId successor) override {
    pb::TxnRequest txn;
    AddPut(txn, prefix_ + keys::kHeir, "", static_cast<int64_t>(successor));
    const absl::Status sent = client_.Txn(txn, {kWritePatience}).status();
    if (sent.ok()) return sent;
    return absl::UnavailableError(fmt::format("the lead may yet move: {}", NoQuorum(sent)));
  }

 private:
  void Change(const std::function<void()>& change) {
    std::unique_lock lock(mutex_);
    change();
    // For good, though the heir's key may go with its lease.
    if (ballot_.heir_waits()) spent_ = WinNow();
    news_ = true;
    lock.unlock();
    changed_.notify_one();
    on_change_();
  }

  // These three need the mutex.
  Win WinNow() const {
    const bool is_ours = !left_ && held_.id != 0 && ballot_.leader.lease == held_.id;
    return is_ours ? Win{ballot_.leader.revision} : Win::kNone;
  }

  bool LeaseHolds() const { return Clock::now() < held_.sure_until; }

  std::optional<pb::TxnRequest> NextBid() const {
    if (!LeaseHolds() || !mirror_trouble_.ok()) return std::nullopt;
    pb::TxnRequest txn;
    if (!ballot_.Has(held_.id)) {
      AddPut(txn, fmt::format("{}{}{:016x}", prefix_, keys::kManagers, held_.id), self_, held_.id);
      return txn;
    }
    const bool passes_on = WinNow() != Win::kNone && WinNow() == spent_;
    if (ballot_.leader.revision != 0 && !passes_on) return std::nullopt;
    Require(txn, prefix_ + keys::kLeader, ballot_.leader.revision);
    Require(txn, prefix_ + keys::kHeir, ballot_.successor.revision);
    AddPut(txn, prefix_ + keys::kLeader, "",
           ballot_.heir_waits() ? ballot_.successor.lease : held_.id);
    txn.add_success()->mutable_erase()->set_key(prefix_ + keys::kHeir);
    return txn;
  }

  void Bid(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!stop.stop_requested()) {
      changed_.wait_for(lock, stop, kBidAgainAfter, [&] { return news_; });
      news_ = false;
      const std::optional<pb::TxnRequest> bid = NextBid();
      lock.unlock();
      const absl::Status sent =
          bid ? client_.Txn(*bid, {kSendAgainAfter, stop}).status() : absl::OkStatus();
      lock.lock();
      bid_trouble_ = sent;
    }
  }

  Client client_;
  const std::string prefix_;
  const std::chrono::seconds life_;
  std::string self_;
  std::function<void()> on_change_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  bool news_ = false;
  bool left_ = false;
  Ballot ballot_;
  Lease::State held_;
  Win spent_ = Win::kNone;  // Over, though etcd may not know yet.
  absl::Status mirror_trouble_ = absl::UnavailableError("none has yet");
  absl::Status bid_trouble_;

  std::optional<Mirror> mirror_;
  std::optional<Lease> lease_;
  std::jthread bidder_;
};

}  // namespace

std::unique_ptr<Election> OpenElection(const Url& url, const std::string& domain,
                                       std::shared_ptr<tls::Credentials> credentials,
                                       std::chrono::seconds lease) {
  return std::make_unique<EtcdElection>(url, domain, std::move(credentials), lease);
}

}  // namespace ualink::etcd
