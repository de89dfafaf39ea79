// SPDX-License-Identifier: Apache-2.0
// The ways in which access ends, each racing with traffic. On the debug kernel the lab adds the
// other half of the check: no warning and no leak.
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <csetjmp>
#include <csignal>
#include <list>
#include <thread>

#include "common/base/unique_fd.h"
#include "tests/datapath/fabric.h"

namespace ualink {
namespace {

constexpr size_t kWindowBytes = 32 << 10;

bool RaisesSigbus(std::span<std::byte> mapping) {
  static sigjmp_buf back;
  std::signal(SIGBUS, [](int) { siglongjmp(back, 1); });
  volatile bool raised = true;
  if (sigsetjmp(back, 1) == 0) {
    WordOf(mapping).load();
    raised = false;
  }
  std::signal(SIGBUS, SIG_DFL);
  return raised;
}

// Adds to one word of a window, between stores and loads, whether that fails or not.
class Hammer {
 public:
  Hammer(const Device& device, Handle handle, uint64_t word)
      : import_(device, handle), buffer_(device, 8192), queue_(device, 32), word_(word) {
    thread_ = std::jthread([this](const std::stop_token& ended) {
      for (bool last = false; !last && !gone_; Batch()) last = ended.stop_requested();
    });
    EXPECT_TRUE(Eventually([&] { return added_ > 0; }));
  }

  Import& import() { return import_; }

  // Runs one more batch, and gives its lowest status: OK if anything in it succeeded.
  uint32_t Finish() {
    thread_ = {};
    return last_status_;
  }

  void ExpectEachAddAtMostOnce(uint64_t sum) const {
    EXPECT_GE(sum, added_);
    EXPECT_LE(sum, added_ + unknown_);
  }

 private:
  void Batch() try {
    std::memset(buffer_.bytes().data(), static_cast<int>(added_), 4096);
    ualink_prep_store(queue_.Next(), import_.fd(), 4096, 4096, buffer_.fd(), 0);
    ualink_prep_load(queue_.Next(), import_.fd(), 16384, 4096, buffer_.fd(), 4096);
    while (ualink_sqe* sqe = queue_.Next()) {
      ualink_prep_atomic(sqe, import_.fd(), word_, 8, UALINK_ATOMIC_ADD, 1, 0, 0);
      sqe->user_data = 1;
    }
    last_status_ = ~0U;
    for (const ualink_cqe& cqe : Drain(queue_)) {
      last_status_ = std::min(last_status_, cqe.status);
      if (cqe.status == UALINK_STATUS_OK) added_ += cqe.user_data;
      if (cqe.flags & UALINK_CQE_OUTCOME_UNKNOWN) unknown_ += cqe.user_data;
    }
    std::this_thread::yield();
  } catch (const Error& error) {
    EXPECT_EQ(error.result(), -ENODEV);
    last_status_ = UALINK_STATUS_NO_DEVICE;
    unknown_ += queue_.pending();
    gone_ = true;
  }

