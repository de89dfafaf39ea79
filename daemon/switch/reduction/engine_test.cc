// SPDX-License-Identifier: Apache-2.0
//
// The engine as the ranks see it, through its frames.
#include "daemon/switch/reduction/engine.h"

#include <endian.h>
#include <gmock/gmock.h>
#include <isa-l/crc.h>
#include <linux/if_ether.h>
#include <linux/ualink.h>

#include <cstring>
#include <random>

namespace ualink::switchd {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;
using Floats = std::vector<float>;
using Wire = std::vector<std::byte>;

constexpr VlanId kOurs{10};
constexpr VlanId kTheirs{11};

struct Chunk {
  uint16_t rank = 0;
  Floats data;
  uint16_t ranks = 3;
  uint32_t index = 0;
  uint16_t stream = 0;
  uint64_t group = 7;
  uint64_t sequence = 1;
  VlanId vlan = kOurs;
};

struct Answer {
  ualink_engine_type type;
  uint16_t to;
  Floats data;

  bool operator==(const Answer&) const = default;
};

void Seal(Wire& wire) {
  constexpr size_t kStart = ETH_HLEN + 4;
  const uint32_t crc = htole32(~crc32_iscsi(reinterpret_cast<unsigned char*>(&wire[kStart]),
                                            static_cast<int>(wire.size() - kStart - 4), ~0U));
  std::memcpy(&wire[wire.size() - 4], &crc, 4);
}

Wire Encode(ualink_engine_type type, const Chunk& chunk) {
  const size_t bytes = chunk.data.size() * sizeof(float);
  const size_t sent = type == UALINK_ENGINE_CONTRIBUTION ? bytes : 0;
  const size_t body = sizeof(ualink_engine_chunk) + (sent + 7) / 8 * 8;
  const struct [[gnu::packed]] {
    ethhdr ethernet;
    ualink_engine_header header;
    ualink_engine_chunk chunk;
  } front = {
      {{2, 0x55, 255, 255, 255, 255}, {2, 0x55, 0, 0, 0, uint8_t(chunk.rank)}, htobe16(0x88b5)},
      {.version = UALINK_ENGINE_VERSION,
       .type = uint8_t(type),
       .length = htobe16(uint16_t(body)),
       .source = htobe16(chunk.rank)},
      {htobe64(chunk.group), htobe64(chunk.sequence), htobe32(chunk.index), htobe16(chunk.stream),
       htobe16(uint16_t(bytes)), htobe16(chunk.rank), htobe16(chunk.ranks), UALINK_FLOAT32,
       UALINK_SUM}};
  Wire wire(ETH_HLEN + sizeof(ualink_engine_header) + body + 4);
  std::memcpy(wire.data(), &front, sizeof front);
  std::copy_n(reinterpret_cast<const std::byte*>(chunk.data.data()), sent, &wire[sizeof front]);
  Seal(wire);
  return wire;
}

class EngineTest : public testing::Test {
 protected:
  EngineTest() { engine_.SetGrants({{kOurs, {"ours", 2}}, {kTheirs, {"theirs", 2}}}); }

  std::vector<Answer> Receive(VlanId vlan, const Wire& wire) {
    std::vector<Answer> answers;
    const std::optional<Frame> frame = ParseFrame(wire);
    if (!frame) return answers;
    engine_.Handle(vlan, *frame, now_, [&](const Frame& answer) {
      Floats data(answer.data.size() / sizeof(float));
      std::copy_n(answer.data.data(), data.size() * sizeof(float),
                  reinterpret_cast<std::byte*>(data.data()));
      answers.push_back({answer.type, answer.member.id.value(), data});
    });
    return answers;
  }
  std::vector<Answer> Give(const Chunk& chunk) {
    return Receive(chunk.vlan, Encode(UALINK_ENGINE_CONTRIBUTION, chunk));
  }
  ualink_engine_type Poll(const Chunk& chunk) {
    return Receive(chunk.vlan, Encode(UALINK_ENGINE_POLL, chunk)).at(0).type;
  }
  static std::vector<Answer> Results(uint16_t ranks, const Floats& sum) {
    std::vector<Answer> answers;
    for (uint16_t to = 0; to < ranks; ++to) answers.push_back({UALINK_ENGINE_RESULT, to, sum});
    return answers;
  }

