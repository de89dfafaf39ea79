// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <type_traits>
#include <vector>

#include "daemon/fabric/model/effects.h"
#include "daemon/fabric/model/entities.h"
#include "daemon/fabric/model/settings.h"
#include "daemon/fabric/model/write_gate.h"

namespace ualink {

inline constexpr size_t kKeptEvents = 10'000;

// An address that the manager dials in search of a switch.
struct Endpoint {
  Switch* admitted = nullptr;
  std::optional<StaticSwitch> configured;
  std::string announced;  // The management address that led here, if LLDP did.
  NodeSlot announcer;
  // These describe it while no switch is admitted.
  Contact contact = Contact::kAwaited;
  std::string name;
  Explanation problem;
  Time deadline = kNever;
};

// A node that was refused, remembered for the status.
struct KeptOutNode {
  Explanation reason;
  Time expiry;
};

// Changes of links and devices that are being collected into events. See event_coalescer.h.
struct EventCoalescer {
  std::map<EventKind, std::set<PartId>> links;
  std::set<PartId> devices;  // Lost, or back.
  Time began;
  Time deadline = kNever;
};

// What the next step has to derive again.
struct Touched {
  std::set<AcceleratorId> accelerators;
  std::set<NodeSlot> nodes;
  std::set<SwitchPosition> switches;
  std::set<VpodId> vpods;
  std::set<std::string> gone_vpods;
  bool fabric = false;

  bool empty() const {
    return accelerators.empty() && nodes.empty() && switches.empty() && vpods.empty() && !fabric;
  }
};

// Records that differ from the store's.
struct Unsaved {
  bool fabric = false;
  std::set<NodeSlot> nodes;
  std::set<SwitchPosition> switches;
  std::set<VpodId> vpods;
  std::set<std::string> findings;

  bool empty() const {
    return !fabric && nodes.empty() && switches.empty() && vpods.empty() && findings.empty();
  }
};

// The latest events, and those that wait to be stored.
struct EventLog {
  ViewMap<EventRevision, Event> stored;
  size_t bytes = 0;  // Of `stored`, roughly.
  std::vector<Event> unsaved;
  size_t logged = 0;  // So many of the unsaved went to the log when they could not be stored.
  bool reported_blocked = false;  // An event has said that writes are blocked.
};

struct Deadlines {
  Time next = kNever;       // No deadline anywhere in the model is earlier.
  Time contact = kNever;    // For the stored devices to answer, after a start.
  Time discovery = Time();  // Moves on with each new link.
  Time storage = kNever;    // To retry a failed commit.
};

// The reconciler's working state: intent and observation, joined by pointers.
//
// A step must cost what has changed, not what the rack holds, so the model keeps two sets of marks.
// A part is "touched" if the next step must derive its state again, and "unsaved" if the next
// commit must store it.
struct Model {
  Model(Settings settings, Effects& effects, Time now)
      : settings(std::move(settings)), effects(effects), now(now) {}
  Model(const Model&) = delete;

  Settings settings;  // See Reconciler::Reconfigure().
  Effects& effects;
  std::optional<Explanation> store_warning;  // While the store is filling up.
  std::optional<CertificateWarning> certificate_warning;
  Time now;
  // How far the wall clock has been stepped since `now` began to count. Deadlines ignore that.
  Duration clock_step{};
  Time WallTime() const { return now + clock_step; }

  // What is stored, with what is known of it.
  Persisted<FabricRecord> fabric;
  std::map<AcceleratorId, Accelerator> accelerators;
  std::map<NodeSlot, Node> nodes;
  std::map<SwitchPosition, Switch> switches;
  std::map<VpodId, Vpod> vpods;
  ViewMap<PartId, DrainRecord> drains;
  ViewMap<std::string, FindingRecord> findings;  // By key.
  std::shared_ptr<const Intent> replaced;        // By the last restore.

  // Discovery.
  std::map<std::string, Endpoint> endpoints;  // By address.
  std::map<std::string, Node*> nodes_by_chassis;
  std::map<std::string, Switch*> switches_by_chassis;
  std::map<std::string, KeptOutNode> kept_out_nodes;  // By name.

