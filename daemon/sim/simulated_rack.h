// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "daemon/fabric/devices.h"
#include "daemon/sim/rack.h"

namespace ualink {

// The devices of a rack, as the manager sees them through their agents. They keep the real ones'
// rules, and carry no traffic. There is no thread, clock or network here: changes pile up until
// somebody takes them.
class SimulatedRack {
 public:
  using ElectionId = std::pair<Term, uint64_t>;

  struct Tables {
    std::map<VlanId, std::string> vlans;
    std::map<std::string, VlanId> access_vlans;
    std::map<MacKey, std::string> static_macs;
  };

  explicit SimulatedRack(const Rack& rack);

  const Rack& rack() const { return rack_; }
  // In the order of node, accelerator and port.
  const std::vector<Rack::Cable>& cables() const { return cables_; }
  bool HasCarrier(size_t cable) const;
  size_t CableAt(int switch_index, const std::string& port) const;

  // Nodes
  NodeHello Hello(int node);
  void Configure(int node, const std::string& guid, const AcceleratorConfig& config);
  std::optional<NodeUpdate> TakeUpdate(int node);
  // Accelerators are counted through the whole rack here.
  const std::optional<AcceleratorConfig>& config(int accelerator) const;

  // Switches. The name of a switch is also its management address.
  std::optional<int> FindSwitch(const std::string& address) const;
  SwitchReport Connect(int index, std::optional<ElectionId> claim);
  // Without an election ID, the write does not come through gNMI.
  WriteResult Write(int index, std::optional<ElectionId> election, const TableDelta& delta);
  std::optional<SwitchReport> TakeChanges(int index);
  const Tables& tables(int index) const { return switches_[index].tables; }

  // Faults. A device that loses power forgets all that it held.
  void SetNodePower(int node, bool on);
  void SetSwitchPower(int index, bool on);
  void SetPlugged(size_t cable, bool plugged);
  void SetLldp(size_t cable, bool heard);
  // Exchanges the switch ends.
  void SwapCables(size_t a, size_t b);

 private:
  struct NodeState {
    bool on = true;
    std::set<int> changed_accelerators;
    std::set<size_t> changed_cables;
    std::vector<ConfigRefusal> refusals;
  };
  struct SwitchState {
    bool on = true;
    ElectionId election;
    Tables tables;
    std::vector<size_t> cables;  // By port.
    std::set<int> changed_ports;
    TableDelta changed_tables;
  };
  struct CableState {
    bool plugged = true;
    bool lldp = true;
  };

  PortReport DescribePort(size_t cable, std::string name, Neighbor neighbor) const;
  PortReport DescribeSwitchPort(size_t cable) const;
  AcceleratorReport DescribeAccelerator(int node, int index, bool all_ports) const;
  size_t FirstCable(int node, int accelerator) const;
  void NoteChange(size_t cable);

  Rack rack_;
  std::vector<Rack::Cable> cables_;
  std::vector<CableState> cable_states_;
  std::vector<NodeState> nodes_;
  std::vector<SwitchState> switches_;
  std::vector<std::optional<AcceleratorConfig>> configs_;
};

}  // namespace ualink
