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

// Nothing signals that a lease has expired, so the controller also polls.
constexpr auto kPollInterval = 250ms;
constexpr auto kStallTimeout = 30s;
constexpr auto kAwaitTimeout = 1s;
constexpr auto kShutdownGrace = 1s;
// etcd is without a leader for about this long whenever one of its own dies.
constexpr auto kQuorumLossLogDelay = 2s;

bool AnyNodeAnswers(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.nodes, [](const auto& node) { return node.second->answers; });
}

std::string DescribeStandby(const std::string& name, const ElectionState& state) {
  const Candidate* leader = state.leader();
  if (state.leadership != LeadershipId::kNone || leader == nullptr) {
    return name + " does not lead yet: the lead is changing hands";
  }
  return Printable(fmt::format("{} is a standby; {} leads, at {}", name, leader->name,
                               fmt::join(leader->addresses, " and ")));
}

}  // namespace

LeaderController::LeaderController(std::unique_ptr<Election> election, std::string name,
                                   SessionFactory begin, StandBy stand_by)
    : election_(std::move(election)),
      name_(std::move(name)),
      begin_(std::move(begin)),
      stand_by_(std::move(stand_by)) {}

absl::StatusOr<std::unique_ptr<LeaderController>> LeaderController::Open(
    std::unique_ptr<Election> election, Candidate self, SessionFactory begin, StandBy stand_by) {
  std::unique_ptr<LeaderController> controller(
      new LeaderController(std::move(election), self.name, std::move(begin), std::move(stand_by)));
  controller->election_->Join(std::move(self), [controller = controller.get()] {
    const std::lock_guard lock(controller->mutex_);
    controller->has_update_ = true;
    controller->wakeup_.notify_one();
  });
  RETURN_IF_ERROR(controller->SyncWithElection());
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
  NotifyChange();
  lock.unlock();
  if (session_) session_->manager().Quiesce();
  election_->Leave();
  if (session_) EndSession("");
  return failure_;
}

void LeaderController::OnLeadChange(std::function<void(bool)> callback) {
  const std::lock_guard lock(mutex_);
  on_lead_change_ = std::move(callback);
  on_lead_change_(leads_);
}

void LeaderController::NotifyChange() {
  on_lead_change_(leads_);
  ++changes_;
  changed_.notify_all();
}

void LeaderController::Run(const std::stop_token& stop) {
  while (failure_.ok()) {
    std::unique_lock lock(mutex_);
    wakeup_.wait_for(lock, stop, kPollInterval, [&] { return has_update_; });
    if (stop.stop_requested()) return;
    has_update_ = false;
    lock.unlock();
    failure_ = SyncWithElection();
  }
  kill(getpid(), SIGTERM);
}

void LeaderController::BetweenChangesOfLead(const std::function<void(LeaderSession*)>& work) {
  const std::lock_guard transition(transition_mutex_);
  work(session_.get());
}

absl::Status LeaderController::SyncWithElection() {
  const std::lock_guard transition(transition_mutex_);
  if (session_ && election_->state().leadership != leadership_) {
    EndSession("the lead has passed on");
  } else if (session_ && absl::IsUnavailable(election_->Confirm(leadership_)) &&
             !AnyNodeAnswers(*session_->manager().Read())) {
    // The nodes have probably moved to another leader, so this one would only report false alarms.
    election_->Resign(leadership_);
    EndSession("neither etcd nor any node answers");
  }
  const ElectionState now = election_->state();
  if (!session_ && now.leadership != LeadershipId::kNone &&
      election_->Confirm(now.leadership).ok()) {
    RETURN_IF_ERROR(BeginSession(now.leadership));
  }
  if (!session_) stand_by_(*election_);
  LogElectionChanges(now);

  const bool leads = Leading().has_value();
  const std::lock_guard lock(mutex_);
  last_poll_ = Clock::now();
  if (std::exchange(term_, now.term) != now.term) NotifyChange();
  if (std::exchange(leads_, leads) != leads) {
    if (session_) session_->manager().Wake();
    NotifyChange();
  }
  return absl::OkStatus();
}

