// SPDX-License-Identifier: Apache-2.0
#include "sim/rack.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/yaml_file.h"
#include "common/domain/host_list.h"
#include "common/domain/ids.h"
#include "common/domain/profile.h"

namespace ualink {
namespace {

constexpr int kMaxSwitchPorts = 1024;

void CheckWiring(const Rack& rack, YamlMap& file) {
  if (rack.accelerators() > int{kMaxAccelerators}) {
    return file.Refuse(
        "nodes",
        fmt::format("{} nodes of {} make {} accelerators, and 10-bit IDs allow {}; "
                    "use fewer",
                    rack.nodes, rack.accelerators_per_node, rack.accelerators(), kMaxAccelerators));
  }
  std::vector<int> ports(rack.switches());
  for (const Rack::Cable& cable : rack.Cables()) ++ports[cable.switch_index];
  auto [emptiest, fullest] = std::minmax_element(ports.begin(), ports.end());
  if (*emptiest == 0) {
    file.Refuse(
        rack.switches_per_tray > rack.ports_per_station ? "switches_per_tray" : "switch_trays",
        fmt::format("no cable would reach {}; use fewer switches, or more stations or ports",
                    rack.SwitchName(static_cast<int>(emptiest - ports.begin()))));
  } else if (*fullest > kMaxSwitchPorts) {
    file.Refuse("switch_trays",
                fmt::format("a switch would need {} ports, and has at most {}; add switches",
                            *fullest, kMaxSwitchPorts));
  }
}

std::vector<std::string> ReadNodeNames(YamlMap& file, size_t nodes) {
  constexpr std::string_view kKey = "node_names";
  if (!file.Has(kKey)) return {};
  const auto names =
      ExpandHostList(fmt::to_string(fmt::join(file.Strings(kKey), ",")), kMaxAccelerators);
  if (!names.ok()) {
    file.Refuse(kKey, ToStd(names.status().message()));
    return {};
  }
  if (names->size() != nodes) {
    file.Refuse(kKey, fmt::format("has {} for {}; give one for each, such as gpu[1-{}]",
                                  Counted(names->size(), "name"), Counted(nodes, "node"), nodes));
    return {};
  }
  std::set<std::string> seen;
  for (const std::string& name : *names) {
    if (!IsValidName(name)) {
      file.Refuse(kKey, fmt::format("{} is not a valid name; {}", Quoted(name), kNameRule));
    } else if (!seen.insert(absl::AsciiStrToLower(name)).second) {
      file.Refuse(kKey, fmt::format("{} is given twice; give each node its own", Quoted(name)));
    }
  }
  return *names;
}

}  // namespace

std::string Rack::Cable::node_port_name() const { return fmt::format("a{}p{}", accelerator, port); }

std::string Rack::Cable::switch_port_name() const { return fmt::format("swp{}", switch_port + 1); }

std::string Rack::NodeName(int node) { return fmt::format("node{}", node); }

std::string Rack::HostName(int node) const {
  return node_names.empty() ? NodeName(node) : node_names[node];
}

std::string Rack::TrayName(int tray) { return fmt::format("tray{}", tray); }

std::string Rack::SwitchName(int switch_index) const {
  return fmt::format("{}-sw{}", TrayName(TrayOf(switch_index)), SlotOf(switch_index));
}

uint64_t Rack::Guid(int node, int accelerator) {
  constexpr uint64_t kLocallyAdministered = 0x0255'a1ce'0000'0000;
  return kLocallyAdministered | static_cast<uint64_t>(node) << 16 |
         static_cast<uint64_t>(accelerator);
}

std::vector<Rack::Cable> Rack::Cables() const {
  std::vector<Cable> cables;
  std::vector<int> next_port(switches());
  for (int accelerator = 0; accelerator < accelerators(); ++accelerator) {
    for (int port = 0; port < ports_per_accelerator(); ++port) {
      int station = port / ports_per_station;
      int lane = port % ports_per_station;
      int tray = (station + lane) % switch_trays;
      int switch_index = tray * switches_per_tray + lane % switches_per_tray;
      cables.push_back({.node = accelerator / accelerators_per_node,
                        .accelerator = accelerator % accelerators_per_node,
                        .port = port,
                        .switch_index = switch_index,
                        .switch_port = next_port[switch_index]++});
    }
  }
  return cables;
}

absl::StatusOr<Rack> LoadRack(const std::string& path) {
  Rack rack;
  RETURN_IF_ERROR(ReadYamlFile(path, [&](YamlMap& file) {
    auto count = [&](std::string_view key, int most) {
      return static_cast<int>(file.Integer(key, {1, most}));
    };
    rack.name = file.Name("name");
    rack.profile = ReadProfile(file);
    rack.nodes = count("nodes", kMaxAccelerators);
    rack.accelerators_per_node = count("accelerators_per_node", 16);
    rack.stations_per_accelerator = count("stations_per_accelerator", 36);
    rack.ports_per_station = count("ports_per_station", 4);
    rack.switch_trays = count("switch_trays", 36);
    rack.switches_per_tray = count("switches_per_tray", 4);
    rack.port_bits_per_second = file.Quantity("port_speed", "b/s");
    rack.accelerator_memory_bytes = file.Quantity("memory_per_accelerator", "B");
    rack.node_names = ReadNodeNames(file, rack.nodes);
    CheckWiring(rack, file);
  }));
  return rack;
}

}  // namespace ualink
