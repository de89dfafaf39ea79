// SPDX-License-Identifier: Apache-2.0
// Every collective against a plain reference, on seeded data. UALINK_SEED chooses another seed.
#include "tests/collectives/ranks.h"

namespace ualink {
namespace {

Bytes Part(const Bytes& bytes, size_t index, size_t length) {
  return Bytes(bytes.begin() + index * length, bytes.begin() + (index + 1) * length);
}

// Memory on an odd address, between two bytes that no call may change.
class Guarded {
 public:
  explicit Guarded(const Bytes& bytes) : memory_(bytes.size() + 2, kGuard) {
    std::ranges::copy(bytes, data());
  }
  explicit Guarded(size_t length) : memory_(length + 2, kGuard) {}
  ~Guarded() { EXPECT_TRUE(memory_.front() == kGuard && memory_.back() == kGuard); }

  uint8_t* data() { return &memory_[1]; }
  Bytes bytes() const { return Bytes(memory_.begin() + 1, memory_.end() - 1); }

 private:
  static constexpr uint8_t kGuard = 0xa5;
  Bytes memory_;
};

// Queues checked calls, with the inputs and the right outputs of all ranks, and then runs them
// back to back. Neighbouring calls take turns at being in place.
class Script {
 public:
  explicit Script(uint32_t ranks) : ranks_(ranks), random_(Seed() * 100 + ranks) {}

  // An odd number from about `least` to twice that.
  size_t Odd(size_t least) { return (least + random_() % (least + 1)) | 1; }

  void AllReduce(size_t count, ualink_datatype type, ualink_reduction op) {
    const std::vector<Bytes> inputs = Elements(count, type);
    const Bytes wanted = reference::Reduce(inputs, type, op);
    Add(Name("all-reduce", count, type, op), inputs, std::vector(ranks_, wanted), Layout::kSame,
        [=](Group& group, auto* send, auto* receive) {
          group.AllReduce(send, receive, count, type, op);
        });
  }

  void ReduceScatter(size_t count, ualink_datatype type, ualink_reduction op) {
    const std::vector<Bytes> inputs = Elements(count * ranks_, type);
    const Bytes all = reference::Reduce(inputs, type, op);
    std::vector<Bytes> wanted;
    for (uint32_t rank = 0; rank < ranks_; ++rank) {
      wanted.push_back(Part(all, rank, all.size() / ranks_));
    }
    Add(Name("reduce-scatter", count, type, op), inputs, wanted, Layout::kOutputInInput,
        [=](Group& group, auto* send, auto* receive) {
          group.ReduceScatter(send, receive, count, type, op);
        });
  }

  void AllGather(size_t length) {
    const std::vector<Bytes> inputs = Blocks(length);
    Bytes wanted;
    for (const Bytes& input : inputs) wanted.insert(wanted.end(), input.begin(), input.end());
    Add(Name("all-gather", length), inputs, std::vector(ranks_, wanted), Layout::kInputInOutput,
        [=](Group& group, auto* send, auto* receive) { group.AllGather(send, receive, length); });
  }

  void AllToAll(size_t length) {
    const std::vector<Bytes> inputs = Blocks(length * ranks_);
    std::vector<Bytes> wanted(ranks_);
    for (const Bytes& input : inputs) {
      for (uint32_t to = 0; to < ranks_; ++to) {
        std::ranges::copy(Part(input, to, length), std::back_inserter(wanted[to]));
      }
    }
    Add(Name("all-to-all", length), inputs, wanted, Layout::kSame,
        [=](Group& group, auto* send, auto* receive) { group.AllToAll(send, receive, length); });
  }

