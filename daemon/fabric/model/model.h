// SPDX-License-Identifier: Apache-2.0
#pragma once

// The reconciler's working state: intent and observation, joined by pointers. Whoever changes a
// part marks it as touched, and the next step looks only at what is marked.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/fabric/model/effects.h"
#include "daemon/fabric/model/settings.h"
#include "daemon/fabric/model/snapshot.h"
#include "daemon/fabric/model/write_gate.h"

namespace ualink {

inline constexpr size_t kKeptEvents = 10'000;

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

// What is known of a link's carrier since LLDP last confirmed the link.
enum class Continuity {
  kUnknown,  // For a while, neither end was watching.
  kBroken,
  kSteady,  // It has not dropped, so the cable cannot have been moved.
};

struct Port {
  Accelerator* accelerator = nullptr;
  uint16_t station = 0;
  PortReport seen;
  // Set when both ends agree. links.h says how long it is kept.
  SwitchPort* far = nullptr;
  Continuity continuity = Continuity::kUnknown;
  std::optional<PlaneId> plane;
  LinkState state = LinkState::kUnknown;
  // It has carrier, and LLDP still has time to confirm the link.
  bool awaited = false;
  std::optional<Time> unheard_since;
  bool was_down = false;  // When its state was last known.
  bool drained = false;
  bool withheld = false;  // Drained or held down: no traffic is to take it.
  std::optional<SwitchEnd> moved_from;
  HoldDown hold;
  std::vector<Time> losses;  // Of carrier, lately.
  LinkSource source = LinkSource::kLldp;

  LinkPlace place() const;
};

struct Accelerator {
  AcceleratorId id;
  Node* node = nullptr;
  uint16_t index = 0;
  std::string guid;
  uint64_t memory_bytes = 0;
  uint32_t open_windows = 0;
  std::string warning;
  std::vector<Port> ports;
  Time link_deadline = kNever;
  Time hold_deadline = kNever;
  bool drained = false;  // It or its node.
  bool spare = false;    // It has replaced other hardware, and may have been in another rack.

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
  // It is not yet proven cut off from its former vPod, and nobody is waiting for that.
  bool quarantined() const;
  // Nobody reports it, and the switches see no link of it up and at least half of them down. That
  // is a loss of power, after which it holds nothing.
  bool dead() const;
  int awaited_ports() const;
};

using Members = std::vector<const Accelerator*>;

struct Node {
  NodeSlot slot;
  std::string name;
  std::string chassis_id;
  std::map<uint16_t, Accelerator*> accelerators;  // By index.
  uint16_t accelerator_slots = 0;
  Versions versions;
  std::vector<std::string> capabilities;
  Contact contact = Contact::kAwaited;
  std::optional<Time> last_contact;
  bool shut_down = false;
  bool reported_lost = false;  // An event has said so.
  bool certified = false;
  uint16_t slot_capacity = 0;
  std::string tenant;  // The last that had it, until the operator reclaims it.

  // Nothing is known of a node that has not been heard since the start.
  bool Lacks(const char* capability) const;
  bool DrainsLive() const { return !Lacks(kLivePaths) || !Lacks(kLiveDrains); }
  std::string WhyDisconnected() const;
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
  std::string dialect;
  std::vector<std::string> warnings;
  Contact contact = Contact::kAwaited;
  std::optional<Time> last_contact;
  std::string why_lost;
  bool reported_lost = false;  // An event has said so.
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
  std::optional<Term> term;      // The highest that it had seen when it was last read.
  bool spare = false;            // New hardware, which may have been claimed in another rack.
  bool edited = false;           // By somebody else, since it was last in sync.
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

  // Of the key that is being handed out. It is lost in a restart, and forgotten once all have it.
  std::optional<KeySecret> secret;
  Time key_deadline = kNever;

  std::vector<DeviceCondition> pending;
  std::vector<DeviceCondition> key_pending;
  std::shared_ptr<const VpodView> view;

  // What events have said of it.
  struct {
    bool ready = false;
    std::optional<VpodHealth> health;
    Fraction bandwidth;
    bool below_floor = false;
    Time quiet_until;
    bool more_to_tell = false;
  } told;

  bool live() const { return record.live(); }
};

// An address that is being dialled.
struct Endpoint {
  Switch* admitted = nullptr;
  std::optional<StaticSwitch> configured;
  std::string announced;  // The management address that led here, if LLDP did.
  NodeSlot announcer;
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

// News of links and devices that has yet to become events.
struct Burst {
  std::map<EventKind, std::set<PartId>> links;
  std::set<PartId> devices;  // Lost, or back.
  Time began;
  Time deadline = kNever;
};

struct Touched {
  std::set<AcceleratorId> accelerators;
  std::set<NodeSlot> nodes;
  std::set<SwitchPosition> switches;
  std::set<VpodId> vpods;
  std::set<std::string> gone_vpods;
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

  bool empty() const { return !fabric && nodes.empty() && switches.empty() && vpods.empty(); }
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
  WriteGate gate{settings.observe_only, fabric};
  Generation generation;
  std::map<AcceleratorId, Accelerator> accelerators;
  std::map<NodeSlot, Node> nodes;
  std::map<SwitchPosition, Switch> switches;
  std::map<VpodId, Vpod> vpods;
  ViewMap<PartId, DrainRecord> drains;
  ViewMap<EventRevision, Event> events;
  std::shared_ptr<const Intent> replaced;  // By the last restore.
  std::map<std::string, Endpoint> endpoints;
  std::map<std::string, Node*> nodes_by_chassis;
  std::map<std::string, Switch*> switches_by_chassis;
  std::map<std::string, KeptOutNode> kept_out_nodes;

  bool reported_held = false;        // An event has said that writes are held.
  Time contact_deadline = kNever;    // For the stored devices, after a start.
  Time discovery_deadline = Time();  // Moves on with each new link.
  Time storage_deadline = kNever;

  Burst burst;
  Touched touched;
  Unsaved unsaved;
  std::vector<Event> unsaved_events;
  size_t logged_events = 0;  // So many of those went to the log when they could not be stored.

  // A deadline that the reconciler will wake for.
  Time After(Duration delay);
  // Whether the deadline has passed. If not, the reconciler will wake for it.
  bool Due(Time deadline);

  void Touch(const Accelerator& accelerator) { touched.accelerators.insert(accelerator.id); }
  void Touch(const Node& node);
  void Touch(SwitchPort& port);
  void Touch(Switch& device);
  // Its planes, or their use, have changed.
  void TouchRoster(const Accelerator& accelerator);
  void TouchVlans();
  void TouchVpods();
  void TouchEverything();

  // The event is stored and logged in the next step.
  void Report(Event event);

  // What the device holds that this state cannot account for; empty if nothing.
  void SetConflict(const std::string& device, const std::string& evidence);

  const Vpod* FindVpod(const std::string& name) const;
  // By its own name, or with or without its DNS domain.
  absl::StatusOr<NodeSlot> FindNode(std::string_view name) const;
  std::vector<Port*> PortsOn(PartId part);
  std::vector<const Port*> PortsOn(PartId part) const;
};

// These keep both ends of a link, and its switch's count of links, consistent.
void Link(Model& model, Port& port, SwitchPort& far, LinkSource source);
void Unlink(Model& model, Port& port);
// A plane is part of the port's address, so the other members of its vPod are touched too.
void SetPlane(Model& model, Port& port, std::optional<PlaneId> plane);

}  // namespace ualink
