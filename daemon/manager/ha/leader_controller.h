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

// Begins a tenure for each of the manager's wins, lends it to calls, and ends it when the lead is
// lost. Every method may be called from any thread.
class LeaderController {
 public:
  using Clock = std::chrono::steady_clock;
  using SessionFactory =
      std::function<absl::StatusOr<std::unique_ptr<LeaderSession>>(std::unique_ptr<Store>)>;

  struct Borrower {
    // Will do with the last leader's view while no quorum says who leads.
    bool accepts_stale = false;
    // When the tenure ends, it has a moment to finish.
    bool finishes = false;
    // Makes it give the tenure back soon.
    std::function<void()> cancel = [] {};
  };
  struct ServiceHandle {
    std::shared_ptr<LeaderSession> session;
    absl::Status doubt;  // Why it may be stale.
  };

  // A manager that is unopposed leads when this returns.
  static absl::StatusOr<std::unique_ptr<LeaderController>> Open(std::unique_ptr<Election> election,
                                                                Candidate self,
                                                                SessionFactory begin);
  ~LeaderController();

  // Frees the lead, and ends the calls. An error says why the manager could not lead, in which case
  // it has sent itself SIGTERM.
  absl::Status Close();

  // Calls `tell` now, and whenever the manager begins or ceases to take calls, until it is closed.
  void OnLead(std::function<void(bool)> tell);

  Election& election() { return *election_; }

  // An error is the call's refusal.
  absl::StatusOr<ServiceHandle> Borrow(Borrower borrower);
  // The term in which it takes calls now, if it does.
  std::optional<Term> Leading() const;

  // Waits a little for `done`, which it asks whenever the term or its own lead changes. An error
  // once the office is closed.
  absl::StatusOr<bool> Await(const std::function<bool()>& done) const;

  bool Responds(std::chrono::milliseconds patience);

 private:
  LeaderController(std::unique_ptr<Election> election, std::string name, SessionFactory begin);

  void Run(const std::stop_token& stop);
  absl::Status Follow();
  absl::Status BeginSession(Win win);
  void EndSession(std::string_view why);
  void Announce(const Standing& now);
  // These two need the mutex.
  void Changed();
  absl::Status Refusal() const;

  const std::unique_ptr<Election> election_;
  const std::string name_;
  const SessionFactory begin_;

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  std::condition_variable_any called_;  // For the thread that begins and ends tenures.
  // Only the office's thread writes these two, and it alone reads them without the mutex.
  std::unique_ptr<LeaderSession> session_;
  Win win_ = Win::kNone;
  std::list<Borrower> borrowers_;
  std::function<void(bool)> on_lead_ = [](bool) {};
  bool leads_ = false;
  bool news_ = false;
  bool closed_ = false;
  Term term_;
  uint64_t changes_ = 0;
  Clock::time_point last_turn_ = Clock::now();

  // For the office's thread.
  absl::Status failure_;
  Clock::time_point last_quorum_ = Clock::now();
  bool told_no_quorum_ = false;
  std::optional<CandidateId> told_leader_;
  std::jthread thread_;
};

}  // namespace ualink
