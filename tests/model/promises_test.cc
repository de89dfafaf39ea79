// SPDX-License-Identifier: Apache-2.0
// The memory model's promises across lanes, large windows and faults.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <numeric>

#include "tests/model/stream.h"

namespace ualink::model {
namespace {

uint64_t WordAt(const uint8_t* memory) {
  uint64_t word = 0;
  std::memcpy(&word, memory, sizeof(word));
  return word;
}

model_op Add(uint64_t offset) {
  return {.opcode = UALINK_OP_ATOMIC,
          .atomic_op = UALINK_ATOMIC_ADD,
          .offset = offset,
          .length = 8,
          .operand = 1};
}

// Random operations on a part of the window. Those that overlap take effect in order, so each must
// see what it would in a copy that runs them one after another.
class Verifier {
 public:
  static constexpr size_t kBytes = 256 << 10;

  Verifier(Network& network, Route route, int operations)
      : random_(network.random()),
        base_(route.queue * kBytes),
        window_(network.window(route.to) + base_),
        left_(operations),
        queue_(network, route, kDepth, [this](const model_op& op) { Check(op); }) {}

  void Start() {
    for (uint64_t slot = 0; slot < kDepth; ++slot) Submit(slot);
  }

  bool done() const { return left_ == 0 && running_ == 0; }
  bool WindowIsRight() const { return std::equal(copy_.begin(), copy_.end(), window_); }

 private:
  static constexpr unsigned kDepth = 200;

  struct Slot {
    std::vector<uint8_t> data, expected;
  };

  void Submit(uint64_t index) {
    if (left_ == 0) return;
    --left_, ++running_;
    const auto opcode = static_cast<uint8_t>(UALINK_OP_LOAD + random_() % 3);
    const uint64_t length = 1 + random_() % (random_() % 4 != 0 ? 300 : 20'000);
    const uint64_t offset = random_() % (random_() % 4 != 0 ? kBytes - length : 64);
    model_op op = {.opcode = opcode, .offset = base_ + offset, .length = length};
    if (opcode == UALINK_OP_ATOMIC) op = Add(base_ + offset / 8 * 8 % (kBytes - 8));
    op.tag = index;

    Slot& slot = slots_[index];
    uint8_t* bytes = &copy_[op.offset - base_];
    slot.expected.assign(bytes, bytes + op.length);
    slot.data.resize(op.length);
    op.buffer = slot.data.data();
    if (opcode == UALINK_OP_STORE) {
      std::iota(slot.data.begin(), slot.data.end(), static_cast<uint8_t>(random_()));
      std::ranges::copy(slot.data, bytes);
    } else if (opcode == UALINK_OP_ATOMIC) {
      const uint64_t sum = WordAt(bytes) + 1;
      std::memcpy(bytes, &sum, sizeof(sum));
    }
    queue_.Submit(op);
  }

  void Check(const model_op& op) {
    const Slot& slot = slots_[op.tag];
    --running_;
    ASSERT_EQ(op.status, UALINK_STATUS_OK);
    ASSERT_TRUE(op.opcode != UALINK_OP_LOAD || slot.data == slot.expected);
    ASSERT_TRUE(op.opcode != UALINK_OP_ATOMIC || op.value == WordAt(slot.expected.data()));
    Submit(op.tag);
  }

  std::mt19937_64& random_;
  const uint64_t base_;
  const uint8_t* window_;
  std::vector<uint8_t> copy_ = std::vector<uint8_t>(kBytes);
  std::vector<Slot> slots_ = std::vector<Slot>(kDepth);
  int left_, running_ = 0;
  Queue queue_;
};

class FaultyWire : public testing::TestWithParam<uint64_t> {
 protected:
  ~FaultyWire() override { shim_out_of_memory = nullptr; }

  static Layout LayoutOf(uint64_t seed) {
    constexpr unsigned kMtus[] = {9000, 1500, 512};
    return {.planes = 3,
            .mtu = kMtus[seed % 3],
            .encrypted = seed % 4 == 1,
            .fragments = seed % 2 == 1,
            .seed = seed};
  }

  static void AddFaults(Network& network, uint64_t seed) {
    for (unsigned index = 0; index < 3; ++index) {
      Plane& plane = network.plane(index);
      plane.loss = plane.duplication = plane.corruption = seed % 5 == 0 ? 0.1 : 0.01;
      plane.jitter = seed % 7 < 3 ? 300us : 5us;
    }
    network.plane(2).switch_mtu = 1500;
    std::srand(seed);
    shim_out_of_memory = [] { return std::rand() % 200 == 0; };
  }
};

// Both ways at once. Queues 0, 8 and 128 share a lane, and the first and last a flow.
TEST_P(FaultyWire, RunsEachOperationOnceAndInOrder) {
  const long allocations = shim_allocations;
  {
    Network network(LayoutOf(GetParam()));
    std::deque<Verifier> verifiers;
    for (const Route route : {Route{0, 1, 0}, {0, 1, 1}, {0, 1, 8}, {0, 1, 128}, {1, 0, 1}}) {
      verifiers.emplace_back(network, route, 1000);
    }
    std::ranges::for_each(verifiers, &Verifier::Start);
    AddFaults(network, GetParam());
    ASSERT_TRUE(network.RunUntil(
        [&] { return HasFailure() || std::ranges::all_of(verifiers, &Verifier::done); }, 100s));
    EXPECT_TRUE(std::ranges::all_of(verifiers, &Verifier::WindowIsRight));
    EXPECT_GT(network.Counter(0, UALINK_CNT_TX_RETRANSMITS), 0);
    EXPECT_GT(network.Counter(1, UALINK_CNT_RX_DUPLICATES), 0);
    EXPECT_GT(network.Counter(1, UALINK_CNT_RX_REORDERED), 0);
  }
  EXPECT_EQ(shim_allocations, allocations);
}

INSTANTIATE_TEST_SUITE_P(, FaultyWire, testing::Range<uint64_t>(1, 21));

class Promises : public testing::Test {
 protected:
  ~Promises() override {
    shim_rival = nullptr;
    for (sk_buff* frame : held) model_frame_free(frame);
  }

