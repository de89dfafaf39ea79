// SPDX-License-Identifier: Apache-2.0
// What one process without privileges, or one peer, can make the driver hold.
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>

#include <filesystem>
#include <fstream>

#include "tests/datapath/fabric.h"
#include "tests/datapath/rogue_peer.h"

namespace ualink {
namespace {

constexpr size_t kMiB = 1 << 20;
constexpr int kInheritedDevice = 100;

class Limits : public Fabric {
 protected:
  Limits() : Fabric(Wiring::kTap) {
    WriteFile("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
    std::filesystem::create_directory(cgroup);
  }

  ~Limits() override { std::filesystem::remove(cgroup); }

  // Runs `body` as nobody, in a cgroup of its own. Its failures are this test's.
  void AsNobody(const std::function<void()>& body) {
    Child nobody([&] {
      const rlimit descriptors = {2 * UALINK_MAX_IMPORTS, 2 * UALINK_MAX_IMPORTS};
      WriteFile(cgroup / "cgroup.procs", "0");
      if (setrlimit(RLIMIT_NOFILE, &descriptors) != 0 || setuid(65534) != 0) return 2;
      body();
      fflush(stdout);
      return HasFailure() ? 1 : 0;
    });
    EXPECT_EQ(nobody.Wait(), 0);
  }

  // Makes objects until one is refused, and gives the error.
  template <typename Object, typename... Arguments>
  int Fill(std::vector<Object>& objects, size_t most, Arguments... arguments) {
    return ResultOf([&] {
      while (objects.size() <= most) objects.emplace_back(device, arguments...);
    });
  }

  template <typename Object, typename... Arguments>
  void ExpectLimit(size_t limit, Arguments... arguments) {
    AsNobody([&] {
      std::vector<Object> objects;
      EXPECT_EQ(Fill(objects, limit, arguments...), -EDQUOT);
      EXPECT_EQ(objects.size(), limit);
      EXPECT_EQ(Child([&] { return ResultOf([&] { Object(device, arguments...); }); }).Wait(), 0)
          << "another process has a count of its own";
      objects.pop_back();
      EXPECT_EQ(ResultOf([&] { Object(device, arguments...); }), 0);
    });
  }

  size_t Charged() const {
    size_t bytes = 0;
    std::ifstream(cgroup / "memory.current") >> bytes;
    return bytes;
  }

  const std::filesystem::path cgroup = "/sys/fs/cgroup/ualink-limits";
  const Device device = a.Open();
};

using Counts = Limits;

TEST_F(Counts, OfWindows) { ExpectLimit<Window>(UALINK_MAX_WINDOWS, size_t{8}); }

TEST_F(Counts, OfRegions) { ExpectLimit<Region>(UALINK_MAX_REGIONS, size_t{8}); }

TEST_F(Counts, OfQueues) { ExpectLimit<Queue>(UALINK_MAX_QUEUES, 1U); }

TEST_F(Counts, OfImports) {
  const Window window(neighbour.Open(), 8);
  ExpectLimit<Import>(UALINK_MAX_IMPORTS, window.handle());
}

TEST_F(Limits, MemoryIsChargedToTheCgroupAndRefusedPastItsLimit) {
  WriteFile(cgroup / "memory.max", std::to_string(24 * kMiB));
  AsNobody([&] {
    const size_t before = Charged();
    {
      const Window window(device, 4 * kMiB);
      const Region region(device, 4 * kMiB);
      // 1.5 MiB of rings, and more than that for the requests behind them.
      const Queue queue(device, UALINK_MAX_ENTRIES);
      EXPECT_GT(Charged(), before + 11 * kMiB);
    }
    EXPECT_LT(Charged(), before + 2 * kMiB);

    // Refused, and not killed.
    EXPECT_EQ(ResultOf([&] { Window(device, 32 * kMiB); }), -ENOMEM);
    EXPECT_EQ(ResultOf([&] { Region(device, 32 * kMiB); }), -ENOMEM);
    // The first leaves no room for a queue's rings, the second none for its requests.
    for (const size_t room : {kMiB, 3 * kMiB}) {
      const Region ballast(device, 24 * kMiB - Charged() - room);
      EXPECT_EQ(ResultOf([&] { Queue(device, UALINK_MAX_ENTRIES); }), -ENOMEM);
    }
    EXPECT_EQ(ResultOf([&] { Window(device, 4 * kMiB); }), 0);
  });
}

TEST_F(Limits, AUserGetsHalfOfTheShareOfMemoryThatAllGet) {
  const std::string percent = "/sys/module/ualink/parameters/max_memory_percent";
  const size_t share = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 100;
  const auto as_user = [&](uid_t user, size_t bytes, std::vector<Window>& windows) {
    EXPECT_EQ(setresuid(user, user, 0), 0);
    const int result = ResultOf([&] { windows.emplace_back(device, bytes); });
    EXPECT_EQ(setresuid(0, 0, 0), 0);
    return result;
  };
  WriteFile(percent, "1");
  std::vector<Window> windows;
  EXPECT_EQ(as_user(1001, share * 4 / 10, windows), 0);
  EXPECT_EQ(as_user(1001, share * 2 / 10, windows), -ENOMEM);
  EXPECT_EQ(as_user(1002, share * 4 / 10, windows), 0);
  EXPECT_EQ(as_user(1003, share * 4 / 10, windows), -ENOMEM);
  EXPECT_EQ(as_user(0, share * 4 / 10, windows), 0) << "CAP_IPC_LOCK lifts the limit";
  windows.clear();
  EXPECT_EQ(as_user(1001, share * 4 / 10, windows), 0);
  WriteFile(percent, "50");
}

using Fences = Fabric;

TEST_F(Fences, LeaveACopyWithinTheHostToItsSubmitter) {
  Link far(a, b);
  const Window window(neighbour.Open(), 4096);
  const Import near(far.importer, window.handle());
  const Region region(far.importer, 4096);
  WordOf(region.bytes()) = 7;
  const auto submit = [&] {
    far.PrepareAdd();
    ualink_prep_fence(far.queue.Next());
    ualink_prep_store(far.queue.Next(), near.fd(), 0, 4096, region.fd(), 0);
    return far.queue.Submit() ? 0 : 1;
  };
  Impair(b, {0, 1, 2, 3}, "delay 200ms");
  submit();
  EXPECT_EQ(WordOf(window), 7) << "it was left to a worker, outside the cgroup";
  Drain(far.queue);

  WordOf(region.bytes()) = 8;
  Cut(b, {0, 1, 2, 3});
  const uint64_t probes = a.Counter(UALINK_CNT_TX_PROBES);
  Child killed(submit);
  EXPECT_TRUE(Eventually([&] { return a.Counter(UALINK_CNT_TX_PROBES) > probes; }));
  killed.Kill();
  Restore();
  pollfd completions = {.fd = far.queue.fd(), .events = POLLIN};
  std::vector<uint32_t> statuses;
  for (ualink_cqe cqe; statuses.size() < 3 && poll(&completions, 1, 60'000) == 1;) {
    if (ualink_queue_reap(far.queue.get(), &cqe, 1) == 1) statuses.push_back(cqe.status);
  }
  EXPECT_EQ(statuses, (std::vector<uint32_t>{UALINK_STATUS_OK, UALINK_STATUS_CANCELED,
                                             UALINK_STATUS_CANCELED}));
  EXPECT_EQ(WordOf(window), 7);
}

TEST_F(Limits, PinsStillCountAfterExec) {
  // Opened as root, since the path to libualink may lead through a private home.
  const auto programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const UniqueFd libraries(open((programs / "../lib").c_str(), O_PATH | O_CLOEXEC));
  AsNobody([&] {
    const rlimit limit = {96 << 10, 96 << 10};
    ASSERT_EQ(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
    Bytes memory(64 << 10);
    const Region region(device, std::span(memory));
    dup2(device.fd(), kInheritedDevice);
    dup2(region.fd(), kInheritedDevice + 1);
    ASSERT_EQ(fchdir(libraries.get()), 0);
    const char* const environment[] = {"LD_LIBRARY_PATH=.", nullptr};
    execle("/proc/self/exe", "datapath_test", "--gtest_filter=DISABLED_AfterExec.*",
           "--gtest_also_run_disabled_tests", "--gtest_brief=1", nullptr, environment);
    FAIL() << "cannot exec";
  });
}

// The second half of the test above.
TEST(DISABLED_AfterExec, PinsFitOnlyOnceTheOldOnesAreClosed) {
  Bytes memory(64 << 10);
  ualink_create_region region = {.size = sizeof(region),
                                 .flags = UALINK_REGION_PINNED,
                                 .addr = reinterpret_cast<uintptr_t>(memory.data()),
                                 .length = memory.size()};
  EXPECT_EQ(ioctl(kInheritedDevice, UALINK_IOC_CREATE_REGION, &region) ? errno : 0, ENOMEM);
  close(kInheritedDevice + 1);
  EXPECT_EQ(ioctl(kInheritedDevice, UALINK_IOC_CREATE_REGION, &region), 0);
}

// Only on a kernel without init_on_alloc, such as the debug one, is this the driver's doing.
TEST_F(Limits, NewMemoryIsZero) {
  AsNobody([&] {
    const auto check_and_soil = [](std::span<std::byte> bytes) {
      EXPECT_TRUE(IsZero(bytes));
      std::memset(bytes.data(), 0xee, bytes.size());
    };
    for (int round = 0; round < 4; ++round) {
      check_and_soil(Window(device, kMiB).bytes());
      check_and_soil(Region(device, kMiB).bytes());
    }
  });
}

TEST_F(Limits, APeerIsHeldToOneWindowOfRequestsAndResults) {
  constexpr uint64_t kSpan = 1024;
  constexpr int kAdds = 128;
  const Window window(b.Open(), 8);
  RoguePeer rogue({a.id(), b.id(), kVpod.value(), ""}, 1);
  rogue.Connect(window.handle());
  const auto send = [&](uint64_t first, uint64_t end, ualink_counter counter) {
    const uint64_t goal = b.Counter(counter) + end - first;
    for (; first < end; ++first) rogue.SendAdds(window.handle(), 0, first, 1, kAdds);
    EXPECT_TRUE(Eventually([&] { return b.Counter(counter) == goal; }));
  };

  // All wait for request 0.
  send(1, kSpan, UALINK_CNT_RX_FRAMES);
  const uint32_t full = b.PeerOf(a).memory;
  EXPECT_GT(full, (kSpan - 1) * kAdds * 32);
  EXPECT_LT(full, 12 * kMiB);
  send(1, kSpan, UALINK_CNT_RX_DUPLICATES);
  send(kSpan, kSpan + 64, UALINK_CNT_RX_MALFORMED);
  EXPECT_EQ(b.PeerOf(a).memory, full);
  EXPECT_EQ(WordOf(window), 0);

  send(0, 1, UALINK_CNT_RX_FRAMES);
  EXPECT_TRUE(Eventually([&] { return WordOf(window) == kSpan * kAdds; }));
  EXPECT_LT(b.PeerOf(a).memory, full);
}

}  // namespace
}  // namespace ualink
