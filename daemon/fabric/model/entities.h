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
  bool withheld = false;     // Drained or held down: no traffic is to take it.
  std::vector<Time> losses;  // Of carrier, lately.

  LinkPlace place() const;
};

struct Accelerator {
  AcceleratorId id;
  Node* node = nullptr;
  uint16_t index = 0;
  Persisted<AcceleratorFields> record;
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
  DeviceWrite<AcceleratorConfig> write;

  // Derived in each step that touches it.
  AcceleratorConfig wanted;
  std::vector<Switch*> unconfirmed_switches;  // Worth waiting for, and not done with its ports.
  std::vector<PlaneId> usable_planes;         // Sorted.

  // The vPod that it may be given access to now.
  Vpod* granted() const { return leaving ? nullptr : vpod; }
  bool responsive() const { return reported && !write.failing(); }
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
  Persisted<NodeFields> record;
  std::map<uint16_t, Accelerator*> accelerators;  // By index.
  uint16_t accelerator_slots = 0;
  Versions versions;
  std::vector<std::string> capabilities;
  Contact contact = Contact::kAwaited;
  std::optional<Time> last_contact;
  bool reported_lost = false;  // An event has said so.
  bool certified = false;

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
  std::map<MacKey, SwitchPort*> macs;

  // What may differ from the wanted tables.
  std::vector<SwitchPort*> suspects;
  bool vlans_suspect = false;

  DeviceWrite<TableDelta> write;
  std::optional<Term> term;  // The highest that it had seen when it was last read.
  bool spare = false;        // New hardware, which may have been claimed in another rack.
  bool edited = false;       // By somebody else, since it was last in sync.

  bool connected() const { return contact == Contact::kConnected; }
  bool worth_waiting_for() const {
    return contact == Contact::kAwaited || (connected() && !write.failing());
  }
  // Makes the port if it is new. Null once the switch has implausibly many.
  SwitchPort* PortNamed(const std::string& name);
};

struct Vpod {
  VpodId id;
  Persisted<VpodRecord> record;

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

  bool live() const { return record->live(); }
};

}  // namespace ualink
