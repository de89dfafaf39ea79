// SPDX-License-Identifier: Apache-2.0
// What a program can do, to a window on another host and to one on its own.
#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <thread>

#include "common/base/unique_fd.h"
#include "tests/datapath/fabric.h"

namespace ualink {
namespace {

class Operations : public Fabric, public testing::WithParamInterface<bool> {
 protected:
  LabAccelerator& target() { return GetParam() ? b : neighbour; }
};

INSTANTIATE_TEST_SUITE_P(, Operations, testing::Bool(),
                         [](const auto& info) { return info.param ? "remote" : "local"; });

TEST_P(Operations, MoveAnyLengthAtAnyAlignmentAndNothingBeside) {
  constexpr size_t kLongest = (1 << 20) + 3;
  Link link(a, target(), kLongest + 64);
  EXPECT_EQ(!(link.import.properties() & UALINK_IMPORT_LOCAL), GetParam());
  const Bytes pattern = Pattern(kLongest, 1);
  for (size_t length : {0UL, 1UL, 2UL, 3UL, 7UL, 8UL, 9UL, 31UL, 32UL, 33UL, 255UL, 256UL, 257UL,
                        4095UL, 4096UL, 4097UL, 65537UL, kLongest}) {
    for (size_t offset = length > 5000 ? 15 : 8; offset < 16; ++offset) {
      SCOPED_TRACE(fmt::format("{} bytes at {}", length, offset));
      const std::span data(pattern.data(), length);
      const std::span<std::byte> window = link.window.bytes().first(length + 32);
      link.queue.Store(link.import, offset, data);
      ASSERT_TRUE(Equal(window.subspan(offset, length), data));
      ASSERT_TRUE(IsZero(window.first(offset)) && IsZero(window.subspan(offset + length)));
      Bytes loaded(window.size());
      link.queue.Load(link.import, offset, std::span(loaded).subspan(offset, length));
      ASSERT_TRUE(Equal(loaded, window));
      std::memset(window.data(), 0, window.size());
    }
  }
}

TEST_P(Operations, EachAtomicGivesItsValue) {
  struct Case {
    ualink_atomic_op op;
    int64_t word, operand, compare, after;
  };
  const Case cases[] = {{UALINK_ATOMIC_ADD, -1, 3, 0, 2},    {UALINK_ATOMIC_AND, 12, 10, 0, 8},
                        {UALINK_ATOMIC_OR, 12, 10, 0, 14},   {UALINK_ATOMIC_XOR, 12, 10, 0, 6},
                        {UALINK_ATOMIC_SMIN, 5, -2, 0, -2},  {UALINK_ATOMIC_SMIN, -2, 5, 0, -2},
                        {UALINK_ATOMIC_SMAX, 5, -2, 0, 5},   {UALINK_ATOMIC_SMAX, -2, 5, 0, 5},
                        {UALINK_ATOMIC_UMIN, 5, -2, 0, 5},   {UALINK_ATOMIC_UMIN, -2, 5, 0, 5},
                        {UALINK_ATOMIC_UMAX, 5, -2, 0, -2},  {UALINK_ATOMIC_UMAX, -2, 5, 0, -2},
                        {UALINK_ATOMIC_SWAP, 5, -9, 0, -9},  {UALINK_ATOMIC_CSWAP, -5, 9, -5, 9},
                        {UALINK_ATOMIC_CSWAP, -5, 9, -4, -5}};
  Link link(a, target(), 24);
  for (const Case& one : cases) {
    for (uint32_t width : {4, 8}) {
      for (bool fetch : {false, true}) {
        SCOPED_TRACE(fmt::format("op {} on {}, width {}", int{one.op}, one.word, width));
        Bytes wanted = Pattern(24, 2);
        std::memcpy(&wanted[width], &one.word, width);
        std::ranges::copy(wanted, link.window.bytes().begin());
        std::memcpy(&wanted[width], &one.after, width);
        uint64_t earlier = 0;
        ASSERT_EQ(ualink_atomic(link.queue.get(), link.import.get(), width, width, one.op,
                                one.operand, one.compare, fetch ? &earlier : nullptr),
                  0);
        EXPECT_TRUE(Equal(link.window.bytes(), wanted));
        EXPECT_EQ(earlier, !fetch ? 0 : width == 4 ? one.word & 0xffffffff : one.word);
      }
    }
  }
}

TEST_P(Operations, AtomicsAreAtomicAgainstTheExportersCpu) {
  Link link(a, target());
  uint64_t by_cpu = 0, by_fabric = 0;
  {
    std::jthread cpu([&, word = WordOf(link.window)](const std::stop_token& stop) {
      for (; !stop.stop_requested(); ++by_cpu) ++word;
    });
    ASSERT_TRUE(Eventually([&] { return WordOf(link.window) > 0; }));
    for (; by_fabric < 10'000; by_fabric += Drain(link.queue).size()) {
      while (link.queue.pending() < 250) link.PrepareAdd();
    }
  }
  EXPECT_EQ(WordOf(link.window), by_cpu + by_fabric);
}

TEST_P(Operations, OneCallRunsAFullRingInOrderOnOneWord) {
  Link link(a, target());
  for (uint64_t round = 0; round < 3; ++round) {
    for (uint64_t count = round * 256; ualink_sqe* sqe = link.queue.Next(); ++count) {
      ualink_prep_atomic(sqe, link.import.fd(), 0, 8, UALINK_ATOMIC_ADD, 1, 0, UALINK_SQE_FETCH);
      sqe->user_data = count;
    }
    EXPECT_EQ(link.Add(), -EBUSY);
    for (const ualink_cqe& cqe : Drain(link.queue)) {
      ASSERT_EQ(cqe.status, UALINK_STATUS_OK);
      ASSERT_EQ(cqe.value, cqe.user_data);
    }
  }
  EXPECT_EQ(WordOf(link.window), 3 * 256);
}

TEST_P(Operations, PollAndEventfdTellOfCompletions) {
  Link link(a, target());
  UniqueFd event(eventfd(0, EFD_CLOEXEC));
  link.queue = Queue(link.importer, 4, event.get());
  pollfd both[] = {{.fd = link.queue.fd(), .events = POLLIN},
                   {.fd = event.get(), .events = POLLIN}};
  EXPECT_EQ(poll(both, 2, 0), 0);
  link.PrepareAdd();
  link.queue.Submit();
  EXPECT_EQ(poll(&both[0], 1, 60'000), 1);
  EXPECT_EQ(poll(&both[1], 1, 60'000), 1);
  ualink_cqe cqe;
  EXPECT_EQ(link.queue.Reap({&cqe, 1}).size(), 1);
  EXPECT_EQ(poll(both, 1, 0), 0);
}

TEST_P(Operations, AFenceKeepsAFlagBehindItsData) {
  if (GetParam()) Impair(b, {0, 1}, "delay 3ms");
  constexpr size_t kLength = 64 << 10;
  Link link(a, target(), kLength + 8);
  Region source(link.importer, kLength);
  for (uint64_t round = 0; round < 10; ++round) {
    std::memset(source.bytes().data(), static_cast<int>(round) + 1, kLength);
    ualink_prep_store(link.queue.Next(), link.import.fd(), 8, kLength, source.fd(), 0);
    ualink_prep_fence(link.queue.Next());
    link.PrepareAdd();
    link.queue.Submit();
    ASSERT_EQ(link.window.Wait(0, 8, round, 60'000'000'000), round + 1);
    ASSERT_TRUE(Equal(link.window.bytes().subspan(8), source.bytes()));
    Drain(link.queue);
  }
}

TEST_P(Operations, AFailureCancelsWhatIsBehindAFence) {
  Link link(a, target(), 8);
  link.PrepareAdd(8);
  ualink_prep_fence(link.queue.Next());
  link.PrepareAdd();
  std::vector<int> results;
  for (const ualink_cqe& cqe : Drain(link.queue)) results.push_back(ualink_cqe_result(&cqe));
  EXPECT_EQ(results, (std::vector<int>{UALINK_STATUS_OUT_OF_RANGE, UALINK_STATUS_CANCELED,
                                       UALINK_STATUS_CANCELED}));
  EXPECT_EQ(WordOf(link.window), 0);
  EXPECT_EQ(link.Add(), 0);
}

TEST_P(Operations, ASignalFollowsItsStoreThroughReorderingAndLoss) {
  constexpr size_t kLength = 40'000;
  Link link(a, target(), kLength + 8);
  const Region region(link.importer, kLength);
  Impair(b, {0, 1}, "delay 3ms loss 10%");
  for (uint32_t round = 1; round <= 20; ++round) {
    const Bytes data = Pattern(kLength, round);
    std::ranges::copy(data, region.bytes().begin());
    auto seen = std::async(std::launch::async, [&] {
      link.window.WaitUntil(kLength, 8, UALINK_CMP_GE, round);
      return Equal(link.window.bytes().first(kLength), data);
    });
    ualink_prep_store(link.queue.Next(), link.import.fd(), 0, kLength, region.fd(), 0);
    ualink_prep_signal(link.queue.Next(), link.import.fd(), kLength, 8, UALINK_ATOMIC_ADD, 1, 0);
    for (const ualink_cqe& cqe : Drain(link.queue)) ASSERT_EQ(cqe.status, UALINK_STATUS_OK);
    ASSERT_TRUE(seen.get()) << round;
  }
}

TEST_P(Operations, ASignalNeedsAStoreThatSucceeds) {
  Link link(a, target());
  const Import other(link.importer, link.window.handle());
  const uint64_t word = 0;
  const auto signal = [&](int import) {
    ualink_sqe* sqe = link.queue.Next();
    ualink_prep_signal(sqe, import, 0, 8, UALINK_ATOMIC_ADD, 1, 0);
    sqe->user_data = 1;
    const std::vector<ualink_cqe> cqes = Drain(link.queue);
    return std::ranges::find(cqes, 1U, &ualink_cqe::user_data)->status;
  };
  const int import = link.import.fd();
  EXPECT_EQ(signal(import), UALINK_STATUS_INVALID);
  ualink_prep_load_inline(link.queue.Next(), import, 8, 8);
  EXPECT_EQ(signal(import), UALINK_STATUS_INVALID);
  ualink_prep_store_inline(link.queue.Next(), other.fd(), 8, 8, &word);
  EXPECT_EQ(signal(import), UALINK_STATUS_INVALID);
  ualink_prep_store_inline(link.queue.Next(), import, 4096, 8, &word);
  EXPECT_EQ(signal(import), UALINK_STATUS_CANCELED);
  EXPECT_EQ(WordOf(link.window), 0);
  ualink_prep_store_inline(link.queue.Next(), import, 8, 0, &word);
  EXPECT_EQ(signal(import), UALINK_STATUS_OK);
  EXPECT_EQ(WordOf(link.window), 1);
}

int Events(int fd, int timeout_ms = 0) {
  pollfd polled = {.fd = fd, .events = POLLIN};
  poll(&polled, 1, timeout_ms);
  return polled.revents;
}

TEST_P(Operations, PollTellsOfAWindowsChangesAndOfAnImportsEnd) {
  Link link(a, target());
  for (int round = 0; round < 2; ++round) {
    EXPECT_EQ(Events(link.window.fd()), 0);
    EXPECT_EQ(link.Add(), 0);
    EXPECT_EQ(Events(link.window.fd(), 60'000), POLLIN);
    link.window.Arm();
  }
  EXPECT_EQ(Events(link.import.fd()), 0);
  link.window.Revoke();
  EXPECT_EQ(Events(link.window.fd()), POLLHUP);
  EXPECT_EQ(Events(link.import.fd(), 60'000), POLLHUP);
  EXPECT_EQ(link.Add(), UALINK_STATUS_REVOKED);

  const Link second(a, target());
  EXPECT_EQ(Events(second.import.fd()), 0);
  MoveTo(a, kNoVpod);
  EXPECT_EQ(Events(second.import.fd()), POLLHUP);
}

TEST_P(Operations, AttachedImportsNeedNoDescriptorAndNoRoundTrip) {
  Link link(a, target());
  const Window second(link.exporter, 8);
  const int descriptor = link.import.fd();
  link.queue.Attach(link.import);
  EXPECT_EQ(fcntl(descriptor, F_GETFD), -1);
  EXPECT_EQ(link.Add(), 0);

  Cut(b, {0, 1, 2, 3});
  const int number = link.queue.Attach(link.import.fd(), second.handle());
  Restore();
  const auto add = [&](Queue& queue, uint64_t offset) {
    ualink_prep_atomic(queue.Next(), number, offset, 8, UALINK_ATOMIC_ADD, 1, 0, 0);
    return Drain(queue).at(0).status;
  };
  EXPECT_EQ(add(link.queue, 0), UALINK_STATUS_OK);
  EXPECT_EQ(add(link.queue, 8), UALINK_STATUS_OUT_OF_RANGE);
  Queue stranger(link.importer);
  EXPECT_EQ(add(stranger, 0), UALINK_STATUS_BAD_IMPORT);
  link.queue.Detach(number);
  EXPECT_EQ(add(link.queue, 0), UALINK_STATUS_BAD_IMPORT);
  EXPECT_EQ(WordOf(second), 1);

  const Window elsewhere(link.importer, 8);
  EXPECT_EQ(ResultOf([&] { link.queue.Attach(link.import.fd(), elsewhere.handle()); }), -EINVAL);
  EXPECT_EQ(ResultOf([&] { link.queue.Attach(second.fd(), second.handle()); }), -EBADF);
  EXPECT_EQ(ResultOf([&] { link.queue.Detach(number); }), -EBADF);
  MoveTo(a, kNoVpod);
  MoveTo(a, kVpod);
  EXPECT_EQ(ResultOf([&] { link.queue.Attach(link.import.fd(), second.handle()); }), -EKEYREVOKED);
}

TEST_P(Operations, ReadOnlyMemoryServesStoresAndNoLoad) {
  static constexpr char kText[64] __attribute__((aligned(8))) = "in a page that nobody may write";
  const std::span text = std::as_bytes(std::span(kText));
  Link link(a, target());
  const Region region(link.importer, ReadOnly{}, text);
  const Window window(link.exporter, ReadOnly{}, text);
  ualink_prep_store(link.queue.Next(), link.import.fd(), 0, text.size(), region.fd(), 0);
  EXPECT_EQ(Drain(link.queue).at(0).status, UALINK_STATUS_OK);
  EXPECT_TRUE(Equal(link.window.bytes().first(text.size()), text));
  for (int buffer : {region.fd(), window.fd()}) {
    ualink_prep_load(link.queue.Next(), link.import.fd(), 100, text.size(), buffer, 0);
    EXPECT_EQ(Drain(link.queue).at(0).status, UALINK_STATUS_BAD_BUFFER);
  }
  EXPECT_EQ(Import(link.importer, window.handle()).rights(), UALINK_RIGHT_READ);
  ualink_create_window writable = {.size = sizeof(writable),
                                   .flags = UALINK_WINDOW_PINNED | UALINK_WINDOW_READ_ONLY,
                                   .addr = reinterpret_cast<uintptr_t>(kText),
                                   .length = 8,
                                   .rights = UALINK_RIGHTS_ALL};
  EXPECT_EQ(ioctl(link.exporter.fd(), UALINK_IOC_CREATE_WINDOW, &writable) ? errno : 0, EINVAL);
}

TEST_P(Operations, ASleeperWakesOnAStoreAnAtomicAWakeOrARevoke) {
  Link link(a, target());
  auto woken_by = [&, sleeper = gettid()](uint64_t expected, const std::function<void()>& act) {
    std::jthread waker([&] {
      EXPECT_TRUE(Eventually([&] { return SleepsInIoctl(sleeper); }));
      act();
    });
    uint64_t value = 0;
    int result = ualink_window_wait(link.window.get(), 0, 8, expected, 60'000'000'000, &value);
    return result ? result : static_cast<int>(value);
  };
  const Bytes five = {std::byte{5}};
  EXPECT_EQ(ualink_window_wait(link.window.get(), 0, 4, 0, 1'000'000, nullptr), -ETIMEDOUT);
  EXPECT_EQ(woken_by(0, [&] { link.queue.Store(link.import, 0, five); }), 5);
  EXPECT_EQ(woken_by(5, [&] { link.Add(); }), 6);
  EXPECT_EQ(woken_by(6, [&] { link.window.Wake(); }), 6);
  EXPECT_EQ(woken_by(6, [&] { link.window.Revoke(); }), -EKEYREVOKED);
}

TEST_P(Operations, OutsideTheWindowTheyFailAndTouchNothing) {
  constexpr uint64_t kLength = 300'000;
  Link link(a, target());
  // The window is the middle of this, so that a stray byte on either side shows.
  Bytes memory(kLength + 8192);
  Window window(link.exporter, std::span(memory).subspan(4096, kLength));
  Import import(link.importer, window.handle());
  const Bytes pattern = Pattern(kLength + 1, 3);
  for (auto [offset, length] : {std::pair{kLength, 1UL},
                                {kLength - 7, 8},
                                {kLength - 5000, 5001},
                                {0, kLength + 1},
                                {-1UL, 2},
                                {-64UL, 128},
                                {1UL << 57, 8}}) {
    SCOPED_TRACE(fmt::format("{} bytes at {}", length, offset));
    EXPECT_EQ(ualink_store(link.queue.get(), import.get(), offset, pattern.data(), length),
              UALINK_STATUS_OUT_OF_RANGE);
    Bytes loaded = pattern;
    EXPECT_EQ(ualink_load(link.queue.get(), import.get(), offset, loaded.data(), length),
              UALINK_STATUS_OUT_OF_RANGE);
    EXPECT_TRUE(Equal(loaded, pattern));
  }
  auto add = [&](uint64_t offset, uint32_t width) {
    return ResultOf([&] { link.queue.Atomic(import, offset, width, UALINK_ATOMIC_ADD, 1); });
  };
  EXPECT_EQ(add(kLength, 4), UALINK_STATUS_OUT_OF_RANGE);
  EXPECT_EQ(add(4, 8), UALINK_STATUS_MISALIGNED);
  EXPECT_EQ(add(2, 4), UALINK_STATUS_MISALIGNED);
  EXPECT_EQ(add(0, 2), UALINK_STATUS_INVALID);
  EXPECT_TRUE(IsZero(memory));
  EXPECT_EQ(add(kLength - 8, 8), 0);
  EXPECT_EQ(WordOf(window, kLength - 8), 1);
}

TEST_P(Operations, WithoutTheRightTheyFailAndTouchNothing) {
  for (uint32_t rights = 1; rights <= UALINK_RIGHTS_ALL; ++rights) {
    SCOPED_TRACE(rights);
    Link link(a, target(), 24, rights);
    auto wanted = [&](uint32_t right) { return rights & right ? 0 : UALINK_STATUS_DENIED; };
    WordOf(link.window, 16) = 9;
    uint64_t one = 1, loaded = 0;
    EXPECT_EQ(link.import.rights(), rights);
    EXPECT_EQ(link.Add(), wanted(UALINK_RIGHT_ATOMIC));
    EXPECT_EQ(ualink_store(link.queue.get(), link.import.get(), 8, &one, 8),
              wanted(UALINK_RIGHT_WRITE));
    EXPECT_EQ(ualink_load(link.queue.get(), link.import.get(), 16, &loaded, 8),
              wanted(UALINK_RIGHT_READ));
    EXPECT_EQ(WordOf(link.window), rights & UALINK_RIGHT_ATOMIC ? 1 : 0);
    EXPECT_EQ(WordOf(link.window, 8), rights & UALINK_RIGHT_WRITE ? 1 : 0);
    EXPECT_EQ(loaded, rights & UALINK_RIGHT_READ ? 9 : 0);
  }
}

TEST_P(Operations, AHandleWithOneWrongBitImportsNothing) {
  Link link(a, target());
  const Handle good = link.window.handle();
  for (Handle bad : {Handle{good.lo, good.hi ^ 1}, Handle{good.lo ^ 1ULL << 63, good.hi}}) {
    EXPECT_EQ(ResultOf([&] { Import(link.importer, bad); }), -ENOENT);
  }
  EXPECT_EQ(ResultOf([&] { Import(link.importer, {good.lo ^ 512, good.hi}); }), -EHOSTUNREACH);
}

TEST_P(Operations, TheProgramsOwnPagesServeAsWindowAndRegion) {
  Link link(a, target());
  Bytes far(20'008), near = Pattern(20'001, 4);
  Window window(link.exporter, std::span(far).subspan(8));
  Region region(link.importer, std::span(near).subspan(1));
  Import import(link.importer, window.handle());
  ualink_prep_store(link.queue.Next(), import.fd(), 0, 20'000, region.fd(), 0);
  ualink_prep_store(link.queue.Next(), import.fd(), 0, 20'000, region.fd(), 1);
  std::set<uint32_t> statuses;
  for (const ualink_cqe& cqe : Drain(link.queue)) statuses.insert(cqe.status);
  EXPECT_EQ(statuses, (std::set<uint32_t>{UALINK_STATUS_OK, UALINK_STATUS_BAD_BUFFER}));
  EXPECT_TRUE(Equal(std::span(far).subspan(8), std::span(near).subspan(1)));
  EXPECT_EQ(ResultOf([&] { import.Map(); }), -EOPNOTSUPP);
}

using Memory = Fabric;

TEST_F(Memory, PinnedPagesCountAgainstTheLockLimit) {
  const Device device = a.Open();
  Child nobody([&] {
    const rlimit limit = {96 << 10, 96 << 10};
    if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0 || setuid(65534) != 0) return 1;
    Bytes first(64 << 10), second(64 << 10);
    std::optional<Window> window(std::in_place, device, std::span(first));
    if (ResultOf([&] { Window(device, std::span(second)); }) != -ENOMEM) return 2;
    if (ResultOf([&] { Region(device, std::span(second)); }) != -ENOMEM) return 3;
    window.reset();
    return ResultOf([&] { Region(device, std::span(second)); }) == 0 ? 0 : 4;
  });
  EXPECT_EQ(nobody.Wait() >> 8, 0);
}

TEST_F(Memory, AWindowOnTheSameHostMapsWithinItsRights) {
  Link link(a, neighbour, 3 * 4096);
  const std::span<std::byte> mapped = link.import.Map();
  WordOf(mapped, 8192) = 5;
  ++WordOf(link.window, 8192);
  EXPECT_EQ(link.queue.Atomic(link.import, 8192, 8, UALINK_ATOMIC_ADD, 1), 6);
  EXPECT_EQ(WordOf(mapped, 8192).fetch_add(1), 7);
  EXPECT_EQ(ResultOf([&] { link.import.Wake(); }), 0);
  EXPECT_EQ(a.Counter(UALINK_CNT_TX_FRAMES), 0);

  Link read_only(a, neighbour, 4096, UALINK_RIGHT_READ);
  std::byte* page = read_only.import.Map().data();
  EXPECT_EQ(mprotect(page, 4096, PROT_READ | PROT_WRITE), -1);
  EXPECT_EQ(mmap(nullptr, 4096, PROT_WRITE, MAP_SHARED, read_only.import.fd(), 0), MAP_FAILED);
  EXPECT_EQ(mmap(nullptr, 8192, PROT_READ, MAP_SHARED, read_only.import.fd(), 0), MAP_FAILED);
  EXPECT_EQ(ResultOf([&] { read_only.import.Wake(); }), -EACCES);
  EXPECT_EQ(ResultOf([&] { Link(a, neighbour, 8, UALINK_RIGHT_WRITE).import.Map(); }), -EACCES);
  EXPECT_EQ(ResultOf([&] { Link(a, b).import.Map(); }), -EOPNOTSUPP);
}

TEST_F(Memory, PinsAreCurrentUntilTheirPagesAreReplaced) {
  constexpr size_t kLength = 100 * 4096;
  const auto map = [](void* at, size_t length) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE | (at ? MAP_FIXED : 0);
    return static_cast<std::byte*>(mmap(at, length, PROT_READ | PROT_WRITE, flags, -1, 0));
  };
  std::byte* pages = map(nullptr, kLength);
  const Region region(a.Open(), std::span(pages + 8, kLength - 8));
  EXPECT_TRUE(region.PinsAreCurrent(0, kLength - 8));
  EXPECT_EQ(ualink_region_check_pins(region.get(), 1, kLength - 8), -EINVAL);
  map(pages + 70 * 4096, 4096);
  EXPECT_TRUE(region.PinsAreCurrent(0, 70 * 4096 - 8));
  EXPECT_EQ(ualink_region_check_pins(region.get(), 0, 70 * 4096 - 7), -ESTALE);
  EXPECT_TRUE(region.PinsAreCurrent(71 * 4096, 4096));
  munmap(pages, kLength);
  EXPECT_FALSE(region.PinsAreCurrent(0, 1));
}

TEST_F(Memory, AMappingMayOutliveItsWindowWithoutSigbus) {
  const Device device = a.Open();
  Window window(neighbour.Open(), 8192);
  Import import(device, window.handle(), 0, UALINK_MAPPING_NO_SIGBUS);
  const std::span<std::byte> mapped = import.Map();
  WordOf(mapped, 4096) = 5;
  window.Revoke();
  EXPECT_EQ(WordOf(mapped, 4096).exchange(6), 0);
  EXPECT_EQ(WordOf(window, 4096), 5);
}

using Notices = Fabric;

TEST_F(Notices, OfASilentHostLastUntilItAnswers) {
  SetTimeout(200ms);
  const Link link(a, b);
  std::optional<Import> closed_while_probed(std::in_place, link.importer, link.window.handle());
  Events(closed_while_probed->fd());
  Cut(b, {0, 1, 2, 3});
  EXPECT_EQ(Events(link.import.fd(), 60'000), POLLERR);
  closed_while_probed.reset();
  Restore();
  EXPECT_TRUE(Eventually([&] { return Events(link.import.fd()) == 0; }));
}

using Library = Fabric;

TEST_F(Library, ListsDevicesAndExportsItsInlineFunctions) {
  std::vector<uint32_t> ids;
  for (const ualink_device_entry& entry : ListDevices()) {
    const ualink_query query = Device(entry.path).Query();
    EXPECT_EQ(std::tuple(entry.guid, entry.vpod_id), std::tuple(query.guid, kVpod.value()));
    EXPECT_TRUE(query.features & UALINK_FEATURE_SIGNAL);
    ids.push_back(entry.accel_id);
  }
  EXPECT_EQ(ids, (std::vector<uint32_t>{kFirstId, kFirstId + 1, kFirstId + 2}));

  ualink_sqe sqe = {};
  reinterpret_cast<void (*)(ualink_sqe*)>(dlsym(RTLD_DEFAULT, "ualink_prep_fence"))(&sqe);
  EXPECT_EQ(sqe.opcode, UALINK_OP_FENCE);
}

TEST_F(Library, WaitsUntilAWordCompares) {
  Window window(a.Open(), 8);
  for (uint64_t word : {0, 1, 2}) {
    WordOf(window) = word;
    for (auto [comparison, holds] : {std::pair{UALINK_CMP_EQ, word == 1},
                                     {UALINK_CMP_NE, word != 1},
                                     {UALINK_CMP_LT, word < 1},
                                     {UALINK_CMP_LE, word <= 1},
                                     {UALINK_CMP_GT, word > 1},
                                     {UALINK_CMP_GE, word >= 1}}) {
      EXPECT_EQ(window.WaitUntil(0, 4, comparison, 1, 1'000'000),
                holds ? std::optional(word) : std::nullopt);
    }
  }
  window.Revoke();
  EXPECT_EQ(ResultOf([&] { window.WaitUntil(0, 8, UALINK_CMP_GT, 2); }), -EKEYREVOKED);
}

TEST_F(Library, FindsADeviceByItsId) {
  const ualink_query query = Device(b.id()).Query();
  EXPECT_EQ(query.accel_id, b.id());
  EXPECT_EQ(query.vpod_id, kVpod.value());
  EXPECT_EQ(query.stations, kPlanes);
  EXPECT_EQ(query.timeout_ms, 30'000);
  EXPECT_EQ(ResultOf([] { Device(kFirstId + 99U); }), -ENXIO);
  EXPECT_EQ(ResultOf([] { Device("/dev/null"); }), -ENOTTY);
  LabAccelerator twin(far_host, "dp1", a.id(), {"a1tap"}, kVpod, Members());
  EXPECT_EQ(ResultOf([&] { Device{a.id()}; }), -ENOTUNIQ);
}

TEST(Handles, SurviveAsText) {
  const Handle handle = {.lo = 0xfedcba9876543210, .hi = 0xab};
  EXPECT_EQ(FormatHandle(handle), "00000000000000abfedcba9876543210");
  const std::optional<Handle> parsed = ParseHandle(" 00000000000000ABFEDCBA9876543210\r\n");
  ASSERT_TRUE(parsed);
  EXPECT_EQ(FormatHandle(*parsed), FormatHandle(handle));
  EXPECT_EQ(ualink_handle_exporter(handle), 0x210);
  for (const char* bad :
       {"", "ab", "0x000000000000abfedcba9876543210", "00000000000000abfedcba98765432100",
        "00000000000000ab fedcba9876543210", "00000000000000abfedcba9876543210 x"}) {
    EXPECT_FALSE(ParseHandle(bad)) << bad;
  }
}

}  // namespace
}  // namespace ualink
