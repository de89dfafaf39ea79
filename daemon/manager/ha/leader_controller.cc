// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/ha/leader_controller.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "common/base/journal_ids.h"
#include "common/base/status_macros.h"
#include "common/domain/refusal.h"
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

LeaderController::LeaderController(std::unique_ptr<Election> election, std::string name,
                                   SessionFactory begin)
    : election_(std::move(election)), name_(std::move(name)), begin_(std::move(begin)) {}

absl::StatusOr<std::unique_ptr<LeaderController>> LeaderController::Open(
    std::unique_ptr<Election> election, Candidate self, SessionFactory begin) {
  std::unique_ptr<LeaderController> controller(
      new LeaderController(std::move(election), self.name, std::move(begin)));
  controller->election_->Join(std::move(self), [controller = controller.get()] {
    const std::lock_guard lock(controller->mutex_);
    controller->news_ = true;
    controller->called_.notify_one();
  });
  RETURN_IF_ERROR(controller->Follow());
  if (controller->election_->shared()) {
    controller->thread_ = std::jthread(std::bind_front(&LeaderController::Run, controller.get()));
  }
  return controller;
}

LeaderController::~LeaderController() { Close().IgnoreError(); }

absl::Status LeaderController::Close() {
  thread_ = {};
  std::unique_lock lock(mutex_);
  if (std::exchange(closed_, true)) return failure_;
  Changed();
  lock.unlock();
  if (session_) session_->manager().Quiesce();
  election_->Leave();
  if (session_) EndSession("");
  return failure_;
}

void LeaderController::OnLead(std::function<void(bool)> tell) {
  const std::lock_guard lock(mutex_);
  on_lead_ = std::move(tell);
  on_lead_(leads_);
}

void LeaderController::Changed() {
  on_lead_(leads_);
  ++changes_;
  changed_.notify_all();
}

void LeaderController::Run(const std::stop_token& stop) {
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

absl::Status LeaderController::Follow() {
  if (session_ && election_->standing().win != win_) {
    EndSession("the lead has passed on");
  } else if (session_ && absl::IsUnavailable(election_->Confirm(win_)) &&
             !AnyNodeAnswers(*session_->manager().Read())) {
    // They have found another leader, and all that this one could show is false alarms.
    election_->GiveUp(win_);
    EndSession("neither etcd nor any node answers");
  }
  const Standing now = election_->standing();
  if (!session_ && now.win != Win::kNone && election_->Confirm(now.win).ok()) {
    RETURN_IF_ERROR(BeginSession(now.win));
  }
  Announce(now);

  const bool leads = Leading().has_value();
  const std::lock_guard lock(mutex_);
  last_turn_ = Clock::now();
  if (std::exchange(term_, now.term) != now.term) Changed();
  if (std::exchange(leads_, leads) != leads) {
    if (session_) session_->manager().Wake();
    Changed();
  }
  return absl::OkStatus();
}

absl::Status LeaderController::BeginSession(Win win) {
  absl::StatusOr<std::unique_ptr<Store>> store = election_->OpenStore(win);
  absl::StatusOr<std::unique_ptr<LeaderSession>> session =
      store.ok() ? begin_(*std::move(store)) : store.status();
  if (!session.ok()) {
    election_->GiveUp(win);
    return IsLapse(session.status()) ? absl::OkStatus() : session.status();
  }
  const std::lock_guard lock(mutex_);
  session_ = *std::move(session);
  win_ = win;
  return absl::OkStatus();
}

void LeaderController::EndSession(std::string_view why) {
  session_->manager().Quiesce();
  if (!why.empty()) {
    const Term term = session_->manager().Read()->fabric.term;
    LogEntry(Severity::kWarning, messages::kLeadLost,
             fmt::format("{} no longer leads: {}", name_, why), {{"TERM", fmt::to_string(term)}});
  }
  std::unique_lock lock(mutex_);
  const std::unique_ptr<LeaderSession> ending = std::move(session_);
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

void LeaderController::Announce(const Standing& now) {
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

absl::Status LeaderController::Refusal() const {
  if (closed_) return absl::UnavailableError("it is stopping");
  const Standing now = election_->standing();
  if (now.trouble.ok()) return Refuse(Reason::kNotLeader, DescribeStandby(name_, now));
  return Refuse(Reason::kNoQuorum, ToStd(now.trouble.message()));
}

absl::StatusOr<LeaderController::ServiceHandle> LeaderController::Borrow(Borrower borrower) {
  const std::lock_guard lock(mutex_);
  if (!session_ || closed_) return Refusal();
  absl::Status doubt = election_->Confirm(win_);
  if (!doubt.ok() && !(borrower.accepts_stale && absl::IsUnavailable(doubt))) return Refusal();
  const auto entry = borrowers_.insert(borrowers_.end(), std::move(borrower));
  const auto give_back = [this, entry](LeaderSession*) {
    const std::lock_guard returning(mutex_);
    borrowers_.erase(entry);
    if (!session_) called_.notify_one();
  };
  return ServiceHandle{{session_.get(), give_back}, std::move(doubt)};
}

std::optional<Term> LeaderController::Leading() const {
  const std::lock_guard lock(mutex_);
  if (!session_ || !election_->Confirm(win_).ok()) return std::nullopt;
  return session_->manager().Read()->fabric.term;
}

absl::StatusOr<bool> LeaderController::Await(const std::function<bool()>& done) const {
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

bool LeaderController::Responds(std::chrono::milliseconds patience) {
  if (const std::lock_guard lock(mutex_);
      election_->shared() && Clock::now() - last_turn_ > kLongestTurn) {
    return false;
  }
  const absl::StatusOr<ServiceHandle> handle = Borrow({.accepts_stale = true});
  return !handle.ok() || handle->session->manager().Responds(patience);
}

}  // namespace ualink
