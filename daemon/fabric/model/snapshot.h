// SPDX-License-Identifier: Apache-2.0
#pragma once

// The read-only state that the API serves. A snapshot never changes, and shares its unchanged parts
// with the next one.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/fabric/model/bandwidth.h"
#include "daemon/fabric/model/intent.h"
#include "daemon/fabric/model/view_map.h"

namespace ualink {

enum class LinkState { kUp, kDown, kUnverified, kUnknown };
enum class Health { kHealthy, kDegraded, kDown, kUnknown };
enum class DeviceState { kReady, kPending, kUnreachable };
enum class DeviceKind { kNode, kSwitch };
enum class AcceleratorState { kFree, kJoining, kActive, kLeaving, kQuarantined };
enum class VpodState { kPending, kReady, kDeleting };

struct LinkCount {
  int up = 0;
  int down = 0;
  int unknown = 0;
  int total = 0;

  void Add(LinkState state, int count = 1);
  LinkCount& operator+=(const LinkCount& other);
  Health health() const;
};

struct DeviceCondition {
  DeviceKind kind;
  std::string name;
  std::string detail;
};

// What one end of a link last reported.
struct EndView {
  bool reported = false;  // Its device answers, so the rest is current.
  bool carrier = false;
  bool hears_far_end = false;  // Over LLDP.
  uint32_t speed_mbps = 0;     // 0 if unknown, as is the MTU.
  uint32_t mtu = 0;
};

struct LinkView {
  uint16_t station = 0;
  std::string node_port;
  std::optional<SwitchPosition> far_switch;
  std::string switch_port;
  LinkState state = LinkState::kUnknown;
  std::string detail;
  EndView node_end;
  EndView switch_end;
  std::optional<PlaneId> plane;
  // Since when it has had carrier without both ends hearing each other.
  std::optional<Time> unheard_since;
  std::string heard_switch;  // While it is unverified: the system name that the node hears.
  bool usable = false;       // Its vPod's traffic may take it; or would, if it had a vPod.
  bool drained = false;
  std::optional<Time> held_down_until;
  int hold_downs = 0;  // Since it was last quiet for an hour.
  // Where it led before somebody moved the cable.
  std::optional<SwitchEnd> moved_from;
  LinkSource source = LinkSource::kLldp;
};

struct AcceleratorView {
  AcceleratorId id;
  std::string guid;
  NodeSlot node;
  uint16_t index = 0;
  AcceleratorState state = AcceleratorState::kFree;
  std::string vpod;
  bool available = false;  // A new vPod of no tenant could take it.
  uint64_t memory_bytes = 0;
  uint32_t open_windows = 0;
  LinkCount link_count;
  std::vector<LinkView> links;  // By port.
  bool reported = false;        // Its node is connected, and lists it.
  bool drained = false;
  // What it has yet to confirm of its vPod. Empty if nothing, or if it has lost power.
  std::string unconfirmed;
  int held_down_links = 0;
  int unchecked_links = 0;  // From a plan alone.
};

// What nodes and switches have in common.
struct DeviceView {
  std::string name;
  bool answers = false;
  DeviceState state = DeviceState::kPending;
  std::string detail;
  LinkCount link_count;
  Versions versions;
  std::optional<Time> last_contact;  // Only while unreachable.
  bool drained = false;
  std::vector<std::string> warnings;
};

struct NodeView : DeviceView {
  NodeSlot slot;
  std::vector<AcceleratorId> accelerators;
  std::vector<std::string> capabilities;
  bool shut_down = false;  // It announced a shutdown, and has not come back.
  std::string tenant;      // The last tenant that used it, until the operator reclaims it.
};

struct SwitchView : DeviceView {
  SwitchPosition position;
  std::string address;
  std::string dialect;
};

struct VpodView {
  VpodId id;
  VpodRecord record;
  IdSet accelerators;  // While it is being deleted, those that have yet to leave.
  std::vector<std::string> nodes;
  VpodState state = VpodState::kPending;
  VpodHealth health = VpodHealth::kUnknown;
  Fraction bandwidth;
  std::string detail;
  std::vector<DeviceCondition> pending;
  uint32_t open_windows = 0;
  bool below_floor = false;
  std::vector<AcceleratorId> weak_members;  // The members that put it below its floor.
  std::optional<Time> last_contact;         // Only while its health is unknown.
  std::vector<DeviceCondition> key_pending;
};

enum class DifferenceKind { kCreate, kChange, kDelete };

// What a change does to one vPod.
struct Difference {
  DifferenceKind kind = DifferenceKind::kChange;
  std::string vpod;
  IdSet added;
  IdSet removed;
  std::string detail;
  IdSet interrupted;  // Members that stay, and whose hardware is reset for it.
};

struct Snapshot {
  FabricRecord fabric;
  std::string writes_held;  // Why nothing is written to any device; normally empty.
  ViewMap<AcceleratorId, AcceleratorView> accelerators;
  ViewMap<NodeSlot, NodeView> nodes;
  ViewMap<SwitchPosition, SwitchView> switches;
  ViewMap<std::string, VpodView> vpods;
  ViewMap<PartId, DrainRecord> drains;
  ViewMap<EventRevision, Event> events;  // The latest that are stored.
  std::string storage_error;             // While there is one, new events cannot be stored.
  std::vector<Difference> differences;   // While the state does not match the rack.
  // Every node and switch that is not ready, and addresses at which none has answered yet.
  std::vector<DeviceCondition> pending;
  std::vector<DeviceCondition> unreachable;
  std::vector<DeviceCondition> kept_out;
  std::vector<DeviceCondition> unmatched_nodes;  // Names in the tenants' lists.
  bool observe_only = false;
  Duration clock_step{};  // Added to a time of the manager's steady clock, gives the wall clock's.

  bool settled() const { return pending.empty() && writes_held.empty(); }
  EventRevision last_event() const {
    return events.empty() ? EventRevision() : events.back().first;
  }
};

// By its own name, or with or without its DNS domain.
absl::StatusOr<NodeSlot> FindNode(const Snapshot& snapshot, std::string_view name);

std::string TrayName(uint16_t tray);

// What a tenant may see: its own vPods, and no device or event.
Snapshot TenantView(const Snapshot& snapshot, const std::string& tenant);

}  // namespace ualink
