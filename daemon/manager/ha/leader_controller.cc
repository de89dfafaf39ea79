// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/ha/leader_controller.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "common/base/journal_ids.h"
#include "common/base/status_macros.h"
#include "common/domain/refusal.h"
#include "daemon/manager/core/manager.h"
#include "daemon/manager/ha/leader_session.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;

// A lease runs out with no news.
constexpr auto kLookEvery = 250ms;
constexpr auto kLongestTurn = 30s;
constexpr auto kLongestWait = 1s;
constexpr auto kTimeToFinish = 1s;
// etcd is without a leader for about this long whenever one of its own dies.
constexpr auto kQuietOutage = 2s;

bool AnyNodeAnswers(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.nodes, [](const auto& node) { return node.second->answers; });
}

std::string DescribeStandby(const std::string& name, const Standing& standing) {
  const Candidate* leader = standing.leader();
  if (standing.win != Win::kNone || leader == nullptr) {
    return name + " does not lead yet: the lead is changing hands";
  }
  return Printable(fmt::format("{} is a standby; {} leads, at {}", name, leader->name,
                               fmt::join(leader->addresses, " and ")));
}

}  // namespace

Office::Office(std::unique_ptr<Election> election, std::string name, Begin begin)
    : election_(std::move(election)), name_(std::move(name)), begin_(std::move(begin)) {}

absl::StatusOr<std::unique_ptr<Office>> Office::Open(std::unique_ptr<Election> election,
                                                     Candidate self, Begin begin) {
  std::unique_ptr<Office> office(new Office(std::move(election), self.name, std::move(begin)));
  office->election_->Join(std::move(self), [office = office.get()] {
    const std::lock_guard lock(office->mutex_);
    office->news_ = true;
    office->called_.notify_one();
  });
  RETURN_IF_ERROR(office->Follow());
  if (office->election_->shared()) {
    office->thread_ = std::jthread(std::bind_front(&Office::Run, office.get()));
  }
  return office;
}

Office::~Office() { Close().IgnoreError(); }

absl::Status Office::Close() {
  thread_ = {};
  std::unique_lock lock(mutex_);
  if (std::exchange(closed_, true)) return failure_;
  Changed();
  lock.unlock();
  if (tenure_) tenure_->manager().Quiesce();
  election_->Leave();
  if (tenure_) EndTenure("");
  return failure_;
}

void Office::OnLead(std::function<void(bool)> tell) {
  const std::lock_guard lock(mutex_);
  on_lead_ = std::move(tell);
  on_lead_(leads_);
}

void Office::Changed() {
  on_lead_(leads_);
  ++changes_;
  changed_.notify_all();
}

void Office::Run(const std::stop_token& stop) {
  while (failure_.ok()) {
    std::unique_lock lock(mutex_);
    called_.wait_for(lock, stop, kLookEvery, [&] { return news_; });
    if (stop.stop_requested()) return;
    news_ = false;
    lock.unlock();
    failure_ = Follow();
  }
  kill(getpid(), SIGTERM);
}

absl::Status Office::Follow() {
  if (tenure_ && election_->standing().win != win_) {
    EndTenure("the lead has passed on");
  } else if (tenure_ && absl::IsUnavailable(election_->Confirm(win_)) &&
             !AnyNodeAnswers(*tenure_->manager().Read())) {
    // They have found another leader, and all that this one could show is false alarms.
    election_->GiveUp(win_);
    EndTenure("neither etcd nor any node answers");
  }
  const Standing now = election_->standing();
  if (!tenure_ && now.win != Win::kNone && election_->Confirm(now.win).ok()) {
    RETURN_IF_ERROR(BeginTenure(now.win));
  }
  Announce(now);

  const bool leads = Leading().has_value();
  const std::lock_guard lock(mutex_);
  last_turn_ = Clock::now();
  if (std::exchange(term_, now.term) != now.term) Changed();
  if (std::exchange(leads_, leads) != leads) {
    if (tenure_) tenure_->manager().Wake();
    Changed();
  }
  return absl::OkStatus();
}

