// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/reconciler.h"

#include <algorithm>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/refusal.h"
#include "daemon/fabric/discovery/event_coalescer.h"
#include "daemon/fabric/discovery/findings.h"
#include "daemon/fabric/discovery/hold_down.h"
#include "daemon/fabric/discovery/inferred_links.h"
#include "daemon/fabric/discovery/last_paths.h"
#include "daemon/fabric/discovery/links.h"
#include "daemon/fabric/discovery/node_intake.h"
#include "daemon/fabric/discovery/switch_intake.h"
#include "daemon/fabric/discovery/terms.h"
#include "daemon/fabric/model/event_log.h"
#include "daemon/fabric/model/foreign.h"
#include "daemon/fabric/model/model.h"
#include "daemon/fabric/model/parts.h"
#include "daemon/fabric/model/persistence.h"
#include "daemon/fabric/model/vpod_view.h"
#include "daemon/fabric/plan/assume_links.h"
#include "daemon/fabric/plan/change.h"
#include "daemon/fabric/plan/drains.h"
#include "daemon/fabric/plan/forget.h"
#include "daemon/fabric/plan/layout.h"
#include "daemon/fabric/plan/tenancy.h"
#include "daemon/fabric/recovery/takeover.h"
#include "daemon/fabric/status/views.h"
#include "daemon/fabric/status/vpod_events.h"
#include "daemon/fabric/sync/deadlines.h"
#include "daemon/fabric/sync/desired.h"
#include "daemon/fabric/sync/keys.h"
#include "daemon/fabric/sync/observer.h"
#include "daemon/fabric/sync/progress.h"
#include "daemon/fabric/sync/writes.h"