  Import import_;
  Region buffer_;
  Queue queue_;
  uint64_t word_;
  std::atomic<uint64_t> added_ = 0;
  uint64_t unknown_ = 0;
  uint32_t last_status_ = UALINK_STATUS_OK;
  bool gone_ = false;
  std::jthread thread_;
};

class Lifetime : public Fabric {
 protected:
  // Runs `end` while `neighbour` and `b` use a window of `a`.
  void ExpectEndsAllAccess(const std::function<void(Window&)>& end, uint32_t local_status) {
    Window window(a.Open(), kWindowBytes);
    Hammer local(neighbour.Open(), window.handle(), 0);
    Hammer remote(b.Open(), window.handle(), 8);
    const std::span<std::byte> mapping = local.import().Map();
    ASSERT_FALSE(RaisesSigbus(mapping));

    SetTimeout(200ms);
    end(window);
    const Bytes at_the_end(window.bytes().begin(), window.bytes().end());
    EXPECT_TRUE(RaisesSigbus(mapping));
    EXPECT_EQ(local.Finish(), local_status);
    EXPECT_NE(remote.Finish(), UALINK_STATUS_OK);
    EXPECT_TRUE(Equal(window.bytes(), at_the_end));
    local.ExpectEachAddAtMostOnce(WordOf(window, 0));
    remote.ExpectEachAddAtMostOnce(WordOf(window, 8));
  }
};

void UnloadProvider() { ASSERT_EQ(syscall(SYS_delete_module, "ualink_eth", O_NONBLOCK), 0); }

void LoadProvider() {
  UniqueFd module(
      open(fmt::format("{}/ualink_eth.ko", getenv("UALLAB_MODULES")).c_str(), O_RDONLY));
  ASSERT_EQ(syscall(SYS_finit_module, module.get(), "", 0), 0);
}

TEST_F(Lifetime, RevokeEndsAllAccess) {
  ExpectEndsAllAccess([](Window& window) { window.Revoke(); }, UALINK_STATUS_REVOKED);
}

TEST_F(Lifetime, TheExporterMovingToAnotherVpodEndsAllAccess) {
  ExpectEndsAllAccess([&](Window&) { MoveTo(a, kVpod.Next()); }, UALINK_STATUS_NOT_MEMBER);
}

TEST_F(Lifetime, TheExporterDroppingItsPeersEndsAllAccess) {
  auto drop = [&](Driver::Settings& settings) { settings.members.reset().set(a.id()); };
  ExpectEndsAllAccess([&](Window&) { a.Change(drop); }, UALINK_STATUS_NOT_MEMBER);
}

TEST_F(Lifetime, DeletingTheExporterEndsAllAccess) {
  ExpectEndsAllAccess([&](Window&) { a.Delete(); }, UALINK_STATUS_REVOKED);
}

TEST_F(Lifetime, UnloadingTheProviderEndsAllAccess) {
  Link link(a, b);
  ExpectEndsAllAccess([&](Window&) { UnloadProvider(); }, UALINK_STATUS_NO_DEVICE);
  EXPECT_EQ(link.Add(), -ENODEV);
  EXPECT_EQ(link.queue.pending(), 0);
  EXPECT_EQ(ResultOf([&] { Window(link.importer, 8); }), -ENODEV);
  pollfd queue = {.fd = link.queue.fd()};
  EXPECT_EQ(poll(&queue, 1, 0), 1);
  EXPECT_EQ(queue.revents, POLLHUP);
  // The core stays for as long as a descriptor does.
  EXPECT_EQ(syscall(SYS_delete_module, "ualink", O_NONBLOCK), -1);

  LoadProvider();
  a.Create();
  b.Create();
  EXPECT_EQ(Link(a, b).Add(), 0);
}

TEST_F(Lifetime, AnImporterThatLeftDoesNotRegainAccessByComingBack) {
  Link remote(a, b), local(a, neighbour);
  const std::span<std::byte> mapping = local.import.Map();
  ASSERT_FALSE(RaisesSigbus(mapping));
  MoveTo(a, kNoVpod);
  EXPECT_TRUE(RaisesSigbus(mapping));
  EXPECT_EQ(ResultOf([&] { Window(local.importer, 8); }), -ENETDOWN);
  MoveTo(a, kVpod);
  EXPECT_TRUE(RaisesSigbus(mapping));
  for (Link* link : {&remote, &local}) {
    EXPECT_EQ(link->Add(), UALINK_STATUS_NOT_MEMBER);
    link->import = Import(link->importer, link->window.handle());
    EXPECT_EQ(link->Add(), 0);
    EXPECT_EQ(WordOf(link->window), 1);
  }
}

TEST_F(Lifetime, TheExportersDeathEndsAllAccess) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  UniqueFd reading(ends[0]), writing(ends[1]);
  const Device device = a.Open();
  Child exporter([&] {
    Window window(device, kWindowBytes);
    const Handle handle = window.handle();
    return write(writing.get(), &handle, sizeof(handle)) > 0 ? pause() : 1;
  });
  writing = {};
  Handle handle;
  ASSERT_EQ(read(reading.get(), &handle, sizeof(handle)), sizeof(handle));
  Hammer local(neighbour.Open(), handle, 0), remote(b.Open(), handle, 8);
  const std::span<std::byte> mapping = local.import().Map();
  ASSERT_FALSE(RaisesSigbus(mapping));

