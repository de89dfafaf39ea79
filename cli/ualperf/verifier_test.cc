// SPDX-License-Identifier: Apache-2.0
#include "cli/ualperf/verifier.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <set>

#include "lib/perf/failure.h"

namespace ualink::perf {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

using Batch = std::vector<ualink_sqe>;

bool IsStore(const ualink_sqe& sqe) { return sqe.opcode == UALINK_OP_STORE; }
bool IsAdd(const ualink_sqe& sqe) { return sqe.atomic_op == UALINK_ATOMIC_ADD; }
bool IsFence(const ualink_sqe& sqe) { return sqe.opcode == UALINK_OP_FENCE; }
bool IsBufferedLoad(const ualink_sqe& sqe) { return sqe.opcode == UALINK_OP_LOAD && !sqe.flags; }

// A verifier over a fabric that runs each batch in order, and that a test can make misbehave.
class Rig {
 public:
  explicit Rig(uint64_t seed) : verifier({window, 3, buffer, 4}, seed) {}

  Batch Start() {
    std::span<const ualink_sqe> batch = verifier.Start({});
    return {batch.begin(), batch.end()};
  }

  ualink_cqe Apply(const ualink_sqe& sqe) {
    const bool is_inline = sqe.flags & UALINK_SQE_INLINE;
    ualink_cqe cqe = {.user_data = sqe.user_data};
    std::byte* remote = &window[sqe.offset];
    if (sqe.opcode == UALINK_OP_LOAD) {
      std::memcpy(is_inline ? &cqe.value : Local(sqe), remote, sqe.length);
    } else if (sqe.opcode == UALINK_OP_STORE) {
      std::memcpy(remote, is_inline ? sqe.data : static_cast<const void*>(Local(sqe)), sqe.length);
    } else if (sqe.opcode == UALINK_OP_ATOMIC) {
      uint64_t word = 0;
      std::memcpy(&word, remote, sqe.length);
      if (sqe.flags & UALINK_SQE_FETCH) cqe.value = word;
      word =
          ApplyAtomic(static_cast<ualink_atomic_op>(sqe.atomic_op), sqe.length, word, sqe.atomic);
      std::memcpy(remote, &word, sqe.length);
    }
    return cqe;
  }

  void Complete(const ualink_cqe& cqe) { verifier.Complete(cqe, {}); }

  void Run(std::span<const ualink_sqe> entries) {
    for (const ualink_sqe& sqe : entries) Complete(Apply(sqe));
  }

  // Runs correctly, but for one entry that `victim` accepts: `fault` runs that one instead.
  void RunWith(const std::function<bool(const ualink_sqe&)>& victim,
               const std::function<void(const ualink_sqe&)>& fault) {
    int spared = 20;
    while (spared >= 0) {
      for (const ualink_sqe& sqe : Start()) {
        victim(sqe) && spared-- == 0 ? fault(sqe) : Complete(Apply(sqe));
      }
    }
    verifier.CheckIdleLanes();
  }

  std::vector<std::byte> window{Verifier::kWindowBytes};
  std::vector<std::byte> buffer{Verifier::kBufferBytes};
  Verifier verifier;

