// SPDX-License-Identifier: Apache-2.0
// Bad structures, bad rings, and a kernel that is out of memory.
#include <fcntl.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <filesystem>
#include <random>

#include "common/base/unique_fd.h"
#include "lab/uallab/process.h"
#include "tests/datapath/fabric.h"

namespace ualink {
namespace {

size_t OpenDescriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

// A request that succeeds as it stands.
struct Request {
  template <typename Struct>
  Request(const char* name, int fd, unsigned long command, Struct good, size_t reserved = 0)
      : name(name), fd(fd), command(command), bytes(sizeof(good)), reserved_offset(reserved) {
    good.size = sizeof(good);
    std::memcpy(bytes.data(), &good, sizeof(good));
    if constexpr (requires { good.fd; }) fd_offset = offsetof(Struct, fd);
  }

  Bytes WithSize(uint32_t size) const {
    Bytes changed = bytes;
    changed.resize(8192);
    std::memcpy(changed.data(), &size, sizeof(size));
    return changed;
  }

  // Gives 0 or the errno, and closes what the request made.
  int Send(std::span<std::byte> argument) const {
    if (ioctl(fd, command, argument.data()) != 0) return errno;
    if (fd_offset) close(*reinterpret_cast<int*>(&argument[fd_offset]));
    return 0;
  }
  int Send(Bytes&& argument) const { return Send(std::span(argument)); }

  const char* name;
  int fd;
  unsigned long command;
  Bytes bytes;
  size_t reserved_offset;
  size_t fd_offset = 0;
  size_t first_size = bytes.size();  // of the first version of the structure
};

class Ioctls : public Fabric {
 protected:
  std::vector<Request> Requests() {
    const int device = link.importer.fd();
    Request query("query", device, UALINK_IOC_QUERY, ualink_query{});
    query.first_size = offsetof(ualink_query, features);
    return {query,
            {"window", device, UALINK_IOC_CREATE_WINDOW,
             ualink_create_window{.length = 8, .rights = UALINK_RIGHT_READ}},
            {"region", device, UALINK_IOC_CREATE_REGION, ualink_create_region{.length = 8},
             offsetof(ualink_create_region, reserved)},
            {"import", device, UALINK_IOC_IMPORT_WINDOW,
             ualink_import_window{.handle = link.window.handle()},
             offsetof(ualink_import_window, reserved)},
            {"queue", device, UALINK_IOC_CREATE_QUEUE, ualink_create_queue{.entries = 2}},
            {"engines", device, UALINK_IOC_ENGINES, ualink_find_engines{}},
            {"enter", link.queue.fd(), UALINK_IOC_ENTER, ualink_enter{},
             offsetof(ualink_enter, reserved)},
            {"wait", link.window.fd(), UALINK_IOC_WAIT, ualink_wait{.length = 8, .expected = 1},
             offsetof(ualink_wait, reserved)},
            {"wake", link.window.fd(), UALINK_IOC_WAKE, ualink_wake{}},
            {"wake import", link.import.fd(), UALINK_IOC_WAKE, ualink_wake{}},
            {"arm", link.window.fd(), UALINK_IOC_ARM, ualink_arm{}},
            {"attach", link.queue.fd(), UALINK_IOC_ATTACH,
             ualink_attach{.import_fd = link.import.fd()}},
            {"check", pinned.fd(), UALINK_IOC_CHECK_PINS, ualink_check_pins{.length = 8}},
            {"revoke", spare.fd(), UALINK_IOC_REVOKE, ualink_revoke{}}};
  }

  void TearDown() override { EXPECT_EQ(OpenDescriptors(), descriptors); }

