// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/monitor.h"

#include <algorithm>

#include "common/base/pause.h"
#include "daemon/manager/doctor/service.h"
#include "daemon/manager/telemetry/requests.h"

namespace ualink::doctor {
namespace {

constexpr Duration kShortestInterval = std::chrono::seconds(2);
// On a slow or starved host, diagnoses still take only a twentieth of the time.
constexpr int kPauseToCost = 20;
// But a process that was frozen in the middle of one has not been working.
constexpr Duration kLongestPause = std::chrono::minutes(2);
// Some findings come and go with time alone, such as that LLDP is overdue.
constexpr int kIntervalsWhenQuiet = 15;
constexpr Duration kTrialTimeout = std::chrono::seconds(10);

// Rises with each frame or probe that goes wrong anywhere.
uint64_t CountErrors(const RackTotals& totals) {
  uint64_t errors = 0;
  for (const auto& [slot, node] : totals.nodes) errors += node.probes_lost + node.frames.errors();
  for (const auto& [position, device] : totals.switches) errors += device.frames.errors();
  return errors;
}

tpb::Task TaskOf(const Snapshot& snapshot, const TrialPath& path) {
  tpb::Task task;
  task.set_vpod_id(snapshot.vpods.at(snapshot.accelerators.at(path.from)->vpod)->id.value());
  task.mutable_probe()->set_count(kTrialProbes);
  tpb::AcceleratorPaths& paths = *task.mutable_probe()->add_accelerators();
  paths.set_accelerator_id(path.from.value());
  Encode(path.suspect, *paths.add_paths());
  if (path.control) Encode(*path.control, *paths.add_paths());
  return task;
}

// An answer that does not fit leaves the path with no probe sent, which proves nothing.
void TakeAnswer(const tpb::TaskResult& result, TrialPath& path) {
  if (result.probed().empty()) return;
  for (const tpb::ProbedPath& probed : result.probed(0).paths()) {
    const std::optional<PathProbe> probe = Decode(probed);
    if (!probe || probe->peer != path.suspect.peer) continue;
    if (probe->port == path.suspect.port) path.suspect = *probe;
    if (path.control && probe->port == path.control->port) path.control = probe;
  }
}

// Each node probes one path at a time, which leaves it room for the operator's own checks.
void RunTrial(NodeTasks& nodes, const std::stop_token& stop, const Snapshot& snapshot,
              std::vector<TrialPath>& paths) {
  std::vector<TrialPath*> left;
  for (TrialPath& path : paths) left.push_back(&path);
  while (!left.empty() && !stop.stop_requested()) {
    std::map<NodeSlot, TrialPath*> batch;
    std::erase_if(left, [&](TrialPath* path) {
      return batch.emplace(snapshot.accelerators.at(path->from)->node, path).second;
    });
    std::map<NodeSlot, tpb::Task> tasks;
    for (const auto& [node, path] : batch) tasks[node] = TaskOf(snapshot, *path);
    const WaitLimit limit{std::chrono::steady_clock::now() + kTrialTimeout,
                          [&] { return stop.stop_requested(); }};
    for (const auto& [node, answer] : RunOnNodes(nodes, tasks, limit)) {
      if (answer.ok()) TakeAnswer(*answer, *batch.at(node));
    }
  }
}

}  // namespace

Monitor::Monitor(Manager& manager, TelemetryHub& hub, NodeTasks& nodes)
    : manager_(manager),
      hub_(hub),
      nodes_(nodes),
      tracker_(hub.now()),
      thread_(std::bind_front(&Monitor::Run, this)) {}

void Monitor::Run(const std::stop_token& stop) {
  // Not the snapshot itself, which would keep its memory.
  std::weak_ptr<const Snapshot> examined;
  uint64_t errors = 0;
  Time last;
  Duration cost{};
  while (Pause(std::clamp(kPauseToCost * std::exchange(cost, {}), kShortestInterval, kLongestPause),
               stop)) {
    const Duration interval = std::max(kShortestInterval, 2 * hub_.pacing().probe_interval);
    const Duration waited = hub_.now() - last;
    {
      const std::shared_ptr<const Snapshot> snapshot = hub_.snapshot();
      const bool changed = examined.lock() != snapshot;
      // Only measurements need the next probes. A part that has come back needs none.
      const bool may_be_mended = changed && !snapshot->findings.empty();
      if (waited < interval && !tracker_.undecided() && !may_be_mended) continue;
      const uint64_t errors_now = CountErrors(hub_.totals());
      const bool quiet = !changed && errors == errors_now && !tracker_.busy();
      if ((quiet && waited < kIntervalsWhenQuiet * interval) ||
          !tracker_.KnowsEnough(*snapshot, hub_.now()))
        continue;
      examined = snapshot;
      errors = errors_now;
    }
    last = hub_.now();
    cost = Examine(stop);
  }
}

Duration Monitor::Examine(const std::stop_token& stop) {
  const Time began = hub_.now();
  const auto [snapshot, diagnosis] = DiagnoseNow(hub_);
  const Duration cost = hub_.now() - began;
  const FindingChanges changes = tracker_.Update(snapshot, diagnosis, hub_.now(),
                                                 std::bind_front(RunTrial, std::ref(nodes_), stop));
  if (!changes.empty() && !stop.stop_requested()) manager_.UpdateFindings(changes);
  return cost;
}

}  // namespace ualink::doctor
