// SPDX-License-Identifier: Apache-2.0
// Which vPods get slots in the switches' reduction engines.

#include "tests/support/reconciler_fixture.h"

namespace ualink {
namespace {

using Slots = std::map<std::string, uint16_t>;

// An engine has 256.
class Reduction : public ReconcilerTest {
 protected:
  Reduction() : ReconcilerTest(kRack, {.reduce_slots_per_vpod = 200}) {}

  void CreateReducing(const std::string& name, std::vector<uint32_t> ids) {
    Do(CreateVpod{.name = name, .accelerators = std::move(ids), .reduce = true});
  }
  // Every switch holds these and no others, and the views say so.
  void ExpectSlots(const Slots& expected) {
    std::map<VlanId, uint16_t> by_vlan;
    for (const auto& [name, slots] : expected) {
      by_vlan[Vpod(name).record.vlan] = slots;
      EXPECT_EQ(Vpod(name).reduction.engines, 6);
      EXPECT_EQ(Vpod(name).reduction.slots, slots);
    }
    for (int index = 0; index < kRack.switches(); ++index) {
      EXPECT_EQ(bed_.devices().tables(index).reduce_slots, by_vlan);
    }
  }
};

TEST_F(Reduction, TheOldestVpodsShareAnEngineAndTheNextGetsWhatIsGivenBack) {
  Create("plain", {3, 7});
  CreateReducing("a", {0, 4});
  CreateReducing("b", {1, 5});
  CreateReducing("c", {2, 6});
  ExpectSlots({{"a", 200}, {"b", 56}});
  EXPECT_EQ(Vpod("c").state, VpodState::kReady);
  EXPECT_THAT(Vpod("c").reduction.detail, HasSubstr("no engine has given it slots"));

  KeepTraffic(1, 5);
  Delete("a");
  ExpectSlots({{"b", 200}, {"c", 56}});
  Do(UpdateVpod{.name = "b", .reduce = false});
  ExpectSlots({{"c", 200}});
}

TEST_F(Reduction, AnEncryptedVpodGetsNone) {
  Do(CreateVpod{.name = "secret", .accelerators = {0, 4}, .encrypted = true, .reduce = true});
  ExpectSlots({});
  EXPECT_THAT(Vpod("secret").reduction.detail, HasSubstr("encrypted"));
}

TEST_F(Reduction, ARestartWritesNothingAndARebootedSwitchGetsItsGrantsBack) {
  CreateReducing("a", {0, 4});
  bed_.device_writes = 0;
  Restart();
  EXPECT_EQ(bed_.device_writes, 0);
  SetTray(0, false);
  EXPECT_EQ(Vpod("a").reduction.engines, 4);
  SetTray(0, true);
  bed_.RunFor(seconds(10));
  ExpectSlots({{"a", 200}});
}

TEST_F(Reduction, AdoptingARackKeepsItsGrants) {
  CreateReducing("a", {0, 4});
  Create("plain", {1, 5});
  bed_.disk = {.fabric = {FabricId(2), kRack.name, kRack.profile}};
  Restart();
  Do(AdoptRack{});
  ExpectSlots({{"a", 200}});
}

}  // namespace
}  // namespace ualink
