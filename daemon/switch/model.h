// SPDX-License-Identifier: Apache-2.0
//
// Translates the bridge's tables, LLDP and counters into OpenConfig leaves.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/net/gnmi/tree.h"
#include "common/net/lldp/lldp.h"
#include "daemon/switch/bridge.h"
#include "daemon/switch/config.h"
#include "daemon/switch/feed.h"
#include "daemon/switch/saved_state.h"

namespace ualink::switchd {

// Nanoseconds since 1970, as gNMI counts time.
int64_t Now();

// The switch's current state as an OpenConfig tree, which Get and Subscribe read. Each Update()
// touches only what its argument names, and returns the values that changed. Not thread-safe.
class Model {
 public:
  Model(const Identity& identity, bool observe_only);

  ChangeBatch Update(const BridgeChanges& changes, const SavedState& saved);
  ChangeBatch Update(const LldpState& lldp);
  // Returns no changes, because subscribers get counters only by sampling.
  void Update(const std::map<std::string, Counters>& counters);

  const oc::Tree& tree() const { return tree_; }
  const BridgeTables& tables() const { return tables_; }

 private:
  void Put(oc::Field field, const oc::Keys& keys, std::optional<oc::Value> value);
  ChangeBatch TakeBatch();

  void PutPort(const std::string& name, const std::optional<Port>& old,
               const std::optional<Port>& port);
  void PutPortVlans(const oc::Keys& keys, const std::optional<Port>& port);
  void PutNeighbors(const std::string& port);
  void PutVlan(VlanId vlan);
  void PutMac(const MacKey& key, const std::optional<std::string>& port, bool learnt);
  bool IsUp(const Port& port) const;

  const bool observe_only_;
  BridgeTables tables_;
  std::map<VlanId, int> member_counts_;
  std::map<VlanId, std::string> vlan_names_;
  std::map<VlanId, uint16_t> reduce_slots_;
  std::map<std::string, std::vector<LldpNeighbor>> neighbors_;
  // By port, what the tree shows under the IDs 1, 2 and so on.
  std::map<std::string, std::vector<std::optional<LldpNeighbor>>> shown_neighbors_;
  oc::Tree tree_;
  ChangeBatch batch_;
};

}  // namespace ualink::switchd
