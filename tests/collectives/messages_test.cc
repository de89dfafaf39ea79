// SPDX-License-Identifier: Apache-2.0
#include <set>

#include "tests/collectives/ranks.h"

namespace ualink {
namespace {

TEST(Messages, ArriveWholeAndInOrderAtEveryLength) {
  std::mt19937_64 random(Seed());
  std::vector<Bytes> messages;
  // A fragment holds 240 bytes.
  for (const size_t length : {0, 1, 239, 240, 241, 480, 0, 0, 0, 10007}) {
    messages.push_back(RandomBytes(random, length));
  }
  Ranks(3, Ranks::kSmallSteps).Run([&](Group& group, uint32_t rank) {
    for (const Bytes& message : messages) {
      if (rank == 0) {
        for (const uint32_t to : {1, 2}) group.Send(message.data(), message.size(), to);
        continue;
      }
      Bytes got(20000);
      got.resize(group.Receive(got.data(), got.size(), 0).length);
      EXPECT_TRUE(got == message) << message.size();
    }
  });
}

TEST(Messages, AreMatchedByTagInAnyOrder) {
  std::mt19937_64 random(Seed());
  const std::vector<Bytes> messages = {RandomBytes(random, 5000), RandomBytes(random, 0),
                                       RandomBytes(random, 700), RandomBytes(random, 3)};
  const uint32_t tags[] = {7, 8, 7, 9};
  Ranks(2, Ranks::kSmallSteps).Run([&](Group& group, uint32_t rank) {
    for (const size_t index : rank == 0 ? std::array{0, 1, 2, 3} : std::array{3, 0, 2, 1}) {
      Bytes data = rank == 0 ? messages[index] : Bytes(messages[index].size());
      if (rank == 0) group.Send(data.data(), data.size(), 1, tags[index]);
      if (rank == 1) group.Receive(data.data(), data.size(), 0, tags[index]);
      EXPECT_TRUE(data == messages[index]) << index;
    }
  });
}

TEST(Messages, AReceiveTakesOverOneThatIsPartlySetAside) {
  std::mt19937_64 random(Seed());
  const Bytes message = RandomBytes(random, 5000);
  Bytes got(message.size());
  Ranks ranks(2, Ranks::kSmallSteps);
  // The sender rests after its first fragments, which the receive for another tag sets aside.
  ranks[0].StartSend(message.data(), message.size(), 1, 1, 0);
  ranks[1].StartReceive(nullptr, 0, 0, 2, 2);
  ranks.Run([](Group& group, uint32_t) { group.Barrier(); });
  EXPECT_FALSE(ranks[1].FinishTransfer(100 * kMillisecond));
  ranks[1].StartReceive(got.data(), got.size(), 0, 1, 1);
  ranks.Run(
      [](Group& group, uint32_t rank) { EXPECT_EQ(group.FinishTransfer()->user_data, rank); });
  EXPECT_TRUE(got == message);
}

TEST(Messages, AllRanksExchangeAtOnceBesideCollectives) {
  constexpr uint32_t kRanks = 5;
  constexpr size_t kLength = 3001;
  Ranks(kRanks, Ranks::kSmallSteps).Run([&](Group& group, uint32_t rank) {
    const std::jthread collectives([&] {
      for (uint32_t round = 0, sum; round < 20; ++round) {
        group.AllReduce(&round, &sum, 1, UALINK_UINT32, UALINK_SUM);
        EXPECT_EQ(sum, round * kRanks);
      }
    });
    const Bytes own(kLength, rank);
    std::vector got(kRanks, Bytes(kLength, 99));
    for (uint32_t other = 0; other < kRanks; ++other) {
      if (other == rank) continue;
      group.StartSend(own.data(), kLength, other, 0, kRanks);
      group.StartReceive(got[other].data(), kLength, UALINK_ANY_RANK, 0, other);
    }
    std::set<uint32_t> senders;
    for (uint32_t left = 2 * (kRanks - 1); left > 0; --left) {
      const ualink_transfer transfer = group.FinishTransfer().value();
      if (transfer.user_data == kRanks) continue;
      EXPECT_TRUE(got[transfer.user_data] == Bytes(kLength, transfer.rank));
      senders.insert(transfer.rank);
    }
    EXPECT_EQ(senders.size(), kRanks - 1);
  });
}

TEST(Messages, OneThatIsTooLongIsCutAndTheNextIsWhole) {
  Ranks(2, Ranks::kSmallSteps).Run([](Group& group, uint32_t rank) {
    Bytes data(1000, rank);
    if (rank == 1) {
      for (int twice = 0; twice < 2; ++twice) group.Send(data.data(), data.size(), 0);
      return;
    }
    EXPECT_THAT([&] { group.Receive(data.data(), 300, 1); }, FailsWith(-EMSGSIZE, "longer"));
    EXPECT_EQ(std::ranges::count(data, 1), 300);
    group.Receive(data.data(), data.size(), 1);
    EXPECT_EQ(std::ranges::count(data, 1), 1000);
  });
}

TEST(Messages, OutliveTheirSenderAndThenItsEndIsAnError) {
  for (const uint32_t from : {1U, UALINK_ANY_RANK}) {
    Ranks ranks(2);
    int value = 5;
    ranks[1].Send(&value, sizeof(value), 0);
    ranks.Close(1);
    value = 0;
    EXPECT_EQ(ranks[0].Receive(&value, sizeof(value), from).rank, 1);
    EXPECT_EQ(value, 5);
    EXPECT_THAT([&] { ranks[0].Receive(&value, sizeof(value), from); },
                FailsWith(-ECONNRESET, "rank 1 on accelerator 4: it has ended"));
  }
}

TEST(Messages, AWakeEndsAWaitAndATimeoutEndsABlockingCall) {
  Ranks ranks(2);
  const std::jthread waker([&] { ranks[0].Wake(); });
  EXPECT_FALSE(ranks[0].FinishTransfer());
  ranks[0].SetTimeout(kMillisecond);
  EXPECT_THAT([&] { ranks[0].Receive(nullptr, 0, 1); }, FailsWith(-ETIMEDOUT, "rank 1"));
}

}  // namespace
}  // namespace ualink
