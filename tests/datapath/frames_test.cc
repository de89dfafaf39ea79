// SPDX-License-Identifier: Apache-2.0
// The transport with single frames dropped, held, changed or repeated.
#include <algorithm>
#include <random>

#include "tests/datapath/fabric.h"
#include "tests/datapath/tap.h"

namespace ualink {
namespace {

class Frames : public Fabric {
 protected:
  Frames() : Fabric(Wiring::kTap) {}

  void Drop(Frame::Type type) {
    tap.SetFilter([type](Frame& frame) { return frame.type() != type; });
  }

  // Sends a frame to `b`, and returns once `b` has counted it under one of the reasons.
  void ExpectRefused(const Frame& frame, std::initializer_list<ualink_counter> reasons) {
    auto refusals = [&] {
      uint64_t sum = 0;
      for (ualink_counter reason : reasons) sum += b.Counter(reason);
      return sum;
    };
    const uint64_t before = refusals();
    tap.Send(frame);
    EXPECT_TRUE(Eventually([&] { return refusals() > before; })) << "counter " << *reasons.begin();
  }

  // A few adds, then `event`, then everything that `a` had sent, once more.
  void ExpectOldFramesRefusedAfter(const std::function<void()>& event) {
    for (int count = 0; count < 3; ++count) ASSERT_EQ(link.Add(), 0);
    const std::vector<Frame> imports = tap.Seen(Frame::kImport), adds = tap.Seen(Frame::kRequest);
    event();
    for (bool imports_first : {false, true}) {
      if (imports_first) std::ranges::for_each(imports, [&](const Frame& old) { tap.Send(old); });
      for (const Frame& old : adds) {
        ExpectRefused(old, {UALINK_CNT_RX_DUPLICATES, UALINK_CNT_RX_BAD_CONTEXT});
      }
    }
    EXPECT_EQ(WordOf(link.window), 3);
    EXPECT_EQ(Link(a, b).Add(), 0);
  }

