// SPDX-License-Identifier: Apache-2.0
// What needs no driver. The rest is in tests/lab/amd and tests/lab/contract.
#include <gmock/gmock.h>

#include <random>

#include "daemon/node/amd/amdgpu.h"
#include "daemon/node/amd/bounded_calls.h"
#include "daemon/node/amd/paths.h"
#include "daemon/node/amd/record.h"
#include "tests/support/test_file.h"

namespace ualink::amd {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
namespace fs = std::filesystem;

std::vector<StationPort> Station(uint16_t ports) {
  std::vector<StationPort> station;
  for (uint16_t i = 0; i < ports; ++i) station.push_back({{.plane = PlaneId(i)}, true});
  return station;
}

std::vector<AcceleratorId> Peers(uint16_t count) {
  std::vector<AcceleratorId> peers;
  for (uint16_t id = 0; id < count; ++id) peers.emplace_back(id);
  return peers;
}

std::vector<int> Loads(const StationPaths& paths) {
  std::vector<int> loads(paths.by_peer.at(0).size());
  for (const auto& map : paths.by_peer) {
    for (const size_t port : map) ++loads.at(port);
  }
  return loads;
}

TEST(Paths, ADrainMovesOnlyItsOwnPathsAndSpreadsThem) {
  std::vector<StationPort> ports = Station(4);
  EXPECT_THAT(ChoosePaths(ports, Peers(6)).by_peer, Each(ElementsAre(0, 1, 2, 3)));
  ports[1].settings.drained = true;
  const StationPaths paths = ChoosePaths(ports, Peers(6));
  EXPECT_THAT(paths.by_peer, Each(ElementsAre(0, testing::Ne(1), 2, 3)));
  EXPECT_THAT(Loads(paths), ElementsAre(8, 0, 8, 8));
  EXPECT_FALSE(paths.lacks_a_port);
}

TEST(Paths, AnExceptionIsForOnePeer) {
  std::vector<StationPort> ports = Station(2);
  ports[0].settings.avoid.set(1);
  EXPECT_THAT(ChoosePaths(ports, Peers(2)).by_peer,
              ElementsAre(ElementsAre(0, 1), ElementsAre(1, 1)));
}

TEST(Paths, WeightsHoldOverAllPeers) {
  std::vector<StationPort> ports = Station(2);
  ports[0].settings.weight = 255;
  ports[1].settings.weight = 85;
  EXPECT_THAT(Loads(ChoosePaths(ports, Peers(8))), ElementsAre(12, 4));
}

TEST(Paths, AWholeStationCannotBeLeftOut) {
  std::vector<StationPort> ports = Station(2);
  ports[0].carrier = false;
  ports[1].settings.drained = true;
  const StationPaths paths = ChoosePaths(ports, Peers(1));
  EXPECT_THAT(paths.by_peer, ElementsAre(ElementsAre(1, 1)));
  EXPECT_TRUE(paths.lacks_a_port);
}

TEST(Paths, NoneTakesABadPortUnlessThatIsAdmitted) {
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::vector<StationPort> ports = Station(1 + random() % 4);
    for (StationPort& port : ports) {
      if (random() % 8 == 0) port.settings.plane.reset();
      port.carrier = random() % 8 != 0;
      port.settings.drained = random() % 8 == 0;
      port.settings.weight = 1 + random() % 3;
      for (size_t peer = 0; peer < 3; ++peer) port.settings.avoid[peer] = random() % 4 == 0;
    }
    const StationPaths paths = ChoosePaths(ports, Peers(3));
    bool lacking = false;
    for (size_t peer = 0; peer < 3; ++peer) {
      const auto is_good = [&](const StationPort& port) {
        const PortSettings& set = port.settings;
        return set.plane && port.carrier && !set.drained && !set.avoid[peer];
      };
      const bool has_one = std::ranges::any_of(ports, is_good);
      lacking |= !has_one;
      ASSERT_EQ(paths.by_peer[peer].size(), ports.size());
      for (const size_t port : paths.by_peer[peer]) ASSERT_EQ(is_good(ports.at(port)), has_one);
    }
    ASSERT_EQ(paths.lacks_a_port, lacking) << "round " << round;
  }
}