  Link link{a, neighbour};
  Window spare{link.exporter, 8};
  Bytes memory = Bytes(8);
  Region pinned{link.importer, std::span(memory)};
  size_t descriptors = OpenDescriptors();
};

TEST_F(Ioctls, TakeALongStructOnlyIfTheRestIsZeroAndNoShortOne) {
  for (const Request& request : Requests()) {
    SCOPED_TRACE(request.name);
    const auto size = static_cast<uint32_t>(request.bytes.size());
    EXPECT_EQ(request.Send(request.WithSize(size)), 0);
    EXPECT_EQ(request.Send(request.WithSize(request.first_size)), 0);
    for (size_t shorter : {size_t{0}, size_t{4}, request.first_size - 1}) {
      EXPECT_EQ(request.Send(request.WithSize(shorter)), EINVAL);
    }
    for (uint32_t longer : {size + 1, size + 64, 4096U}) {
      Bytes argument = request.WithSize(longer);
      argument[longer] = std::byte{1};
      EXPECT_EQ(request.Send(std::span(argument)), 0);
      EXPECT_TRUE(IsZero(std::span(argument).subspan(size, longer - size)));
      argument[longer - 1] = std::byte{1};
      EXPECT_EQ(request.Send(std::span(argument)), E2BIG);
    }
    EXPECT_EQ(request.Send(request.WithSize(~0U)), E2BIG);
  }
}

TEST_F(Ioctls, RefuseUnknownFlagsReservedFieldsAndCommands) {
  for (const Request& request : Requests()) {
    SCOPED_TRACE(request.name);
    for (size_t offset : {size_t{7}, request.reserved_offset}) {
      if (offset == 0) continue;
      Bytes argument = request.bytes;
      argument[offset] = std::byte{0x80};
      EXPECT_EQ(request.Send(std::move(argument)), EOPNOTSUPP) << offset;
    }
    Request misdirected = request;
    misdirected.fd = request.fd == link.importer.fd() ? pinned.fd() : link.importer.fd();
    EXPECT_EQ(misdirected.Send(Bytes(request.bytes)), ENOTTY);
    misdirected.fd = request.fd;
    misdirected.command = _IO(UALINK_IOC_TYPE, 0xff);
    EXPECT_EQ(misdirected.Send(Bytes(request.bytes)), ENOTTY);
  }
}

TEST_F(Ioctls, RefuseBadAddressesAndLeaveNoDescriptor) {
  auto* pages =
      static_cast<std::byte*>(mmap(nullptr, 8192, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (const Request& request : Requests()) {
    SCOPED_TRACE(request.name);
    EXPECT_EQ(request.Send(std::span<std::byte>()), EFAULT);
    mprotect(pages, 4096, PROT_READ | PROT_WRITE);
    std::memcpy(pages + 4092, request.bytes.data(), 4);
    EXPECT_EQ(request.Send(std::span(pages + 4092, 4)), EFAULT);
    if (!request.fd_offset) continue;
    std::ranges::copy(request.bytes, pages);
    mprotect(pages, 4096, PROT_READ);
    EXPECT_EQ(request.Send(std::span(pages, 4096)), EFAULT);
  }
  mprotect(pages, 4096, PROT_READ);
  EXPECT_EQ(ResultOf([&] { Window(link.exporter, std::span(pages, 8)); }), -EFAULT);
  munmap(pages, 8192);
}

TEST_F(Ioctls, RefuseValuesPastTheLimits) {
  const Device& device = link.importer;
  EXPECT_EQ(ResultOf([&] { Window(device, 0); }), -EINVAL);
  EXPECT_EQ(ResultOf([&] { Window(device, UALINK_MAX_LENGTH + 1); }), -EINVAL);
  EXPECT_EQ(ResultOf([&] { Window(device, UALINK_MAX_LENGTH); }), -ENOMEM);
  EXPECT_EQ(ResultOf([&] { Window(device, 8, 0); }), -EINVAL);
  EXPECT_EQ(ResultOf([&] { Region(device, SIZE_MAX); }), -EINVAL);
  for (uint32_t entries : {0, 3, 2 * UALINK_MAX_ENTRIES}) {
    EXPECT_EQ(ResultOf([&] { Queue(device, entries); }), -EINVAL);
  }
  EXPECT_EQ(ResultOf([&] { Queue(device, 1, device.fd()); }), -EBADF);
  EXPECT_EQ(ResultOf([&] { link.window.Wait(4096, 8, 0); }), -EINVAL);
  EXPECT_EQ(ResultOf([&] { link.window.Wait(4, 8, 0); }), -EINVAL);

  std::vector<Queue> queues;
  EXPECT_EQ(ResultOf([&] {
              while (queues.size() <= UALINK_MAX_QUEUES) queues.emplace_back(device, 1);
            }),
            -EDQUOT);
  EXPECT_EQ(queues.size() + 1, UALINK_MAX_QUEUES);
}

TEST_F(Ioctls, RefuseABadReductionAndOneWithNoEngine) {
  uint64_t data[2] = {1, 2};
  const auto error_after = [&](void (*edit)(ualink_reduce&)) {
    ualink_reduce call = {.send = reinterpret_cast<uintptr_t>(data),
                          .receive = reinterpret_cast<uintptr_t>(data),
                          .length = sizeof(data),
                          .ranks = 2,
                          .type = UALINK_INT64,
                          .op = UALINK_SUM,
                          .engines = {{1}, 1, 8}};
    edit(call);
    const Request request("reduce", link.importer.fd(), UALINK_IOC_REDUCE, call);
    return request.Send(Bytes(request.bytes));
  };
  EXPECT_EQ(error_after([](auto&) {}), ENETUNREACH);
  EXPECT_EQ(error_after([](auto& call) { call.send = 0; }), EFAULT);
  EXPECT_EQ(error_after([](auto& call) { call.reserved = 1; }), EOPNOTSUPP);
  void (*const mistakes[])(ualink_reduce&) = {
      [](auto& call) { call.length = 0; },
      [](auto& call) { call.length = 12; },
      [](auto& call) { call.length = UALINK_MAX_REDUCE_BYTES + 8; },
      [](auto& call) { call.rank = 2; },
      [](auto& call) { call.ranks = 1; },
      [](auto& call) { call.ranks = UALINK_MAX_REDUCE_RANKS + 1; },
      [](auto& call) { call.type = 0; },
      [](auto& call) { call.op = UALINK_MAX + 1; },
      [](auto& call) { call.engines.switches[0] = 0; },
      [](auto& call) { std::ranges::fill(call.engines.switches, ~0ULL); },
      [](auto& call) { call.engines.slots = 0; },
      [](auto& call) { call.engines.chunk = 0; },
      [](auto& call) { call.engines.chunk = 12; },
      [](auto& call) { call.engines.chunk = 1 << 20; }};
  for (size_t index = 0; index < std::size(mistakes); ++index) {
    EXPECT_EQ(error_after(mistakes[index]), EINVAL) << index;
  }
  EXPECT_EQ(data[0], 1);
}

TEST_F(Ioctls, SurviveGarbage) {
  const std::set<int> documented = {0,     EINVAL,       E2BIG,  EOPNOTSUPP, EFAULT,
                                    EBADF, EHOSTUNREACH, ENOENT, ETIMEDOUT,  ENOMEM};
  SetTimeout(100ms);
  std::mt19937 random(FuzzSeed());
  for (const Request& request : Requests()) {
    for (uint64_t round = 0; round < 100 * FuzzScale(); ++round) {
      Bytes argument = request.WithSize(request.bytes.size());
      // All but the size, or else one word, so that some get past the first check.
      const size_t words = request.bytes.size() / 4;
      const size_t first = round % 2 ? 1 : 1 + random() % (words - 1);
      for (size_t word = first; word < (round % 2 ? words : first + 1); ++word) {
        const uint32_t value = random() % 2 ? random() % 16 : random() | 0xf0000000;
        std::memcpy(&argument[word * 4], &value, 4);
      }
      // No real allocation of gigabytes, and no real wait.
      if (request.command == UALINK_IOC_CREATE_WINDOW ||
          request.command == UALINK_IOC_CREATE_REGION) {
        if (WordOf(argument, 16) > 1 << 20) WordOf(argument, 16) |= 1ULL << 39;
      }
      if (request.command == UALINK_IOC_ENTER) WordOf(argument, 16) &= 0xffff;
      if (request.command == UALINK_IOC_ENGINES) WordOf(argument, 8) &= 0xffff;
      if (request.command == UALINK_IOC_WAIT) WordOf(argument, 32) &= 0xffff;
      const int error = request.Send(std::move(argument));
      EXPECT_TRUE(documented.contains(error)) << request.name << ": " << std::strerror(error);
    }
  }
  EXPECT_EQ(link.Add(), 0);
}

TEST_F(Ioctls, EachGarbageEntryGetsOneCompletion) {
  Bytes memory(3 * 4096);
  const Device far = b.Open();
  const Window window(far, std::span(memory).subspan(4096, 4096));
  const Import import(link.importer, window.handle());
  const Region region(link.importer, 4096);
  std::ranges::copy(Pattern(4096, 5), region.bytes().begin());
  std::mt19937 random(FuzzSeed() + 1);
  std::set<uint32_t> statuses;
  for (uint64_t round = 0; round < 8 * FuzzScale(); ++round) {
    for (uint64_t serial = 0; ualink_sqe* sqe = link.queue.Next(); ++serial) {
      if (serial % 3 == 0) ualink_prep_load(sqe, import.fd(), 8, 100, region.fd(), 0);
      if (serial % 3 == 1) ualink_prep_store(sqe, import.fd(), 3990, 100, region.fd(), 0);
      if (serial % 3 == 2) ualink_prep_atomic(sqe, import.fd(), 0, 8, UALINK_ATOMIC_ADD, 1, 0, 0);
      for (int count = serial % 16 ? 1 : 64; count > 0; --count) {
        reinterpret_cast<uint8_t*>(sqe)[random() % sizeof(*sqe)] = random();
      }
      if (sqe->opcode == UALINK_OP_FENCE) sqe->opcode = 0;
      sqe->user_data = serial;
    }
    std::set<uint64_t> seen;
    for (const ualink_cqe& cqe : Drain(link.queue)) {
      seen.insert(cqe.user_data);
      statuses.insert(cqe.status);
    }
    EXPECT_EQ(seen.size(), 256);
  }
  EXPECT_EQ(statuses, (std::set<uint32_t>{UALINK_STATUS_OK, UALINK_STATUS_INVALID,
                                          UALINK_STATUS_BAD_IMPORT, UALINK_STATUS_BAD_BUFFER,
                                          UALINK_STATUS_OUT_OF_RANGE, UALINK_STATUS_MISALIGNED}));
  EXPECT_TRUE(IsZero(std::span(memory).first(4096)) && IsZero(std::span(memory).last(4096)));
}

TEST_F(Ioctls, RefuseRingIndicesThatMakeNoSense) {
  auto* rings = static_cast<ualink_rings*>(
      mmap(nullptr, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, link.queue.fd(), 0));
  for (uint32_t* index : {&rings->sq_tail, &rings->cq_head}) {
    for (uint32_t value : {257U, 1U << 31, -257U}) {
      *index = value;
      ualink_enter enter = {.size = sizeof(enter)};
      EXPECT_EQ(ioctl(link.queue.fd(), UALINK_IOC_ENTER, &enter) ? errno : 0, EINVAL) << value;
    }
    *index = 0;
  }
  munmap(rings, 4096);
  EXPECT_EQ(link.Add(), 0);
}

class NoMemory : public Fabric {
 protected:
  void SetUp() override {
    if (access("/proc/self/fail-nth", F_OK) != 0) GTEST_SKIP() << "needs the debug kernel";
    for (const char* knob : {"failslab/verbose", "fail_page_alloc/verbose",
                             "fail_page_alloc/min-order", "fail_page_alloc/ignore-gfp-highmem"}) {
      Set(knob, 0);
    }
  }

  void TearDown() override {
    if (!IsSkipped()) Set("failslab/probability", 0);
  }

  static void Set(const std::string& knob, int value) {
    WriteFile("/sys/kernel/debug/" + knob, std::to_string(value));
  }

  // Fails the first allocation of `call`, then the second, and so on until it has no more.
  static void FailEach(
      const std::function<int()>& call, const std::function<void()>& after = [] {}) {
    Set("failslab/ignore-gfp-wait", 0);
    Set("fail_page_alloc/ignore-gfp-wait", 0);
    UniqueFd nth(open("/proc/thread-self/fail-nth", O_RDWR | O_CLOEXEC));
    int hits = 0;
    for (bool hit = true; hit; hits += hit) {
      std::string text = std::to_string(hits + 1);
      ASSERT_GT(pwrite(nth.get(), text.data(), text.size(), 0), 0);
      const int result = call();
      hit = pread(nth.get(), text.data(), 1, 0) == 1 && text[0] == '0';
      ASSERT_GT(pwrite(nth.get(), "0", 1, 0), 0);
      // A page fault that fails inside a copy or a pin reads as a bad address.
      const bool refused =
          result == -ENOMEM || result == -EFAULT || result == UALINK_STATUS_NO_MEMORY;
      ASSERT_TRUE(result == 0 || (hit && refused)) << hits + 1 << ": " << ualink_strerror(result);
      after();
    }
    EXPECT_GT(hits, 0);
  }
};

TEST_F(NoMemory, EachAllocationOfEachObjectMayFail) {
  const Device device = a.Open();
  Bytes memory = Pattern(8192, 6);
  const Window near(neighbour.Open(), 8);
  const std::function<void()> makers[] = {
      [&] { Window(device, 8192); },
      [&] { Window(device, std::span(memory)); },
      [&] { Region(device, 8192); },
      [&] { Region(device, std::span(memory)); },
      [&] { Queue(device, 4); },
      [&] { Import(device, near.handle(), 0, UALINK_MAPPING_NO_SIGBUS).Map(); },
      [&] { Queue(device, 4).Attach(Import(device, near.handle()).fd(), near.handle()); }};
  const size_t descriptors = OpenDescriptors();
  for (const std::function<void()>& make : makers) FailEach([&] { return ResultOf(make); });
  EXPECT_EQ(OpenDescriptors(), descriptors);
}

TEST_F(NoMemory, EachAllocationOfAFirstContactMayFail) {
  Link link(a, b, 8192);
  const Bytes data = Pattern(5000, 7);
  link.queue.Store(link.import, 8, data);
  uint64_t added = 0;
  auto forget_the_peer = [&] {
    MoveTo(a, kNoVpod);
    MoveTo(a, kVpod);
  };
  forget_the_peer();
  FailEach(
      [&] {
        return ResultOf([&] {
          const Import import(link.importer, link.window.handle());
          link.queue.Store(import, 8, data);
          EXPECT_EQ(link.queue.Atomic(import, 0, 8, UALINK_ATOMIC_ADD, 1), added++);
        });
      },
      forget_the_peer);
  EXPECT_EQ(WordOf(link.window), added);
}

TEST_F(NoMemory, EachAllocationOfAnAcceleratorMayFail) {
  const Guid guid(0xbad);
  Driver::Settings settings = {
      .id = AcceleratorId(kFirstId + 3), .vpod = kVpod, .members = Members()};
  settings.ports.push_back({.plane = PlaneId(0)});
  uint32_t ifindex = 0;
  Must(lab::InNamespace("dp0", [&] { return ifindex = if_nametoindex("a3p0"), absl::OkStatus(); }));
  // A lost reply would leave the netlink socket out of step, so each attempt has its own.
  Driver driver = OpenDriver("dp0");
  FailEach(
      [&] {
        const bool made = driver.Create(guid, 1, 1).ok() && driver.Bind(guid, 0, ifindex).ok() &&
                          driver.Set(guid, settings).ok();
        return made ? 0 : -ENOMEM;
      },
      [&] {
        driver = OpenDriver("dp0");
        driver.Delete(guid).IgnoreError();
      });
}

// Frames are handled in softirq context, which fail-nth does not reach.
TEST_F(NoMemory, TrafficLosesNothingWhenAtomicAllocationsFail) {
  Set("failslab/ignore-gfp-wait", 1);
  Set("failslab/times", -1);
  Link link(a, b);
  uint64_t added = 0;
  for (int round = 0; round < 10; ++round) {
    for (VpodId vpod : {kNoVpod, kVpod}) MoveTo(a, vpod);
    Set("failslab/probability", 20);
    const int result = ResultOf([&] {
      link.queue.Atomic(Import(link.importer, link.window.handle()), 0, 8, UALINK_ATOMIC_ADD, 1);
      ++added;
    });
    Set("failslab/probability", 0);
    EXPECT_TRUE(result == 0 || result == -ENOMEM || result == UALINK_STATUS_NO_MEMORY) << result;
  }
  EXPECT_EQ(WordOf(link.window), added);

  Traffic traffic(a, b);
  Set("failslab/probability", 10);
  traffic.Await(200);
  EXPECT_TRUE(Eventually(
      [&] { return a.Counter(UALINK_CNT_NO_MEMORY) > 0 && b.Counter(UALINK_CNT_NO_MEMORY) > 0; }));
}

}  // namespace
}  // namespace ualink
