// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/events.h"

namespace ualink {
namespace {

template <typename Key, typename View>
const View* Find(const std::map<Key, std::shared_ptr<const View>>& views, const Key& key) {
  const auto found = views.find(key);
  return found == views.end() ? nullptr : found->second.get();
}

void ReportDevice(Effects& effects, const DeviceView* before, const DeviceView* after) {
  if (!after) return;
  const bool was_lost = before && before->state == DeviceState::kUnreachable;
  const bool is_lost = after->state == DeviceState::kUnreachable;
  if (is_lost && !was_lost) {
    effects.Report({EventKind::kDeviceUnreachable, true,
                    fmt::format("{} is unreachable: {}", after->name, after->detail)});
  } else if (was_lost && !is_lost) {
    effects.Report(
        {EventKind::kDeviceReturned, false, fmt::format("{} answers again", after->name)});
  }
}

void ReportVpod(Effects& effects, const VpodView* before, const VpodView& after) {
  // Unknown health is the news of a silent node, or only of a manager that has just started.
  if (after.state != VpodState::kReady || after.health == VpodHealth::kUnknown) return;
  if (before && before->state == after.state && before->health == after.health) return;
  const bool healthy = after.health == VpodHealth::kHealthy;
  effects.Report({EventKind::kVpodHealth, !healthy,
                  fmt::format("vpod {} is ready{}{}", after.record.name,
                              healthy ? " and healthy" : ", but ", after.detail)});
}

}  // namespace

void ReportChanges(const Model& model, const Snapshot& before, const Snapshot& after) {
  Effects& effects = model.effects;
  if (before.writes_held.empty() != after.writes_held.empty()) {
    effects.Report(
        after.writes_held.empty()
            ? Event{EventKind::kWritesResumed, false, "writing to devices again"}
            : Event{EventKind::kWritesHeld, true, "writing to no device: " + after.writes_held});
  }
  for (NodeSlot slot : model.touched.nodes) {
    ReportDevice(effects, Find(before.nodes, slot), Find(after.nodes, slot));
  }
  for (SwitchPosition position : model.touched.switches) {
    ReportDevice(effects, Find(before.switches, position), Find(after.switches, position));
  }
  for (const auto& [name, view] : before.vpods) {
    if (!after.vpods.contains(name))
      effects.Report({EventKind::kVpodGone, false, fmt::format("vpod {} is gone", name)});
  }
  for (const auto& [name, view] : after.vpods) ReportVpod(effects, Find(before.vpods, name), *view);
  if (after.settled() && !before.settled()) {
    effects.Report(
        {EventKind::kManagerStarted, false,
         fmt::format("settled: {} accelerators, {} switches, {} vpods", after.accelerators.size(),
                     after.switches.size(), after.vpods.size())});
  }
}

}  // namespace ualink