namespace ualink {
namespace {

constexpr size_t kMacSecretBytes = 32;

// `visit` may touch more parts, and may erase the one that it is given.
template <typename Key, typename Part, typename Visit>
void ForTouched(const std::set<Key>& touched, std::map<Key, Part>& parts, Visit visit) {
  for (const Key& key : touched) {
    if (const auto part = parts.find(key); part != parts.end()) visit(part->second);
  }
}

// A leaver may be waiting for a switch port that is not linked to it any more.
void TouchVpodsWithLeavers(Model& model) {
  if (model.touched().switches.empty()) return;
  for (const auto& [id, vpod] : model.vpods) {
    if (!vpod.record->leavers.empty()) model.Touch(vpod);
  }
}

// Each stage reads only what the stages before it have finished.
void Derive(Model& model) {
  const auto accelerators = [&](void (*stage)(Model&, Accelerator&)) {
    ForTouched(model.touched().accelerators, model.accelerators,
               [&](Accelerator& accelerator) { stage(model, accelerator); });
  };
  const auto vpods = [&](void (*stage)(Model&, Vpod&)) {
    ForTouched(model.touched().vpods, model.vpods, [&](Vpod& vpod) { stage(model, vpod); });
  };
  const auto touch_owners = [](Model& model, Accelerator& accelerator) {
    model.TouchOnly(*accelerator.node);
    if (accelerator.vpod) model.Touch(*accelerator.vpod);
    if (accelerator.leaving) model.Touch(*accelerator.leaving);
  };
  if (model.settings.observe_only) ObserveVpods(model);
  accelerators(MatchLinks);
  InferLinks(model);
  accelerators(UpdateLinkStates);
  accelerators(MarkFaults);
  accelerators(ExcludeLinks);
  accelerators(ExpireFlapPenalty);
  accelerators(touch_owners);
  vpods(SpareLastPaths);
  if (model.settings.observe_only) {
    accelerators(ObserveAccelerator);
  } else {
    TouchVpodsWithLeavers(model);
    vpods(ReleaseLeavers);
    vpods([](Model& model, Vpod& vpod) {
      if (vpod.grants_stale) UpdateGrants(model, vpod);
    });
    vpods(AdvanceKeys);
    accelerators(DeriveAccelerator);
    vpods(AdvanceVpod);
  }
  accelerators(touch_owners);
  vpods([](Model& model, Vpod& vpod) {
    vpod.view = std::make_shared<const VpodView>(ViewOfVpod(model, vpod));
    ReportView(model, vpod);
  });
}

void ReportWriteGate(Model& model) {
  const std::optional<Explanation> why = model.gate.WhyBlocked();
  if (std::exchange(model.events.reported_blocked, why.has_value()) == why.has_value()) return;
  model.Report(why ? Event{EventKind::kWritesHeld, true, "writing to no device: " + why->Text()}
                   : Event{EventKind::kWritesResumed, false, "writing to devices again"});
}

void EndInitialSync(Model& model) {
  if (model.gate.EndInitialSync()) model.TouchEverything();
}

bool AllNodesAnswered(const Model& model) {
  return std::ranges::none_of(
      model.nodes, [](const auto& entry) { return entry.second.contact == Contact::kAwaited; });
}

// Waits for the nodes' first reports. A state that has no secret yet may also be a stale copy,
// which only their revisions can show, and a new secret would make those look forged.
void EnsureMacSecret(Model& model) {
  if (!model.fabric->mac_secret.empty() || !model.gate.may_write()) return;
  model.EditFabric().mac_secret = model.effects.RandomBytes(kMacSecretBytes);
}

// Runs before any write to a device, so that none depends on a record that a crash could lose.
void DeriveAndSave(Model& model) {
  EnsureMacSecret(model);
  RaiseTermAboveSpares(model);
  Derive(model);
  if (model.gate.store_error().empty()) ReportWriteGate(model);
  const absl::Status saved = Save(model, {});
  if (!saved.ok()) {
    model.gate.StoreFailed(std::string(saved.message()), !model.unsaved().empty());
    model.deadlines.storage = model.After(model.settings.retry_delay);
    ReportWriteGate(model);
  } else if (model.gate.StoreWorks()) {
    model.TouchEverything();
    DeriveAndSave(model);
  }
}

void StartDiscovery(Model& model) {
  model.deadlines.contact = model.After(model.settings.device_timeout);
  model.TouchEverything();
  DialKnownSwitches(model);
}

absl::Status RefuseIfUnsaved(const absl::Status& saved) {
  if (saved.ok()) return saved;
  return Refuse(Reason::kStorageFailed, fmt::format("nothing was changed: {}", saved));
}

absl::StatusOr<std::map<PartId, PartName>> FindParts(const Snapshot& snapshot,
                                                     const std::vector<PartName>& names) {
  std::map<PartId, PartName> parts;
  for (const PartName& name : names) {
    ASSIGN_OR_RETURN(const PartId part, FindPart(snapshot, name));
    parts[part] = {name.kind, ListedName(snapshot, name, part)};
  }
  return parts;
}

// Whether a new state may take ownership: every node that a switch hears has connected, and no
// device had a configuration.
bool RackIsOurs(const Model& model, const Snapshot& snapshot) {
  if (model.settings.observe_only || !snapshot.settled() || model.accelerators.empty() ||
      model.switches.empty())
    return false;
  for (const auto& [position, device] : model.switches) {
    for (const auto& [name, port] : device.ports) {
      if (!port.seen.neighbors.empty() && !port.far) return false;
    }
  }
  return true;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Reconciler>> Reconciler::Start(Settings settings,
                                                              const Intent& intent,
                                                              Effects& effects, Time now,
                                                              const std::string& leader) {
  if (settings.observe_only && intent.fabric.ownership != Ownership::kNew) {
    return absl::FailedPreconditionError(
        "this state has run a rack, and observing would change it; give another --state-dir");
  }
  auto model = std::make_unique<Model>(std::move(settings), effects, now);
  RETURN_IF_ERROR(Restore(*model, intent));
  model->EditFabric().term = model->fabric->term.Next();
  const std::string what =
      leader.empty() ? "the manager has started" : fmt::format("{} has taken the lead", leader);
  model->Report({.kind = EventKind::kManagerStarted,
                 .text = fmt::format("{}, in term {}", what, model->fabric->term)});
  RETURN_IF_ERROR(Save(*model, {}));
  StartDiscovery(*model);
  std::unique_ptr<Reconciler> reconciler(new Reconciler(std::move(model)));
  reconciler->Step();
  return reconciler;
}

Reconciler::Reconciler(std::unique_ptr<Model> model)
    : model_(std::move(model)), snapshot_(std::make_shared<const Snapshot>()) {}

Reconciler::~Reconciler() = default;

void Reconciler::SetTime(Time now) { model_->now = now; }

void Reconciler::SetClockStep(Duration step) {
  model_->clock_step = step;
  model_->TouchFabric();
  model_->TouchVpods();
}

void Reconciler::SetStoreWarning(std::optional<Explanation> warning) {
  model_->store_warning = std::move(warning);
  model_->TouchFabric();
}

void Reconciler::SetCertificateWarning(std::optional<CertificateWarning> warning) {
  model_->certificate_warning = std::move(warning);
  model_->TouchFabric();
}

void Reconciler::Reconfigure(Settings settings) {
  model_->settings = std::move(settings);
  model_->TouchEverything();
}

void Reconciler::Report(Event event) { model_->Report(std::move(event)); }

absl::Status Reconciler::NodeConnected(const NodeHello& hello) { return AdmitNode(*model_, hello); }

absl::Status Reconciler::NodeUpdated(NodeSlot slot, const NodeUpdate& update) {
  return UpdateNode(*model_, model_->nodes.at(slot), update);
}

void Reconciler::NodeLost(NodeSlot slot) { HandleNodeLoss(*model_, model_->nodes.at(slot)); }

void Reconciler::SwitchReported(const std::string& address, const SwitchReport& report) {
  HandleSwitchReport(*model_, address, report);
}

void Reconciler::SwitchAnswered(const std::string& address, const WriteResult& result) {
  HandleWriteResult(*model_, address, result);
}

void Reconciler::SwitchLost(const std::string& address, const std::string& reason) {
  HandleEndpointLoss(*model_, address, reason);
}

void Reconciler::LinkProbed(AcceleratorId accelerator, size_t port) {
  const auto found = model_->accelerators.find(accelerator);
  if (found == model_->accelerators.end() || port >= found->second.ports.size()) return;
  MarkProbed(*model_, found->second.ports[port]);
}

void Reconciler::UpdateFindings(const FindingChanges& changes) { ApplyFindings(*model_, changes); }

void Reconciler::TryStore() {
  model_->MarkFabricUnsaved();
  model_->TouchFabric();
}

absl::StatusOr<Plan> Reconciler::PlanFor(const Request& request,
                                         const std::vector<std::string>& etags,
                                         const std::string& tenant) const {
  ASSIGN_OR_RETURN(Plan plan, tenant.empty() ? PlanChecked(request, etags)
                                             : PlanOfTenant(request, etags, tenant));
  if (!PolicyOf(request).force) RETURN_IF_ERROR(RequireForce(plan.losses));
  return plan;
}

absl::StatusOr<Plan> Reconciler::PlanOfTenant(const Request& request,
                                              const std::vector<std::string>& etags,
                                              const std::string& tenant) const {
  ASSIGN_OR_RETURN(const Request restricted, RestrictToTenant(*model_, request, tenant));
  return RedactForTenant(*model_, tenant, PlanChecked(restricted, etags));
}

absl::StatusOr<Plan> Reconciler::PlanChecked(const Request& request,
                                             const std::vector<std::string>& etags) const {
  RETURN_IF_ERROR(CheckAllowedNow(*model_, PolicyOf(request).when));
  RETURN_IF_ERROR(CheckEtags(*model_, request, etags));
  return std::visit(
      [&](const auto& what) -> absl::StatusOr<Plan> {
        if constexpr (requires { PlanChange(*model_, what, PartId()); }) {
          ASSIGN_OR_RETURN(const PartId part, FindPart(*snapshot_, what.part));
          auto named = what;
          named.part.name = ListedName(*snapshot_, what.part, part);
          return PlanChange(*model_, named, part);
        } else if constexpr (requires { what.tests; }) {
          ASSIGN_OR_RETURN(auto tests, FindParts(*snapshot_, what.tests));
          return PlanChange(*model_, what, std::move(tests));
        } else {
          return PlanChange(*model_, what);
        }
      },
      request);
}

absl::Status Reconciler::Apply(Plan plan, const Origin& origin) {
  Model& model = *model_;
  for (Event& event : plan.events) {
    event.origin = origin;
    event.time = model.WallTime();
    AddVpodDetails(model, plan.change, event);
  }
  for (auto& [part, drain] : plan.change.drains) {
    if (drain) drain->caller = origin.caller;
  }
  if (plan.successor) return ReplaceState(std::move(plan));
  RETURN_IF_ERROR(RefuseIfUnsaved(Save(model, plan.change, plan.events)));
  if (plan.change.fabric) {
    model.SetSavedFabric(*plan.change.fabric);
    EndInitialSync(model);
  }
  for (const auto& [id, record] : plan.change.vpods) PutVpod(model, id, record.value());
  ApplyDrains(model, plan);
  if (plan.forgotten) Forget(model, *plan.forgotten);
  if (plan.reclaimed) SetTenant(model, model.nodes.at(*plan.reclaimed), "");
  if (plan.relinks) ApplyAssumedLinks(model, plan.change);
  model.TouchFabric();
  return absl::OkStatus();
}

// As after a restart, every device is read again: nothing known under the old state is trusted.
absl::Status Reconciler::ReplaceState(Plan plan) {
  Intent& successor = *plan.successor;
  auto model = std::make_unique<Model>(model_->settings, model_->effects, model_->now);
  model->clock_step = model_->clock_step;
  RETURN_IF_ERROR(Restore(*model, successor));
  model->store_warning = model_->store_warning;
  model->certificate_warning = model_->certificate_warning;
  // Findings are about the rack, whatever the state.
  model->findings = model_->findings;
  for (const std::string& key : model_->unsaved().findings) model->MarkFindingUnsaved(key);
  Event& event = plan.events.at(0);
  AddVpodDetails(*model, {}, event);
  plan.change.events[event.revision] = event;
  RETURN_IF_ERROR(RefuseIfUnsaved(Replace(*model_, successor, plan.change)));
  model->events = {.stored = model_->events.stored, .bytes = model_->events.bytes};
  for (const auto& [revision, stored] : plan.change.events)
    PutEvent(model->events, revision, stored);
  model->effects.Report(event);
  model->effects.CloseSessions();
  for (const auto& [address, endpoint] : model_->endpoints) model->effects.HangUp(address);
  model_ = std::move(model);
  snapshot_ = std::make_shared<const Snapshot>();
  StartDiscovery(*model_);
  return absl::OkStatus();
}

Intent Reconciler::Export() const {
  Intent intent = IntentOf(*model_);
  if (model_->settings.observe_only) intent.vpods.clear();
  return intent;
}

void Reconciler::Step() {
  Model& model = *model_;
  ExpireDeadlines(model);
  FlushCoalescedEvents(model);
  if (model.touched().empty() && model.events.unsaved.size() == model.events.logged) return;
  if (AllNodesAnswered(model)) EndInitialSync(model);
  model.SetConflict("the rack", FindOtherStatesVpod(model));
  DeriveAndSave(model);

  const bool may_write = model.gate.may_write();
  ForTouched(model.touched().switches, model.switches,
             [&](Switch& device) { SyncSwitch(model, device, may_write); });
  ForTouched(model.touched().accelerators, model.accelerators,
             [&](Accelerator& accelerator) { SyncAccelerator(model, accelerator, may_write); });

  snapshot_ = NextSnapshot(model, *snapshot_);
  model.ClearTouched();
  if (model.fabric->ownership == Ownership::kNew && RackIsOurs(model, *snapshot_)) {
    model.EditFabric().ownership = Ownership::kOwner;
    model.TouchFabric();
    Step();
  }
}

Time Reconciler::NextDeadline() const { return model_->deadlines.next; }

}  // namespace ualink