  // One pair of ranks has a long block, and a third of the others have none.
  void UnevenAllToAll(size_t longest) {
    std::vector blocks(ranks_, std::vector<Bytes>(ranks_));
    for (auto& from : blocks) {
      for (Bytes& block : from) block = RandomBytes(random_, random_() % 3 ? Odd(longest / 8) : 0);
    }
    blocks[random_() % ranks_][random_() % ranks_] = RandomBytes(random_, longest);
    calls_.push_back([blocks, ranks = ranks_](Group& group, uint32_t rank) {
      std::vector<Bytes> sent = blocks[rank], got(ranks);
      std::vector<iovec> send, receive;
      for (uint32_t other = 0; other < ranks; ++other) {
        got[other].resize(blocks[other][rank].size());
        send.push_back({sent[other].data(), sent[other].size()});
        receive.push_back({got[other].data(), got[other].size()});
      }
      group.AllToAll(send, receive);
      for (uint32_t from = 0; from < ranks; ++from) {
        EXPECT_TRUE(got[from] == blocks[from][rank]) << "all-to-all " << from << " to " << rank;
      }
    });
  }

  void Broadcast(size_t length) {
    const uint32_t root = random_() % ranks_;
    calls_.push_back([=, inputs = Blocks(length)](Group& group, uint32_t rank) {
      Guarded data(inputs[rank]);
      group.Broadcast(data.data(), length, root);
      EXPECT_TRUE(data.bytes() == inputs[root]) << Name("broadcast", length) << ", rank " << rank;
    });
  }

  void Barrier() {
    auto entered = std::make_shared<std::atomic<uint32_t>>();
    calls_.push_back([entered, ranks = ranks_](Group& group, uint32_t) {
      ++*entered;
      group.Barrier();
      EXPECT_EQ(*entered, ranks);
    });
  }

  // Of every kind that only moves bytes.
  void Move(size_t length) {
    for (int in_place_and_not = 0; in_place_and_not < 2; ++in_place_and_not) AllGather(length);
    for (int in_place_and_not = 0; in_place_and_not < 2; ++in_place_and_not) AllToAll(length);
    UnevenAllToAll(length);
    Broadcast(length);
    Broadcast(length * ranks_ + 2);
    Barrier();
  }

  void RunOn(Ranks& ranks) const {
    ranks.Run([&](Group& group, uint32_t rank) {
      for (const auto& call : calls_) call(group, rank);
    });
  }

 private:
  // Where the two buffers lie in a call that is in place.
  enum class Layout { kSame, kOutputInInput, kInputInOutput };
  using Collective = std::function<void(Group&, const uint8_t*, uint8_t*)>;

  static std::string Name(const std::string& name, size_t count, int type = 0, int op = 0) {
    return (testing::Message() << name << " of " << count << ", type " << type << ", op " << op
                               << ", seed " << Seed())
        .GetString();
  }

  std::vector<Bytes> Elements(size_t count, ualink_datatype type) {
    std::vector<Bytes> inputs(ranks_);
    for (Bytes& input : inputs) input = reference::RandomElements(random_, type, count);
    return inputs;
  }

  std::vector<Bytes> Blocks(size_t length) {
    std::vector<Bytes> inputs(ranks_);
    for (Bytes& input : inputs) input = RandomBytes(random_, length);
    return inputs;
  }

  void Add(const std::string& name, const std::vector<Bytes>& inputs,
           const std::vector<Bytes>& wanted, Layout layout, const Collective& collective) {
    calls_.push_back([=, turn = calls_.size()](Group& group, uint32_t rank) {
      const size_t in = inputs[rank].size(), out = wanted[rank].size();
      Guarded input(inputs[rank]), output(out);
      uint8_t *send = input.data(), *receive = output.data();
      const bool in_place = (turn + rank) % 2 == 0;
      if (in_place && layout == Layout::kInputInOutput) {
        send = std::copy_n(send, in, receive + rank * in) - in;
      } else if (in_place) {
        receive = send + (layout == Layout::kSame ? 0 : rank * out);
      }
      collective(group, send, receive);
      EXPECT_TRUE(Bytes(receive, receive + out) == wanted[rank]) << name << ", rank " << rank;
      EXPECT_TRUE(in_place || input.bytes() == inputs[rank]) << name << " changed its input";
    });
  }

