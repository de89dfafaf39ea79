// SPDX-License-Identifier: Apache-2.0
#include "lab/uallab/faults.h"

#include <fstream>
#include <iomanip>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "lab/uallab/cables.h"
#include "lab/uallab/host.h"

namespace ualink::lab {
namespace {

std::filesystem::path FaultsPath() { return std::filesystem::path(kLabDirectory) / "faults"; }

void SaveFaults(const Faults& faults) {
  std::ofstream file(FaultsPath());
  for (const auto& [part, fault] : faults) {
    file << part << ' ' << fault.down << ' ' << fault.unmanaged << ' '
         << std::quoted(fault.to_switch) << ' ' << std::quoted(fault.to_node) << '\n';
  }
}

Fault FaultOf(const Faults& faults, const Part& part) {
  auto found = faults.find(part);
  return found == faults.end() ? Fault() : found->second;
}

struct CableEnd {
  bool down = false;
  std::string netem;  // for what this end sends

  // A dead part hides a merely bad one; otherwise the narrower part decides.
  void Impair(const std::string& with) {
    if (netem.empty() || with == kDropEverything) netem = with;
  }
};

struct CableState {
  CableEnd at_node;
  CableEnd at_switch;
};

// A veth loses carrier only when its peer is set down, so a cut link is down at the switch.
CableState StateOf(const Rack& rack, const Rack::Cable& cable, const Faults& faults) {
  Fault link = FaultOf(faults, LinkPart(rack, cable));
  Fault node = FaultOf(faults, Rack::NodeName(cable.node));
  Fault its_switch = FaultOf(faults, rack.SwitchName(cable.switch_index));
  CableState state = {.at_node = {.down = node.down},
                      .at_switch = {.down = link.down || its_switch.down}};
  for (const Fault* fault : {&link, &node, &its_switch}) {
    state.at_node.Impair(fault->to_switch);
    state.at_switch.Impair(fault->to_node);
  }
  return state;
}

class Changes {
 public:
  void SetDown(const std::string& host, const std::string& devices, bool down) {
    links_.Add(host, fmt::format("link set {} {}", devices, down ? "down" : "up"));
  }

  void Change(const std::string& host, const std::string& device, const CableEnd& from,
              const CableEnd& to) {
    Ports& ports = ports_[host];
    ++ports.count;
    if (from.down != to.down) ports.changing[to.down].push_back(device);
    if (from.netem == to.netem) return;
    // Not "replace": netem would keep the settings that the new line leaves out.
    if (!from.netem.empty()) queues_.Add(host, fmt::format("qdisc del dev {} root", device));
    if (!to.netem.empty()) {
      queues_.Add(host, fmt::format("qdisc add dev {} root netem {}", device, to.netem));
    }
  }

  absl::Status Run() {
    RETURN_IF_ERROR(queues_.Run());
    for (auto& [host, ports] : ports_) {
      for (auto& [down, devices] : ports.changing) {
        // A host's ports lose power and get it back together.
        if (devices.size() == ports.count) devices = {fmt::format("group {}", kPortGroup)};
        for (const std::string& device : devices) SetDown(host, device, down);
      }
    }
    return links_.Run();
  }

 private:
  struct Ports {
    size_t count = 0;
    std::map<bool, std::vector<std::string>> changing;  // by whether they go down
  };

  std::map<std::string, Ports> ports_;  // by host
  Batch links_{"ip"};
  Batch queues_{"tc"};
};

}  // namespace

Faults LoadFaults() {
  Faults faults;
  std::ifstream file(FaultsPath());
  Part part;
  Fault fault;
  while (file >> part >> fault.down >> fault.unmanaged >> std::quoted(fault.to_switch) >>
         std::quoted(fault.to_node)) {
    faults[part] = fault;
  }
  return faults;
}

absl::Status ApplyFaults(const Rack& rack, const Faults& wanted) {
  const Faults present = LoadFaults();
  Changes changes;
  std::vector<Host> turning_off;
  std::vector<Host> turning_on;
  for (const Host& host : Host::All(rack)) {
    const Fault from = FaultOf(present, host.name());
    const Fault to = FaultOf(wanted, host.name());
    if (from.down != to.down) (to.down ? turning_off : turning_on).push_back(host);
    // Before its agent dies: a power cut closes no connection.
    const bool cut_off = to.down || to.unmanaged;
    if (cut_off != (from.down || from.unmanaged)) changes.SetDown(host.name(), "mgmt0", cut_off);
  }
  for (const Rack::Cable& cable : Cables(rack)) {
    CableState from = StateOf(rack, cable, present);
    CableState to = StateOf(rack, cable, wanted);
    changes.Change(Rack::NodeName(cable.node), cable.node_port_name(), from.at_node, to.at_node);
    changes.Change(rack.SwitchName(cable.switch_index), cable.switch_port_name(), from.at_switch,
                   to.at_switch);
  }
  RETURN_IF_ERROR(changes.Run());
  SaveFaults(wanted);
  for (const Host& host : turning_off) RETURN_IF_ERROR(host.PowerOff());
  return PowerOn(turning_on);
}

}  // namespace ualink::lab
