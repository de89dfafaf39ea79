// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "daemon/manager/southbound/dialects.h"

namespace ualink::switches {

// One stretch of contact with a switch: its election ID, and the gaps that it turns out to have.
class Session {
 public:
  Session(std::unique_ptr<Connection> connection, Term term);

  // Reports until the connection fails.
  absl::Status Follow(const Access& access, bool claim, Dialect::OnReport on_report);
  // One at a time, beside Follow(), and only after the whole report.
  absl::Status Write(TableDelta delta);
  bool superseded() const { return superseded_; }

  // Neither blocks. End() lets a Set in progress finish, if a new claim would not outrun it.
  void End();
  void Abort() { connection_->Cancel(); }

 private:
  absl::Status Claim();
  absl::Status Set(const Connection::BuildSet& build, Term term, uint64_t attempt);
  absl::Status Send(TableDelta delta, Dialect::Forwarding forwarding);
  absl::Status SendWithOrWithoutAddresses(TableDelta delta);

  void Report(SwitchReport report);
  void Warn(std::string warning);
  void ReportLocked(SwitchReport report);

  const std::unique_ptr<Connection> connection_;
  const Term term_;
  const uint64_t attempt_;
  std::unique_ptr<Dialect> dialect_;
  std::atomic<bool> orders_sets_ = true;

  // Follow() has these until the whole report, and Write() from then on.
  bool claimed_ = false;
  bool superseded_ = false;
  bool takes_election_id_ = true;
  bool takes_addresses_ = true;
  // What the manager wants of a switch that takes none. They are reported as if it held them.
  std::set<MacKey> waived_;

  std::mutex reporting_;
  Dialect::OnReport on_report_;
  std::optional<SwitchIdentity> identity_;  // as the dialect gave it
  std::vector<std::string> warnings_;       // beyond the dialect's
};

}  // namespace ualink::switches
