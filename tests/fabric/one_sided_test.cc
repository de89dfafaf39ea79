// SPDX-License-Identifier: Apache-2.0
// RMA, atomics and counters.
#include "tests/fabric/pair.h"

namespace ualink {
namespace {

class OneSided : public Pair {
 protected:
  int Write(const Buffer& bytes, uint64_t offset, uint64_t key) {
    Must(fi_write(a.ep, bytes.data(), bytes.size(), nullptr, to_b, offset, key, nullptr));
    return a.Next().err;
  }

  template <typename Word>
  void ExpectAtomics(fi_datatype type) {
    constexpr Word kOld = static_cast<Word>(-6), kOperand = 12;
    const std::pair<fi_op, Word> cases[] = {{FI_MIN, std::min(kOld, kOperand)},
                                            {FI_MAX, std::max(kOld, kOperand)},
                                            {FI_SUM, 6},
                                            {FI_BOR, kOld | kOperand},
                                            {FI_BAND, kOld & kOperand},
                                            {FI_BXOR, kOld ^ kOperand},
                                            {FI_ATOMIC_WRITE, kOperand},
                                            {FI_ATOMIC_READ, kOld}};
    using Words = std::array<Word, 3>;
    auto& words = *reinterpret_cast<Words*>(memory.data());
    const uint64_t key = b.Register(&words, sizeof(words));
    const Words operands = {kOperand, kOperand}, compares = {kOld, 0};
    for (const auto& [op, wanted] : cases) {
      SCOPED_TRACE(testing::Message() << "type " << type << ", op " << op);
      Words earlier = {};
      words.fill(kOld);
      Must(fi_fetch_atomic(a.ep, &operands, 2, nullptr, &earlier, nullptr, to_b, 0, key, type, op,
                           nullptr));
      EXPECT_EQ(a.Next().err, 0);
      EXPECT_EQ(words, (Words{wanted, wanted, kOld}));
      EXPECT_EQ(earlier, (Words{kOld, kOld, 0}));
    }
    Words earlier = {};
    Must(fi_compare_atomic(a.ep, &operands, 2, nullptr, &compares, nullptr, &earlier, nullptr, to_b,
                           0, key, type, FI_CSWAP, nullptr));
    EXPECT_EQ(a.Next().err, 0);
    EXPECT_EQ(words, (Words{kOperand, kOld, kOld}));
    EXPECT_EQ(earlier, (Words{kOld, kOld, 0}));
  }

