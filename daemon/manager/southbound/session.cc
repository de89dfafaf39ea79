// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/southbound/session.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::switches {
namespace {

using Addresses = decltype(TableDelta::static_macs);

// One count for all drivers, so that a switch that is dialled again sees a higher ID too.
uint64_t NextAttempt() {
  static std::atomic<uint64_t> attempts = 0;
  return ++attempts;
}

// Whether a no-op Set got past arbitration. The switch may still have refused its content.
bool PassedArbitration(const absl::Status& status) {
  return status.ok() || IsRefusal(status) || absl::IsFailedPrecondition(status);
}

template <typename Predicate>
void MoveIf(Addresses& from, Addresses& to, Predicate moves) {
  for (auto entry = from.begin(); entry != from.end();) {
    const auto current = entry++;
    if (moves(*current)) to.insert(from.extract(current));
  }
}

}  // namespace

Session::Session(std::unique_ptr<Connection> connection, Term term)
    : connection_(std::move(connection)), term_(term), attempt_(NextAttempt()) {}

absl::Status Session::StreamReports(const Access& access, bool claim, Dialect::OnReport on_report) {
  on_report_ = std::move(on_report);
  ASSIGN_OR_RETURN(dialect_, NegotiateDialect(*connection_, access));
  serializes_sets_ = dialect_->traits().serializes_sets;
  std::optional<Term> term_before_claim;
  if (claim) {
    // Read the term first, because the claim replaces it with ours.
    ASSIGN_OR_RETURN(term_before_claim, dialect_->ReadTerm());
    const absl::Status claimed = Claim();
    superseded_ = absl::IsPermissionDenied(claimed);
    if (!superseded_) RETURN_IF_ERROR(claimed);
  }
  return dialect_->StreamReports([this, term_before_claim](SwitchReport report) {
    if (report.whole) {
      report.superseded = superseded_;
      if (term_before_claim && !superseded_ && report.term == term_) {
        report.term = term_before_claim;
      }
    }
    Report(std::move(report));
  });
}

absl::Status Session::Write(TableDelta delta) {
  if (dialect_->traits().skip_feature_probes) return Send(std::move(delta));
  if (!claimed_) RETURN_IF_ERROR(Claim());
  return SendWithOrWithoutAddresses(std::move(delta));
}

void Session::End() {
  if (serializes_sets_) return Abort();
  connection_->CancelAllButSets();
}

absl::Status Session::Claim() {
  const auto no_op = [this](gnmi::SetRequest& request) { request = dialect_->NoOpSet(); };
  absl::Status status = Set(no_op, term_, attempt_);
  if (!PassedArbitration(status)) return status;
  if (!dialect_->traits().skip_feature_probes) {
    // A switch without arbitration may just ignore the ID, so check that it refuses a stale one.
    absl::Status stale = Set(no_op, Term(0), 0);
    if (!absl::IsPermissionDenied(stale)) {
      if (!PassedArbitration(stale)) return stale;
      supports_election_id_ = !absl::IsUnimplemented(status);
      Warn("has no master arbitration, so it would take an old manager's writes");
    }
  }
  claimed_ = true;
  return absl::OkStatus();
}

absl::Status Session::Set(const Connection::BuildSet& build, Term term, uint64_t attempt) {
  return connection_->Set([&](gnmi::SetRequest& request) {
    build(request);
    if (!supports_election_id_) return;
    auto& id = *request.add_extension()->mutable_master_arbitration()->mutable_election_id();
    id.set_high(term.value());
    id.set_low(attempt);
  });
}

absl::Status Session::Send(TableDelta delta) {
  return dialect_->Write(std::move(delta), [this](const Connection::BuildSet& build) {
    return Set(build, term_, attempt_);
  });
}

// VLANs keep the vPods apart. Without static addresses a switch still forwards, by learning.
absl::Status Session::SendWithOrWithoutAddresses(TableDelta delta) {
  absl::Status refusal;
  if (supports_static_macs_) {
    refusal = Send(delta);
    if (!absl::IsUnimplemented(refusal)) return refusal;
  }
  Addresses skipped_macs;
  MoveIf(delta.static_macs, skipped_macs,
         [&](const auto& entry) { return entry.second || skipped_macs_.contains(entry.first); });
  RETURN_IF_ERROR(Send(std::move(delta)));
  if (skipped_macs.empty()) return absl::OkStatus();

  if (std::exchange(supports_static_macs_, false)) {
    Warn(fmt::format("takes no static addresses, so it forwards by learning ({})", refusal));
  }
  for (const auto& [key, port] : skipped_macs) {
    if (port) {
      skipped_macs_.insert(key);
    } else {
      skipped_macs_.erase(key);
    }
  }
  Report({.tables = {.static_macs = std::move(skipped_macs)}});
  return absl::OkStatus();
}

void Session::Report(SwitchReport report) {
  const std::lock_guard lock(reporting_);
  if (report.identity && std::exchange(identity_, report.identity) == report.identity) {
    report.identity.reset();
  }
  if (report.identity || !report.ports.empty() || !report.tables.empty() || report.progress) {
    ReportLocked(std::move(report));
  }
}

void Session::Warn(std::string warning) {
  const std::lock_guard lock(reporting_);
  warnings_.push_back(std::move(warning));
  if (identity_) ReportLocked({.identity = identity_});
}

void Session::ReportLocked(SwitchReport report) {
  if (report.identity) std::ranges::copy(warnings_, std::back_inserter(report.identity->warnings));
  on_report_(std::move(report));
}

}  // namespace ualink::switches
