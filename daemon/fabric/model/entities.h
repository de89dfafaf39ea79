// SPDX-License-Identifier: Apache-2.0
#pragma once

// The parts of the rack and the vPods, as the reconciler works on them. Each has its stored
// `record`, what devices last reported of it, and what is derived from both.

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/fabric/model/device_write.h"
#include "daemon/fabric/model/persisted.h"
#include "daemon/fabric/model/snapshot.h"

namespace ualink {

struct Accelerator;
struct Node;
struct Switch;
struct SwitchPort;
struct Vpod;

// Whether the manager can reach a node or a switch.
enum class Contact {
  kAwaited,  // The manager has only just begun to listen, and has not heard from it yet.
  kConnected,
  kLost,
};

// What is known of a link's carrier since LLDP last confirmed the link.
enum class Continuity {
  kUnknown,  // For a while, neither end was watching.
  kBroken,
  kSteady,  // It has not dropped, so the cable cannot have been moved.
};

// The stored fields of a port, an accelerator and a node. intent.h describes them.
struct PortFields {
  std::string name;
  uint16_t station = 0;
  std::optional<PlaneId> plane;
  std::optional<SwitchEnd> moved_from;
  HoldDown hold;
  LinkSource source = LinkSource::kLldp;
};

struct AcceleratorFields {
  std::string guid;
  uint64_t memory_bytes = 0;
};

struct NodeFields {
  std::string name;
  std::string chassis_id;
  bool shut_down = false;
  uint16_t slot_capacity = 0;
  std::string tenant;
};

// An accelerator's port, and the link that starts there.
struct Port {
  Accelerator* accelerator = nullptr;
  Persisted<PortFields> record;
  PortReport seen;  // Its name is empty while the interface is missing.
  // Set when both ends agree. links.h says how long it is kept.
  SwitchPort* far = nullptr;
  Continuity continuity = Continuity::kUnknown;
  LinkState state = LinkState::kUnknown;
  // It has carrier, and LLDP still has time to confirm the link.
  bool awaited = false;
  std::optional<Time> unheard_since;
  bool was_down = false;  // When its state was last known.
  bool drained = false;
  bool excluded = false;  // Drained, held down or faulty, so no traffic may use it.
  bool usable = false;    // Its vPod's traffic may take it; or would, if it had a vPod.
  // By the open findings.
  LinkFault fault = LinkFault::kNone;
  bool fault_is_proven = false;
  bool switch_at_fault = false;  // And not this link.
  bool last_path = false;        // It stays in use despite a proven fault.
  uint32_t carrier_losses = 0;   // Since the manager started; planned ones do not count.
  std::vector<Time> losses;      // Recent losses of carrier.

  LinkPlace place() const;
  bool out_for_fault() const { return fault_is_proven && !last_path; }
};

// A position for an accelerator in a node. Its ID stays when the hardware is replaced.
struct Accelerator {
  AcceleratorId id;
  Node* node = nullptr;
  uint16_t index = 0;
  Persisted<AcceleratorFields> record;
  uint32_t open_windows = 0;
  std::string warning;
  std::optional<Explanation> blocker;  // Why `applied` is not in force, as last reported.
  std::vector<Port> ports;
  Time link_deadline = kNever;
  Time hold_deadline = kNever;
  bool drained = false;  // It is drained, or its node is.
  bool spare = false;    // It has replaced other hardware, and may have been in another rack.

  Vpod* vpod = nullptr;
  Vpod* leaving = nullptr;
  // While it is leaving: a switch that is out of order has yet to cut it off, and nothing else can.
  bool held_by_switch = false;

  // Its node is connected and lists it. Only then is `applied` current.
  bool reported = false;
  std::optional<AcceleratorConfig> applied;
  DeviceWrite<AcceleratorConfig> write;
  // Set when a write fails. Until then it is avoided, unless it confirms a vPod first.
  Time distrust_deadline = kNever;

  // Derived in each step that touches it.
  AcceleratorConfig desired;
  // Those that answer, and have yet to program its ports.
  std::vector<Switch*> unconfirmed_switches;
  std::vector<PlaneId> usable_planes;  // Sorted. Those that its vPod's bandwidth counts.
  std::vector<std::shared_ptr<const FindingRecord>> findings;  // On its links.

