// SPDX-License-Identifier: Apache-2.0
#pragma once

// The read-only state that the API serves. A snapshot never changes, and shares its unchanged parts
// with the next one.

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "daemon/fabric/model/bandwidth.h"
#include "daemon/fabric/model/condition.h"
#include "daemon/fabric/model/intent.h"
#include "daemon/fabric/model/settings.h"
#include "daemon/fabric/model/view_map.h"

namespace ualink {

enum class LinkState { kUp, kDown, kUnverified, kUnknown };
enum class Health { kHealthy, kDegraded, kDown, kUnknown };
enum class DeviceState { kReady, kPending, kUnreachable };
enum class AcceleratorState { kFree, kJoining, kActive, kLeaving, kQuarantined };
enum class VpodState { kPending, kReady, kDeleting };
// In the order of the API's, which describes each.
enum class Fitness { kFit, kDrained, kUnreachable, kQuarantined, kUnsound, kForeign, kReserved };

// Whether a new vPod should have an accelerator, and why not.
struct FitnessView {
  Fitness fitness = Fitness::kFit;
  std::string detail;

  bool fit() const { return fitness == Fitness::kFit; }
};

struct LinkCount {
  int up = 0;
  int down = 0;
  int unknown = 0;
  int total = 0;
  // Of those that are up. Only views count these.
  int faulty = 0;
  int silent = 0;  // Among the faulty.

  void Add(LinkState state, int count = 1);
  void AddFault(LinkState state, LinkFault fault);
  LinkCount& operator+=(const LinkCount& other);
  Health health() const;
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
  Time hold_ends;  // When its latest hold-down ends, or ended.
  uint32_t carrier_losses = 0;
  LinkFault fault = LinkFault::kNone;  // By the open findings.
  bool out_of_use = false;             // For that fault.
};

struct AcceleratorView {
  AcceleratorId id;
  std::string guid;
  NodeSlot node;
  uint16_t index = 0;
  AcceleratorState state = AcceleratorState::kFree;
  std::string vpod;
  bool available = false;  // A new vPod that may use its node could take it.
  uint64_t memory_bytes = 0;
  uint32_t open_windows = 0;
  LinkCount link_count;
  std::vector<LinkView> links;  // By port.
  bool reported = false;        // Its node is connected, and lists it.
  bool drained = false;
  // What it has yet to confirm of its vPod. Nothing if it has lost power.
  std::optional<DeviceCondition> unconfirmed;
  int held_down_links = 0;
  int unchecked_links = 0;  // From a plan alone.
  int working_links = 0;
  FitnessView fitness;  // Apart from its node's.
};

// What nodes and switches have in common.
struct DeviceView {
  std::string name;
  bool answers = false;
  DeviceState state = DeviceState::kPending;
  std::optional<DeviceCondition> condition;  // Unless it is ready.
  LinkCount link_count;
  Versions versions;
  std::optional<Time> last_contact;  // Only while unreachable.
  bool drained = false;
  std::vector<DeviceCondition> warnings;

  Health health() const;
};

struct NodeView : DeviceView {
  NodeSlot slot;
  std::vector<AcceleratorId> accelerators;
  std::vector<std::string> capabilities;
  bool shut_down = false;         // It announced a shutdown, and has not come back.
  std::string tenant;             // The last tenant that used it, until the operator reclaims it.
  FitnessView fitness;            // What all its accelerators share.
  std::set<std::string> open_to;  // The tenants whose new vPods may use it; "" is no tenant.
  std::vector<Time> outages;      // The latest times at which all its links went down unannounced.
};

struct SwitchView : DeviceView {
  SwitchPosition position;
  std::string address;
  std::string dialect;
};

// What a vPod has of the switches' reduction engines, as those that answer have confirmed it.
struct ReductionView {
  uint32_t engines = 0;
  uint16_t slots = 0;  // The least in any of those.
  std::string detail;  // Why the hosts do the work, if they do.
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
  std::vector<std::shared_ptr<const FindingRecord>> findings;  // On its members' links, by key.
  ReductionView reduction;                                     // Only if it asks for that.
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

struct TenantSummary {
  std::string name;
  std::vector<AcceleratorId> free;
};

// A tenant's quota, and what counts against it.
struct TenantUsage {
  std::optional<Tenant> quota;  // Nothing if the configuration no longer lists it.
  size_t accelerators = 0;
  size_t vpods = 0;
};

// Certificates of the rack's daemons that expire soon.
struct CertificateWarning {
  std::string summary;  // Follows the domain's name.
  std::vector<std::string> details;

  bool operator==(const CertificateWarning&) const = default;
};

struct Snapshot {
  FabricRecord fabric;
  std::optional<Explanation> write_block;  // Why nothing is written to any device.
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
  ViewMap<std::string, FindingRecord> findings;  // Those that are open, by key.
  std::optional<Explanation> store_warning;      // While the store is filling up.
  // As in Settings.
  Duration link_timeout{};
  Duration flap_window{};
  Duration counter_interval{};
  std::optional<TenantSummary> tenant;  // Only in a tenant's view.
  ViewMap<std::string, TenantUsage> tenants;
  std::optional<CertificateWarning> certificate_warning;

  std::string writes_held() const { return write_block ? write_block->Text() : ""; }
  bool settled() const { return pending.empty() && !write_block; }
  EventRevision last_event() const {
    return events.empty() ? EventRevision() : events.back().first;
  }
};

// By its own name, or with or without its DNS domain.
absl::StatusOr<NodeSlot> FindNode(const Snapshot& snapshot, std::string_view name);

std::string TrayName(uint16_t tray);

// Healthy only if nothing is known to be wrong or out of use. A tenant's view is as healthy as its
// vPods.
Health DomainHealth(const Snapshot& snapshot);

// What a new vPod of this tenant could take now, ascending.
std::vector<AcceleratorId> FreeAccelerators(const Snapshot& snapshot, const std::string& tenant);

// The accelerator's own or its node's. A reservation counts only if nothing else is wrong.
const FitnessView& FitnessOf(const Snapshot& snapshot, const AcceleratorView& view);
// That of its least fit accelerator.
const FitnessView& FitnessOf(const Snapshot& snapshot, const NodeView& view);

// What a tenant may see: its own vPods, and no device or event.
Snapshot TenantView(const Snapshot& snapshot, const std::string& tenant);

}  // namespace ualink
