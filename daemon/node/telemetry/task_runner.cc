// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/telemetry/task_runner.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/probe_schedule.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMaxTasks = 8;
constexpr int kMaxAcceleratorsInTask = 64;
constexpr int kMaxPathsOfAccelerator = 1024;
constexpr auto kAllReduceTimeout = 60s;

absl::Status OutOfRange() { return absl::InvalidArgumentError("the task is past a limit"); }

absl::Status NotAMember(uint32_t id) {
  return absl::FailedPreconditionError(fmt::format("accelerator {} is not in that vPod here", id));
}

}  // namespace

TaskRunner::~TaskRunner() {
  stopping_ = true;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, all_reduce] : all_reduces_) all_reduce->give_up = true;
  }
  running_.clear();
}

void TaskRunner::Start(tpb::Task task) {
  tpb::TaskResult result;
  result.set_id(task.id());
  running_.remove_if(
      [](const auto& done) { return done.wait_for(0s) == std::future_status::ready; });
  if (task.has_leave_all_reduce()) {
    LeaveAllReduce(task.leave_all_reduce());
    return reply_(std::move(result));
  }
  if (running_.size() >= kMaxTasks) {
    result.set_error(fmt::format("it is busy with {} other checks; try again", kMaxTasks));
    return reply_(std::move(result));
  }
  running_.push_back(
      std::async(std::launch::async, [this, task = std::move(task), result]() mutable {
        result.set_error(Printable(ToStd(Run(task, result).message())));
        reply_(std::move(result));
      }));
}

absl::Status TaskRunner::Run(const tpb::Task& task, tpb::TaskResult& result) {
  if (task.has_probe()) return Probe(task, result);
  if (task.has_join_all_reduce()) return JoinAllReduce(task, result);
  if (task.has_run_all_reduce()) return RunAllReduce(task.run_all_reduce(), result);
  return absl::UnimplementedError("its agent does not know this check; upgrade it");
}

absl::Status TaskRunner::Probe(const tpb::Task& task, tpb::TaskResult& result) {
  const uint32_t count = task.probe().count();
  if (count == 0 || count > kMaxProbeCount ||
      task.probe().accelerators_size() > kMaxAcceleratorsInTask) {
    return OutOfRange();
  }
  for (const tpb::AcceleratorPaths& desired : task.probe().accelerators()) {
    const auto node = state_.Get();
    const LocalDevice* device = node->FindMember(desired.accelerator_id(), VpodId(task.vpod_id()));
    if (!device) return NotAMember(desired.accelerator_id());
    if (desired.paths_size() > kMaxPathsOfAccelerator) return OutOfRange();
    std::vector<PathProbe> paths;
    for (const tpb::ProbedPath& path : desired.paths()) {
      const std::optional<PathProbe> probe = Decode(path);
      if (!probe) return OutOfRange();
      paths.push_back({.port = probe->port, .peer = probe->peer});
    }
    for (std::span rest(paths); !rest.empty();) {
      if (stopping_) return absl::CancelledError("its agent is stopping");
      const size_t size = std::min(rest.size(), Instruments::kMaxPathsInPing);
      RETURN_IF_ERROR(instruments_.Ping(device->guid, rest.first(size), count, kProbeTimeout));
      rest = rest.subspan(size);
    }
    tpb::AcceleratorPaths& probed = *result.add_probed();
    probed.set_accelerator_id(desired.accelerator_id());
    for (const PathProbe& path : paths) Encode(path, *probed.add_paths());
  }
  return absl::OkStatus();
}

absl::Status TaskRunner::JoinAllReduce(const tpb::Task& task, tpb::TaskResult& result) {
  const tpb::JoinAllReduce& request = task.join_all_reduce();
  const auto members = static_cast<size_t>(request.members_size());
  if (members < 2 || members > kMaxAccelerators || request.bytes() > kMaxAllReduceBytes ||
      request.bytes() < members * sizeof(float)) {
    return OutOfRange();
  }
  const VpodId vpod(task.vpod_id());
  const auto node = state_.Get();
  const auto all_reduce = std::make_shared<AllReduce>();
  // Held throughout, so that no two all-reduces take one accelerator.
  const std::lock_guard lock(mutex_);
  for (size_t index = 0; index < members; ++index) {
    const uint32_t id = request.members(static_cast<int>(index));
    const LocalDevice* device = node->FindMember(id, vpod);
    if (!device || all_reduce->members.contains(id)) continue;
    const auto has_it = [&](const auto& other) { return other.second->members.contains(id); };
    if (device->open_windows > 0 || std::ranges::any_of(all_reduces_, has_it)) {
      return absl::FailedPreconditionError(fmt::format("accelerator {} has a window open", id));
    }
    ASSIGN_OR_RETURN(
        all_reduce->members[id],
        instruments_.JoinAllReduce({device->config->id, vpod, index, members, request.bytes()}));
    (*result.mutable_handles())[id] = all_reduce->members[id]->handle();
  }
  if (all_reduce->members.empty())
    return absl::FailedPreconditionError("it holds no member of the vPod");
  all_reduce->expires = Clock::now() + kAllReduceTimeout;
  all_reduces_[task.id()] = all_reduce;
  return absl::OkStatus();
}

absl::Status TaskRunner::RunAllReduce(const tpb::RunAllReduce& request, tpb::TaskResult& result) {
  if (request.rounds() > kMaxAllReduceRounds) return OutOfRange();
  std::shared_ptr<AllReduce> all_reduce;
  {
    const std::lock_guard lock(mutex_);
    const auto found = all_reduces_.find(request.join_id());
    if (found == all_reduces_.end() || !found->second->expires || stopping_) {
      return absl::CancelledError("it was called off");
    }
    all_reduce = found->second;
    all_reduce->expires.reset();
  }
  std::vector<std::future<absl::StatusOr<std::chrono::nanoseconds>>> runs;
  for (const auto& [id, member] : all_reduce->members) {
    const auto next = request.next_handles().find(id);
    const std::string handle = next == request.next_handles().end() ? "" : next->second;
    runs.push_back(std::async(std::launch::async, [&, handle, member = member.get()] {
      auto elapsed = member->Run(handle, request.rounds(), all_reduce->give_up);
      if (!elapsed.ok()) all_reduce->give_up = true;
      return elapsed;
    }));
  }
  absl::Status status;
  for (auto& run : runs) {
    const auto elapsed = run.get();
    // One failure cancels the other members, so report it rather than their cancellation.
    if (!elapsed.ok() && (status.ok() || absl::IsCancelled(status))) status = elapsed.status();
    if (elapsed.ok()) {
      result.set_elapsed_us(std::max<uint64_t>(result.elapsed_us(), *elapsed / 1us));
    }
  }
  LeaveAllReduce(request.join_id());
  return status;
}

void TaskRunner::LeaveAllReduce(uint64_t id) {
  const std::lock_guard lock(mutex_);
  if (const auto all_reduce = all_reduces_.extract(id)) all_reduce.mapped()->give_up = true;
}

void TaskRunner::Expire(Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  std::erase_if(all_reduces_, [&](const auto& all_reduce) {
    return all_reduce.second->expires.value_or(now) < now;
  });
}

}  // namespace ualink
