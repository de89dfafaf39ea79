// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/domain/devices.h"
#include "sim/rack.h"

namespace ualink {

// The devices of a rack, as the manager sees them through their agents. They keep the real ones'
// rules, and carry no traffic. There is no thread, clock or network here: changes queue up until
// TakeUpdate() or TakeChanges() returns them.
class SimulatedRack {
 public:
  using ElectionId = std::pair<Term, uint64_t>;

  struct Tables {
    std::map<VlanId, std::string> vlans;
    std::map<std::string, VlanId> access_vlans;
    std::map<MacKey, std::string> static_macs;
    std::map<VlanId, uint16_t> reduce_slots;
  };

  enum class End { kNode, kSwitch };

  // What a device reports about itself. A switch has no capabilities.
  struct Traits {
    std::string profile;
    Versions versions;
    std::vector<std::string> capabilities;
    std::vector<std::string> required_capabilities;
  };

  // What is odd about the LLDP that comes out of a port.
  struct LldpQuirks {
    std::vector<Neighbor> strays;  // Further senders. SetLldp() does not silence them.
    bool mac_port_id = false;      // The port gives a MAC address for its name.
    // The far end reports only the strays, as one does that keeps one neighbour a port.
    bool hidden = false;
  };
  // A stray sender as a NIC's firmware is: a MAC address for chassis and port, and no name.
  static Neighbor Firmware(size_t cable);

  explicit SimulatedRack(const Rack& rack);

  const Rack& rack() const { return rack_; }
  // In the order of node, accelerator and port.
  const std::vector<Rack::Cable>& cables() const { return cables_; }
  bool HasCarrier(size_t cable) const;
  size_t CableAt(int switch_index, const std::string& port) const;

  // Nodes
  NodeHello Hello(int node);
  std::string Guid(int node, int index) const;
  void Configure(int node, const std::string& guid, const AcceleratorConfig& config);
  std::optional<NodeUpdate> TakeUpdate(int node);
  // Accelerators are counted through the whole rack here.
  const std::optional<AcceleratorConfig>& config(int accelerator) const;
  // Every key whose secret it has ever been given.
  const std::set<KeyId>& keys_given(int accelerator) const { return keys_given_[accelerator]; }
  void SetOpenWindows(int accelerator, uint32_t count);

  // Switches. The name of a switch is also its management address, unless it is given another.
  void SetManagementAddress(int index, std::string address);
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
  // These belong to the port, and stay there when its cable is moved.
  void SetMtu(size_t cable, End end, uint32_t mtu);
  void SetSpeed(size_t cable, End end, uint32_t mbps);
  void SetLldpQuirks(size_t cable, End sender, LldpQuirks quirks);

  // A node tells its traits in its next Hello; a switch also as a change of identity.
  const Traits& node_traits(int node) const { return nodes_[node].traits; }
  const Traits& switch_traits(int index) const { return switches_[index].traits; }
  void SetNodeTraits(int node, Traits traits) { nodes_[node].traits = std::move(traits); }
  void SetSwitchTraits(int index, Traits traits);

  // Puts a new part at the position: another chassis ID and GUIDs, the rack file's traits, and
  // nothing held. Its power stays as it was. The caller ends the old part's connection.
  void ReplaceNode(int node);
  void ReplaceSwitch(int index);

 private:
  struct NodeChanges {
    std::set<int> accelerators;
    std::set<size_t> cables;
    std::vector<ConfigRefusal> refusals;
  };
  struct NodeState {
    bool on = true;
    uint32_t replacements = 0;
    Traits traits;
    NodeChanges unreported;
  };
  struct AcceleratorState {
    std::optional<AcceleratorConfig> config;
    uint32_t open_windows = 0;
  };
  struct SwitchChanges {
    bool identity = false;
    std::set<int> ports;
    TableDelta tables;
  };
  struct SwitchState {
    bool on = true;
    uint32_t replacements = 0;
    Traits traits;
    std::string address;
    ElectionId election;
    Tables tables;
    std::vector<size_t> cables;  // By port.
    SwitchChanges unreported;
  };
  struct PortSettings {
    uint32_t speed_mbps;
    uint32_t mtu;
    LldpQuirks quirks;
  };
  struct CableState {
    bool plugged = true;
    bool lldp = true;
    PortSettings node_end;
    PortSettings switch_end;

    PortSettings& at(End end) { return end == End::kNode ? node_end : switch_end; }
  };

  PortSettings NewPort() const;
  std::string NodeChassis(int node) const;
  std::string SwitchChassis(int index) const;
  SwitchIdentity DescribeSwitch(int index) const;
  PortReport DescribePort(size_t cable, End end, std::string name, Neighbor neighbor) const;
  PortReport DescribeSwitchPort(size_t cable) const;
  AcceleratorReport DescribeAccelerator(int node, int index, bool all_ports) const;
  size_t FirstCable(int node, int accelerator) const;
  void MarkChanged(size_t cable);
  void WipeNode(int node);
  void WipeSwitch(int index);

  Rack rack_;
  std::vector<Rack::Cable> cables_;
  std::vector<CableState> cable_states_;
  std::vector<NodeState> nodes_;
  std::vector<SwitchState> switches_;
  std::vector<AcceleratorState> accelerators_;
  std::vector<std::set<KeyId>> keys_given_;
};

}  // namespace ualink