  Engine engine_{5, 4};
  Engine::Clock::time_point now_;
};

// In rank order 1e8 swallows the 1; in any other order that starts with the two large ones, not.
TEST_F(EngineTest, SumsInRankOrderWhateverArrivesFirst) {
  const Floats values = {1e8F, 1, -1e8F};
  std::vector<uint16_t> order = {0, 1, 2};
  uint32_t index = 0;
  do {
    EXPECT_THAT(Give({order[0], {values[order[0]]}, 3, index}), IsEmpty());
    EXPECT_THAT(Give({order[1], {values[order[1]]}, 3, index}), IsEmpty());
    EXPECT_EQ(Give({order[2], {values[order[2]]}, 3, index++}), Results(3, {0}));
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(EngineTest, ARepeatCountsOnceAndALostResultIsSentAgain) {
  for (int repeat = 0; repeat < 3; ++repeat) EXPECT_THAT(Give({0, {1, 2}, 2}), IsEmpty());
  EXPECT_EQ(Poll({0, {1, 2}, 2}), UALINK_ENGINE_WAITING);
  EXPECT_EQ(Poll({1, {10, 20}, 2}), UALINK_ENGINE_MISSING);
  EXPECT_EQ(Give({1, {10, 20}, 2}), Results(2, {11, 22}));

  // Rank 0 has gone on, and rank 1 did not get the result.
  EXPECT_THAT(Give({0, {3}, 2, 1}), IsEmpty());
  EXPECT_THAT(Give({1, {10, 20}, 2}), ElementsAre(Answer{UALINK_ENGINE_RESULT, 1, {11, 22}}));
  EXPECT_EQ(Give({1, {30}, 2, 1}), Results(2, {33}));
  EXPECT_EQ(Poll({1, {10, 20}, 2}), UALINK_ENGINE_REFUSED);
}

TEST_F(EngineTest, AChunkOfACallThatFailedIsNoPartOfTheNext) {
  Give({0, {100}, 2});
  EXPECT_THAT(Give({.rank = 1, .data = {1}, .ranks = 2, .sequence = 2}), IsEmpty());
  EXPECT_THAT(Give({0, {100}, 2}), ElementsAre(Field(&Answer::type, UALINK_ENGINE_REFUSED)));
  EXPECT_EQ(Give({.rank = 0, .data = {2}, .ranks = 2, .sequence = 2}), Results(2, {3}));
}

TEST_F(EngineTest, RanksThatDisagreeGetNoResult) {
  Give({0, {1}, 2});
  EXPECT_THAT(Give({1, {1, 2}, 2}), ElementsAre(Field(&Answer::type, UALINK_ENGINE_REFUSED)));
}

TEST_F(EngineTest, AnotherVpodChangesNoSumAndTakesNoSlot) {
  Give({0, {1}, 2});
  EXPECT_THAT(Give({.rank = 1, .data = {666}, .ranks = 2, .vlan = kTheirs}), IsEmpty());
  EXPECT_THAT(Give({.rank = 1, .data = {666}, .ranks = 2, .vlan = VlanId(12)}), IsEmpty());
  Give({.data = {666}, .group = 8, .vlan = kTheirs});
  EXPECT_EQ(Poll({.data = {666}, .group = 9, .vlan = kTheirs}), UALINK_ENGINE_FULL);
  EXPECT_EQ(Poll({.data = {1}, .stream = 1}), UALINK_ENGINE_MISSING);
  EXPECT_EQ(Give({1, {2}, 2}), Results(2, {3}));
}

TEST_F(EngineTest, ASlotIsFreeOnceItIsCompleteOrAbandoned) {
  for (const uint64_t group : {1, 2}) Give({.data = {1}, .ranks = 2, .group = group});
  EXPECT_EQ(Poll({0, {1}}), UALINK_ENGINE_FULL);
  Give({.rank = 1, .data = {1}, .ranks = 2, .group = 1});
  EXPECT_EQ(Poll({0, {1}}), UALINK_ENGINE_MISSING);
  EXPECT_EQ(Poll({.data = {1}, .group = 3}), UALINK_ENGINE_FULL);
  now_ += Engine::kAbandonedAfter;
  EXPECT_EQ(Poll({.data = {1}, .group = 3}), UALINK_ENGINE_MISSING);
}

TEST_F(EngineTest, AVlansNextVpodFindsNothingOfTheLast) {
  Give({0, {1}, 2});
  Give({1, {2}, 2});
  engine_.SetGrants({{kOurs, {"another", 2}}});
  EXPECT_EQ(Poll({0, {1}, 2}), UALINK_ENGINE_MISSING);
  engine_.SetGrants({});
  EXPECT_THAT(Receive(kOurs, Encode(UALINK_ENGINE_POLL, {0, {1}})), IsEmpty());
}

TEST_F(EngineTest, ADamagedOrCutFrameIsIgnored) {
  const Wire whole = Encode(UALINK_ENGINE_CONTRIBUTION, {0, {1, 2, 3}});
  ASSERT_TRUE(ParseFrame(whole));
  for (size_t at = 0; at < whole.size(); ++at) {
    EXPECT_FALSE(ParseFrame(Bytes(whole).first(at))) << at;
    const bool source_or_esun = (at >= 6 && at < 12) || (at >= ETH_HLEN && at < ETH_HLEN + 4);
    Wire damaged = whole;
    damaged[at] ^= std::byte{4};
    EXPECT_EQ(ParseFrame(damaged).has_value(), source_or_esun) << at;
  }
}

TEST_F(EngineTest, MalformedFramesWithAGoodCrcLeaveOthersSumsAlone) {
  std::mt19937 random(1);
  size_t answered = 0;
  for (uint32_t index = 0; index < 20000; ++index) {
    Give({0, {1, 2}, 2, index});
    Wire wire = Encode(random() % 2 ? UALINK_ENGINE_CONTRIBUTION : UALINK_ENGINE_POLL,
                       {uint16_t(random() % 2), Floats(random() % 8, 5), 2, index});
    for (size_t edits = random() % 4; edits > 0; --edits) {
      wire[random() % wire.size()] = std::byte(random() % 2 ? random() : 16 + random() % 3);
    }
    Seal(wire);
    answered += Receive(kTheirs, wire).size();
    now_ += Engine::kAbandonedAfter / 4;
    ASSERT_EQ(Give({1, {3, 4}, 2, index}), Results(2, {4, 6}));
  }
  EXPECT_GT(answered, 2000);
}

}  // namespace
}  // namespace ualink::switchd