  Tap tap;
  Link link{a, b, 64 << 10};
};

TEST_F(Frames, MayBePaddedAndHaveTheirEsunHeaderChanged) {
  std::atomic<int> padded = 0;
  tap.SetFilter([&](Frame& frame) {
    frame.bytes.resize(frame.bytes.size() + 1 + padded++ % 64, 0xee);
    frame.Put(14, 4, 0x0312'34e0);
    return true;
  });
  Traffic(a, b).Await(300);
  tap.SetFilter({});
  EXPECT_GT(padded, 0);
  for (ualink_counter counter : {UALINK_CNT_RX_MALFORMED, UALINK_CNT_RX_BAD_CRC}) {
    EXPECT_EQ(a.Counter(counter) + b.Counter(counter), 0);
  }
}

TEST_F(Frames, WithOneBitOfPayloadFlippedFailTheCrc) {
  std::atomic<uint64_t> flipped[2] = {};
  tap.SetFilter([&, random = std::mt19937(1)](Frame& frame) mutable {
    if (frame.body_length() < 200 || random() % 10 != 0) return true;
    frame.bytes[Frame::kBody + random() % frame.body_length()] ^= 1 << random() % 8;
    ++flipped[frame.from];
    return true;
  });
  {
    Traffic traffic(a, b);
    EXPECT_TRUE(Eventually([&] { return flipped[0] >= 5 && flipped[1] >= 5; }));
  }
  tap.SetFilter({});
  EXPECT_TRUE(Eventually([&] {
    return b.Counter(UALINK_CNT_RX_BAD_CRC) == flipped[0] &&
           a.Counter(UALINK_CNT_RX_BAD_CRC) == flipped[1];
  }));
}

TEST_F(Frames, AfterALostOneRunAndAreAcknowledgedSelectively) {
  tap.SetFilter([first = std::optional<uint64_t>()](Frame& frame) mutable {
    if (frame.type() != Frame::kRequest) return true;
    if (!first) first = frame.Get(Frame::kSequence, 8);
    return frame.Get(Frame::kSequence, 8) != first;
  });
  Region source(link.importer, 256);
  std::ranges::copy(Pattern(256, 1), source.bytes().begin());
  for (uint64_t page = 0; page < 3; ++page) {
    ualink_prep_store(link.queue.Next(), link.import.fd(), page * 4096, 256, source.fd(), 0);
    link.queue.Submit();
  }
  ASSERT_TRUE(link.queue.Submit(2, 60'000'000'000));
  EXPECT_TRUE(IsZero(link.window.bytes().first(256)));
  EXPECT_TRUE(Equal(link.window.bytes().subspan(8192, 256), source.bytes()));
  EXPECT_EQ(tap.Seen(Frame::kAck).back().Get(Frame::kFirstMap, 8), 0b110);
  tap.SetFilter({});
  for (const ualink_cqe& cqe : Drain(link.queue)) EXPECT_EQ(cqe.status, UALINK_STATUS_OK);
  EXPECT_TRUE(Equal(link.window.bytes().first(256), source.bytes()));
}

TEST_F(Frames, ARepeatedAtomicGetsItsFirstAnswer) {
  tap.SetFilter([lost = false](Frame& frame) mutable {
    return frame.type() != Frame::kAck || std::exchange(lost, true);
  });
  WordOf(link.window) = 41;
  EXPECT_EQ(link.queue.Atomic(link.import, 0, 8, UALINK_ATOMIC_ADD, 1), 41);
  EXPECT_EQ(WordOf(link.window), 42);
  EXPECT_GT(b.Counter(UALINK_CNT_RX_DUPLICATES), 0);
}

TEST_F(Frames, WithNoAnswerTheOutcomeIsUnknownAndTheEffectAtMostOnce) {
  Drop(Frame::kAck);
  SetTimeout(300ms);
  EXPECT_EQ(link.Add(), UALINK_STATUS_TIMED_OUT | UALINK_RESULT_UNKNOWN);
  EXPECT_TRUE(Eventually([&] { return WordOf(link.window) == 1; }));
  SetTimeout(30s);
  tap.SetFilter({});
  EXPECT_EQ(link.queue.Atomic(link.import, 0, 8, UALINK_ATOMIC_ADD, 1), 1);
}

TEST_F(Frames, OnlyOperationsThatLeftHaveAnUnknownOutcome) {
  Link wide(a, b, 256 * 4096);
  Region source(link.importer, 4096);
  std::ranges::copy(Pattern(4096, 1), source.bytes().begin());
  Drop(Frame::kAck);
  SetTimeout(300ms);
  for (uint64_t page = 0; ualink_sqe* sqe = wide.queue.Next(); ++page) {
    ualink_prep_store(sqe, wide.import.fd(), page * 4096, 4096, source.fd(), 0);
    sqe->user_data = page;
  }
  const std::vector<ualink_cqe> completions = Drain(wide.queue);
  SetTimeout(30s);
  tap.SetFilter({});
  ASSERT_EQ(link.Add(), 0);
  int untouched = 0;
  for (const ualink_cqe& cqe : completions) {
    EXPECT_EQ(cqe.status, UALINK_STATUS_TIMED_OUT);
    if (cqe.flags & UALINK_CQE_OUTCOME_UNKNOWN) continue;
    EXPECT_TRUE(IsZero(wide.window.bytes().subspan(cqe.user_data * 4096, 4096)));
    ++untouched;
  }
  EXPECT_GT(untouched, 0);
  EXPECT_LT(untouched, 256);
}

TEST_F(Frames, AnAbandonedOneDoesNotRunAfterALaterOneCompleted) {
  Drop(Frame::kRequest);
  SetTimeout(300ms);
  EXPECT_EQ(link.Add(), UALINK_STATUS_TIMED_OUT | UALINK_RESULT_UNKNOWN);
  ASSERT_TRUE(Eventually([&] { return !tap.Seen(Frame::kRequest).empty(); }));
  const Frame held = tap.Seen(Frame::kRequest).front();
  SetTimeout(30s);
  tap.SetFilter([sequence = held.Get(Frame::kSequence, 8)](Frame& frame) {
    return frame.type() != Frame::kRequest || frame.Get(Frame::kSequence, 8) != sequence;
  });
  EXPECT_EQ(link.queue.Atomic(link.import, 0, 8, UALINK_ATOMIC_SWAP, 10), 0);
  ExpectRefused(held, {UALINK_CNT_RX_DUPLICATES});
  EXPECT_EQ(WordOf(link.window), 10);
}

TEST_F(Frames, AClosedQueuesLoadLeavesItsBufferAlone) {
  Region buffer(link.importer, 4096);
  WordOf(link.window) = 5;
  Drop(Frame::kAck);
  {
    Queue doomed(link.importer, 1);
    ualink_prep_load(doomed.Next(), link.import.fd(), 0, 256, buffer.fd(), 0);
    doomed.Submit();
    ASSERT_TRUE(Eventually([&] { return !tap.Seen(Frame::kAck).empty(); }));
  }
  tap.SetFilter({});
  tap.Send(tap.Seen(Frame::kAck).front());
  EXPECT_EQ(link.Add(), 0);
  EXPECT_TRUE(IsZero(buffer.bytes()));
}

TEST_F(Frames, OldOnesAreRefusedAfterIdling) {
  ExpectOldFramesRefusedAfter(
      [&] { ASSERT_TRUE(Eventually([&] { return !a.PeerOf(b).active && !b.PeerOf(a).active; })); });
}

TEST_F(Frames, OldOnesAreRefusedAfterTheSenderRebooted) {
  ExpectOldFramesRefusedAfter([&] {
    a.Delete();
    a.Create();
    EXPECT_EQ(Link(a, b).Add(), 0);
  });
}

TEST_F(Frames, OldOnesAreRefusedAfterTheTargetRebooted) {
  ExpectOldFramesRefusedAfter([&] {
    b.Delete();
    b.Create();
  });
}

TEST_F(Frames, OldOnesAreRefusedAfterTheSenderLeftTheVpodAndCameBack) {
  ExpectOldFramesRefusedAfter([&] {
    MoveTo(a, kVpod.Next());
    b.Change([&](Driver::Settings& settings) { settings.members.reset(a.id()); });
    ExpectRefused(tap.Seen(Frame::kRequest).back(), {UALINK_CNT_RX_NOT_MEMBER});
    MoveTo(a, kVpod);
    MoveTo(b, kVpod);
  });
}

// The sender's driver refuses these itself, so the tap makes them out of good ones.
TEST_F(Frames, TheTargetChecksRangeAlignmentAndRightsItself) {
  const Window read_only(link.exporter, 8, UALINK_RIGHT_READ);
  auto add_with = [&](const std::function<void(Frame&)>& edit) {
    tap.SetFilter([edit](Frame& frame) {
      if (frame.type() == Frame::kRequest) edit(frame), frame.Seal();
      return true;
    });
    return ualink_result_status(link.Add());
  };
  auto add_at = [&](uint64_t address) {
    return add_with([=](Frame& frame) { frame.Put(Frame::kFirstTransaction + 8, 8, address); });
  };
  EXPECT_EQ(add_at(link.import.length()), UALINK_STATUS_OUT_OF_RANGE);
  EXPECT_EQ(add_at((1ULL << 57) - 8), UALINK_STATUS_OUT_OF_RANGE);
  EXPECT_EQ(add_at(4), UALINK_STATUS_MISALIGNED);
  EXPECT_EQ(add_with([handle = read_only.handle()](Frame& frame) {
              frame.Put(Frame::kWindowRecord + 8, 8, handle.hi);
              frame.Put(Frame::kWindowRecord + 16, 8, handle.lo);
            }),
            UALINK_STATUS_DENIED);
  EXPECT_TRUE(IsZero(link.window.bytes()) && IsZero(read_only.bytes()));
  EXPECT_EQ(b.Counter(UALINK_CNT_RX_BAD_ACCESS), 4);
  EXPECT_EQ(add_at(16), UALINK_STATUS_OK);
  EXPECT_EQ(WordOf(link.window, 16), 1);
}

TEST_F(Frames, EachBadHeaderIsRefusedAndCountedByItsReason) {
  Drop(Frame::kRequest);
  link.PrepareAdd();
  link.queue.Submit();
  ASSERT_TRUE(Eventually([&] { return !tap.Seen(Frame::kRequest).empty(); }));
  const Frame good = tap.Seen(Frame::kRequest).front();
  struct Flaw {
    size_t offset, width;
    uint64_t value;
    ualink_counter reason;
  };
  for (const Flaw& flaw : {Flaw{4, 2, kFirstId + 5, UALINK_CNT_RX_WRONG_DESTINATION},
                           {Frame::kDestination, 2, kFirstId + 5, UALINK_CNT_RX_WRONG_DESTINATION},
                           {10, 2, kFirstId + 5, UALINK_CNT_RX_BAD_SOURCE},
                           {Frame::kVersion, 1, 3, UALINK_CNT_RX_UNSUPPORTED},
                           {Frame::kType, 1, 99, UALINK_CNT_RX_UNSUPPORTED},
                           {Frame::kFlags, 1, Frame::kEncrypted, UALINK_CNT_RX_UNSUPPORTED},
                           {Frame::kVpod, 4, kVpod.value() + 1, UALINK_CNT_RX_WRONG_VPOD},
                           {Frame::kBody, 8, 1, UALINK_CNT_RX_BAD_CONTEXT},
                           {Frame::kFirstTransaction, 1, 99, UALINK_CNT_RX_MALFORMED}}) {
    Frame bad = good;
    bad.Put(flaw.offset, flaw.width, flaw.value);
    bad.Seal();
    ExpectRefused(bad, {flaw.reason});
  }
  Frame cut_short = good;
  cut_short.bytes.pop_back();
  ExpectRefused(cut_short, {UALINK_CNT_RX_MALFORMED});
  EXPECT_EQ(WordOf(link.window), 0);

  tap.SetFilter({});
  EXPECT_EQ(Drain(link.queue)[0].status, UALINK_STATUS_OK);
  EXPECT_EQ(WordOf(link.window), 1);
}

}  // namespace
}  // namespace ualink