absl::Status LeaderController::BeginSession(LeadershipId leadership) {
  absl::StatusOr<std::unique_ptr<Store>> store = election_->OpenStore(leadership);
  absl::StatusOr<std::unique_ptr<LeaderSession>> session =
      store.ok() ? begin_(*std::move(store)) : store.status();
  if (!session.ok()) {
    election_->Resign(leadership);
    return IsLeadershipError(session.status()) ? absl::OkStatus() : session.status();
  }
  const std::lock_guard lock(mutex_);
  session_ = *std::move(session);
  leadership_ = leadership;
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
  NotifyChange();
  const auto all_released = [&] { return users_.empty(); };
  for (const SessionUser& user : users_) {
    if (!user.may_finish) user.cancel();
  }
  wakeup_.wait_for(lock, kShutdownGrace, all_released);
  for (const SessionUser& user : users_) user.cancel();
  wakeup_.wait(lock, all_released);
  lock.unlock();
}

void LeaderController::LogElectionChanges(const ElectionState& now) {
  if (!now.error.ok()) {
    if (Clock::now() - last_quorum_ > kQuorumLossLogDelay &&
        !std::exchange(logged_no_quorum_, true)) {
      LogEntry(Severity::kError, now.refused ? messages::kEtcdRefuses : messages::kQuorumLost,
               ToStd(now.error.message()));
    }
    return;
  }
  last_quorum_ = Clock::now();
  if (std::exchange(logged_no_quorum_, false)) LogInfo("etcd serves this manager again");
  const Candidate* leader = now.leader();
  if (leader == nullptr || std::exchange(logged_leader_, leader->id) == leader->id) return;
  if (now.leadership == LeadershipId::kNone) Log(Severity::kInfo, DescribeStandby(name_, now));
}

absl::Status LeaderController::Refusal() const {
  if (closed_) return absl::UnavailableError("it is stopping");
  const ElectionState now = election_->state();
  if (now.error.ok()) return Refuse(Reason::kNotLeader, DescribeStandby(name_, now));
  return Refuse(Reason::kNoQuorum, ToStd(now.error.message()));
}

absl::StatusOr<LeaderController::ServiceHandle> LeaderController::Acquire(SessionUser user) {
  const std::lock_guard lock(mutex_);
  if (!session_ || closed_) return Refusal();
  absl::Status stale_reason = election_->Confirm(leadership_);
  if (!stale_reason.ok() && !(user.accepts_stale && absl::IsUnavailable(stale_reason)))
    return Refusal();
  const auto entry = users_.insert(users_.end(), std::move(user));
  const auto release = [this, entry](LeaderSession*) {
    const std::lock_guard release_lock(mutex_);
    users_.erase(entry);
    if (!session_) wakeup_.notify_one();
  };
  return ServiceHandle{{session_.get(), release}, std::move(stale_reason)};
}

std::optional<Term> LeaderController::Leading() const {
  const std::lock_guard lock(mutex_);
  if (!session_ || !election_->Confirm(leadership_).ok()) return std::nullopt;
  return session_->manager().Read()->fabric.term;
}

absl::StatusOr<bool> LeaderController::Await(const std::function<bool()>& done) const {
  const Clock::time_point deadline = Clock::now() + kAwaitTimeout;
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

bool LeaderController::Responds(std::chrono::milliseconds timeout) {
  if (const std::lock_guard lock(mutex_);
      election_->shared() && Clock::now() - last_poll_ > kStallTimeout) {
    return false;
  }
  const absl::StatusOr<ServiceHandle> handle = Acquire({.accepts_stale = true});
  return !handle.ok() || handle->session->manager().Responds(timeout);
}

}  // namespace ualink