TEST(BoundedCalls, NothingFollowsACallThatHangsUntilItIsBack) {
  BoundedCalls calls(1s);
  std::promise<void> release;
  const auto hang = [released = release.get_future().share()] {
    released.wait();
    return absl::OkStatus();
  };
  EXPECT_TRUE(absl::IsDeadlineExceeded(calls.Run(hang)));
  const auto made = std::make_shared<std::atomic<int>>(0);
  const auto count = [made] { return absl::StatusOr<int>(++*made); };
  EXPECT_TRUE(absl::IsDeadlineExceeded(calls.Run(count).status()));
  EXPECT_EQ(*made, 0);
  release.set_value();
  while (!calls.Run(count).ok()) std::this_thread::yield();
}

TEST(Record, IsReadBackWholeOrNotAtAll) {
  const TestFile file("");
  Record record = {.peers_checksum = 7};
  record.config.set_term(10);  // A line feed, in the file.
  record.config.set_note(std::string("\n \0", 3));
  ASSERT_TRUE(SaveRecord(file.path(), record).ok());
  EXPECT_EQ(LoadRecord(file.path()).value().config.DebugString(), record.config.DebugString());
  EXPECT_EQ(LoadRecord(file.path()).value().peers_checksum, 7);
  for (auto size = fs::file_size(file.path()); size-- > 0;) {
    fs::resize_file(file.path(), size);
    EXPECT_FALSE(LoadRecord(file.path())) << size;
  }
  EXPECT_FALSE(SaveRecord(file.path() + "/below", record).ok());
}

class AmdgpuTest : public testing::Test {
 protected:
  ~AmdgpuTest() override { fs::remove_all(root_); }

  void Put(const fs::path& name, const std::string& text) {
    fs::create_directories((root_ / name).parent_path());
    std::ofstream(root_ / name) << text << '\n';
  }
  void Hold(const char* state, const char* id, const char* vpod, const char* members,
            const fs::path& device = kGpu) {
    const fs::path files = device / "ualink";
    Put(files / "accel_state", state);
    Put(files / "accel_id", id);
    Put(files / "vpod_id", vpod);
    Put(files / "vpod_active_accels", members);
  }
  std::string Differs(const Membership& applied = kMember) {
    return FindDisagreement(gpu_.Read(), applied).value_or(Disagreement()).Text();
  }

  static inline const fs::path kGpu = "bus/pci/devices/0001:a5:03.0";
  static inline const fs::path kOtherGpu = "bus/pci/devices/0001:b5:03.0";
  static constexpr Membership kMember = {AcceleratorId(2), VpodId(7), IdBitmap(0b11110)};
  static constexpr Membership kFree = {AcceleratorId(2)};

  const TestFile name_{""};
  const fs::path root_ = name_.path() + ".sysfs";
  const Amdgpu gpu_{"0001:a5:03.1", {"0001:a5:03.1", "0001:b5:03.1"}, root_};
};

TEST_F(AmdgpuTest, EachDisagreementHasItsNextStep) {
  EXPECT_THAT(Differs(), HasSubstr("load an amdgpu"));
  Hold("unconfigured", "0", "0", "");
  EXPECT_THAT(Differs(), HasSubstr("no pPod for amdgpu; give it one, and the ID 2"));
  Hold("ppod_configured", "3", "0", "");
  EXPECT_THAT(Differs(), HasSubstr("has the ID 3 for amdgpu; give it 2"));
  Hold("ppod_configured", "2", "0", "");
  EXPECT_THAT(Differs(), HasSubstr("tools, set vPod 7 with the members 1-4"));
  Hold("active", "2", "6", "2");
  EXPECT_THAT(Differs(), HasSubstr("set vPod 0 and then vPod 7 with the members 1-4"));
  EXPECT_THAT(Differs(kFree), HasSubstr("still in vPod 6"));
  Hold("active", "2", "7", "1 2 3");
  EXPECT_THAT(Differs(), HasSubstr("give vPod 7 the members 1-4"));
  Hold("error", "2", "7", "1 2 3 4");
  EXPECT_THAT(Differs(), HasSubstr("error state"));
  Hold("active", "2", "7", "1 2 3 4");
  EXPECT_EQ(Differs(), "");
}

