// SPDX-License-Identifier: Apache-2.0
#pragma once

// Everything that the manager stores. Each device's desired state follows from this alone, so a
// manager that has just started asks of the devices exactly what the last one did.

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/domain/devices.h"
#include "common/domain/timing.h"
#include "daemon/fabric/model/event.h"
#include "daemon/fabric/model/finding.h"
#include "daemon/fabric/model/part_id.h"

namespace ualink {

using IdSet = std::set<AcceleratorId>;
using Labels = std::map<std::string, std::string>;

// Whether this state is known to be the one that configured the rack.
enum class Ownership {
  kNew,       // Not yet: a device that is configured is somebody else's work.
  kOwner,     // It is.
  kRestored,  // The state came from a backup, and has yet to be compared with the devices.
};

struct FabricRecord {
  FabricId id;
  std::string domain;
  std::string profile;
  bool simulated = false;
  Term term;
  Revision revision;
  VpodId next_vpod{1};
  Ownership ownership = Ownership::kNew;
  // The term in which it was last restored, adopted or reset. That begins a new history of events,
  // and every accelerator is written to once, so that it refuses the managers from before.
  Term first_term;
  // A replacement part has seen this term in another rack, so the manager must take a higher one.
  Term term_to_beat;
  // Key for the MAC on each revision that nodes are given, so that none can forge a later one.
  std::string mac_secret;
  // The event of that restore, adoption or reset. No watcher may resume from an earlier one.
  EventRevision first_event;

  bool operator==(const FabricRecord&) const = default;
};

// Where a cable is plugged in.
struct SwitchEnd {
  SwitchPosition position;
  std::string port;

  bool operator==(const SwitchEnd&) const = default;
};

// Keeps a flapping link out of use.
struct HoldDown {
  bool active = false;
  Time until;  // When the current hold-down ends, or the last one ended.
  int count = 0;

  bool operator==(const HoldDown&) const = default;
};

// How it is known where a link ends. In the order of the API's, and stored by number.
enum class LinkSource { kLldp, kSwitch, kPlan, kPlanAndPing };

struct PortRecord {
  std::string name;
  uint16_t station = 0;
  // The link that both ends last agreed on, if any. The plane names the switch.
  std::optional<PlaneId> plane;
  std::string switch_port;
  std::optional<SwitchEnd> moved_from;
  HoldDown hold;
  LinkSource source = LinkSource::kLldp;

  bool operator==(const PortRecord&) const = default;
};

struct AcceleratorRecord {
  AcceleratorId id;
  uint16_t index = 0;
  std::string guid;
  uint64_t memory_bytes = 0;
  std::vector<PortRecord> ports;

  bool operator==(const AcceleratorRecord&) const = default;
};

// Stands for the tenant that last had a node, once the record of that is lost. It is no valid name.
inline constexpr char kUnknownTenant[] = "(unknown)";

struct NodeRecord {
  std::string name;
  std::string chassis_id;
  std::vector<AcceleratorRecord> accelerators;
  bool shut_down = false;
  // The accelerator slots that it declared when it first authenticated. It may never claim more.
  uint16_t slot_capacity = 0;
  std::string tenant;

  bool operator==(const NodeRecord&) const = default;
};

struct SwitchRecord {
  std::string name;
  std::string address;
  std::string chassis_id;
  // While it is unreachable: vPods from this one on were never written to it, so it does not keep
  // their VLANs from being used again.
  std::optional<VpodId> first_unseen_vpod;
  // VLANs in the manager's range that somebody else made.
  std::set<VlanId> foreign_vlans;
  bool unlocked_ports = false;  // As it last reported.

  bool operator==(const SwitchRecord&) const = default;
};

enum class VpodPhase {
  kChanging,   // The devices have not confirmed the last change.
  kConfirmed,  // They have.
  kDeleting,
  kRetired,  // Gone for callers. It keeps its VLAN until no device may hold that.
};

// Where an encrypted vPod's keys stand; keys.h tells how they change.
struct KeyRecord {
  KeySlots keys;
  KeyId next;       // In a slot, and being handed out.
  bool due = true;  // A key is needed that is newer than all of these.
  Time changed;     // When `keys.sending` last did.
  uint64_t count = 0;

  bool operator==(const KeyRecord&) const = default;
};

struct VpodRecord {
  std::string name;
  VlanId vlan;
  VpodPhase phase = VpodPhase::kChanging;
  IdSet members;
  // Former members whose removal is not confirmed. They are granted nothing anywhere until it is.
  IdSet leavers;
  Labels labels;
  Revision revision;  // Of the last change that a caller made.
  Time created;
  IdSet joiners;  // Members since the devices last confirmed it.
  Fraction floor;
  std::string tenant;
  std::optional<KeyRecord> encryption;
  // For a vPod adopted from another manager: the fabric ID that its members have until they are
  // configured again.
  std::optional<FabricId> adopted_from;
  // The parts that it tests. See IsDrained().
  std::map<PartId, PartName> tests;
  bool reduce = false;  // It asks for slots in the switches' reduction engines.

  bool live() const { return phase == VpodPhase::kChanging || phase == VpodPhase::kConfirmed; }
  bool operator==(const VpodRecord&) const = default;
};

struct DrainRecord {
  std::string name;  // The part's, at the time.
  std::string caller;
  Time created;
  std::string reason;

  bool operator==(const DrainRecord&) const = default;
};

// The answer to a change that carried a request ID, kept for a caller that sends it again.
struct IdempotencyRecord {
  uint64_t sequence = 0;
  std::string request;
  std::string response;

  bool operator==(const IdempotencyRecord&) const = default;
};

// The store's records of archived events and of links' hours, by key. Only backups bring them here.
using HistoryRecords = std::map<std::string, std::string>;
// Certificate revocation lists, as PEM. The reconciler only carries them over from a backup.
using RevocationRecords = std::set<std::string>;

struct Intent {
  FabricRecord fabric;
  std::map<NodeSlot, NodeRecord> nodes;
  std::map<SwitchPosition, SwitchRecord> switches;
  std::map<VpodId, VpodRecord> vpods;
  std::map<std::string, IdempotencyRecord> idempotency_records;  // By request ID.
  std::map<PartId, DrainRecord> drains;
  std::map<EventRevision, Event> events;
  std::shared_ptr<const Intent> replaced;  // The state that the last restore replaced, if any.
  std::shared_ptr<const HistoryRecords> history;
  std::map<std::string, FindingRecord> findings;  // By key.
  RevocationRecords revocations;
};

// Stored all or not at all. An empty value erases the record.
struct IntentChange {
  std::optional<FabricRecord> fabric;
  std::map<NodeSlot, std::optional<NodeRecord>> nodes;
  std::map<SwitchPosition, std::optional<SwitchRecord>> switches;
  std::map<VpodId, std::optional<VpodRecord>> vpods;
  std::map<std::string, std::optional<IdempotencyRecord>> idempotency_records;
  std::map<PartId, std::optional<DrainRecord>> drains;
  std::map<EventRevision, std::optional<Event>> events;
  std::shared_ptr<const Intent> replaced;
  std::vector<ArchivedEvent> archived;  // In order of revision.
  std::shared_ptr<const HistoryRecords> history;
  FindingChanges findings;
  RevocationRecords revocations;  // Unless it is empty, it replaces those that are stored.

  bool empty() const {
    return !fabric && nodes.empty() && switches.empty() && vpods.empty() &&
           idempotency_records.empty() && drains.empty() && events.empty() && !replaced &&
           findings.empty() && revocations.empty();
  }
};

}  // namespace ualink
