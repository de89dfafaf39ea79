// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/reconciler.h"

#include <algorithm>

#include "daemon/common/status_macros.h"
#include "daemon/common/text.h"
#include "daemon/fabric/carrier_log.h"
#include "daemon/fabric/links.h"
#include "daemon/fabric/model.h"
#include "daemon/fabric/node_intake.h"
#include "daemon/fabric/persistence.h"
#include "daemon/fabric/progress.h"
#include "daemon/fabric/refusal.h"
#include "daemon/fabric/switch_intake.h"
#include "daemon/fabric/views.h"
#include "daemon/fabric/wanted.h"
#include "daemon/fabric/writes.h"

namespace ualink {
namespace {

// `visit` may touch more parts, and may erase the one that it is given.
template <typename Key, typename Part, typename Visit>
void ForTouched(const std::set<Key>& touched, std::map<Key, Part>& parts, Visit visit) {
  for (const Key& key : touched) {
    if (const auto part = parts.find(key); part != parts.end()) visit(part->second);
  }
}

// Each stage reads only what the stages before it have finished.
void Derive(Model& model) {
  const auto accelerators = [&](void (*stage)(Model&, Accelerator&)) {
    ForTouched(model.touched.accelerators, model.accelerators,
               [&](Accelerator& accelerator) { stage(model, accelerator); });
  };
  const auto vpods = [&](void (*stage)(Model&, Vpod&)) {
    ForTouched(model.touched.vpods, model.vpods, [&](Vpod& vpod) { stage(model, vpod); });
  };
  const auto touch_owners = [](Model& model, Accelerator& accelerator) {
    model.touched.nodes.insert(accelerator.node->slot);
    if (accelerator.vpod) model.touched.vpods.insert(accelerator.vpod->id);
    if (accelerator.leaving) model.touched.vpods.insert(accelerator.leaving->id);
  };
  accelerators(MatchLinks);
  accelerators(JudgeLinks);
  accelerators(touch_owners);
  vpods(ReleaseLeavers);
  vpods([](Model& model, Vpod& vpod) {
    if (vpod.roster_stale) UpdateRoster(model, vpod);
  });
  accelerators(DeriveAccelerator);
  vpods(AdvanceVpod);
  accelerators(touch_owners);
}

// Nothing is written that rests on a record that a crash could lose.
void SaveOrHold(Model& model) {
  const absl::Status saved = Save(model, {});
  if (!saved.ok()) {
    model.storage_error = std::string(saved.message());
    model.storage_deadline = model.After(model.settings.retry_delay);
  } else if (!model.storage_error.empty()) {
    model.storage_error.clear();
    model.TouchEverything();
    Derive(model);
    SaveOrHold(model);
  }
}

// Every node that a switch hears has been seen, and none held anything.
bool RackIsOurs(const Model& model, const Snapshot& snapshot) {
  if (!snapshot.settled() || model.accelerators.empty() || model.switches.empty()) return false;
  for (const auto& [position, device] : model.switches) {
    for (const auto& [name, port] : device.ports) {
      if (port.seen.neighbor && !port.far) return false;
    }
  }
  return true;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Reconciler>> Reconciler::Start(Settings settings,
                                                              const Intent& intent,
                                                              Effects& effects, Time now) {
  auto model = std::make_unique<Model>(std::move(settings), effects, now);
  RETURN_IF_ERROR(Restore(*model, intent));
  model->fabric.term = model->fabric.term.Next();
  model->unsaved = {.fabric = true};
  RETURN_IF_ERROR(Save(*model, {}));
  model->contact_deadline = model->After(model->settings.device_timeout);
  model->TouchEverything();
  DialKnownSwitches(*model);
  std::unique_ptr<Reconciler> reconciler(new Reconciler(std::move(model)));
  reconciler->Step();
  return reconciler;
}

Reconciler::Reconciler(std::unique_ptr<Model> model)
    : model_(std::move(model)), snapshot_(std::make_shared<const Snapshot>()) {}

Reconciler::~Reconciler() = default;

void Reconciler::SetTime(Time now) { model_->now = now; }

absl::Status Reconciler::NodeConnected(const NodeHello& hello) { return AdmitNode(*model_, hello); }

absl::Status Reconciler::NodeUpdated(NodeSlot slot, const NodeUpdate& update) {
  return UpdateNode(*model_, model_->nodes.at(slot), update);
}

void Reconciler::NodeLost(NodeSlot slot) { LoseNode(*model_, model_->nodes.at(slot)); }

void Reconciler::SwitchReported(const std::string& address, const SwitchReport& report) {
  TakeSwitchReport(*model_, address, report);
}

void Reconciler::SwitchAnswered(const std::string& address, const WriteResult& result) {
  TakeWriteResult(*model_, address, result);
}

void Reconciler::SwitchLost(const std::string& address, const std::string& reason) {
  LoseEndpoint(*model_, address, reason);
}

absl::StatusOr<IntentChange> Reconciler::Plan(const CreateVpod& request) const {
  return PlanChange(*model_, request);
}

absl::StatusOr<IntentChange> Reconciler::Plan(const DeleteVpod& request) const {
  return PlanChange(*model_, request);
}

VpodView Reconciler::Preview(VpodId id, const VpodRecord& record) const {
  return PreviewVpod(*model_, id, record);
}

absl::Status Reconciler::Apply(const IntentChange& change) {
  if (const absl::Status saved = Save(*model_, change); !saved.ok()) {
    return Refuse(Reason::kStorageFailed, fmt::format("nothing was changed: {}", saved));
  }
  if (change.fabric) model_->fabric = *change.fabric;
  for (const auto& [id, record] : change.vpods) PutVpod(*model_, id, record.value());
  return absl::OkStatus();
}

void Reconciler::Step() {
  Model& model = *model_;
  ExpireDeadlines(model);
  ReportCarrierChangesIfDue(model);
  if (model.touched.empty()) return;
  Derive(model);
  SaveOrHold(model);

  const bool may_write = model.WhyWritesHeld().empty();
  ForTouched(model.touched.switches, model.switches,
             [&](Switch& device) { SyncSwitch(model, device, may_write); });
  ForTouched(model.touched.accelerators, model.accelerators,
             [&](Accelerator& accelerator) { SyncAccelerator(model, accelerator, may_write); });

  const auto previous = std::exchange(snapshot_, NextSnapshot(model, *snapshot_));
  GatherCarrierChanges(model, *previous, *snapshot_);
  model.touched = {};
  if (!model.fabric.established && RackIsOurs(model, *snapshot_)) {
    model.fabric.established = true;
    model.unsaved.fabric = true;
    model.touched.other = true;
    Step();
  }
}

Time Reconciler::NextDeadline() const { return model_->wake; }

}  // namespace ualink
