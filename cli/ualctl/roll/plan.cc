// SPDX-License-Identifier: Apache-2.0
// Which parts a roll takes, where it starts, and what keeps it from starting.
#include <algorithm>
#include <set>

#include "cli/ualctl/roll/roll.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/fingerprint.h"
#include "common/domain/host_list.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;

// parts.size() if none has that name.
size_t IndexOf(const std::vector<RolledPart>& parts, const std::string& name) {
  const auto has_name = [&](const RolledPart& one) { return one.part.name() == name; };
  return std::ranges::find_if(parts, has_name) - parts.begin();
}

}  // namespace

absl::Status Roll::Plan() {
  Allow(absl::Seconds(30));
  client_.RefuseStale();
  api::Status rack;
  RETURN_IF_ERROR(client_.Call(api::GetStatusRequest(), rack));
  if (std::ranges::count(rack.capabilities(), "drain-reason") == 0) {
    return absl::UnimplementedError(
        "this manager keeps no reason with a drain, which a roll needs; upgrade ualfmd");
  }
  domain_ = rack.domain();
  Allow(options_.part_timeout);
  RETURN_IF_ERROR(ChooseParts());
  RETURN_IF_ERROR(ChooseStart(RollDrain::Find(rack)));
  for (size_t i = 0; i < index_; ++i) parts_[i].state = "skipped";
  // The drain that is left would count against each of the others.
  return drain_.owned() ? absl::OkStatus() : CheckAllCanStart();
}

absl::Status Roll::ChooseParts() {
  ASSIGN_OR_RETURN(const std::vector<api::Part> all, ListParts(client_, options_.kind));
  const std::set<std::string> only(options_.only.begin(), options_.only.end());
  for (const api::Part& part : all) {
    if (only.empty() || only.contains(part.name())) parts_.push_back({part});
  }
  for (const std::string& name : only) {
    if (IndexOf(parts_, name) < parts_.size()) continue;
    return absl::NotFoundError(
        fmt::format("{0} {1}: not found; see ualctl {0} list", options_.noun, Quoted(name)));
  }
  if (parts_.empty()) {
    return absl::NotFoundError(
        fmt::format("the manager knows no {} yet; see ualctl status", options_.noun));
  }
  id_ = fmt::format("{:08x}",
                    static_cast<uint32_t>(Fingerprint(fmt::format(
                        "{} {}\n{}", options_.noun, fmt::join(only, ","), options_.command))));
  return absl::OkStatus();
}

absl::Status Roll::CheckStopped(const RollProgress& earlier, const std::string& part) const {
  if (earlier.host == HostName()) {
    if (const std::optional<pid_t> process = earlier.LiveProcess()) {
      return absl::FailedPreconditionError(fmt::format(
          "a roll or its command is still at work on {}, as process {}; wait for it to end", part,
          *process));
    }
  } else if (!earlier.processes.empty() && !options_.take_over) {
    return absl::FailedPreconditionError(
        fmt::format("a roll may still be at work on {}, as process {} on {}; wait for it, or if it "
                    "has ended, repeat with --take-over",
                    part, earlier.processes.back(), earlier.host));
  }
  return absl::OkStatus();
}

absl::Status Roll::ChooseStart(const api::DrainedPart* left) {
  if (!options_.from.empty()) {
    index_ = IndexOf(parts_, options_.from);
    if (index_ == parts_.size()) {
      return absl::NotFoundError(
          fmt::format("--from {}: it is not among the parts to roll; see "
                      "ualctl {} list",
                      Quoted(options_.from), options_.noun));
    }
  }
  if (left == nullptr) {
    if (!options_.from.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::string last, drain_.LastReleased(id_));
    if (const size_t next = IndexOf(parts_, last) + 1; next < parts_.size()) index_ = next;
    return absl::OkStatus();
  }

  const std::string& name = left->part().name();
  progress_ = RollProgress::FromReason(left->reason()).value();
  RETURN_IF_ERROR(CheckStopped(progress_, name));
  const size_t stopped_at =
      left->part().kind() == options_.kind ? IndexOf(parts_, name) : parts_.size();
  // Another command has not run on the earlier parts, so it skips them only if it is told to.
  const bool same = progress_.id == id_;
  if (same && options_.from.empty() && stopped_at < parts_.size()) index_ = stopped_at;
  if (index_ != stopped_at) {
    return absl::FailedPreconditionError(fmt::format(
        "an earlier roll has left {} drained; {}, or undrain it", name,
        stopped_at < parts_.size() ? "go on there with --from " + name : "finish that roll"));
  }
  progress_.command_done &= same;
  drain_.Adopt(*left);
  return absl::OkStatus();
}

absl::Status Roll::CheckCanStart(const PartState& state) {
  if (state.drained) {
    return absl::FailedPreconditionError(fmt::format(
        "{} is drained already, wholly or in part; see ualctl drain list", state.part.name()));
  }
  if (!state.unreachable.empty()) return absl::FailedPreconditionError(state.unreachable);
  return drain_.DryRun(state.part);
}

absl::Status Roll::CheckAllCanStart() {
  absl::Status first;
  std::vector<std::string> possible;
  for (const RolledPart& one : parts().subspan(index_)) {
    ASSIGN_OR_RETURN(const PartState state, PartState::Fetch(client_, one.part));
    const absl::Status status = CheckCanStart(state);
    if (status.ok()) possible.push_back(one.part.name());
    first.Update(status);
  }
  if (first.ok() || possible.empty()) return first;
  return {first.code(),
          fmt::format("{}; --only '{}' rolls those that can be", first, FormatHostList(possible))};
}

}  // namespace ualink::ctl
