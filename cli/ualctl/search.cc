// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/search.h"

#include <algorithm>

#include "cli/ualctl/client.h"
#include "common/base/text.h"
#include "common/net/rpc/metadata.h"

namespace ualink::ctl {
namespace {

// Enough for etcd and then the managers to elect, as when one machine held both leaders.
constexpr absl::Duration kElectionTimeout = absl::Seconds(10);
constexpr absl::Duration kStaleAfter = absl::Seconds(3);

bool NamesLeader(const absl::Status& status) {
  return status.GetPayload(rpc::kLeaderKey).has_value();
}

std::string NextStep(std::string_view cause, bool has_context) {
  // The cause already names a next step.
  if (cause.find("; ") != cause.npos) return "";
  if (cause == "Permission denied") return "; run as a user who may open that socket, such as root";
  return has_context ? "; start ualfmd, or correct the context"
                     : "; start ualfmd, or give its address with --server";
}

}  // namespace

void Search::RecordFailure(size_t manager, absl::Status failure) {
  began_ = std::min(began_, absl::Now());
  failures_[manager] = std::move(failure);
}

bool Search::accepts_stale() const { return absl::Now() - began_ > kStaleAfter; }

const absl::Status* Search::Refusal() const {
  const absl::Status* best = nullptr;
  for (const auto& [manager, failure] : failures_) {
    if (!ErrorReason(failure).empty() && (!best || NamesLeader(failure))) best = &failure;
  }
  return best;
}

std::optional<absl::Status> Search::GiveUp(bool wait_for_manager) const {
  const auto is_lasting = [](const auto& entry) { return absl::IsUnauthenticated(entry.second); };
  const bool has_tried_all = failures_.size() == managers_.size();
  if (has_tried_all && std::ranges::all_of(failures_, is_lasting)) return Unreachable();
  if (wait_for_manager) return std::nullopt;
  const absl::Status* refusal = Refusal();
  if (refusal == nullptr) return has_tried_all ? std::optional(Unreachable()) : std::nullopt;
  const bool is_in_vain = managers_.size() == 1 && NamesLeader(*refusal);
  if (is_in_vain || absl::Now() - began_ > kElectionTimeout) return NoLeader();
  return std::nullopt;
}

absl::Status Search::TimedOut(bool wait_for_manager, absl::Duration timeout) const {
  const std::string after = absl::FormatDuration(timeout);
  if (Refusal() != nullptr) {
    if (!wait_for_manager) return NoLeader();
    return absl::DeadlineExceededError(fmt::format("timed out after {}: {}", after, NoLeader()));
  }
  std::vector<std::string> addresses;
  for (const Address& manager : managers_) addresses.push_back(manager.text);
  return absl::DeadlineExceededError(fmt::format(
      "timed out after {}: no answer from the manager at {}{}; check that ualfmd is running, or "
      "raise --timeout",
      after, fmt::join(addresses, " or "),
      failures_.empty() ? "" : fmt::format(" ({})", failures_.begin()->second)));
}

absl::Status Search::Unreachable() const {
  std::vector<std::string> phrases;
  for (const auto& [manager, failure] : failures_) {
    phrases.push_back(fmt::format("at {}: {}", managers_[manager].text, failure));
  }
  const std::string_view last_cause = ToStd(failures_.rbegin()->second.message());
  return absl::UnavailableError(fmt::format("cannot reach the manager {}{}",
                                            fmt::join(phrases, ", or "),
                                            NextStep(last_cause, has_context_)));
}

absl::Status Search::NoLeader() const {
  std::string text(Refusal()->message());
  if (!NamesLeader(*Refusal())) return absl::UnavailableError(text);
  bool all_answer = failures_.size() == managers_.size();
  for (const auto& [manager, failure] : failures_) {
    if (!ErrorReason(failure).empty()) continue;
    text += fmt::format("; at {}: {}", managers_[manager].text, failure);
    all_answer = false;
  }
  return absl::UnavailableError(
      text + (all_answer ? "; give --server all the managers, with commas between"
                         : "; if the leader is down, try again after its lease"));
}

}  // namespace ualink::ctl
