// SPDX-License-Identifier: Apache-2.0
#pragma once

// The reconciler's working state: intent and observation, joined by pointers. Whoever changes a
// part marks it as touched, and the next step looks only at what is marked.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/fabric/effects.h"
#include "daemon/fabric/settings.h"
#include "daemon/fabric/snapshot.h"

namespace ualink {

struct Accelerator;
struct Node;
struct Switch;
struct SwitchPort;
struct Vpod;

enum class Contact {
  kAwaited,  // Not heard from since we began to listen, which was only a moment ago.
  kConnected,
  kLost,
};

struct Port {
  Accelerator* accelerator = nullptr;
  uint16_t station = 0;
  PortReport seen;
  // Set when both ends agree, and kept until one of them hears somebody else.
  SwitchPort* far = nullptr;
  std::optional<PlaneId> plane;
  LinkState state = LinkState::kUnknown;
  // It has carrier, and LLDP still has time to confirm the link.
  bool awaited = false;
};

struct Accelerator {
  AcceleratorId id;
  Node* node = nullptr;
  uint16_t index = 0;
  std::string guid;
  uint64_t memory_bytes = 0;
  uint32_t open_windows = 0;
  std::vector<Port> ports;
  Time link_deadline = kNever;

  Vpod* vpod = nullptr;
  Vpod* leaving = nullptr;

  // Its node is connected and lists it. Only then is `held` current.
  bool reported = false;
  std::optional<AcceleratorConfig> held;
  std::optional<AcceleratorConfig> sent;  // Unconfirmed: it may land at any time.
  std::string trouble;                    // The last write was refused, or is overdue.
  Time write_deadline = kNever;           // When `sent` is overdue, or a retry is due.

  // Derived in each step that touches it.
  AcceleratorConfig wanted;
  bool in_sync = false;
  std::vector<Switch*> unconfirmed_switches;  // Worth waiting for, and not done with its ports.
  std::vector<PlaneId> usable_planes;         // Sorted.

  // The vPod that it may be given access to now.
  Vpod* granted() const { return leaving ? nullptr : vpod; }
  bool responsive() const { return reported && trouble.empty(); }
  bool worth_waiting_for() const;
  int awaited_ports() const;
};

struct Node {
  NodeSlot slot;
  std::string name;
  std::string chassis_id;
  std::map<uint16_t, Accelerator*> accelerators;  // By index.
  uint16_t accelerator_slots = 0;
  Versions versions;
  Contact contact = Contact::kAwaited;
  std::optional<Time> last_contact;
};

struct SwitchPort {
  Switch* owner = nullptr;
  PortReport seen;
  Port* far = nullptr;
  std::optional<VlanId> vlan;
  std::set<MacKey> macs;
  bool in_flight = false;  // Part of an unconfirmed write.
  bool suspect = false;    // In its owner's `suspects`.
};

struct Switch {
  SwitchPosition position;
  SwitchRecord record;
  Versions versions;
  Contact contact = Contact::kAwaited;
  std::optional<Time> last_contact;
  std::string why_lost;
  LinkCount link_count;
  Time probe_deadline = kNever;

  std::map<std::string, SwitchPort> ports;
  std::map<VlanId, std::string> vlans;
  std::map<MacKey, SwitchPort*> macs;

  // What may differ from the wanted tables.
  std::vector<SwitchPort*> suspects;
  bool vlans_suspect = false;
  bool in_sync = false;

  std::optional<TableDelta> sent;
  bool acknowledged = false;
  bool superseded = false;
  std::string trouble;           // It refuses writes.
  Time write_deadline = kNever;  // When `sent` is overdue, or a retry is due.

  bool connected() const { return contact == Contact::kConnected; }
  bool worth_waiting_for() const {
    return contact == Contact::kAwaited || (connected() && trouble.empty());
  }
  // Makes the port if it is new. Null once the switch has implausibly many.
  SwitchPort* PortNamed(const std::string& name);
};

struct Vpod {
  VpodId id;
  VpodRecord record;

  // Derived, and shared by the members' configurations.
  bool roster_stale = true;
  MemberSet granted;
  std::vector<PathException> gaps;  // Planes that some members have and these lack.

  std::vector<DeviceCondition> pending;

  bool live() const {
    return record.phase == VpodPhase::kChanging || record.phase == VpodPhase::kConfirmed;
  }
};

// An address that is being dialled.
struct Endpoint {
  Switch* admitted = nullptr;
  std::optional<StaticSwitch> configured;
  std::string announced;  // The management address that led here, if LLDP did.
  // These describe it while no switch is admitted.
  Contact contact = Contact::kAwaited;
  std::string name;
  std::string problem;
  Time deadline = kNever;
};

struct KeptOutNode {
  std::string reason;
  Time expiry;
};

enum class CarrierChange { kLost, kRegained, kGained };

// Changes of carrier that have yet to be logged.
struct CarrierBurst {
  std::map<std::pair<AcceleratorId, size_t>, CarrierChange> links;  // By accelerator and port.
  Time began;
  Time deadline = kNever;
};

struct Touched {
  std::set<AcceleratorId> accelerators;
  std::set<NodeSlot> nodes;
  std::set<SwitchPosition> switches;
  std::set<VpodId> vpods;
  bool other = false;

  bool empty() const {
    return accelerators.empty() && nodes.empty() && switches.empty() && vpods.empty() && !other;
  }
};

// Records that differ from the store's.
struct Unsaved {
  bool fabric = false;
  std::set<NodeSlot> nodes;
  std::set<SwitchPosition> switches;
  std::set<VpodId> vpods;
};

struct Model {
  Model(Settings settings, Effects& effects, Time now)
      : settings(std::move(settings)), effects(effects), now(now) {}
  Model(const Model&) = delete;

  const Settings settings;
  Effects& effects;
  Time now;
  Time wake = kNever;  // No deadline is earlier.

  FabricRecord fabric;
  Generation generation;
  std::map<AcceleratorId, Accelerator> accelerators;
  std::map<NodeSlot, Node> nodes;
  std::map<SwitchPosition, Switch> switches;
  std::map<VpodId, Vpod> vpods;
  std::map<std::string, Endpoint> endpoints;
  std::map<std::string, Node*> nodes_by_chassis;
  std::map<std::string, Switch*> switches_by_chassis;
  std::map<std::string, KeptOutNode> kept_out_nodes;

  // By device name: what it holds that this state cannot account for. Any stops all writes.
  std::map<std::string, std::string> doubts;
  std::string storage_error;
  Time contact_deadline = kNever;    // For the stored devices, after a start.
  Time discovery_deadline = Time();  // Moves on with each new link.
  Time storage_deadline = kNever;

  CarrierBurst carrier_burst;
  Touched touched;
  Unsaved unsaved;

  // A deadline that the reconciler will wake for.
  Time After(Duration delay);
  // Whether the deadline has passed. If not, the reconciler will wake for it.
  bool Due(Time deadline);

  void Touch(const Accelerator& accelerator) { touched.accelerators.insert(accelerator.id); }
  void Touch(const Node& node);
  void Touch(SwitchPort& port);
  void Touch(Switch& device);
  void TouchVlans();
  void TouchVpods();
  void TouchEverything();

  // An empty `evidence` lifts the doubt.
  void SetDoubt(const std::string& device, const std::string& evidence);
  // Why nothing may be written to any device; normally empty.
  std::string WhyWritesHeld() const;
  const Vpod* FindVpod(const std::string& name) const;
};

}  // namespace ualink