  WriteGate gate{settings.observe_only, *fabric};
  Generation generation;  // Of the last write to an accelerator.
  Deadlines deadlines;
  EventLog events;
  EventCoalescer coalescer;

  // A deadline that the reconciler will wake for.
  Time After(Duration delay);
  // Whether the deadline has passed. If not, the reconciler will wake for it.
  bool Due(Time deadline);

  // These mark the record as unsaved, and give access to it. Do not keep the reference.
  FabricRecord& EditFabric() {
    MarkFabricUnsaved();
    return fabric.fields_;
  }
  auto& Edit(auto& part) {
    MarkUnsaved(part);
    return part.record.fields_;
  }
  // Marks the record only if the value is new.
  template <typename Fields, typename T>
  void Set(auto& part, T Fields::* field, const std::type_identity_t<T>& value) {
    if ((*part.record).*field != value) Edit(part).*field = value;
  }
  // For a change that the store has already, or that is not worth a commit of its own.
  static auto& EditWithoutSaving(auto& part) { return part.record.fields_; }
  void SetSavedFabric(const FabricRecord& saved) { fabric.fields_ = saved; }

  // Call these directly only where no field changes, as before a part is erased.
  void MarkFabricUnsaved() { unsaved_.fabric = true; }
  void MarkUnsaved(const Node& node) { unsaved_.nodes.insert(node.slot); }
  void MarkUnsaved(const Accelerator& accelerator) { MarkUnsaved(*accelerator.node); }
  void MarkUnsaved(const Port& port) { MarkUnsaved(*port.accelerator); }
  void MarkUnsaved(const Switch& device) { unsaved_.switches.insert(device.position); }
  void MarkUnsaved(const Vpod& vpod) { unsaved_.vpods.insert(vpod.id); }
  void MarkFindingUnsaved(const std::string& key) { unsaved_.findings.insert(key); }
  const Unsaved& unsaved() const { return unsaved_; }
  void ClearUnsaved() { unsaved_ = {}; }

  void Touch(const Accelerator& accelerator) { touched_.accelerators.insert(accelerator.id); }
  void Touch(const IdSet& ids) { touched_.accelerators.insert(ids.begin(), ids.end()); }
  void Touch(const Vpod& vpod) { touched_.vpods.insert(vpod.id); }
  // With its accelerators.
  void Touch(const Node& node);
  // With its switch, and the accelerator that it leads to.
  void Touch(SwitchPort& port);
  // With its ports and VLANs, and all vPods.
  void Touch(Switch& device);
  void TouchOnly(const Node& node) { touched_.nodes.insert(node.slot); }
  void TouchOnly(const Switch& device) { touched_.switches.insert(device.position); }
  void TouchVlans(Switch& device);
  // The accelerator's planes, or their use, have changed, which concerns its whole vPod.
  void TouchGrants(const Accelerator& accelerator);
  void TouchVpods();
  // It is to leave the snapshot.
  void TouchGone(const Vpod& vpod) { touched_.gone_vpods.insert(vpod.record->name); }
  // Something has changed that belongs to no part, such as an endpoint.
  void TouchFabric() { touched_.fabric = true; }
  void TouchEverything();
  const Touched& touched() const { return touched_; }
  void ClearTouched() { touched_ = {}; }

  // The event is stored and logged in the next step.
  void Report(Event event);

  // What the device has that this state cannot account for; empty if nothing.
  void SetConflict(const std::string& device, const std::string& evidence);

  const Vpod* FindVpod(const std::string& name) const;
  // By its own name, or with or without its DNS domain.
  absl::StatusOr<NodeSlot> FindNode(std::string_view name) const;
  std::vector<Port*> PortsOn(PartId part);
  std::vector<const Port*> PortsOn(PartId part) const;

 private:
  Touched touched_;
  Unsaved unsaved_;
};

// These keep both ends of a link, and its switch's count of links, consistent.
void Link(Model& model, Port& port, SwitchPort& far, LinkSource source);
void Unlink(Model& model, Port& port);
// A plane is part of the port's address, so the other members of its vPod are touched too.
void SetPlane(Model& model, Port& port, std::optional<PlaneId> plane);

}  // namespace ualink