  // The vPod that it may be given access to now.
  Vpod* granted() const { return leaving ? nullptr : vpod; }
  bool responsive() const { return reported && !write.failing(); }
  // A change waits for it, because it answers or has not had the time to yet.
  bool worth_waiting_for() const;
  // Its removal from its former vPod is unconfirmed, and the vPod has gone on without it.
  bool quarantined() const;
  // It seems to have lost power, and with that its configuration: its node does not report it, none
  // of its links is up, and at least half of them are down.
  bool dead() const;
  int awaited_ports() const;
};

using Members = std::vector<const Accelerator*>;

// A host with accelerators. Its agent dials the manager.
struct Node {
  NodeSlot slot;
  Persisted<NodeFields> record;
  std::map<uint16_t, Accelerator*> accelerators;  // By index.
  uint16_t accelerator_slots = 0;
  Versions versions;
  std::vector<std::string> capabilities;
  Contact contact = Contact::kAwaited;
  std::optional<Time> last_contact;
  bool reported_lost = false;  // An event has said so.
  bool certified = false;

  // False for a node that has not connected since the start, whose capabilities are unknown.
  bool Lacks(const char* capability) const;
  bool DrainsLive() const { return !Lacks(kLivePaths) || !Lacks(kLiveDrains); }
  Explanation WhyDisconnected() const;
};

// A switch's port, with its entries in the switch's tables.
struct SwitchPort {
  Switch* owner = nullptr;
  PortReport seen;
  Port* far = nullptr;
  std::optional<VlanId> vlan;
  std::set<MacKey> macs;
  bool in_flight = false;  // Part of an unconfirmed write.
  bool dirty = false;      // Listed in its switch's `dirty_ports`.
};

// A position for a switch, with the manager's copy of its tables.
struct Switch {
  SwitchPosition position;
  Persisted<SwitchRecord> record;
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
  std::set<std::string> other_states_vlans;  // The names of those that another ualfmd made.
  std::map<MacKey, SwitchPort*> macs;
  uint16_t engine_slots = 0;
  std::map<VlanId, uint16_t> reduce_slots;  // None is 0.

  // What has to be compared with the desired tables again.
  std::vector<SwitchPort*> dirty_ports;
  bool vlans_dirty = false;

  DeviceWrite<TableDelta> write;
  std::optional<Term> term;  // The highest that it had seen when it was last read.
  bool spare = false;        // New hardware, which may have been claimed in another rack.
  bool edited = false;       // Somebody else has changed its tables since it was last in sync.
  bool saves_tables = false;
  bool unsaved = false;  // A reboot may bring back tables that it no longer shows.
  // A port that leads to no accelerator and carries every VLAN, if there is one.
  std::string open_trunk;
  std::optional<WriteProgress> progress;  // Of the write in flight.

  bool connected() const { return contact == Contact::kConnected; }
  bool worth_waiting_for() const {
    return contact == Contact::kAwaited || (connected() && !write.failing());
  }
  // Makes the port if it is new. Null once the switch has implausibly many.
  SwitchPort* PortNamed(const std::string& name);
};

// A set of accelerators that may reach each other, and no others.
struct Vpod {
  VpodId id;
  Persisted<VpodRecord> record;

  // Derived, and shared by the members' configurations.
  bool grants_stale = true;
  MemberSet granted;
  std::vector<PathException> missing_planes;  // Those that a member lacks, and others have.

  // The secret of the key that is being distributed. It is never stored, and is dropped once all
  // members have it.
  std::optional<KeySecret> secret;
  Time key_deadline = kNever;

  std::vector<DeviceCondition> pending;
  std::vector<DeviceCondition> key_pending;
  std::shared_ptr<const VpodView> view;

  // The state that the last events reported, so that only changes are reported.
  struct {
    bool ready = false;
    std::optional<VpodHealth> health;
    Fraction bandwidth;
    bool below_floor = false;
    Time quiet_until;
    bool deferred = false;
    std::optional<Event> dip;   // The lowest bandwidth since, if its event was deferred.
    bool awaits_burst = false;  // Its fall below the floor is reported once links stop changing.
  } last_reported;

  bool live() const { return record->live(); }
};

}  // namespace ualink
