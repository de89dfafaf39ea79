// SPDX-License-Identifier: Apache-2.0
//
// The interface between the gNMI target and the forwarding plane: a Linux bridge, or one in memory.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "common/domain/devices.h"

namespace ualink::switchd {

// A port's place in one VLAN.
struct Membership {
  VlanId vlan;
  bool pvid = true;      // untagged frames that arrive join this VLAN
  bool untagged = true;  // its frames leave without a tag

  bool operator==(const Membership&) const = default;
};

struct Port {
  bool enabled = false;
  bool carrier = false;
  // In the bridge, locked, and neither learning nor flooding.
  bool secured = false;
  uint32_t mtu = 0;
  std::vector<Membership> vlans;

  bool operator==(const Port&) const = default;
};

struct Counters {
  uint64_t in_octets = 0;
  uint64_t in_packets = 0;
  uint64_t in_errors = 0;
  uint64_t in_discards = 0;
  uint64_t in_fcs_errors = 0;
  uint64_t out_octets = 0;
  uint64_t out_packets = 0;
  uint64_t out_errors = 0;
  uint64_t out_discards = 0;
  uint64_t link_transitions = 0;
};

struct BridgeTables {
  std::map<std::string, Port> ports;
  std::map<MacKey, std::string> macs;  // to the port's name

  bool operator==(const BridgeTables&) const = default;
};

// Entries that may have changed, each as it now is; empty if it is gone.
struct BridgeChanges {
  std::map<std::string, std::optional<Port>> ports;
  std::map<MacKey, std::optional<std::string>> macs;
  std::set<MacKey> learnt;  // those of `macs` that nobody has configured
};

struct SetEnabled {
  bool enabled;
};
struct SetMtu {
  uint32_t mtu;
};
// Also changes how a port belongs to a VLAN that it is already in.
struct JoinVlan {
  Membership membership;
};
// The port's MACs in that VLAN stay behind as orphans, which forward nothing.
struct LeaveVlan {
  VlanId vlan;
};
// The port must be in the VLAN, both to add a MAC and to remove one.
struct AddMac {
  MacKey key;
};
struct RemoveMac {
  MacKey key;
};
// Removes all of the port's MACs in a VLAN that it is not in: Linux cannot remove just one.
struct FlushOrphans {
  VlanId vlan;
};

// One write to one port.
using Action =
    std::variant<SetEnabled, SetMtu, JoinVlan, LeaveVlan, AddMac, RemoveMac, FlushOrphans>;

// The forwarding plane. Not thread-safe.
class Bridge {
 public:
  virtual ~Bridge() = default;

  // What has changed since the last call, whoever changed it; at first, everything.
  virtual absl::StatusOr<BridgeChanges> TakeChanges() = 0;
  virtual absl::Status Apply(const std::string& port, const Action& action) = 0;
  virtual absl::StatusOr<std::map<std::string, Counters>> ReadCounters() = 0;

  // True if other software manages the bridge, and the agent must only report it.
  virtual bool observe_only() const { return false; }
};

}  // namespace ualink::switchd
