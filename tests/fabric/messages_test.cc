// SPDX-License-Identifier: Apache-2.0
// Messages and tagged messages.
#include <poll.h>
#include <sys/mman.h>

#include <fstream>
#include <future>

#include "tests/fabric/pair.h"

namespace ualink {
namespace {

class Messages : public Pair {
 protected:
  void Send(const Buffer& message, uint64_t tag) { Send(message.data(), message.size(), tag); }
  void Send(const void* message, size_t length, uint64_t tag) {
    Must(fi_tsend(a.ep, message, length, nullptr, to_b, tag, nullptr));
  }

  void Post(Buffer& buffer, uint64_t tag, void* context = nullptr) {
    Must(fi_trecv(b.ep, buffer.data(), buffer.size(), nullptr, to_a, tag, 0, context));
  }

  Buffer Receive(size_t length, uint64_t tag) {
    Buffer buffer(length);
    Post(buffer, tag);
    const fi_cq_err_entry entry = b.Next();
    EXPECT_EQ(entry.err, 0);
    buffer.resize(entry.len);
    return buffer;
  }

  fi_cq_err_entry Probe(uint64_t tag, uint64_t flags, void* context, Buffer* buffer = nullptr) {
    const iovec vector = {buffer ? buffer->data() : nullptr, buffer ? buffer->size() : 0};
    const fi_msg_tagged message = {&vector, nullptr, 1, FI_ADDR_UNSPEC, tag, 0, context};
    Must(fi_trecvmsg(b.ep, &message, flags));
    return b.Next();
  }

