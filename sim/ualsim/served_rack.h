// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "sim/ualsim/listening.h"
#include "sim/ualsim/node_agents.h"
#include "sim/ualsim/switch_agent.h"

namespace ualink::sim {

// By index, as SimulatedRack counts them.
struct Parts {
  std::vector<size_t> cables;
  std::vector<int> nodes;
  std::vector<int> switches;
};

// A simulated rack behind the real protocols. One thread uses it; each method returns once the
// devices have changed, which may be before the manager has heard.
class ServedRack {
 public:
  enum class Action {
    kFail,     // Unplugs a cable; takes a device's power.
    kFreeze,   // Nothing shows on its connections, not even that it has failed since.
    kCut,      // It loses its management network, and keeps all else.
    kRestore,  // Undoes those three.
    kReplace,
  };

  enum class Lldp { kNormal, kStraySender, kMacPortIds };

  struct Counts {
    uint64_t writes = 0;   // Configures and Sets, since the start.
    uint64_t members = 0;  // Accelerators that are in a vPod.
    uint64_t ports = 0;    // Switch ports that are in a VLAN.
    uint64_t macs = 0;
  };

  // Keeps the switches' files, and a configuration for the manager, in `directory`. With `ca`, the
  // directory of a CA, each device and the manager get a certificate there too.
  static absl::StatusOr<std::unique_ptr<ServedRack>> Start(const Rack& rack,
                                                           const std::vector<Address>& managers,
                                                           const std::string& directory,
                                                           const std::string& ca);

  const Rack& rack() const { return devices_.rack(); }
  Address SwitchAddress(int index) const;

  absl::Status Do(Action action, const Parts& parts);
  absl::Status SwapCables(size_t a, size_t b);
  // Of the devices' own ports, and of both ends of the cables.
  absl::Status SetLldp(Lldp lldp, const Parts& parts);
  absl::Status SetOpenWindows(int accelerator, uint32_t count);
  Counts Count();

 private:
  struct FaultState {
    bool failed = false;
    bool frozen = false;
    bool cut = false;
    bool wiped = false;  // It lost its state, and its agent has yet to be restarted.

    void Take(Action action);
  };
  struct ServedSwitch {
    FaultState faults;
    std::unique_ptr<SwitchAgent> agent;
  };

  ServedRack(const Rack& rack, ReservedPort port, std::string directory);

  absl::Status IssueCertificates(const std::string& ca, const std::vector<Address>& managers);
  absl::Status WriteManagerConfig(bool with_tls) const;
  void ActOnNode(Action action, int node);
  void ActOnSwitch(Action action, int index);
  // Makes a change to the devices, and has the agents report it.
  absl::Status Change(const std::function<void()>& change);
  absl::Status Propagate(int index);

  const ReservedPort port_;
  const std::string directory_;
  std::mutex mutex_;  // for the devices and the node agents
  SimulatedRack devices_;
  std::vector<FaultState> nodes_;
  std::vector<ServedSwitch> switches_;
  NodeCredentials node_credentials_;
  std::vector<std::shared_ptr<tls::Credentials>> switch_credentials_;
  uint64_t writes_to_former_switches_ = 0;
  std::unique_ptr<NodeAgents> node_agents_;
};

}  // namespace ualink::sim
