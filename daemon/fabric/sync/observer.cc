// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/sync/observer.h"

#include <algorithm>

#include "common/base/text.h"
#include "daemon/fabric/model/persistence.h"

namespace ualink {
namespace {

// An accelerator that does not report is taken to be where it was.
VpodId VpodOf(const Accelerator& accelerator) {
  if (!accelerator.reported) return accelerator.vpod ? accelerator.vpod->id : kNoVpod;
  return accelerator.applied ? accelerator.applied->vpod : kNoVpod;
}

VpodRecord ObservedRecord(const Model& model, VpodId id, const Accelerator& member) {
  VpodRecord record{.name = fmt::format("vpod-{}", id), .created = model.WallTime()};
  if (const auto known = model.vpods.find(id); known != model.vpods.end() && known->second.live()) {
    record = *known->second.record;
  } else if (const auto& applied = member.applied) {
    const bool fit = IsValidName(applied->vpod_name) && !applied->vpod_name.starts_with("vpod-");
    if (fit && !model.FindVpod(applied->vpod_name)) record.name = applied->vpod_name;
    if (IsValidName(applied->tenant)) record.tenant = applied->tenant;
    if (applied->keys) record.encryption.emplace();
  }
  record.phase = VpodPhase::kConfirmed;
  record.members.clear();
  record.leavers.clear();
  return record;
}

}  // namespace

void ObserveVpods(Model& model) {
  if (model.touched().accelerators.empty()) return;
  std::map<VpodId, IdSet> found;
  for (auto& [id, accelerator] : model.accelerators) {
    accelerator.leaving = nullptr;
    if (const VpodId vpod = VpodOf(accelerator); vpod != kNoVpod) found[vpod].insert(id);
  }
  for (auto next = model.vpods.begin(); next != model.vpods.end();) {
    const Vpod& vpod = (next++)->second;
    if (found.contains(vpod.id)) continue;
    const VpodId id = vpod.id;
    model.TouchGone(vpod);
    PutVpod(model, id, {});
    model.vpods.erase(id);
  }
  for (const auto& [id, members] : found) {
    VpodRecord record = ObservedRecord(model, id, model.accelerators.at(*members.begin()));
    record.members = members;
    if (!model.vpods.contains(id) || *model.vpods.at(id).record != record)
      PutVpod(model, id, record);
  }
}

void ObserveAccelerator(Model&, Accelerator& accelerator) {
  accelerator.write.set_in_sync(accelerator.reported);
  accelerator.usable_planes.clear();
  for (Port& port : accelerator.ports) {
    port.usable = port.record->plane && port.state == LinkState::kUp;
    if (port.usable && port.fault != LinkFault::kSilent)
      accelerator.usable_planes.push_back(*port.record->plane);
  }
  std::ranges::sort(accelerator.usable_planes);
}

}  // namespace ualink
