// SPDX-License-Identifier: Apache-2.0
#include "tests/support/paths.h"

#include <algorithm>

namespace ualink {
namespace {

// A switch port that passes its accelerator's own address.
struct Admitted {
  int accelerator;
  int port;
  PlaneId plane;
};

AcceleratorId IdOf(int accelerator) { return AcceleratorId(static_cast<uint16_t>(accelerator)); }

std::map<std::pair<int, VlanId>, std::vector<Admitted>> FindAdmitted(const SimulatedRack& devices) {
  std::map<std::pair<int, VlanId>, std::vector<Admitted>> segments;
  for (int index = 0; index < devices.rack().switches(); ++index) {
    for (const auto& [key, port] : devices.tables(index).static_macs) {
      const size_t cable = devices.CableAt(index, port);
      const Rack::Cable& ends = devices.cables()[cable];
      const int accelerator = ends.node * devices.rack().accelerators_per_node + ends.accelerator;
      const PlaneId plane(static_cast<uint16_t>(key.mac.value() >> 16));
      if (devices.HasCarrier(cable) && key.mac == PortAddress(plane, IdOf(accelerator))) {
        segments[{index, key.vlan}].push_back({accelerator, ends.port, plane});
      }
    }
  }
  return segments;
}

bool HasPlane(const AcceleratorConfig& config, const Admitted& end) {
  return config.ports.at(end.port).plane == end.plane;
}

bool Sends(const std::optional<AcceleratorConfig>& config, VpodId vpod, const Admitted& from,
           const Admitted& to) {
  return config && config->vpod == vpod && config->members[to.accelerator] &&
         HasPlane(*config, from) && from.plane == to.plane && !config->ports[from.port].drained &&
         !std::ranges::count(config->exceptions, PathException{IdOf(to.accelerator), to.plane});
}

bool CanRead(const AcceleratorConfig& target, const AcceleratorConfig& sender) {
  return target.keys ? sender.keys && target.keys->Has(sender.keys->sending) : !sender.keys;
}

}  // namespace

std::vector<Path> FindPaths(const SimulatedRack& devices) {
  std::vector<Path> paths;
  for (const auto& [segment, ports] : FindAdmitted(devices)) {
    for (const Admitted& to : ports) {
      const std::optional<AcceleratorConfig>& target = devices.config(to.accelerator);
      if (!target || !HasPlane(*target, to)) continue;
      for (const Admitted& from : ports) {
        if (from.accelerator == to.accelerator || !target->members[from.accelerator]) continue;
        const std::optional<AcceleratorConfig>& sender = devices.config(from.accelerator);
        paths.push_back({from.accelerator, to.accelerator, segment.first, target->vpod,
                         Sends(sender, target->vpod, from, to) && CanRead(*target, *sender),
                         from.port, to.port});
      }
    }
  }
  return paths;
}

}  // namespace ualink
