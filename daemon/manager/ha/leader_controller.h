// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "daemon/manager/store/election.h"

namespace ualink {

class LeaderSession;

// Follows the election: starts a LeaderSession when this manager becomes leader, hands it to calls,
// and ends it when the lead is lost. Every method may be called from any thread.
class LeaderController {
 public:
  using Clock = std::chrono::steady_clock;
  using SessionFactory =
      std::function<absl::StatusOr<std::unique_ptr<LeaderSession>>(std::unique_ptr<Store>)>;

  // A call that uses the session. The session is destroyed only after all its users have let go.
  struct SessionUser {
    // Accepts this manager's last view while etcd has no quorum to confirm that it leads.
    bool accepts_stale = false;
    // Gets a grace period before it is cancelled.
    bool may_finish = false;
    // Makes the call release its handle soon.
    std::function<void()> cancel = [] {};
  };
  struct ServiceHandle {
    std::shared_ptr<LeaderSession> session;
    absl::Status stale_reason;  // Why it may be stale.
  };

  // Called a few times a second while this manager does not lead.
  using StandBy = std::function<void(const Election&)>;

  // Without etcd, the manager leads when this returns.
  static absl::StatusOr<std::unique_ptr<LeaderController>> Open(std::unique_ptr<Election> election,
                                                                Candidate self,
                                                                SessionFactory begin,
                                                                StandBy stand_by);
  ~LeaderController();

  // Frees the lead, and ends the calls. An error says why the manager could not lead, in which case
  // it has sent itself SIGTERM.
  absl::Status Close();

  // Calls `callback` now, and whenever the manager starts or stops leading, until it is closed.
  void OnLeadChange(std::function<void(bool)> callback);

  // No session begins or ends while `work` runs. It gets the present one, or null. Not after
  // Close().
  void BetweenChangesOfLead(const std::function<void(LeaderSession*)>& work);

  Election& election() { return *election_; }

  // Fails, with the error to give to the caller, unless this manager leads.
  absl::StatusOr<ServiceHandle> Acquire(SessionUser user);
  // The term in which it takes calls now, if it does.
  std::optional<Term> Leading() const;

  // Waits up to a second for `done`, checking it whenever the term or the leader changes. Fails
  // once the controller is closed.
  absl::StatusOr<bool> Await(const std::function<bool()>& done) const;

  bool Responds(std::chrono::milliseconds timeout);

 private:
  LeaderController(std::unique_ptr<Election> election, std::string name, SessionFactory begin,
                   StandBy stand_by);

  void Run(const std::stop_token& stop);
  absl::Status SyncWithElection();
  absl::Status BeginSession(LeadershipId leadership);
  void EndSession(std::string_view why);
  void LogElectionChanges(const ElectionState& now);
  // These two need the mutex.
  void NotifyChange();
  absl::Status Refusal() const;

  const std::unique_ptr<Election> election_;
  const std::string name_;
  const SessionFactory begin_;
  const StandBy stand_by_;

  std::mutex transition_mutex_;  // Held while a session may begin or end. Taken before `mutex_`.
  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  std::condition_variable_any wakeup_;  // Wakes the controller's thread.
  // Only the controller's thread writes these two, and it alone reads them without the mutex.
  std::unique_ptr<LeaderSession> session_;
  LeadershipId leadership_ = LeadershipId::kNone;
  std::list<SessionUser> users_;
  std::function<void(bool)> on_lead_change_ = [](bool) {};
  bool leads_ = false;
  bool has_update_ = false;
  bool closed_ = false;
  Term term_;
  uint64_t changes_ = 0;
  Clock::time_point last_poll_ = Clock::now();

  // Only the controller's thread uses these.
  absl::Status failure_;
  Clock::time_point last_quorum_ = Clock::now();
  bool logged_no_quorum_ = false;
  std::optional<CandidateId> logged_leader_;
  std::jthread thread_;
};

}  // namespace ualink
