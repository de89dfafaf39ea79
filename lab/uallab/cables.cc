// SPDX-License-Identifier: Apache-2.0
#include "lab/uallab/cables.h"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <set>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "lab/uallab/faults.h"
#include "lab/uallab/host.h"

namespace ualink::lab {
namespace {

std::filesystem::path CablesPath() { return std::filesystem::path(kLabDirectory) / "cables"; }

// A veth cannot change its peer, so the switch's port moves with the cable and takes a new name.
// The switch sees each such port vanish and come back empty.
absl::Status Replug(const Rack& rack, const std::vector<Rack::Cable>& wanted) {
  const std::vector<Rack::Cable> present = Cables(rack);
  Batch pull("ip");
  Batch carry("ip");
  Batch plug("ip");
  std::set<int> switches;
  std::ofstream file(CablesPath());
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Rack::Cable& from = present[i];
    const Rack::Cable& to = wanted[i];
    file << to.switch_index << ' ' << to.switch_port << '\n';
    if (from.switch_index == to.switch_index && from.switch_port == to.switch_port) continue;
    const std::string source = rack.SwitchName(from.switch_index);
    const std::string target = rack.SwitchName(to.switch_index);
    switches.insert(to.switch_index);
    pull.Add(source, fmt::format("link set {} down nomaster", from.switch_port_name()));
    pull.Add(source, fmt::format("link set {} name loose{}", from.switch_port_name(), i));
    carry.Add(source, fmt::format("link set loose{} netns {}", i, target));
    plug.Add(target, fmt::format("link set loose{} name {}", i, to.switch_port_name()));
    plug.Add(target, fmt::format("link set {} up", to.switch_port_name()));
  }
  RETURN_IF_ERROR(pull.Run());
  RETURN_IF_ERROR(carry.Run());
  RETURN_IF_ERROR(plug.Run());
  // lldpd keeps a dead socket for a port that comes back with the index that it had before.
  for (const int index : switches) {
    const Host host = Host::Switch(rack, index);
    if (!host.lldpd().IsRunning()) continue;
    RETURN_IF_ERROR(host.lldpd().Stop(SIGTERM));
    RETURN_IF_ERROR(host.lldpd().Start());
    RETURN_IF_ERROR(host.ConfigureLldpd());
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<Rack::Cable> Cables(const Rack& rack) {
  std::vector<Rack::Cable> cables = rack.Cables();
  std::ifstream file(CablesPath());
  for (Rack::Cable& cable : cables) {
    if (file) file >> cable.switch_index >> cable.switch_port;
  }
  return cables;
}

absl::Status SwapCables(const Rack& rack, const std::string& first, const std::string& second) {
  if (first == second) return absl::InvalidArgumentError("a link is named twice; name two links");
  std::vector<Rack::Cable> cables = Cables(rack);
  std::vector<Rack::Cable*> pair;
  const Faults faults = LoadFaults();
  for (const std::string& name : {first, second}) {
    RETURN_IF_ERROR(FindParts(rack, "link", name).status());
    Rack::Cable& cable = *std::ranges::find(
        cables, name, [&](const Rack::Cable& one) { return LinkPart(rack, one); });
    for (const Part& part :
         {name, Rack::NodeName(cable.node), rack.SwitchName(cable.switch_index)}) {
      if (!faults.contains(part)) continue;
      return absl::FailedPreconditionError(
          fmt::format("{} has a fault; swap first, and then fail or impair it", part));
    }
    pair.push_back(&cable);
  }
  std::swap(pair[0]->switch_index, pair[1]->switch_index);
  std::swap(pair[0]->switch_port, pair[1]->switch_port);
  return Replug(rack, cables);
}

absl::Status UnswapCables(const Rack& rack) { return Replug(rack, rack.Cables()); }

absl::Status SetMtu(const Rack& rack, int bytes) {
  Batch batch("ip");
  for (const Rack::Cable& cable : Cables(rack)) {
    batch.Add(Rack::NodeName(cable.node),
              fmt::format("link set {} mtu {}", cable.node_port_name(), bytes));
    batch.Add(rack.SwitchName(cable.switch_index),
              fmt::format("link set {} mtu {}", cable.switch_port_name(), bytes));
  }
  return batch.Run();
}

}  // namespace ualink::lab
