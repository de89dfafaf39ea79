// SPDX-License-Identifier: Apache-2.0
// Peers that die, that are out of reach, or that are many; and the default limits of a process.
#include <sys/mman.h>
#include <sys/resource.h>

#include <chrono>
#include <filesystem>
#include <fstream>
#include <set>

#include "lib/libfabric/protocol.h"
#include "tests/fabric/pair.h"

namespace ualink {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kErrorBound = std::chrono::seconds(15);

// Another process with an endpoint. It sends "bye" with tag 1, and then does nothing.
class Victim {
 public:
  Victim(int accelerator, const TestEndpoint::Name& to) {
    int ends[2];
    Must(pipe(ends));
    pid_ = fork();
    if (pid_ == 0) {
      TestEndpoint::all.clear();
      TestEndpoint endpoint(accelerator);
      Must(fi_tsend(endpoint.ep, "bye", 4, nullptr, endpoint.Insert(to), 1, nullptr));
      endpoint.Next();
      Must(write(ends[1], endpoint.name().data(), name.size()) - name.size());
      pause();
    }
    close(ends[1]);
    Must(read(ends[0], name.data(), name.size()) - name.size());
    close(ends[0]);
  }

  Victim(const Victim&) = delete;

  ~Victim() {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  TestEndpoint::Name name;

 private:
  pid_t pid_;
};

// Sleeps for it, so that only the driver's notice can end the wait.
fi_cq_err_entry AwaitError(TestEndpoint& endpoint) {
  fi_cq_err_entry entry = {};
  EXPECT_EQ(fi_cq_sread(endpoint.cq, &entry, 1, nullptr, 60'000), -FI_EAVAIL);
  fi_cq_readerr(endpoint.cq, &entry, 0);
  return entry;
}

using Peers = Distance;
INSTANTIATE_TEST_SUITE_P(, Peers, Distance::Both(), Distance::Name);

TEST_P(Peers, ThatAreKilledFailWhatWaitsForThemAndFreeTheirRings) {
  TestEndpoint survivor(0);
  const Buffer large = Pattern(100'000, 1);
  // More of them than the survivor has rings.
  for (int round = 0; round < 3; ++round) {
    auto victim = std::make_unique<Victim>(GetParam(), survivor.name());
    const fi_addr_t address = survivor.Insert(victim->name);
    char text[4] = {};
    Must(fi_trecv(survivor.ep, text, sizeof(text), nullptr, address, 2, 0, nullptr));
    if (round > 0)
      Must(fi_tsend(survivor.ep, large.data(), large.size(), nullptr, address, 3, nullptr));
    EXPECT_FALSE(survivor.HasCompletion());

    victim.reset();
    const Clock::time_point killed = Clock::now();
    for (int i = 0; i < (round > 0 ? 2 : 1); ++i)
      EXPECT_EQ(AwaitError(survivor).err, FI_ECONNRESET);
    EXPECT_LT(Clock::now() - killed, kErrorBound);

    for (int wanted : {0, FI_ECONNRESET}) {
      Must(fi_trecv(survivor.ep, text, sizeof(text), nullptr, address, 1, 0, nullptr));
      EXPECT_EQ(survivor.Next().err, wanted);
    }
    EXPECT_STREQ(text, "bye");
    EXPECT_EQ(fi_tinject(survivor.ep, "", 0, address, 1), -FI_ECONNRESET);
  }
}

TEST_P(Peers, PastTheNumberOfRingsAreRefused) {
  TestEndpoint receiver(GetParam());
  std::list<TestEndpoint> senders;
  for (int wanted : {0, 0, -EUSERS}) {
    TestEndpoint& sender = senders.emplace_back(0);
    EXPECT_EQ(fi_tinject(sender.ep, "", 0, sender.Insert(receiver.name()), 1), wanted);
  }
}

TEST_P(Peers, ExchangeLargeMessagesUnderTightLimits) {
  // With 64 KiB nothing can be pinned. With 8 MiB, today's default, descriptors are what is short.
  for (rlim_t lockable : {64 << 10, 8 << 20}) {
    InChild([&] {
      TestEndpoint a(0), b(GetParam());
      const rlimit locked = {lockable, lockable}, descriptors = {300, 300};
      Must(setrlimit(RLIMIT_MEMLOCK, &locked) | setrlimit(RLIMIT_NOFILE, &descriptors) |
           setuid(65534));
      const fi_addr_t to_b = a.Insert(b.name());
      std::vector<Buffer> sent = {Pattern(9 << 20, 0)};
      for (int i = 1; i < 400; ++i) sent.push_back(Pattern(9000, i));
      for (size_t i = 0; i < sent.size(); ++i) {
        Must(fi_tsend(a.ep, sent[i].data(), sent[i].size(), nullptr, to_b, i, nullptr));
      }
      for (size_t i = sent.size(); i-- > 0;) {
        Buffer got(sent[i].size());
        Must(fi_trecv(b.ep, got.data(), got.size(), nullptr, FI_ADDR_UNSPEC, i, 0, nullptr));
        ASSERT_EQ(b.Next().err | a.Next().err, 0);
        ASSERT_TRUE(got == sent[i]) << i;
      }
    });
  }
}

// The peers are 1,023 bare windows on the same memory, each an inbox with one ring.
TEST(Scale, ARankWithAThousandPeersNeedsLittleMemoryAndFewDescriptors) {
  constexpr size_t kInboxBytes = sizeof(ofi::Layout) + ofi::kRingStride;
  auto* memory = static_cast<std::byte*>(
      mmap(nullptr, kInboxBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  auto& layout = *reinterpret_cast<ofi::Layout*>(memory);
  const Device device(4);
  const ualink_query query = device.Query();
  std::vector<Window> inboxes;
  std::vector<TestEndpoint::Name> names;
  while (inboxes.size() < 1023) {
    const Handle handle = inboxes.emplace_back(device, std::span(memory, kInboxBytes)).handle();
    names.push_back(std::bit_cast<TestEndpoint::Name>(
        ofi::Address{handle, query.domain_id, query.vpod_id, ofi::kProtocolVersion}));
  }

  const std::filesystem::path cgroup = "/sys/fs/cgroup/ualink-rank";
  std::ofstream("/sys/fs/cgroup/cgroup.subtree_control") << "+memory";
  std::filesystem::create_directory(cgroup);
  InChild([&] {
    std::ofstream(cgroup / "cgroup.procs") << 0;
    const rlimit descriptors = {32, 32};
    Must(close_range(3, ~0U, 0) | setrlimit(RLIMIT_NOFILE, &descriptors));
    unsetenv("FI_UALINK_PEERS");
    // Open MPI opens the second for its windows.
    TestEndpoint rank(0), one_sided(0, FI_RMA | FI_ATOMIC);
    for (const TestEndpoint::Name& name : names) {
      layout.taken[0] = layout.tails[0] = 0;
      Must(fi_tsend(rank.ep, "hello", 5, nullptr, rank.Insert(name), 1, nullptr));
      ASSERT_EQ(rank.Next().err, 0);
      ASSERT_EQ(layout.tails[0], ofi::RecordBytes(sizeof(ofi::Hello)) + ofi::RecordBytes(5));
    }
    for (const TestEndpoint::Name& name : names) {
      Must(fi_write(one_sided.ep, "", 0, nullptr, one_sided.Insert(name), 0, 0, nullptr));
      ASSERT_EQ(one_sided.Next().err, 0);
    }
    size_t bytes = 0;
    std::ifstream(cgroup / "memory.current") >> bytes;
    std::cout << "bytes with 1,023 peers: " << bytes << '\n';
    // Unexpected messages may add 8 MiB, and one more of each peer.
    EXPECT_GT(bytes, 32 << 20);
    EXPECT_LT(bytes + (8 << 20) + 1023 * ofi::kMaxRecordBytes, 64'000'000);
  });
  std::filesystem::remove(cgroup);
  munmap(memory, kInboxBytes);
}

TEST(Reach, EachAcceleratorInAVpodIsOffered) {
  std::multiset<std::string> fabrics;
  const TestEndpoint::Info all = TestEndpoint::Query(-1, FI_TAGGED);
  for (fi_info* info = all.get(); info; info = info->next) fabrics.insert(info->fabric_attr->name);
  ASSERT_EQ(fabrics.size(), 5);
  EXPECT_EQ(fabrics.count(all->fabric_attr->name), 4);
  EXPECT_FALSE(TestEndpoint::Query(2, FI_TAGGED));
  EXPECT_FALSE(TestEndpoint::Query(0, FI_TAGGED | FI_HMEM));
}

TEST(Reach, AnAddressOfAnotherVpodOrDomainIsRefusedAtOnce) {
  TestEndpoint inside(0), member(4), outside(7);
  auto abroad = std::bit_cast<ofi::Address>(member.name());
  ++abroad.domain;
  const TestEndpoint::Name names[] = {outside.name(), std::bit_cast<TestEndpoint::Name>(abroad),
                                      member.name()};
  fi_addr_t indices[3];
  int errors[3];
  EXPECT_EQ(fi_av_insert(inside.av, names, 3, indices, FI_SYNC_ERR, errors), 1);
  EXPECT_EQ(std::tuple(errors[0], errors[1], errors[2]),
            std::tuple(FI_EHOSTUNREACH, FI_EHOSTUNREACH, 0));
  EXPECT_EQ(fi_tinject(inside.ep, "", 0, indices[0], 1), -FI_EINVAL);
  EXPECT_EQ(fi_tinject(inside.ep, "", 0, indices[2], 1), 0);
}

// These break the rack, so the script runs each by itself.
TEST(Faults, ASilentNodeFailsAReceiveThatWaitsForIt) {
  TestEndpoint survivor(0), peer(4);
  Must(fi_trecv(survivor.ep, nullptr, 0, nullptr, survivor.Insert(peer.name()), 1, 0, nullptr));
  Must(std::system("uallab fail node node1 --silent"));
  const Clock::time_point failed = Clock::now();
  EXPECT_EQ(AwaitError(survivor).err, FI_ETIMEDOUT);
  EXPECT_LT(Clock::now() - failed, kErrorBound);
}

TEST(Faults, ADeletedAcceleratorFailsASendThatItNeverTook) {
  TestEndpoint sender(5), receiver(0);
  const fi_addr_t address = sender.Insert(receiver.name());
  const auto send = [&] {
    Must(fi_tsend(sender.ep, "", 0, nullptr, address, 1, nullptr));
    return sender.Next().err;
  };
  EXPECT_EQ(send(), 0);
  Must(std::system("ualcfg -n node1 del 5"));
  // The driver's notice or the store's own failure may come first.
  const int error = send();
  EXPECT_TRUE(error == FI_ENETDOWN || error == FI_ENODEV) << error;
}

TEST(Faults, ALostMembershipFailsEveryReceive) {
  TestEndpoint member(0), peer(4);
  for (fi_addr_t source : {member.Insert(peer.name()), FI_ADDR_UNSPEC}) {
    Must(fi_trecv(member.ep, nullptr, 0, nullptr, source, 1, 0, nullptr));
  }
  Must(std::system("ualctl vpod delete job --force --timeout 120"));
  for (int i = 0; i < 2; ++i) EXPECT_NE(AwaitError(member).err, 0);
}

}  // namespace
}  // namespace ualink