  fi_cq_err_entry AwaitPeek(uint64_t tag, uint64_t flags = 0, void* context = nullptr) {
    for (;;) {
      const fi_cq_err_entry entry = Probe(tag, FI_PEEK | flags, context);
      if (entry.err != FI_ENOMSG) return entry;
      TestEndpoint::ProgressAll();
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, Messages, Distance::Both(), Distance::Name);

TEST_P(Messages, OfAnyLengthArriveWholeWhetherExpectedOrNot) {
  for (size_t length : {0, 1, 8, 9, 100, 8191, 8192, 8193, 16384, 16385, 100'001, 1 << 20}) {
    for (bool expected : {true, false}) {
      SCOPED_TRACE(testing::Message() << length << (expected ? " expected" : " unexpected"));
      const Buffer sent = Pattern(length + 3, length + expected);
      Buffer got(length + 10);
      const auto post = [&] {
        Must(fi_trecv(b.ep, &got[5], length + 5, nullptr, to_a, 6, 1, &got));
      };
      if (expected) post();
      Must(fi_tsenddata(a.ep, sent.data() + 3, length, nullptr, ~length, to_b, 7, nullptr));
      if (!expected) {
        EXPECT_EQ(AwaitPeek(7).len, length);
        post();
      }
      const fi_cq_err_entry entry = b.Next();
      EXPECT_EQ(std::tuple(entry.err, entry.op_context, entry.len, entry.tag, entry.data),
                std::tuple(0, &got, length, 7, ~length));
      EXPECT_EQ(entry.flags, FI_TAGGED | FI_RECV | FI_REMOTE_CQ_DATA);
      EXPECT_EQ(b.last_source, to_a);
      EXPECT_EQ(a.Next().err, 0);
      Buffer wanted(length + 10);
      std::copy(sent.begin() + 3, sent.end(), wanted.begin() + 5);
      EXPECT_TRUE(got == wanted);
    }
  }
}

TEST_P(Messages, MatchInTheOrderSentThoughTheyOverflowTheRing) {
  std::mt19937 random(1);
  std::vector<Buffer> sent;
  for (int i = 0; i < 300; ++i) sent.push_back(Pattern(random() % (i % 3 ? 100 : 12'000), i));
  for (const Buffer& message : sent) Send(message, 1);
  for (const Buffer& message : sent) ASSERT_TRUE(Receive(12'000, 1) == message);
  for (size_t i = 0; i < sent.size(); ++i) EXPECT_EQ(a.Next().err, 0);
}

TEST_P(Messages, ThatAreTooLongAreTruncated) {
  for (size_t length : {100, 50'000}) {
    const Buffer sent = Pattern(length, 2);
    Buffer got(length / 2);
    Post(got, 1);
    Send(sent, 1);
    const fi_cq_err_entry entry = b.Next();
    EXPECT_EQ(std::tuple(entry.err, entry.len, entry.olen),
              std::tuple(FI_ETRUNC, length / 2, length / 2));
    EXPECT_TRUE(std::equal(got.begin(), got.end(), sent.begin()));
    EXPECT_EQ(a.Next().err, 0);
  }
}

TEST_P(Messages, CanBeClaimedOrDiscardedAndReceivesCanceled) {
  fi_context claim;
  for (size_t length : {10, 50'000}) {
    const Buffer first = Pattern(length, 1), second = Pattern(length, 2),
                 third = Pattern(length, 3);
    for (const Buffer* message : {&first, &second, &third}) Send(*message, 1);
    EXPECT_EQ(AwaitPeek(1, FI_CLAIM, &claim).len, length);
    EXPECT_EQ(AwaitPeek(1, FI_DISCARD).err, 0);
    EXPECT_TRUE(Receive(length, 1) == third);
    EXPECT_EQ(Probe(1, FI_PEEK, nullptr).err, FI_ENOMSG);
    Buffer got(length);
    EXPECT_EQ(Probe(1, FI_CLAIM, &claim, &got).err, 0);
    EXPECT_TRUE(got == first);
    for (int i = 0; i < 3; ++i) EXPECT_EQ(a.Next().err, 0);
  }
  Buffer canceled(4);
  Post(canceled, 2, &claim);
  Must(fi_cancel(&b.ep->fid, &claim));
  EXPECT_EQ(b.Next().err, FI_ECANCELED);
  EXPECT_EQ(fi_cancel(&b.ep->fid, &claim), -FI_ENOENT);
  Send("abc", 3, 2);
  EXPECT_EQ(Receive(4, 2).size(), 3);
}

TEST_P(Messages, ShareABufferThatIsReleasedWithTheLastToEnd) {
  const Buffer large = Pattern(50'000, 1), small = Pattern(10, 2);
  Buffer space(large.size() + 2 * small.size() + 63);
  const iovec vector = {space.data(), space.size()};
  const fi_msg message = {&vector, nullptr, 1, FI_ADDR_UNSPEC};
  Must(fi_recvmsg(b.ep, &message, FI_MULTI_RECV));
  Buffer wanted;
  for (const Buffer* sent : {&small, &large, &small, &small}) {
    Must(fi_send(a.ep, sent->data(), sent->size(), nullptr, to_b, nullptr));
    wanted.insert(wanted.end(), sent->begin(), sent->end());
  }
  for (int i = 0; i < 3; ++i) EXPECT_EQ(b.Next().flags & FI_MULTI_RECV, i == 2 ? FI_MULTI_RECV : 0);
  EXPECT_TRUE(std::equal(wanted.begin(), wanted.end() - small.size(), space.begin()));
  for (int i = 0; i < 4; ++i) EXPECT_EQ(a.Next().err, 0);
  EXPECT_FALSE(b.HasCompletion());
}

TEST_P(Messages, ThatAskForMatchCompleteWaitForTheReceive) {
  const iovec vector = {const_cast<char*>("abc"), 3};
  const fi_msg_tagged message = {&vector, nullptr, 1, to_b, 1};
  Must(fi_tsendmsg(a.ep, &message, FI_MATCH_COMPLETE));
  AwaitPeek(1);
  EXPECT_FALSE(a.HasCompletion());
  EXPECT_EQ(Receive(3, 1), (Buffer{'a', 'b', 'c'}));
  EXPECT_EQ(a.Next().err, 0);
}

TEST_P(Messages, ThatAskForDeliveryCompleteWaitForThePeerButNotForAReceive) {
  const iovec vector = {const_cast<char*>("abc"), 3};
  int delivered = 0, plain = 0;
  const fi_msg_tagged message = {&vector, nullptr, 1, to_b, 1, 0, &delivered};
  TestEndpoint::all.remove(&b);
  Must(fi_tsendmsg(a.ep, &message, FI_DELIVERY_COMPLETE));
  Must(fi_tsend(a.ep, "", 0, nullptr, to_b, 2, &plain));
  EXPECT_EQ(a.Next().op_context, &plain);
  EXPECT_FALSE(a.HasCompletion());
  TestEndpoint::all.push_back(&b);
  const fi_cq_err_entry entry = a.Next();
  EXPECT_EQ(std::tuple(entry.err, entry.op_context), std::tuple(0, &delivered));
  EXPECT_EQ(Receive(3, 1), (Buffer{'a', 'b', 'c'}));
}

TEST_P(Messages, LeaveWithoutAnotherCallIfTheyAreFewOrInjectedOrTheEndpointCloses) {
  TestEndpoint::all.remove(&a);
  for (int i = 0; i < 4; ++i) Send("abc", 3, 1);
  for (int i = 0; i < 4; ++i) EXPECT_EQ(Receive(3, 1).size(), 3);
  for (int i = 0; i < 10; ++i) Must(fi_tinject(a.ep, "abc", 3, to_b, 1));
  for (int i = 0; i < 10; ++i) EXPECT_EQ(Receive(3, 1).size(), 3);
  {
    TestEndpoint closing(0);
    const fi_addr_t address = closing.Insert(b.name());
    for (int i = 0; i < 10; ++i) Must(fi_tsend(closing.ep, "abc", 3, nullptr, address, i, nullptr));
  }
  EXPECT_EQ(AwaitPeek(9).len, 3);
}

TEST_P(Messages, LeaveWhenTheQueueIsReadThoughItIsNotEmpty) {
  TestEndpoint::all.remove(&a);
  int context = 0;
  Must(fi_trecv(a.ep, nullptr, 0, nullptr, FI_ADDR_UNSPEC, 99, 0, &context));
  Must(fi_cancel(&a.ep->fid, &context));
  for (int i = 0; i < 10; ++i) Must(fi_tsend(a.ep, "abc", 3, nullptr, to_b, i, nullptr));
  fi_cq_tagged_entry entry;
  EXPECT_EQ(fi_cq_read(a.cq, &entry, 1), -FI_EAVAIL);
  EXPECT_EQ(AwaitPeek(9).len, 3);
}

TEST_P(Messages, PastTheUnexpectedLimitHoldTheirSenderBackButNoOther) {
  constexpr int kMessages = 400;
  std::vector<Buffer> sent;
  for (int i = 0; i < kMessages; ++i) sent.push_back(Pattern(1000, i));
  for (const Buffer& message : sent) Send(message, 1);
  // 100,000 bytes hold 88, and the ring 23 more.
  int completed = 0;
  for (; completed < 100; ++completed) ASSERT_EQ(a.Next().err, 0);

  TestEndpoint other(5);
  Must(fi_tinject(other.ep, sent[0].data(), 1000, other.Insert(b.name()), 2));
  EXPECT_EQ(AwaitPeek(2).len, 1000);
  for (; a.HasCompletion(); ++completed) a.Next();
  EXPECT_LE(completed, 111);
  EXPECT_EQ(fi_tinject(a.ep, "", 0, to_b, 1), -FI_EAGAIN);
  for (const Buffer& message : sent) ASSERT_TRUE(Receive(1000, 1) == message);
}

size_t PinnedKib() {
  std::ifstream status("/proc/self/status");
  std::string word;
  size_t kib = 0;
  while (status >> word && word != "VmPin:") {
  }
  status >> kib;
  return kib;
}

TEST_P(Messages, UseCachedPinsButNeverThoseOfUnmappedPages) {
  constexpr size_t kLength = 256 << 10;
  char* pages = nullptr;
  for (int round = 0; round < 6; ++round) {
    if (round % 2 == 0) {
      if (pages) munmap(pages, 2 * kLength);
      pages =
          static_cast<char*>(mmap(pages, 2 * kLength, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | (pages ? MAP_FIXED : 0), -1, 0));
    }
    const Buffer message = Pattern(kLength, round);
    std::ranges::copy(message, pages);
    if (round == 4) mprotect(pages, kLength, PROT_READ);
    Must(fi_trecv(b.ep, pages + kLength, kLength, nullptr, to_a, 1, 0, nullptr));
    Send(pages, kLength, 1);
    EXPECT_EQ(b.Next().err, 0);
    EXPECT_EQ(a.Next().err, 0);
    EXPECT_TRUE(std::equal(message.begin(), message.end(), pages + kLength)) << round;
    EXPECT_EQ(PinnedKib(), 2 * kLength >> 10) << round;
    if (round == 4) mprotect(pages, kLength, PROT_READ | PROT_WRITE);
  }
  munmap(pages, 2 * kLength);
}

TEST_P(Messages, WakeAThreadThatSleepsOnTheQueueOrOnItsDescriptor) {
  fi_cq_tagged_entry entry;
  EXPECT_EQ(fi_cq_sread(b.cq, &entry, 1, nullptr, 1), -FI_EAGAIN);
  const auto await = [&](TestEndpoint& on) {
    fi_cq_tagged_entry read;
    return fi_cq_sread(on.cq, &read, 1, nullptr, -1);
  };
  auto signaled = std::async(std::launch::async, await, std::ref(b));
  Must(fi_cq_signal(b.cq));
  EXPECT_EQ(signaled.get(), -FI_EAGAIN);

  // Nothing polls here: records, credits and outcomes must each wake the other side.
  const Buffer message = Pattern(20'000, 1);
  auto receiver = std::async(std::launch::async, [&] {
    Buffer got(message.size());
    for (int i = 0; i < 100; ++i) {
      Post(got, 1);
      EXPECT_EQ(await(b), 1);
    }
  });
  for (int i = 0; i < 100; ++i) Send(message.data(), i % 10 ? 8000 : message.size(), 1);
  for (int i = 0; i < 100; ++i) EXPECT_EQ(await(a), 1);
  receiver.get();

  pollfd readable = {.events = POLLIN};
  fid_t queue = &b.cq->fid;
  Must(fi_control(queue, FI_GETWAIT, &readable.fd));
  Buffer got(1);
  Post(got, 1);
  do {
    Must(fi_trywait(b.fabric, &queue, 1));
  } while (poll(&readable, 1, 0) != 0);
  TestEndpoint::Retry([&] { return fi_tinject(a.ep, "x", 1, to_b, 1); });
  EXPECT_EQ(poll(&readable, 1, 60'000), 1);
  EXPECT_EQ(b.Next().len, 1);
}

}  // namespace
}  // namespace ualink