 private:
  void* Local(const ualink_sqe& sqe) { return &buffer[sqe.buffer.offset]; }
};

// One fault in a run must be enough, whichever operation it hits.
void ExpectDetected(const char* message, const std::function<void(Rig&)>& run) {
  for (uint64_t seed = 1; seed <= 50; ++seed) {
    Rig rig(seed);
    EXPECT_THAT([&] { run(rig); }, ThrowsMessage<Failure>(HasSubstr(message))) << "seed " << seed;
  }
}

TEST(Verifier, PassesACorrectFabricAndCoversEveryShape) {
  Rig rig(1);
  std::set<int> shapes;
  std::set<uint64_t> alignments;
  uint64_t operations = 0;
  uint64_t longest = 0;
  for (int round = 0; round < 2000; ++round) {
    const Batch batch = rig.Start();
    ASSERT_LE(batch.size(), Verifier::kMaxPending);
    rig.Run(batch);
    for (const ualink_sqe& sqe : batch) {
      shapes.insert(sqe.opcode | sqe.flags << 4 | sqe.atomic_op << 8 |
                    (sqe.atomic_op && sqe.length == 4) << 16);
      if (IsStore(sqe)) alignments.insert(sqe.offset % 8 * 8 + sqe.length % 8);
      longest = std::max<uint64_t>(longest, sqe.length);
      operations += !IsFence(sqe);
    }
  }
  rig.verifier.CheckIdleLanes();
  EXPECT_EQ(rig.verifier.totals().operations(), operations);
  EXPECT_EQ(rig.verifier.pending(), 0);
  // Loads and stores, inline or not; a fence; ten atomics of two widths, fetching or not.
  EXPECT_EQ(shapes.size(), 4 + 1 + 40);
  EXPECT_EQ(alignments.size(), 64);
  EXPECT_GT(longest, 64 << 10);
}

TEST(Verifier, FindsALostStoreLoadOrAtomic) {
  for (auto victim : {IsStore, IsBufferedLoad, IsAdd}) {
    ExpectDetected("wrong data", [&](Rig& rig) {
      rig.RunWith(victim, [&](const ualink_sqe& sqe) { rig.Complete({sqe.user_data}); });
    });
  }
}

TEST(Verifier, FindsADoubledAdd) {
  ExpectDetected("wrong data", [](Rig& rig) {
    rig.RunWith(IsAdd, [&](const ualink_sqe& sqe) {
      const ualink_cqe first = rig.Apply(sqe);
      rig.Apply(sqe);
      rig.Complete(first);
    });
  });
}

TEST(Verifier, FindsAStoreRepeatedAfterALaterOneCompleted) {
  ExpectDetected("with nothing in flight", [](Rig& rig) {
    for (;;) {
      const Batch batch = rig.Start();
      rig.Run(batch);
      const std::vector<std::byte> settled = rig.window;
      for (const ualink_sqe& sqe : batch) {
        if (IsStore(sqe)) rig.Apply(sqe);
        if (std::memcmp(&rig.window[sqe.offset], &settled[sqe.offset], sqe.length) == 0) continue;
        rig.Start();
        return;
      }
    }
  });
}

TEST(Verifier, FindsALoadThatPassedAStoreToItsBytes) {
  ExpectDetected("wrong data: a load", [](Rig& rig) {
    for (;;) {
      Batch batch = rig.Start();
      auto pair = std::ranges::adjacent_find(batch, [](const auto& a, const auto& b) {
        return IsStore(a) && b.opcode == UALINK_OP_LOAD && a.offset == b.offset;
      });
      if (pair != batch.end()) std::iter_swap(pair, pair + 1);
      rig.Run(batch);
      if (pair != batch.end()) return;
    }
  });
}

TEST(Verifier, FindsAnOperationThatPassedAFence) {
  ExpectDetected("wrong order", [](Rig& rig) {
    for (;;) {
      const Batch batch = rig.Start();
      auto fence = std::ranges::find_if(batch, IsFence);
      if (batch.end() - fence > 1) return rig.Run({fence + 1, 1});
      rig.Run(batch);
    }
  });
}

TEST(Verifier, FindsOneFlippedBitInOrBesideAStore) {
  for (int past_last : {0, 1}) {
    ExpectDetected("wrong data", [&](Rig& rig) {
      // A stray byte beside a chain's first store may be overwritten by its second.
      uint64_t load_serial = 0;
      auto victim = [&](const ualink_sqe& sqe) {
        if (sqe.opcode == UALINK_OP_LOAD) load_serial = sqe.user_data;
        return IsStore(sqe) &&
               (!past_last || sqe.user_data == load_serial + Verifier::kMaxPending + 1);
      };
      rig.RunWith(victim, [&](const ualink_sqe& sqe) {
        const ualink_cqe cqe = rig.Apply(sqe);
        rig.window[sqe.offset + sqe.length - 1 + past_last] ^= std::byte{4};
        rig.Complete(cqe);
      });
    });
  }
}

TEST(Verifier, FindsOneFlippedBitInOrBesideALoad) {
  for (int past_last : {0, 1}) {
    ExpectDetected("of its buffer", [&](Rig& rig) {
      rig.RunWith(IsBufferedLoad, [&](const ualink_sqe& sqe) {
        const ualink_cqe cqe = rig.Apply(sqe);
        rig.buffer[sqe.buffer.offset + sqe.length - 1 + past_last] ^= std::byte{4};
        rig.Complete(cqe);
      });
    });
  }
}

TEST(Verifier, FindsADoubledCompletion) {
  ExpectDetected("no pending operation", [](Rig& rig) {
    rig.RunWith(IsStore, [&](const ualink_sqe& sqe) {
      rig.Complete(rig.Apply(sqe));
      rig.Complete({sqe.user_data});
    });
  });
}

TEST(Verifier, SaysWhetherAFailedOperationsOutcomeIsUnknown) {
  Rig rig(1);
  ualink_cqe cqe = {.user_data = rig.Start()[0].user_data, .status = UALINK_STATUS_TIMED_OUT};
  EXPECT_THAT([&] { rig.Complete(cqe); },
              ThrowsMessage<Failure>(HasSubstr("did not answer; it had no effect")));
  cqe.flags = UALINK_CQE_OUTCOME_UNKNOWN;
  EXPECT_THAT([&] { rig.Complete(cqe); },
              ThrowsMessage<Failure>(HasSubstr("did not answer; its outcome is unknown")));
}

}  // namespace
}  // namespace ualink::perf