absl::Status Office::BeginTenure(Win win) {
  absl::StatusOr<std::unique_ptr<Store>> store = election_->OpenStore(win);
  absl::StatusOr<std::unique_ptr<Tenure>> tenure =
      store.ok() ? begin_(*std::move(store)) : store.status();
  if (!tenure.ok()) {
    election_->GiveUp(win);
    return IsLapse(tenure.status()) ? absl::OkStatus() : tenure.status();
  }
  const std::lock_guard lock(mutex_);
  tenure_ = *std::move(tenure);
  win_ = win;
  return absl::OkStatus();
}

void Office::EndTenure(std::string_view why) {
  tenure_->manager().Quiesce();
  if (!why.empty()) {
    const Term term = tenure_->manager().Read()->fabric.term;
    LogEntry(Severity::kWarning, messages::kLeadLost,
             fmt::format("{} no longer leads: {}", name_, why), {{"TERM", fmt::to_string(term)}});
  }
  std::unique_lock lock(mutex_);
  const std::unique_ptr<Tenure> ending = std::move(tenure_);
  leads_ = false;
  Changed();
  const auto all_back = [&] { return borrowers_.empty(); };
  for (const Borrower& borrower : borrowers_) {
    if (!borrower.finishes) borrower.cancel();
  }
  called_.wait_for(lock, kTimeToFinish, all_back);
  for (const Borrower& borrower : borrowers_) borrower.cancel();
  called_.wait(lock, all_back);
  lock.unlock();
}

void Office::Announce(const Standing& now) {
  if (!now.trouble.ok()) {
    if (Clock::now() - last_quorum_ > kQuietOutage && !std::exchange(told_no_quorum_, true)) {
      LogEntry(Severity::kError, messages::kQuorumLost, ToStd(now.trouble.message()));
    }
    return;
  }
  last_quorum_ = Clock::now();
  if (std::exchange(told_no_quorum_, false)) LogInfo("a quorum of etcd answers again");
  const Candidate* leader = now.leader();
  if (leader == nullptr || std::exchange(told_leader_, leader->id) == leader->id) return;
  if (now.win == Win::kNone) Log(Severity::kInfo, DescribeStandby(name_, now));
}

absl::Status Office::Refusal() const {
  if (closed_) return absl::UnavailableError("it is stopping");
  const Standing now = election_->standing();
  if (now.trouble.ok()) return Refuse(Reason::kNotLeader, DescribeStandby(name_, now));
  return Refuse(Reason::kNoQuorum, ToStd(now.trouble.message()));
}

absl::StatusOr<Office::Loan> Office::Borrow(Borrower borrower) {
  const std::lock_guard lock(mutex_);
  if (!tenure_ || closed_) return Refusal();
  absl::Status doubt = election_->Confirm(win_);
  if (!doubt.ok() && !(borrower.accepts_stale && absl::IsUnavailable(doubt))) return Refusal();
  const auto entry = borrowers_.insert(borrowers_.end(), std::move(borrower));
  const auto give_back = [this, entry](Tenure*) {
    const std::lock_guard returning(mutex_);
    borrowers_.erase(entry);
    if (!tenure_) called_.notify_one();
  };
  return Loan{{tenure_.get(), give_back}, std::move(doubt)};
}

std::optional<Term> Office::Leading() const {
  const std::lock_guard lock(mutex_);
  if (!tenure_ || !election_->Confirm(win_).ok()) return std::nullopt;
  return tenure_->manager().Read()->fabric.term;
}

absl::StatusOr<bool> Office::Await(const std::function<bool()>& done) const {
  const Clock::time_point deadline = Clock::now() + kLongestWait;
  std::unique_lock lock(mutex_);
  while (!closed_) {
    const uint64_t seen = changes_;
    lock.unlock();
    if (done()) return true;
    lock.lock();
    if (!changed_.wait_until(lock, deadline, [&] { return changes_ != seen; })) break;
  }
  if (closed_) return Refusal();
  return false;
}

bool Office::Responds(std::chrono::milliseconds patience) {
  if (const std::lock_guard lock(mutex_);
      election_->shared() && Clock::now() - last_turn_ > kLongestTurn) {
    return false;
  }
  const absl::StatusOr<Loan> loan = Borrow({.accepts_stale = true});
  return !loan.ok() || loan->tenure->manager().Responds(patience);
}

}  // namespace ualink
