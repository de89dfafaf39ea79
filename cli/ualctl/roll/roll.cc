// SPDX-License-Identifier: Apache-2.0
// The steps that each part goes through.
#include "cli/ualctl/roll/roll.h"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "cli/ualctl/cells.h"
#include "cli/ualctl/doctor/interruption.h"
#include "cli/ualctl/doctor/trial_vpod.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/roll/exec.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;

constexpr absl::Duration kPollPeriod = absl::Milliseconds(500);
// How long one wait lasts before it is shown, and then between two lines about it.
constexpr absl::Duration kSayWaitEvery = absl::Seconds(10);
// A busy host loses a probe now and then, and a node that has just returned may not probe yet.
constexpr int kProbeAttempts = 3;
constexpr absl::Duration kProbePause = absl::Seconds(2);

}  // namespace

Roll::Roll(Client& client, RollOptions options, std::function<void(const std::string&)> say)
    : whole_(client),
      client_(client),
      options_(std::move(options)),
      say_(std::move(say)),
      drain_(client_) {}

absl::Status Roll::Run() {
  // A run that was killed as it probed has left its vPod. If `accept` has it, probes do without.
  TrialVpod(client_).CleanUpLeftovers(options_.take_over && drain_.owned()).IgnoreError();
  if (index_ > 0) Say(fmt::format("going on here, and skipping the {} before", index_));
  for (; index_ < parts_.size(); ++index_) {
    if (const absl::Status status = RollPart(); !status.ok()) return Stop(status);
  }
  return absl::OkStatus();
}

absl::Status Roll::RollPart() {
  Allow(options_.part_timeout);
  if (!drain_.owned()) progress_ = {};
  progress_.id = id_;
  progress_.host = HostName();
  progress_.processes = {getpid()};
  if (!progress_.command_done) {
    api::Status rack;
    RETURN_IF_ERROR(client_.Call(api::GetStatusRequest(), rack));
    progress_.revision = rack.revision();
  }
  RETURN_IF_ERROR(drain_.owned() ? drain_.Save(progress_) : Drain());
  if (progress_.command_done) {
    Say("the command has succeeded already");
  } else {
    RETURN_IF_ERROR(WaitUntil([&] { return Unconfirmed(); }));
    RETURN_IF_ERROR(RunCommand());
  }
  RETURN_IF_ERROR(AwaitReturn());
  RETURN_IF_ERROR(Probe());
  RETURN_IF_ERROR(drain_.Release(index_ + 1 < parts_.size() ? id_ : ""));
  parts_[index_].state = "done";
  RETURN_IF_ERROR(WaitUntil([&] { return Unconfirmed(); }));
  Say("in use again");
  return absl::OkStatus();
}

// The links that work now must work afterwards. One that is broken already stops no roll.
absl::Status Roll::Drain() {
  RETURN_IF_ERROR(CheckInterruption());
  ASSIGN_OR_RETURN(const PartState state, PartState::Fetch(client_, current().part));
  RETURN_IF_ERROR(CheckCanStart(state));
  ASSIGN_OR_RETURN(const PartProbe probe, ProbePart(client_, state));
  progress_.probed = probe.passed > 0;
  progress_.links =
      static_cast<uint32_t>(state.sound_links.size()) - (progress_.probed ? probe.failed : 0);
  RETURN_IF_ERROR(CheckInterruption());
  Say("draining " + Counted(progress_.links, "working link"));
  return drain_.Take(current().part, progress_);
}

absl::Status Roll::RunCommand() {
  ASSIGN_OR_RETURN(const PartState state, PartState::Fetch(client_, current().part));
  // Fails if the part has been undrained meanwhile, which would also have ended the wait.
  RETURN_IF_ERROR(drain_.Save(progress_));
  RETURN_IF_ERROR(CheckInterruption());
  Say("running the command");
  ASSIGN_OR_RETURN(const pid_t process,
                   StartRollCommand(options_.command, domain_, state, client_.target()));
  // It outlives a ualctl that is killed, and no second one may start beside it. If this cannot be
  // stored, the next change fails too.
  progress_.processes.push_back(process);
  drain_.Save(progress_).IgnoreError();
  const absl::Status ended = AwaitRollCommand(process, absl::Now() + client_.TimeLeft());
  if (!absl::IsDeadlineExceeded(ended)) progress_.processes.pop_back();
  RETURN_IF_ERROR(ended);
  progress_.command_done = true;
  return drain_.Save(progress_);
}

absl::StatusOr<std::string> Roll::Absent(const PartState& state) {
  if (!state.unreachable.empty()) return state.unreachable;
  if (state.sound_links.size() < progress_.links) {
    return fmt::format("{} of {} links work{}", state.sound_links.size(), progress_.links,
                       state.bad_link.empty() ? "" : " (" + state.bad_link + ")");
  }
  if (!options_.expect_restart) return std::string();
  ASSIGN_OR_RETURN(const std::string device, FindUnrestarted(client_, state, progress_.revision));
  return device.empty() ? "" : device + " has not restarted (--expect-restart)";
}

