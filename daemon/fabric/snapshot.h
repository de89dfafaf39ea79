// SPDX-License-Identifier: Apache-2.0
#pragma once

// What readers see. A snapshot never changes, and shares with the next one all that did not.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/fabric/intent.h"

namespace ualink {

enum class LinkState { kUp, kDown, kUnverified, kUnknown };
enum class Health { kHealthy, kDegraded, kDown, kUnknown };
enum class DeviceState { kReady, kPending, kUnreachable };
enum class DeviceKind { kNode, kSwitch };
enum class AcceleratorState { kFree, kJoining, kActive, kLeaving, kQuarantined };
enum class VpodState { kPending, kReady, kDeleting };
enum class VpodHealth { kHealthy, kDegraded, kPartitioned, kUnknown };

struct LinkCount {
  int up = 0;
  int down = 0;
  int unknown = 0;
  int total = 0;

  void Add(LinkState state, int count = 1);
  LinkCount& operator+=(const LinkCount& other);
  Health health() const;
};

// In lowest terms.
struct Fraction {
  int numerator = 0;
  int denominator = 1;

  bool operator==(const Fraction&) const = default;
};

struct DeviceCondition {
  DeviceKind kind;
  std::string name;
  std::string detail;
};

struct LinkView {
  uint16_t station = 0;
  std::string node_port;
  std::optional<SwitchPosition> far_switch;
  std::string switch_port;
  LinkState state = LinkState::kUnknown;
  std::string detail;
  uint32_t speed_mbps = 0;
};

struct AcceleratorView {
  AcceleratorId id;
  std::string guid;
  NodeSlot node;
  uint16_t index = 0;
  AcceleratorState state = AcceleratorState::kFree;
  std::string vpod;
  bool available = false;  // A new vPod could take it.
  uint64_t memory_bytes = 0;
  uint32_t open_windows = 0;
  LinkCount link_count;
  std::vector<LinkView> links;  // By port.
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
};

struct NodeView : DeviceView {
  NodeSlot slot;
  std::vector<AcceleratorId> accelerators;
};

struct SwitchView : DeviceView {
  SwitchPosition position;
  std::string address;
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
};

struct Snapshot {
  FabricRecord fabric;
  std::string writes_held;  // Why nothing is written to any device; normally empty.
  std::map<AcceleratorId, std::shared_ptr<const AcceleratorView>> accelerators;
  std::map<NodeSlot, std::shared_ptr<const NodeView>> nodes;
  std::map<SwitchPosition, std::shared_ptr<const SwitchView>> switches;
  std::map<std::string, std::shared_ptr<const VpodView>> vpods;
  // Every node and switch that is not ready, and addresses at which none has answered yet.
  std::vector<DeviceCondition> pending;
  std::vector<DeviceCondition> unreachable;
  std::vector<DeviceCondition> kept_out;

  bool settled() const { return pending.empty() && writes_held.empty(); }
};

std::string TrayName(uint16_t tray);

}  // namespace ualink