  std::unique_ptr<Queue> Open(unsigned index) {
    return std::make_unique<Queue>(network, Route{.queue = index}, 8,
                                   [this](const model_op& op) { completed.push_back(op); });
  }

  // Returns the last completion.
  model_op Run(Queue& queue, const std::vector<model_op>& ops) {
    completed.clear();
    queue.Submit(ops);
    EXPECT_TRUE(network.RunUntil([&] { return completed.size() == ops.size(); }, 11s));
    return completed.empty() ? model_op{} : completed.back();
  }

  // From now on, keeps a copy of each request that `lose` picks, and loses it.
  void Hold(const std::function<bool()>& lose) {
    network.filter = [this, lose](unsigned, const sk_buff* frame) {
      if (!model_frame_describe(frame).is_request || !lose()) return true;
      held.push_back(model_frame_copy(frame));
      return false;
    };
  }

  std::vector<model_op> StoreAndSignal(uint64_t offset) {
    model_op signal = Add(0);
    signal.signal = true;
    return {{.opcode = UALINK_OP_STORE, .offset = offset, .length = 1000, .buffer = data.data()},
            signal};
  }

  uint64_t Flag() { return WordAt(network.window(1)); }

  Network network{{.mtu = 512}};
  std::vector<model_op> completed;
  std::vector<sk_buff*> held;
  std::vector<uint8_t> data = std::vector<uint8_t>(1000, 0xab);
};

TEST_F(Promises, AnAbandonedOperationDoesNotRunAfterALaterOneOfAnotherLane) {
  const std::unique_ptr<Queue> first = Open(1), second = Open(2);
  Hold([] { return true; });
  const model_op abandoned = Run(*first, {Add(0)});
  EXPECT_EQ(abandoned.status, UALINK_STATUS_TIMED_OUT);
  EXPECT_TRUE(abandoned.touched);

  network.filter = {};
  EXPECT_EQ(Run(*second, {Add(0)}).value, 0);
  network.Deliver(0, model_frame_copy(held.front()));
  EXPECT_EQ(Flag(), 1);
  EXPECT_EQ(Run(*first, {Add(0)}).value, 1);
}

TEST_F(Promises, ASignalWaitsForItsStore) {
  const std::unique_ptr<Queue> queue = Open(0);
  Hold([this] { return held.empty(); });
  queue->Submit(StoreAndSignal(4096));
  ASSERT_TRUE(network.RunUntil([&] { return Flag() == 1; }, 1s));
  EXPECT_TRUE(std::equal(data.begin(), data.end(), network.window(1) + 4096));
}

TEST_F(Promises, ASignalFailsWithItsStore) {
  EXPECT_EQ(Run(*Open(0), StoreAndSignal(Network::kWindowBytes - 500)).status,
            UALINK_STATUS_OUT_OF_RANGE);
  EXPECT_EQ(Flag(), 0);
}

// The signal waits at the target for a frame whose data is no longer ours to read.
TEST_F(Promises, ASignalDoesNotAnnounceWhatAClosedQueueNeverSent) {
  std::unique_ptr<Queue> closing = Open(0);
  const std::unique_ptr<Queue> other = Open(8);
  Hold([this] { return held.empty(); });
  closing->Submit(StoreAndSignal(4096));
  closing.reset();
  network.Run(1s);
  EXPECT_EQ(network.Counter(0, UALINK_CNT_TX_RETRANSMITS), 1);
  EXPECT_EQ(Flag(), 0);
  Run(*other, StoreAndSignal(4096));
  EXPECT_EQ(Flag(), 1);
}

TEST_F(Promises, AnAtomicDoesNotFightTheOwnersCpuForEver) {
  const std::unique_ptr<Queue> queue = Open(0);
  shim_rival = [](void* word) { *static_cast<uint64_t*>(word) += 2; };
  model_op set_bit = Add(0);
  set_bit.atomic_op = UALINK_ATOMIC_OR;
  const model_op beaten = Run(*queue, {set_bit});
  EXPECT_EQ(beaten.status, UALINK_STATUS_TIMED_OUT);
  EXPECT_FALSE(beaten.touched);
  EXPECT_EQ(Flag() % 2, 0);

  EXPECT_EQ(Run(*queue, {Add(0)}).status, UALINK_STATUS_OK);
  EXPECT_EQ(Flag() % 2, 1);
}

}  // namespace
}  // namespace ualink::model
