// SPDX-License-Identifier: Apache-2.0
#include <gmock/gmock.h>

#include "common/base/text.h"
#include "common/domain/lldp_ids.h"
#include "daemon/node/agent/config.h"
#include "daemon/node/agent/reporter.h"
#include "daemon/node/ualink/translate.h"
#include "tests/support/test_file.h"

namespace ualink {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
namespace pb = node::v1;

absl::StatusOr<NodeConfig> Load(const std::string& accelerators, int slot = 1) {
  TestFile file(fmt::format("name: n\ndomain: d\nslot: {}\nmanager: unix:m\naccelerators:\n{}",
                            slot, accelerators));
  return LoadNodeConfig(file.path());
}

TEST(NodeConfig, MapsDevicesToStations) {
  NodeConfig config = *Load(
      "- {guid: 0xAB, ports_per_station: 2, ports: [a, b, c, d]}\n- {guid: '00:cd', ports: e}");
  EXPECT_EQ(config.accelerator_slots, 2);
  EXPECT_EQ(config.accelerators[0].stations(), 2);
  EXPECT_EQ(ToString(config.accelerators[1].guid), "0x00000000000000cd");
}

TEST(NodeConfig, NamesEachError) {
  auto error = [](const char* text, int slot = 1) {
    return fmt::format("{}", Load(text, slot).status());
  };
  EXPECT_THAT(error("- {}"), HasSubstr(":6: guid: missing"));
  EXPECT_THAT(error("- {guid: 0, ports: a}"), HasSubstr(":6: guid: \"0\" is not a GUID"));
  EXPECT_THAT(error("- {guid: 1, ports: a b}"), HasSubstr("not an interface name"));
  EXPECT_THAT(error("- {guid: 1, ports: a, ports_per_station: 2}"), HasSubstr("whole stations"));
  EXPECT_THAT(error("- {guid: 1, ports: a}\n- {guid: 1, ports: b}"), HasSubstr(":7: guid"));
  EXPECT_THAT(error("- {guid: 1, ports: a}\n- {guid: 2, ports: a}"), HasSubstr("listed twice"));
  EXPECT_THAT(error("- {guid: 1, ports: a}\n- {guid: 2, ports: b}", 512), HasSubstr("above 1023"));
}

TEST(NodeConfig, AnAmdAcceleratorIsAPciAddress) {
  const auto load = [](const std::string& entries) { return Load(entries + "\nbackend: AMD"); };
  const NodeConfig config =
      load("- {guid: 1, pci_address: A5:00.1}\n- {guid: 2, pci_address: 10000:05:1f.7}").value();
  EXPECT_EQ(config.backend, BackendKind::kAmd);
  EXPECT_EQ(config.accelerators[0].pci_address, "0000:a5:00.1");
  EXPECT_EQ(config.accelerators[1].pci_address, "10000:05:1f.7");
  const auto error = [&](const std::string& text) {
    return fmt::format("{}", load(text).status());
  };
  for (const char* bad :
       {"eth0", "05:00", "05:20.1", "05:00.8", "05:00.1x", "0:-1:0.1", "../0.1"}) {
    EXPECT_THAT(error(fmt::format("- {{guid: 1, pci_address: '{}'}}", bad)),
                HasSubstr("not a PCI"));
  }
  EXPECT_THAT(error("- {guid: 1, pci_address: 5:0.1}\n- {guid: 2, pci_address: 5:0.2}"),
              HasSubstr("listed twice"));
  EXPECT_THAT(error("- {guid: 1, ports: a}"), HasSubstr("give only pci_address"));
  EXPECT_THAT(fmt::format("{}", Load("- {guid: 1, pci_address: 5:0.1}").status()),
              HasSubstr("needs \"backend: amd\""));
}

std::vector<pb::Accelerator> TwoAccelerators() {
  std::vector<pb::Accelerator> accelerators(2);
  for (int i : {0, 1}) {
    accelerators[i].set_guid(fmt::to_string(i));
    for (int port : {0, 1}) accelerators[i].add_ports()->set_name(fmt::format("a{}p{}", i, port));
  }
  return accelerators;
}

TEST(Reporter, SendsOnlyWhatChanged) {
  Reporter reporter;
  std::vector<pb::Accelerator> accelerators = TwoAccelerators();
  EXPECT_EQ(reporter.Next(accelerators).accelerators_size(), 2);
  EXPECT_EQ(reporter.Next(accelerators).ByteSizeLong(), 0);

  accelerators[0].mutable_ports(1)->set_carrier(true);
  accelerators.pop_back();
  pb::Update update = reporter.Next(accelerators);
  ASSERT_EQ(update.accelerators_size(), 1);
  ASSERT_EQ(update.accelerators(0).ports_size(), 1);
  EXPECT_EQ(update.accelerators(0).ports(0).name(), "a0p1");
  EXPECT_THAT(update.removed(), ElementsAre("1"));
}

TEST(Reporter, ANeighboursBytesCannotBreakTheMessage) {
  std::vector<pb::Accelerator> accelerators = TwoAccelerators();
  AddNeighbors({.neighbors = {{"a1p0", {LldpNeighbor{.system_name = std::string(255, '\xff')}}}}},
               accelerators);
  EXPECT_FALSE(accelerators[0].ports(0).has_neighbor());
  EXPECT_EQ(accelerators[1].ports(0).neighbor().system_name().size(), 255);
  EXPECT_TRUE(pb::Accelerator().ParseFromString(accelerators[1].SerializeAsString()));
}

TEST(Reporter, StraySendersNeverPushOutTheSwitch) {
  std::vector<LldpNeighbor> heard(20, LldpNeighbor{"02:00:00:00:00:01", "02:00:00:00:00:01"});
  heard.push_back({"aa", "swp1", "switch"});
  heard.insert(heard.end(), 20, LldpNeighbor{"bb", "eth0", "newcomer"});
  std::vector<pb::Accelerator> accelerators = TwoAccelerators();
  AddNeighbors({.neighbors = SelectNeighbors({{"a0p0", heard}})}, accelerators);
  EXPECT_EQ(accelerators[0].ports(0).neighbor().port_id(), "swp1");
  EXPECT_EQ(accelerators[0].ports(0).other_neighbors_size(), kMaxNeighbors - 1);
}

TEST(Reporter, FramesOfOtherPortsDoNotPushOutAPortsOwn) {
  NeighborsByPort heard;
  for (size_t other = 1; other <= kMaxNeighbors; ++other) {
    const LldpNeighbor neighbor{"aa", fmt::format("swp{}", other), "switch"};
    heard["a0p0"].push_back(neighbor);
    heard[fmt::format("a0p{}", other)].push_back(neighbor);
  }
  heard["a0p0"].push_back({"aa", "swp0", "switch"});
  EXPECT_EQ(SelectNeighbors(heard).at("a0p0").front().port_id, "swp0");
}

pb::AcceleratorConfig SomeConfig() {
  pb::AcceleratorConfig config;
  config.set_term(3);
  config.set_generation(4);
  config.set_accelerator_id(9);
  config.set_vpod_id(70'000);
  config.set_members(BitmapToBytes(IdBitmap().set(9).set(1023)));
  config.set_note(std::string("a\0b", 3));
  config.add_ports()->set_weight(1);
  pb::PortConfig& port = *config.add_ports();
  port.set_plane(0);
  port.set_drained(true);
  port.set_weight(7);
  config.add_exceptions()->set_peer_id(1023);
  config.set_encapsulation(pb::ENCAPSULATION_UDP);
  return config;
}

TEST(Translate, WhatIsSetIsReadBack) {
  Driver::Settings settings = *ToSettings(SomeConfig());
  EXPECT_EQ(SomeConfig().members()[1], 2);
  EXPECT_TRUE(settings.ports[0].avoid.none());
  EXPECT_TRUE(settings.ports[1].avoid[1023]);
  EXPECT_EQ(ToConfig(settings).DebugString(), SomeConfig().DebugString());
}

TEST(Translate, RefusesWhatWouldWrap) {
  std::vector<pb::AcceleratorConfig> configs(5, SomeConfig());
  configs[0].set_accelerator_id(65536 + 9);
  configs[1].mutable_ports(1)->set_plane(65536);
  configs[2].mutable_exceptions(0)->set_peer_id(1024);
  configs[3].mutable_members()->push_back(1);
  configs[4].set_encapsulation(static_cast<pb::Encapsulation>(-1));
  for (const pb::AcceleratorConfig& config : configs) EXPECT_FALSE(ToSettings(config).ok());
}

}  // namespace
}  // namespace ualink
