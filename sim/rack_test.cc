// SPDX-License-Identifier: Apache-2.0
#include "sim/rack.h"

#include <gmock/gmock.h>

#include <map>
#include <set>

#include "common/base/text.h"
#include "tests/support/test_file.h"

namespace ualink {
namespace {

using testing::HasSubstr;

TEST(Rack, HeliosSpreadsEachStationOverTwoTrays) {
  Rack rack = *LoadRack("racks/helios-72.yaml");
  EXPECT_EQ(rack.port_bits_per_second, 400'000'000'000);
  std::map<std::string, std::set<std::string>> ports;
  std::map<std::tuple<int, int, int>, std::set<int>> trays;
  for (const Rack::Cable& cable : rack.Cables()) {
    ports[rack.SwitchName(cable.switch_index)].insert(cable.switch_port_name());
    trays[{cable.node, cable.accelerator, cable.port / 2}].insert(rack.TrayOf(cable.switch_index));
  }
  EXPECT_EQ(ports.size(), 12);
  EXPECT_THAT(ports, testing::Each(testing::Pair(testing::_, testing::SizeIs(216))));
  EXPECT_THAT(trays, testing::Each(testing::Pair(testing::_, testing::SizeIs(2))));
  EXPECT_EQ(rack.SwitchName(rack.Cables()[11].switch_index), "tray0-sw1");
}

std::string ErrorOf(int nodes, int stations, int trays, int switches,
                    const std::string& more = "") {
  TestFile file(fmt::format(
      "name: r\nprofile: UALoE\nnodes: {}\naccelerators_per_node: 4\nstations_per_accelerator: {}\n"
      "ports_per_station: 2\nswitch_trays: {}\nswitches_per_tray: {}\nport_speed: 400 Gb/s\n"
      "memory_per_accelerator: 432GB\n{}",
      nodes, stations, trays, switches, more));
  return fmt::format("{}", LoadRack(file.path()).status());
}

TEST(Rack, RefusesWhatCannotBeBuilt) {
  EXPECT_EQ(ErrorOf(256, 3, 3, 2), "");
  EXPECT_THAT(ErrorOf(257, 3, 3, 2), HasSubstr(":3: nodes: 257 nodes of 4 make 1028"));
  EXPECT_THAT(ErrorOf(2, 3, 0, 2), HasSubstr(":7: switch_trays: \"0\""));
  EXPECT_THAT(ErrorOf(2, 3, 3, 3), HasSubstr("no cable would reach tray0-sw2"));
  EXPECT_THAT(ErrorOf(256, 6, 3, 2), HasSubstr("would need 2048 ports"));
}

TEST(Rack, TakesOneNameForEachNode) {
  EXPECT_EQ(ErrorOf(2, 3, 3, 2, "node_names: gpu[08-09]"), "");
  EXPECT_EQ(ErrorOf(2, 3, 3, 2, "node_names: [a, b.example.org]"), "");
  EXPECT_THAT(ErrorOf(2, 3, 3, 2, "node_names: gpu[1-3]"), HasSubstr("3 names for 2 nodes"));
  EXPECT_THAT(ErrorOf(2, 3, 3, 2, "node_names: a, A"), HasSubstr("\"A\" is given twice"));
  EXPECT_THAT(ErrorOf(2, 3, 3, 2, "node_names: a, ../b"), HasSubstr(":11: node_names: "));
  EXPECT_THAT(ErrorOf(2, 3, 3, 2, "node_names: a[2-1]"), HasSubstr(":11: node_names: "));
}

}  // namespace
}  // namespace ualink
