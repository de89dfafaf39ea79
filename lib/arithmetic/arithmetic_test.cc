// SPDX-License-Identifier: Apache-2.0
#include "lib/arithmetic/arithmetic.h"

#include <gtest/gtest.h>

#include <cfenv>

#include "tests/support/reference_reduction.h"

#ifdef __x86_64__
#include <pmmintrin.h>
#endif

namespace ualink::reference {
namespace {

class Arithmetic : public testing::TestWithParam<decltype(&ualink_combine)> {
 protected:
  // In place, in the last input, with every array off its alignment.
  Bytes Combine(std::vector<Bytes> inputs, ualink_datatype type, ualink_reduction op) {
    const size_t elements = inputs[0].size() / SizeOf(type);
    std::vector<const void*> pointers;
    for (Bytes& input : inputs) {
      input.insert(input.begin(), 0);
      input.push_back(0xa5);
      pointers.push_back(&input[1]);
    }
    Bytes& output = inputs.back();
    EXPECT_EQ(GetParam()(&output[1], pointers.data(), pointers.size(), elements, type, op), 0);
    EXPECT_EQ(output.back(), 0xa5);
    return Bytes(output.begin() + 1, output.end() - 1);
  }

  template <typename T>
  static Bytes BytesOf(const std::vector<T>& values) {
    const auto* first = reinterpret_cast<const uint8_t*>(values.data());
    return Bytes(first, first + values.size() * sizeof(T));
  }

  std::mt19937_64 random_{1};
};

TEST_P(Arithmetic, AgreesWithTheReference) {
  for (const ualink_datatype type : kTypes) {
    EXPECT_EQ(ualink_datatype_size(type), SizeOf(type));
    for (const ualink_reduction op : kOps) {
      for (const size_t count : {1, 2, 3, 16, 72}) {
        for (const size_t elements : {0, 1, 31, 64, 1001}) {
          std::vector<Bytes> inputs(count);
          for (Bytes& input : inputs) input = RandomElements(random_, type, elements);
          ASSERT_EQ(Combine(inputs, type, op), Reduce(inputs, type, op))
              << "type " << type << ", op " << op << ", " << count << " inputs of " << elements;
        }
      }
    }
  }
}

TEST_P(Arithmetic, RoundsEveryShortFloat) {
  std::vector<uint16_t> all(1 << 16);
  std::iota(all.begin(), all.end(), 0);
  for (const ualink_datatype type : {UALINK_BFLOAT16, UALINK_FLOAT16}) {
    for (const ualink_reduction op : kOps) {
      std::vector<Bytes> inputs = {BytesOf(all)};
      for (int more = 0; more < 2; ++more) {
        std::ranges::shuffle(all, random_);
        inputs.push_back(BytesOf(all));
        ASSERT_TRUE(Combine(inputs, type, op) == Reduce(inputs, type, op)) << type << " " << op;
      }
    }
  }
}

TEST_P(Arithmetic, SumsInOrderAndRoundsOnce) {
  const auto floats = [](float value) { return BytesOf<float>({value}); };
  EXPECT_EQ(Combine({floats(1e8), floats(1), floats(-1e8), floats(2)}, UALINK_FLOAT32, UALINK_SUM),
            floats(2));
  // 256 + 1 + 1, where BF16 cannot hold 257.
  const auto bits = [](uint16_t value) { return BytesOf<uint16_t>({value}); };
  EXPECT_EQ(Combine({bits(0x4380), bits(0x3f80), bits(0x3f80)}, UALINK_BFLOAT16, UALINK_SUM),
            bits(0x4381));
}

TEST_P(Arithmetic, OrdersZerosAndKeepsNans) {
  const std::vector<Bytes> inputs = {BytesOf<float>({0.f, -0.f, -NAN, 1}),
                                     BytesOf<float>({-0.f, 0.f, 1, -NAN})};
  EXPECT_EQ(Combine(inputs, UALINK_FLOAT32, UALINK_MIN), BytesOf<float>({-0.f, -0.f, NAN, NAN}));
  EXPECT_EQ(Combine(inputs, UALINK_FLOAT32, UALINK_MAX), BytesOf<float>({0.f, 0.f, NAN, NAN}));
}

TEST_P(Arithmetic, IgnoresAndKeepsTheCallersMode) {
  const std::vector<Bytes> inputs = {BytesOf<float>({1, 1e-40}), BytesOf<float>({1e-10, 1e-40})};
  const Bytes wanted = Reduce(inputs, UALINK_FLOAT32, UALINK_SUM);
  fesetround(FE_UPWARD);
#ifdef __x86_64__
  _mm_setcsr(_mm_getcsr() | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
#endif
  const Bytes got = Combine(inputs, UALINK_FLOAT32, UALINK_SUM);
  const Bytes in_the_callers_mode = Reduce(inputs, UALINK_FLOAT32, UALINK_SUM);
  fesetenv(FE_DFL_ENV);
  EXPECT_EQ(got, wanted);
  EXPECT_NE(in_the_callers_mode, wanted);
}

TEST_P(Arithmetic, RefusesWhatItDoesNotKnow) {
  int value = 0;
  const void* input = &value;
  EXPECT_EQ(GetParam()(&value, &input, 1, 1, 0, UALINK_SUM), -EINVAL);
  EXPECT_EQ(GetParam()(&value, &input, 1, 1, UALINK_INT32, 99), -EINVAL);
  EXPECT_EQ(GetParam()(&value, &input, 0, 1, UALINK_INT32, UALINK_SUM), -EINVAL);
}

INSTANTIATE_TEST_SUITE_P(Fastest, Arithmetic, testing::Values(ualink_combine));
INSTANTIATE_TEST_SUITE_P(Baseline, Arithmetic, testing::Values(ualink_combine_baseline));

}  // namespace
}  // namespace ualink::reference