TEST_F(AmdgpuTest, OnlyAnActiveGpuAgreesAndOneThatCouldBeIsSetAgain) {
  Put(kGpu / "ualink/config/commit", "");
  Hold("vpod_configured", "2", "7", "1 2 3 4");
  Hold("unconfigured", "0", "0", "", kOtherGpu);
  EXPECT_THAT(Differs(), HasSubstr("the GPU at 0001:b5:03.0 is in no pPod; give every GPU"));
  EXPECT_FALSE(CanSetVpod(gpu_.Read(), kMember));
  Hold("ppod_configured", "3", "0", "", kOtherGpu);
  EXPECT_THAT(Differs(), HasSubstr("until accelerator 3 has the same vPod there; set that"));
  EXPECT_FALSE(CanSetVpod(gpu_.Read(), kMember));
  Hold("ppod_configured", "9", "0", "", kOtherGpu);
  EXPECT_THAT(Differs(), HasSubstr("whose state is vpod_configured; see the kernel's log"));
  EXPECT_TRUE(CanSetVpod(gpu_.Read(), kMember));
}

TEST_F(AmdgpuTest, AGpuThatAnotherStillTakesForAPeerIsBlocked) {
  Hold("ppod_configured", "2", "0", "");
  Hold("active", "9", "7", "2 9", kOtherGpu);
  EXPECT_THAT(Differs(kFree), HasSubstr("still a peer of accelerator 9 for amdgpu; correct"));
  Hold("active", "2", "7", "1 2 3 4");
  EXPECT_THAT(Differs(), HasSubstr("still a peer of accelerator 9"));
  Hold("active", "9", "7", "9", kOtherGpu);
  EXPECT_EQ(Differs(), "");
  // With another ID it is still in the vPod. Without a pPod it is in none, and blocks nothing.
  Hold("active", "5", "7", "5");
  EXPECT_TRUE(FindDisagreement(gpu_.Read(), kFree).value().blocks);
  Hold("unconfigured", "0", "0", "");
  EXPECT_FALSE(FindDisagreement(gpu_.Read(), kFree).value().blocks);
}

TEST_F(AmdgpuTest, ReportsItsNumbersAndItsHottestSensor) {
  EXPECT_EQ(gpu_.ReadHealth(), DeviceHealth());
  Put(kGpu / "serial_number", "6925 1234 ");
  Put(kGpu / "product_number", "Not Specified");
  Put(kGpu / "hwmon/hwmon3/temp1_input", "41000");
  Put(kGpu / "hwmon/hwmon3/temp2_input", "63500");
  Put(kGpu / "hwmon/hwmon3/temp2_crit", "110000");
  EXPECT_EQ(gpu_.ReadHealth(), (DeviceHealth{{"6925 1234", ""}, 63.5F}));
}

TEST_F(AmdgpuTest, AProgramCountsWithMemoryOrAQueueOnAnyPartOfTheGpu) {
  const fs::path kfd = "class/kfd/kfd";
  const auto add_node = [&](const char* node, const char* gpu, int location) {
    Put(kfd / "topology/nodes" / node / "gpu_id", gpu);
    Put(kfd / "topology/nodes" / node / "properties",
        fmt::format("unique_id 18446744073709551615\nlocation_id {}\ndomain 1", location));
  };
  add_node("1", "50", 0xa600);
  EXPECT_EQ(gpu_.Read().programs, std::nullopt);
  add_node("2", "51", 0xa518);
  add_node("3", "52", 0xa519);
  Put(kfd / "proc/100/vram_50", "4096");
  Put(kfd / "proc/100/vram_51", "0");
  EXPECT_EQ(gpu_.Read().programs, 0);
  Put(kfd / "proc/101/vram_51", "4096");
  Put(kfd / "proc/101/vram_52", "4096");
  Put(kfd / "proc/102/queues/0/gpuid", "52");
  EXPECT_EQ(gpu_.Read().programs, 2);
}

}  // namespace
}  // namespace ualink::amd