  uint32_t ranks_;
  std::mt19937_64 random_;
  std::vector<std::function<void(Group&, uint32_t)>> calls_;
};

class Reference : public testing::TestWithParam<uint32_t> {};

// With buffers of 256 bytes, the lengths take one step, one round of shards, and several.
TEST_P(Reference, EveryCollectiveTypeAndOperation) {
  const uint32_t count = GetParam();
  Script script(count);
  for (const ualink_datatype type : reference::kTypes) {
    const size_t buffer = 256 / reference::SizeOf(type);
    for (const ualink_reduction op : reference::kOps) {
      script.AllReduce(script.Odd(buffer / 3), type, op);
      script.AllReduce(script.Odd(buffer * count * op / 3), type, op);
      script.ReduceScatter(script.Odd(buffer * op / 4), type, op);
    }
  }
  script.AllReduce(0, UALINK_FLOAT32, UALINK_SUM);
  script.AllReduce(256 * count * 5 / 4 + 1, UALINK_FLOAT32, UALINK_SUM);
  script.ReduceScatter(0, UALINK_FLOAT32, UALINK_SUM);
  for (const size_t length : {0, 1, 255, 257, 1301}) script.Move(length);
  Ranks ranks(count, Ranks::kSmallSteps);
  script.RunOn(ranks);
}

INSTANTIATE_TEST_SUITE_P(Ranks, Reference, testing::Range(1U, 17U),
                         testing::PrintToStringParamName());

TEST(LongVectors, TakeManyStepsOfTheDefaultSize) {
  Script script(3);
  script.AllReduce(script.Odd(UALINK_DEFAULT_STEP_BYTES / 3), UALINK_INT64, UALINK_SUM);
  script.ReduceScatter(script.Odd(UALINK_DEFAULT_STEP_BYTES / 12), UALINK_FLOAT32, UALINK_SUM);
  script.Move(script.Odd(UALINK_DEFAULT_STEP_BYTES / 3));
  Ranks ranks(3);
  script.RunOn(ranks);
}

// These need a vPod with a grant.
TEST(Switches, GiveTheSameBitsForEveryTypeAndOperation) {
  for (const uint32_t count : {2, 7, 16}) {
    Script script(count);
    for (const ualink_datatype type : reference::kTypes) {
      for (const ualink_reduction op : reference::kOps) {
        script.AllReduce(script.Odd(op == UALINK_SUM ? 5000 : 50), type, op);
      }
    }
    if (count == 2) script.AllReduce(UALINK_MAX_REDUCE_BYTES / 4 + 3, UALINK_FLOAT32, UALINK_SUM);
    Ranks ranks(count, {.reducer = UALINK_REDUCER_SWITCH});
    script.RunOn(ranks);
    const ualink_group_info info = ranks[0].Query();
    EXPECT_GT(info.switch_bytes, info.host_bytes) << count << " ranks";
  }
}

TEST(Switches, AResultThatOneRankLacksIsRedoneByAll) {
  Script script(3);
  script.AllReduce(50001, UALINK_FLOAT32, UALINK_SUM);
  Ranks ranks(3, {.reducer = UALINK_REDUCER_SWITCH});
  script.RunOn(ranks);
  ASSERT_EQ(ranks[0].Query().host_bytes, 0);

  // Rank 1's input reaches every engine, but the results of one do not reach it.
  ASSERT_EQ(std::system("uallab impair link 4/0 --loss 100 --direction to-node"), 0);
  script.RunOn(ranks);
  for (uint32_t rank = 0; rank < ranks.size(); ++rank) {
    EXPECT_EQ(ranks[rank].Query().switch_failures, 1);
    EXPECT_EQ(ranks[rank].Query().host_bytes, 50001 * sizeof(float));
  }
}

}  // namespace
}  // namespace ualink
