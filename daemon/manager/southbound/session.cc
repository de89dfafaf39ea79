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

// The switch heard an idle Set, whether or not it liked it.
bool WasHeard(const absl::Status& status) {
  return status.ok() || absl::IsUnimplemented(status) || absl::IsInvalidArgument(status) ||
         absl::IsFailedPrecondition(status) || absl::IsNotFound(status) || absl::IsUnknown(status);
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

absl::Status Session::Follow(const Access& access, bool claim, Dialect::OnReport on_report) {
  on_report_ = std::move(on_report);
  ASSIGN_OR_RETURN(dialect_, Greet(*connection_, access));
  orders_sets_ = dialect_->traits().orders_sets;
  std::optional<Term> term_before_claim;
  if (claim) {
    // Our own claim hides the term that the switch had seen.
    ASSIGN_OR_RETURN(term_before_claim, dialect_->ReadTerm());
    const absl::Status claimed = Claim();
    superseded_ = absl::IsPermissionDenied(claimed);
    if (!superseded_) RETURN_IF_ERROR(claimed);
  }
  return dialect_->Follow([this, term_before_claim](SwitchReport report) {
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
  if (dialect_->traits().has_no_gaps) return Send(std::move(delta), Dialect::Forwarding::kStatic);
  if (!claimed_) RETURN_IF_ERROR(Claim());
  return SendWithOrWithoutAddresses(std::move(delta));
}

void Session::End() {
  if (orders_sets_) return Abort();
  connection_->CancelAllButSets();
}

absl::Status Session::Claim() {
  const auto no_op = [this](gnmi::SetRequest& request) { request = dialect_->IdleSet(); };
  absl::Status status = Set(no_op, term_, attempt_);
  if (!WasHeard(status)) return status;
  if (!dialect_->traits().has_no_gaps) {
    // A switch that does not arbitrate may just ignore the ID. Only a stale one tells them apart.
    absl::Status stale = Set(no_op, Term(0), 0);
    if (!absl::IsPermissionDenied(stale)) {
      if (!WasHeard(stale)) return stale;
      takes_election_id_ = !absl::IsUnimplemented(status);
      Warn("has no master arbitration, so it would take an old manager's writes");
    }
  }
  claimed_ = true;
  return absl::OkStatus();
}

absl::Status Session::Set(const Connection::BuildSet& build, Term term, uint64_t attempt) {
  return connection_->Set([&](gnmi::SetRequest& request) {
    build(request);
    if (!takes_election_id_) return;
    auto& id = *request.add_extension()->mutable_master_arbitration()->mutable_election_id();
    id.set_high(term.value());
    id.set_low(attempt);
  });
}

absl::Status Session::Send(TableDelta delta, Dialect::Forwarding forwarding) {
  return dialect_->Write(std::move(delta), forwarding, [this](const Connection::BuildSet& build) {
    return Set(build, term_, attempt_);
  });
}

// VLANs keep the vPods apart. Without static addresses a switch still forwards, by learning.
absl::Status Session::SendWithOrWithoutAddresses(TableDelta delta) {
  absl::Status refusal;
  if (takes_addresses_) {
    refusal = Send(delta, Dialect::Forwarding::kStatic);
    if (!absl::IsUnimplemented(refusal)) return refusal;
  }
  Addresses waived;
  MoveIf(delta.static_macs, waived,
         [&](const auto& entry) { return entry.second || waived_.contains(entry.first); });
  RETURN_IF_ERROR(Send(std::move(delta), Dialect::Forwarding::kLearnt));
  if (waived.empty()) return absl::OkStatus();

  if (std::exchange(takes_addresses_, false)) {
    Warn(fmt::format("takes no static addresses, so it forwards by learning ({})", refusal));
  }
  for (const auto& [key, port] : waived) {
    if (port) {
      waived_.insert(key);
    } else {
      waived_.erase(key);
    }
  }
  Report({.tables = {.static_macs = std::move(waived)}});
  return absl::OkStatus();
}

void Session::Report(SwitchReport report) {
  const std::lock_guard lock(reporting_);
  if (report.identity && std::exchange(identity_, report.identity) == report.identity) {
    report.identity.reset();
  }
  if (report.identity || !report.ports.empty() || !report.tables.empty()) {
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