  exporter.Kill();
  EXPECT_TRUE(RaisesSigbus(mapping));
  EXPECT_EQ(local.Finish(), UALINK_STATUS_REVOKED);
  EXPECT_EQ(remote.Finish(), UALINK_STATUS_REVOKED);
}

TEST_F(Lifetime, AWindowLastsUntilItsLastDescriptorAndMappingGo) {
  ualink_create_window window = {
      .size = sizeof(window), .length = kWindowBytes, .rights = UALINK_RIGHTS_ALL};
  ASSERT_EQ(ioctl(a.Open().fd(), UALINK_IOC_CREATE_WINDOW, &window), 0);
  void* own = mmap(nullptr, kWindowBytes, PROT_READ, MAP_SHARED, window.fd, 0);
  close(window.fd);
  Hammer local(neighbour.Open(), window.handle, 0), remote(b.Open(), window.handle, 8);
  const std::span<std::byte> mapping = local.import().Map();
  ASSERT_FALSE(RaisesSigbus(mapping));

  munmap(own, kWindowBytes);
  EXPECT_TRUE(RaisesSigbus(mapping));
  EXPECT_EQ(local.Finish(), UALINK_STATUS_REVOKED);
  EXPECT_EQ(remote.Finish(), UALINK_STATUS_REVOKED);
}

TEST_F(Lifetime, KilledImportersDisturbNoOtherTraffic) {
  Traffic traffic(a, b);
  Link link(a, b, kWindowBytes);
  for (int round = 0; round < 4; ++round) {
    const uint64_t before = WordOf(link.window);
    Child importer([&] {
      Hammer hammer(link.importer, link.window.handle(), 0);
      return pause();
    });
    ASSERT_TRUE(Eventually([&] { return WordOf(link.window) > before + 100; }));
    EXPECT_EQ(importer.Kill(), SIGKILL);
  }
  traffic.Await(100);
}

TEST_F(Lifetime, EveryWaitCanBeKilled) {
  Link link(a, b);
  b.Delete();
  const Window own(link.importer, 8);
  const std::function<int()> waits[] = {
      [&] { return link.Add(); },
      [&] { return ResultOf([&] { Import(link.importer, link.window.handle()); }); },
      [&] { return ualink_window_wait(own.get(), 0, 8, 0, UALINK_FOREVER, nullptr); }};
  for (const std::function<int()>& wait : waits) {
    Child child(wait);
    ASSERT_TRUE(Eventually([&] { return SleepsInIoctl(child.pid()); }));
    const auto start = std::chrono::steady_clock::now();
    EXPECT_EQ(child.Kill(), SIGKILL);
    // Left alone, none would end before the driver's timeout of 30 s.
    EXPECT_LT(std::chrono::steady_clock::now() - start, 15s);
  }
}

// Makes, uses and closes objects, leaving operations in flight, whatever the accelerators do.
void Churn(const std::stop_token& stop, uint16_t from, uint16_t to, std::atomic<int>& successes) {
  for (int round = 0; !stop.stop_requested(); ++round) {
    ResultOf([&] {
      const Device importer(from), exporter(to);
      Window window(exporter, kWindowBytes);
      Region buffer(importer, kWindowBytes);
      Queue queue(importer, 4);
      Import import(importer, window.handle());
      queue.Atomic(import, 0, 8, UALINK_ATOMIC_ADD, 1);
      ++successes;
      ualink_prep_store(queue.Next(), import.fd(), 0, kWindowBytes, buffer.fd(), 0);
      ualink_prep_fence(queue.Next());
      ualink_prep_load(queue.Next(), import.fd(), 0, kWindowBytes, buffer.fd(), 0);
      queue.Submit();
      if (round % 2) window.Revoke();
    });
  }
}

TEST_F(Lifetime, ObjectsComeAndGoWhileAcceleratorsMoveDieAndUnload) {
  SetTimeout(500ms);
  std::list<std::atomic<int>> successes;
  std::vector<std::jthread> threads;
  for (auto [from, to] : {std::pair{&a, &b}, {&b, &a}, {&neighbour, &a}}) {
    threads.emplace_back(Churn, from->id(), to->id(), std::ref(successes.emplace_back()));
  }
  auto all_make_progress = [&] {
    for (std::atomic<int>& count : successes) count = 0;
    return Eventually([&] { return std::ranges::all_of(successes, [](int n) { return n > 0; }); });
  };
  for (LabAccelerator* victim : {&a, &b}) {
    ASSERT_TRUE(all_make_progress());
    MoveTo(*victim, kVpod.Next());
    MoveTo(*victim, kVpod);
    ASSERT_TRUE(all_make_progress());
    victim->Delete();
    victim->Create();
  }
  ASSERT_TRUE(all_make_progress());
  UnloadProvider();
  LoadProvider();
  SetTimeout(500ms);
  for (LabAccelerator* accelerator : {&a, &b, &neighbour}) accelerator->Create();
  EXPECT_TRUE(all_make_progress());
}

}  // namespace
}  // namespace ualink
