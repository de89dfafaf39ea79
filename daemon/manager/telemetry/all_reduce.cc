// SPDX-License-Identifier: Apache-2.0
// CheckAllReduce: has the members of a vPod run a checked all-reduce.
#include <atomic>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/refusal.h"
#include "daemon/manager/telemetry/requests.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kDefaultAllReduceBytes = 64 << 10;
constexpr uint64_t kElementBytes = sizeof(float);
constexpr auto kLeaveTimeout = 2s;

// One all-reduce: each node joins, learns its members' next windows, and runs.
class AllReduce {
 public:
  AllReduce(const Snapshot& snapshot, const VpodView& vpod, NodeTasks& nodes)
      : snapshot_(snapshot),
        members_(vpod.accelerators.begin(), vpod.accelerators.end()),
        nodes_(nodes) {
    base_task_.set_vpod_id(vpod.id.value());
  }

  const NodeAnswers& Join(uint64_t bytes, const WaitLimit& limit) {
    tpb::Task task = base_task_;
    task.mutable_join_all_reduce()->set_bytes(bytes);
    for (const AcceleratorId id : members_) task.mutable_join_all_reduce()->add_members(id.value());
    std::map<NodeSlot, tpb::Task> tasks;
    for (const AcceleratorId id : members_) tasks.try_emplace(NodeOf(id), task);
    joined_ = RunOnNodes(nodes_, tasks, limit);
    for (const AcceleratorId id : members_) {
      auto& answer = joined_.at(NodeOf(id));
      if (answer.ok() && !answer->handles().contains(id.value())) {
        answer = absl::NotFoundError(fmt::format("accelerator {} is not in that vPod there", id));
      }
    }
    return joined_;
  }

  // Only after every node has joined.
  NodeAnswers Run(uint32_t rounds, const WaitLimit& limit) {
    std::map<NodeSlot, tpb::Task> tasks;
    for (size_t index = 0; index < members_.size(); ++index) {
      const AcceleratorId id = members_[index];
      const AcceleratorId next = members_[(index + 1) % members_.size()];
      tpb::RunAllReduce& run =
          *tasks.try_emplace(NodeOf(id), base_task_).first->second.mutable_run_all_reduce();
      run.set_join_id(joined_.at(NodeOf(id))->id());
      run.set_rounds(rounds);
      (*run.mutable_next_handles())[id.value()] =
          joined_.at(NodeOf(next))->handles().at(next.value());
    }
    // The others would wait for the failed node for ever.
    return RunOnNodes(nodes_, tasks, limit, [&] { Leave(); });
  }

  void Leave() {
    if (left_.exchange(true)) return;
    std::map<NodeSlot, tpb::Task> tasks;
    for (const auto& [node, answer] : joined_) {
      if (answer.ok())
        tasks.try_emplace(node, base_task_).first->second.set_leave_all_reduce(answer->id());
    }
    RunOnNodes(nodes_, tasks,
               {std::chrono::steady_clock::now() + kLeaveTimeout, [] { return false; }});
  }

 private:
  NodeSlot NodeOf(AcceleratorId id) const { return snapshot_.accelerators.at(id)->node; }

  const Snapshot& snapshot_;
  const std::vector<AcceleratorId> members_;
  NodeTasks& nodes_;
  tpb::Task base_task_;
  NodeAnswers joined_;
  std::atomic<bool> left_ = false;
};

}  // namespace

absl::StatusOr<tpb::CheckAllReduceResponse> CheckAllReduce(
    const Snapshot& snapshot, NodeTasks& nodes, const tpb::CheckAllReduceRequest& request,
    const WaitLimit& limit) {
  if (request.bytes() > kMaxAllReduceBytes || request.rounds() > kMaxAllReduceRounds) {
    return Refuse(Reason::kInvalidRequest,
                  fmt::format("an all-reduce has at most {} bytes and {} rounds; ask for less",
                              kMaxAllReduceBytes, kMaxAllReduceRounds));
  }
  ASSIGN_OR_RETURN(const VpodView* vpod, FindVpodToCheck(snapshot, request.vpod()));
  if (vpod->open_windows > 0) {
    return Refuse(Reason::kVpodBusy,
                  fmt::format("vpod {}: programs have windows open; check it when they have ended",
                              Quoted(request.vpod())));
  }
  tpb::CheckAllReduceResponse response;
  response.set_members(static_cast<uint32_t>(vpod->accelerators.size()));
  response.set_rounds(std::max(request.rounds(), 1U));
  const uint64_t elements =
      (request.bytes() ? request.bytes() : kDefaultAllReduceBytes) / kElementBytes;
  response.set_bytes(std::max<uint64_t>(elements, response.members()) * kElementBytes);

  AllReduce all_reduce(snapshot, *vpod, nodes);
  std::vector<std::string> failures = Failures(snapshot, all_reduce.Join(response.bytes(), limit));
  uint64_t elapsed_us = 0;
  if (failures.empty()) {
    const NodeAnswers answers = all_reduce.Run(response.rounds(), limit);
    failures = Failures(snapshot, answers);
    for (const auto& [node, answer] : answers) {
      if (answer.ok()) elapsed_us = std::max(elapsed_us, answer->elapsed_us());
    }
  }
  if (!failures.empty()) all_reduce.Leave();
  response.set_passed(failures.empty());
  response.mutable_failures()->Add(failures.begin(), failures.end());
  if (failures.empty() && elapsed_us > 0) {
    *response.mutable_elapsed() =
        ToProto(std::chrono::microseconds(std::min<uint64_t>(elapsed_us, 24h / 1us)));
  }
  return response;
}

}  // namespace ualink
