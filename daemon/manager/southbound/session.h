// SPDX-License-Identifier: Apache-2.0
//
// The part of driving a switch that is the same in every dialect.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "common/net/switches/dialects.h"

namespace ualink::switches {

// One connection to a switch, from login until it fails. The session claims the switch: it sends a
// Set with a new election ID, after which the switch refuses older sessions and managers. It also
// finds out whether the switch lacks arbitration or static MACs, does without them, and warns.
class Session {
 public:
  Session(std::unique_ptr<Connection> connection, Term term);

  // Reports until the connection fails.
  absl::Status StreamReports(const Access& access, bool claim, Dialect::OnReport on_report);
  // One at a time, beside StreamReports(), and only after the whole report.
  absl::Status Write(TableDelta delta);
  bool superseded() const { return superseded_; }

  // Neither blocks. Abort() cancels every call. End() lets a Set in progress finish if the switch
  // could otherwise apply it after the next session's claim.
  void End();
  void Abort() { connection_->Cancel(); }

 private:
  absl::Status Claim();
  absl::Status Set(const Connection::BuildSet& build, Term term, uint64_t attempt);
  absl::Status Send(TableDelta delta);
  absl::Status SendWithOrWithoutAddresses(TableDelta delta);

  void Report(SwitchReport report);
  void Warn(std::string warning);
  void ReportLocked(SwitchReport report);

  const std::unique_ptr<Connection> connection_;
  const Term term_;
  const uint64_t attempt_;
  std::unique_ptr<Dialect> dialect_;
  std::atomic<bool> serializes_sets_ = true;

  // No lock: only StreamReports() uses these until the whole report, and only Write() from then on.
  bool claimed_ = false;
  bool superseded_ = false;
  bool supports_election_id_ = true;
  bool supports_static_macs_ = true;
  // The static MACs that were left out because the switch supports none. They are reported as
  // present, so that the manager does not keep writing them.
  std::set<MacKey> skipped_macs_;

  std::mutex reporting_;
  Dialect::OnReport on_report_;
  std::optional<SwitchIdentity> identity_;  // as the dialect gave it
  std::vector<std::string> warnings_;       // added to those of the dialect
};

}  // namespace ualink::switches
