// SPDX-License-Identifier: Apache-2.0
#include "lab/uallab/spares.h"

#include <net/if.h>

#include <algorithm>
#include <chrono>
#include <fstream>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "daemon/node/ualink/driver.h"
#include "lab/uallab/cables.h"
#include "lab/uallab/faults.h"
#include "lab/uallab/host.h"

namespace ualink::lab {
namespace {

// A stale spare uses the IDs that the first vPod gets here, so that its tables clash with that
// vPod's.
constexpr uint32_t kStaleVpod = 1;
constexpr int kStaleVlan = 2;

// A manager's term follows the clock in seconds, or is just above that of an earlier spare. It does
// not believe a certified node that is a year ahead.
uint64_t StaleTerm() {
  using namespace std::chrono;
  const auto lead = hours(24) + 10 * steady_clock::now().time_since_epoch();
  return (system_clock::now().time_since_epoch() + lead) / seconds(1);
}

absl::Status PlantAccelerators(const Rack& rack, const Host& host) {
  ASSIGN_OR_RETURN(Driver driver, Driver::Open());
  Driver::Settings settings = {.term = Term(StaleTerm()), .vpod = VpodId(kStaleVpod)};
  for (int id = 0; id < rack.accelerators(); ++id) settings.members.set(id);
  for (int port = 0; port < rack.ports_per_accelerator(); ++port) {
    settings.ports.push_back({.plane = PlaneId(port)});
  }
  for (int index = 0; index < rack.accelerators_per_node; ++index) {
    const Guid guid(host.AcceleratorGuid(index));
    RETURN_IF_ERROR(driver.Create(guid, rack.stations_per_accelerator, rack.ports_per_station));
    for (int port = 0; port < rack.ports_per_accelerator(); ++port) {
      const std::string name = Rack::Cable{.accelerator = index, .port = port}.node_port_name();
      RETURN_IF_ERROR(driver.Bind(guid, port, if_nametoindex(name.c_str())));
    }
    settings.id = AcceleratorId(index);
    RETURN_IF_ERROR(driver.Set(guid, settings));
  }
  return absl::OkStatus();
}

absl::Status PlantTables(const Rack& rack, const Host& host) {
  std::filesystem::create_directories(host.runtime_directory());
  std::ofstream(host.runtime_directory() / "state.json") << fmt::format(
      R"({{"format":1,"election_id":{{"high":0,"low":{}}},"vlan_names":{{"{}":"ual-00000001-1"}}}})",
      StaleTerm(), kStaleVlan);
  Batch links("ip");
  Batch tables("bridge");
  links.Add(host.name(), "link add br0 up type bridge vlan_filtering 1 vlan_default_pvid 0");
  for (const Rack::Cable& cable : Cables(rack)) {
    if (rack.SwitchName(cable.switch_index) != host.name()) continue;
    const std::string port = cable.switch_port_name();
    // Each address is that of a neighbouring port here.
    const int id = cable.switch_port ^ 1;
    links.Add(host.name(), fmt::format("link set {} master br0", port));
    tables.Add(host.name(), fmt::format("vlan add dev {} vid {} pvid untagged", port, kStaleVlan));
    tables.Add(host.name(),
               fmt::format("fdb add 02:55:00:00:{:02x}:{:02x} dev {} vlan {} master static",
                           id >> 8, id & 0xff, port, kStaleVlan));
  }
  RETURN_IF_ERROR(links.Run());
  return tables.Run();
}

}  // namespace

absl::Status Replace(const Rack& rack, const std::vector<Part>& parts, bool stale) {
  Faults faults = LoadFaults();
  for (const Part& part : parts) faults[part] = {.down = true};
  RETURN_IF_ERROR(ApplyFaults(rack, faults));
  for (const Host& host : Host::All(rack)) {
    if (std::ranges::count(parts, host.name()) == 0) continue;
    host.TakeNewHardware();
    faults.erase(host.name());
    if (!stale) continue;
    RETURN_IF_ERROR(host.is_switch() ? PlantTables(rack, host) : InNamespace(host.name(), [&] {
      return PlantAccelerators(rack, host);
    }));
  }
  return ApplyFaults(rack, faults);
}

}  // namespace ualink::lab
