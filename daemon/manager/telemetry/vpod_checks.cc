// SPDX-License-Identifier: Apache-2.0
// What the checks of a vPod share.
#include <future>

#include "common/base/text.h"
#include "common/domain/refusal.h"
#include "daemon/fabric/plan/change.h"
#include "daemon/manager/telemetry/requests.h"

namespace ualink {

absl::StatusOr<const VpodView*> FindVpodToCheck(const Snapshot& snapshot, const std::string& name) {
  const auto found = snapshot.vpods.find(name);
  if (found == snapshot.vpods.end()) return NoSuchVpod(name);
  const VpodView& vpod = *found->second;
  if (vpod.state != VpodState::kReady) {
    return Refuse(Reason::kAcceleratorUnavailable,
                  fmt::format("vpod {}: not ready; see `ualctl vpod show {}`", Quoted(name), name));
  }
  if (vpod.accelerators.size() < 2) {
    return Refuse(Reason::kInvalidRequest,
                  fmt::format("vpod {}: a check needs two members; add one", Quoted(name)));
  }
  return &vpod;
}

NodeAnswers RunOnNodes(NodeTasks& nodes, const std::map<NodeSlot, tpb::Task>& tasks,
                       const WaitLimit& limit, const std::function<void()>& on_failure) {
  std::map<NodeSlot, std::future<absl::StatusOr<tpb::TaskResult>>> asked;
  for (const auto& task : tasks) {
    asked[task.first] = std::async(std::launch::async, [&] {
      auto answer = nodes.RunTask(task.first, task.second, limit);
      if (!answer.ok() && on_failure) on_failure();
      return answer;
    });
  }
  NodeAnswers answers;
  for (auto& [node, answer] : asked) answers.emplace(node, answer.get());
  return answers;
}

std::vector<std::string> Failures(const Snapshot& snapshot, const NodeAnswers& answers) {
  std::vector<std::string> lines;
  for (const auto& [node, answer] : answers) {
    if (answer.ok()) continue;
    lines.push_back(fmt::format("{}: {}", snapshot.nodes.at(node)->name, answer.status()));
  }
  return lines;
}

}  // namespace ualink