// A command such as `ssh $UALINK_PART reboot` ends before the part goes down, so the part has to
// stay back for a while.
absl::Status Roll::AwaitReturn() {
  Say("waiting until it is back");
  absl::Time back_since = absl::InfiniteFuture();
  return WaitUntil([&]() -> absl::StatusOr<std::string> {
    ASSIGN_OR_RETURN(const PartState state, PartState::Fetch(client_, current().part));
    ASSIGN_OR_RETURN(const std::string absent, Absent(state));
    back_since = absent.empty() ? std::min(back_since, absl::Now()) : absl::InfiniteFuture();
    if (!absent.empty()) return absent;
    // In a busy rack each new vPod makes it pending for a moment, so that restarts no timer.
    if (!state.pending.empty()) return state.pending;
    if (absl::Now() - back_since < options_.settle) {
      return fmt::format("it is back, and has to stay so for {} (--settle)",
                         absl::FormatDuration(options_.settle));
    }
    return Unconfirmed();
  });
}

absl::Status Roll::Probe() {
  for (int attempt = 1;; ++attempt) {
    ASSIGN_OR_RETURN(const PartState state, PartState::Fetch(client_, current().part));
    ASSIGN_OR_RETURN(const PartProbe probe, ProbePart(client_, state));
    // Nodes that could not probe before the command are not expected to after it.
    const bool counts = progress_.probed || probe.passed > 0;
    const size_t working = state.sound_links.size() - (counts ? probe.failed : 0);
    if (working >= progress_.links && state.unreachable.empty()) {
      parts_[index_].links = working;
      parts_[index_].probed_links = probe.passed;
      Say(fmt::format("back with {}; {}", Counted(working, "working link"),
                      probe.passed > 0 ? fmt::format("{} probed", probe.passed)
                                       : "not probed: " + probe.detail));
      return absl::OkStatus();
    }
    if (attempt == kProbeAttempts) {
      return absl::FailedPreconditionError(
          fmt::format("{} of {} links work ({})", working, progress_.links,
                      !state.unreachable.empty() ? state.unreachable
                      : probe.failed > 0         ? probe.detail
                                                 : state.bad_link));
    }
    absl::SleepFor(kProbePause);
    RETURN_IF_ERROR(CheckInterruption());
  }
}

absl::Status Roll::Stop(const absl::Status& cause) {
  const std::string name = current().part.name();
  const bool done = current().state == "done";
  if (!done) parts_[index_].state = "failed";
  if (drain_.owned()) {
    std::erase(progress_.processes, getpid());
    client_ = client_.WithTimeout(absl::Seconds(10));
    // If this fails, the next run finds that these processes have ended.
    drain_.Save(progress_).IgnoreError();
  }
  std::string next_step = "nothing is left to do";
  if (const size_t next = index_ + (done ? 1 : 0); next < parts_.size()) {
    next_step = options_.from.empty()
                    ? "to go on, repeat the roll, with --from " + parts_[next].part.name() +
                          " if you change it"
                    : "to go on, repeat the roll with --from " + parts_[next].part.name();
  }
  // The manager's refusals start with the part's name too.
  const std::string text(cause.message());
  return {absl::IsDeadlineExceeded(cause) ? cause.code() : absl::StatusCode::kAborted,
          fmt::format("{}{}; {}{}", text.starts_with(name + ": ") ? "" : name + ": ", text,
                      drain_.owned() ? "it stays drained; "
                      : done         ? "it is undrained; "
                                     : "",
                      next_step)};
}

absl::StatusOr<std::string> Roll::Unconfirmed() {
  api::WaitDrainRequest request;
  *request.mutable_part() = current().part;
  request.mutable_max_wait()->set_nanos(
      static_cast<int32_t>(absl::ToInt64Nanoseconds(kPollPeriod)));
  api::WaitDrainResponse response;
  RETURN_IF_ERROR(client_.Call(request, response));
  return SummariseConditions(ToRecord(response).at("pending"));
}

absl::Status Roll::WaitUntil(const std::function<absl::StatusOr<std::string>()>& lack) {
  std::string last;
  absl::Time said = absl::Now();
  while (true) {
    const absl::StatusOr<std::string> now = lack();
    if (absl::IsDeadlineExceeded(now.status()) && !last.empty()) {
      return absl::DeadlineExceededError("timed out: " + last);
    }
    if (!now.ok() || now->empty()) return now.status();
    RETURN_IF_ERROR(CheckInterruption());
    last = *now;
    if (absl::Now() - said >= kSayWaitEvery) {
      said = absl::Now();
      Say("still waiting: " + last);
    }
    absl::SleepFor(kPollPeriod);
  }
}

void Roll::Allow(absl::Duration time) {
  client_ = client_.WithTimeout(std::min(time, absl::Ceil(whole_.TimeLeft(), absl::Seconds(1))));
}

void Roll::Say(const std::string& what) const {
  say_(fmt::format("[{}/{}] {}: {}", index_ + 1, parts_.size(), current().part.name(), what));
}

}  // namespace ualink::ctl
