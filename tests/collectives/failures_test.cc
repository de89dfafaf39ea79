// SPDX-License-Identifier: Apache-2.0
// Dead, slow and mistaken ranks.
#include "tests/collectives/ranks.h"

namespace ualink {
namespace {

// Rank 1 is on another node than rank 0, and rank 2 on the same.
TEST(Failures, EveryRankNamesTheOneThatEnded) {
  for (const uint32_t ended : {1, 2}) {
    Ranks ranks(4);
    ranks.Close(ended);
    ranks.Run([&](Group& group, uint32_t) {
      const auto names_it = FailsWith(-ECONNRESET, "rank " + std::to_string(ended) + " on");
      EXPECT_THAT([&] { group.Barrier(); }, names_it);
      EXPECT_THAT([&] { group.Broadcast(nullptr, 0, 0); }, names_it);
    });
  }
}

// More ranks are slow than are asked at once. The last ends only after it has taken rank 0's piece,
// so no store fails.
TEST(Failures, SlowRanksAreAwaitedAndHideNoDeadOne) {
  Ranks ranks(12, Ranks::kSmallSteps);
  std::atomic<bool> returned = false;
  const std::jthread waiter([&] {
    EXPECT_THAT([&] { ranks[0].Barrier(); }, FailsWith(-ECONNRESET, "rank 11 on accelerator 5"));
    returned = true;
  });
  std::this_thread::sleep_for(std::chrono::seconds(1));
  EXPECT_FALSE(returned);
  ranks.Close(11);
}

TEST(Failures, ARankThatIsTooLateIsNamedEvenWhereTheTimeoutIsLonger) {
  Ranks ranks(3);
  ranks[0].SetTimeout(200 * kMillisecond);
  ranks.Run([](Group& group, uint32_t rank) {
    const auto names_it =
        FailsWith(-ETIMEDOUT, "rank 1 on accelerator 4: it did not make its call");
    if (rank == 0) {
      EXPECT_THAT([&] { group.Barrier(); }, names_it);
    } else if (rank == 2) {
      EXPECT_THAT([&] { group.Receive(nullptr, 0, 0); }, names_it);
    }
  });
}

TEST(Failures, AnAbortEndsTheCallsOfAllRanks) {
  Ranks(3).Run([](Group& group, uint32_t rank) {
    if (rank == 1) group.Abort();
    EXPECT_THAT([&] { group.Barrier(); }, FailsWith(-ECANCELED, "rank 1"));
  });
}

TEST(Failures, CallsThatDifferAreFoundAtEveryRank) {
  using Call = std::function<void(Group&, int*, bool odd)>;
  const Call calls[] = {
      [](Group& group, int* data, bool odd) { group.Broadcast(data, 4, odd); },
      [](Group& group, int* data, bool odd) { group.Broadcast(data, odd ? 4000 : 4, 0); },
      [](Group& group, int*, bool odd) { odd ? group.Barrier() : group.Broadcast(nullptr, 0, 0); },
      [](Group& group, int* data, bool odd) {
        group.AllReduce(data, data, 1, odd ? UALINK_INT32 : UALINK_FLOAT32, UALINK_SUM);
      },
      [](Group& group, int* data, bool odd) {
        const std::vector<iovec> blocks(3, {data, odd ? 4U : 8U});
        group.AllToAll(blocks, blocks);
      }};
  for (const Call& call : calls) {
    Ranks(3, Ranks::kSmallSteps).Run([&](Group& group, uint32_t rank) {
      int data[1000] = {};
      EXPECT_THAT([&] { call(group, data, rank == 1); }, FailsWith(-EPROTO, "its call is not"));
    });
  }
}

TEST(Failures, AJoinRefusesWhatIsNotTheNextRank) {
  const Device near = DeviceOf(0), far = DeviceOf(1);
  const auto join = [&](Handle next) {
    return [&, next] { Group(near, 0, 2, {.timeout_ns = 50 * kMillisecond}).Join(next); };
  };
  const auto is_refused = FailsWith(-EPROTO, "rank 1 on accelerator 4: it has another");
  const Handle closed = Group(far, 1, 2).handle();
  EXPECT_THAT(join(closed), FailsWith(-ECONNRESET, "it has ended"));
  const Group silent(far, 1, 2), twin(far, 0, 2), larger(far, 1, 3);
  const Group other_options(far, 1, 2, Ranks::kSmallSteps);
  const Window window(far, 4096), short_window(far, 8);
  EXPECT_THAT(join(silent.handle()), FailsWith(-ETIMEDOUT, "rank 1"));
  for (const Handle next : {twin.handle(), larger.handle(), other_options.handle(), window.handle(),
                            short_window.handle()}) {
    EXPECT_THAT(join(next), is_refused);
  }
}

TEST(Failures, BadArgumentsAreRefusedAndHarmNothing) {
  const Device device = DeviceOf(0);
  const auto invalid = FailsWith(-EINVAL, "");
  EXPECT_THAT([&] { Group(device, 2, 2); }, invalid);
  EXPECT_THAT([&] { Group(device, 0, UALINK_MAX_RANKS + 1); }, invalid);
  EXPECT_THAT([&] { Group(device, 0, 1, {.reducer = 3}); }, invalid);
  EXPECT_THAT([&] { Group(device, 0, 1, {.step_bytes = UALINK_MAX_STEP_BYTES + 1}); }, invalid);
  EXPECT_THAT([&] { Group(device, 0, 2).Barrier(); }, FailsWith(-ENOTCONN, "not joined"));

  Ranks ranks(2);
  ualink_group* group = ranks[0].get();
  int data[4] = {};
  for (const int result :
       {ualink_group_join(group, ranks[1].handle()), ualink_broadcast(group, data, 4, 2),
        ualink_broadcast(group, nullptr, 4, 0),
        ualink_all_reduce(group, data, data, 1, ualink_datatype(9), UALINK_SUM),
        ualink_all_reduce(group, data, data, 1, UALINK_INT32, ualink_reduction(0)),
        ualink_all_reduce(group, data, data, SIZE_MAX / 4 + 2, UALINK_INT32, UALINK_SUM),
        ualink_all_reduce(group, data, data + 1, 2, UALINK_INT32, UALINK_SUM),
        ualink_reduce_scatter(group, data, data + 1, 1, UALINK_INT32, UALINK_SUM),
        ualink_all_gather(group, data + 1, data, 4), ualink_all_to_all(group, data, data + 1, 4),
        ualink_all_to_all_v(group, nullptr, nullptr), ualink_send(group, data, 4, 0, 0),
        ualink_send(group, data, 4, 2, 0), ualink_receive(group, nullptr, 4, 1, 0, nullptr)}) {
    EXPECT_EQ(result, -EINVAL);
  }
  ranks[0].StartReceive(data, 4, 1, 0, 0);
  EXPECT_EQ(ualink_send(group, data, 4, 1, 0), -EBUSY);
  ranks.Run([](Group& each, uint32_t) { each.Barrier(); });
}

}  // namespace
}  // namespace ualink