  Buffer memory = Buffer(300'000);
};

INSTANTIATE_TEST_SUITE_P(, OneSided, Distance::Both(), Distance::Name);

TEST_P(OneSided, WritesAndReadsTouchTheirBytesAndNoOthers) {
  const uint64_t key = b.Register(&memory[3], memory.size() - 3);
  for (size_t length : {0, 1, 8, 33, 8192, 8193, 16385, 290'000}) {
    const Buffer bytes = Pattern(length, length);
    Buffer wanted = memory, read(length);
    std::ranges::copy(bytes, wanted.begin() + 3 + 10);
    EXPECT_EQ(Write(bytes, 10, key), 0);
    EXPECT_TRUE(memory == wanted) << length;
    Must(fi_read(a.ep, read.data(), length, nullptr, to_b, 10, key, nullptr));
    EXPECT_EQ(a.Next().flags, FI_RMA | FI_READ);
    EXPECT_TRUE(read == bytes) << length;
  }
}

TEST_P(OneSided, NeedTheKeyTheRangeAndTheRight) {
  const Buffer bytes = Pattern(8, 1);
  const uint64_t read_only = b.Register(&memory[64], 64, FI_REMOTE_READ);
  const uint64_t key = b.Register(&memory[4], 16);
  EXPECT_EQ(Write(bytes, 0, read_only), FI_EACCES);
  EXPECT_EQ(Write(bytes, 9, key), FI_EACCES);
  EXPECT_EQ(Write(bytes, -1, key), FI_EACCES);
  EXPECT_EQ(Write(bytes, 0, key ^ 1ULL << 40), FI_ENOKEY);
  EXPECT_EQ(Write(bytes, 0, 0), FI_ENOKEY);
  EXPECT_TRUE(memory == Buffer(memory.size()));
  EXPECT_EQ(fi_cntr_readerr(a.writes), 5);

  EXPECT_EQ(Write(bytes, 8, key), 0);
  Must(fi_close(&b.regions.back()->fid));
  b.regions.pop_back();
  EXPECT_NE(Write(Pattern(8, 2), 8, key), 0);
  EXPECT_TRUE(std::equal(bytes.begin(), bytes.end(), &memory[12]));
}

TEST_P(OneSided, CompletionDataArrivesAfterItsBytes) {
  const uint64_t key = b.Register(memory.data(), memory.size());
  const Buffer bytes = Pattern(memory.size(), 1);
  Must(fi_writedata(a.ep, bytes.data(), bytes.size(), nullptr, 77, to_b, 0, key, nullptr));
  const fi_cq_err_entry entry = b.Next();
  EXPECT_TRUE(memory == bytes);
  EXPECT_EQ(std::tuple(entry.flags, entry.data, entry.len),
            std::tuple(FI_RMA | FI_REMOTE_WRITE | FI_REMOTE_CQ_DATA, 77, bytes.size()));
  EXPECT_EQ(a.Next().err, 0);
}

TEST_P(OneSided, WorkOnAnEndpointWithoutRings) {
  TestEndpoint target(GetParam(), FI_RMA);
  const fi_addr_t address = a.Insert(target.name());
  Must(fi_write(a.ep, "abc", 4, nullptr, address, 0, target.Register(memory.data(), 4), nullptr));
  EXPECT_EQ(a.Next().err, 0);
  EXPECT_STREQ(memory.data(), "abc");
  EXPECT_EQ(fi_tinject(a.ep, "", 0, address, 1), -FI_EOPNOTSUPP);
}

TEST_P(OneSided, EachAtomicGivesItsValue) {
  ExpectAtomics<int32_t>(FI_INT32);
  ExpectAtomics<uint32_t>(FI_UINT32);
  ExpectAtomics<int64_t>(FI_INT64);
  ExpectAtomics<uint64_t>(FI_UINT64);
  size_t count = 0;
  EXPECT_EQ(fi_atomicvalid(a.ep, FI_DOUBLE, FI_SUM, &count), -FI_EOPNOTSUPP);
  EXPECT_EQ(fi_atomicvalid(a.ep, FI_INT64, FI_PROD, &count), -FI_EOPNOTSUPP);
}

TEST_P(OneSided, AtomicsKeepTheirOrderAndAreCounted) {
  constexpr uint64_t kRounds = 700;
  const uint64_t key = b.Register(memory.data(), 8);
  std::vector<uint64_t> seen(kRounds);
  for (uint64_t i = 0; i < kRounds; ++i) {
    TestEndpoint::Retry(
        [&] { return fi_inject_atomic(a.ep, &i, 1, to_b, 0, key, FI_UINT64, FI_ATOMIC_WRITE); });
    TestEndpoint::Retry([&] {
      return fi_fetch_atomic(a.ep, nullptr, 1, nullptr, &seen[i], nullptr, to_b, 0, key, FI_UINT64,
                             FI_ATOMIC_READ, nullptr);
    });
  }
  EXPECT_EQ(fi_cntr_wait(a.writes, kRounds, -1), 0);
  EXPECT_EQ(fi_cntr_wait(a.writes, kRounds + 1, 1), -FI_ETIMEDOUT);
  for (uint64_t i = 0; i < kRounds; ++i) ASSERT_EQ(a.Next().err, 0);
  for (uint64_t i = 0; i < kRounds; ++i) ASSERT_EQ(seen[i], i);
}

}  // namespace
}  // namespace ualink
