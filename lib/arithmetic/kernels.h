// SPDX-License-Identifier: Apache-2.0
// The vector loops. Each file that includes this gets its own copy, for the instructions that it is
// compiled with. libualink links them, so they use nothing of the C++ runtime.
#pragma once

#include <linux/ualink.h>

#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>

#ifdef __F16C__
#include <immintrin.h>
#endif

namespace ualink::arithmetic {

using Kernel = void (*)(char* output, const void* const* inputs, size_t input_count, size_t length);

Kernel FindAvx2Kernel(unsigned type, unsigned op);

namespace {

#ifdef __AVX2__
constexpr size_t kVectorBytes = 32;
#else
constexpr size_t kVectorBytes = 16;
#endif

template <typename T>
using Vector [[gnu::vector_size(kVectorBytes)]] = T;
using Floats = Vector<float>;
using Words = Vector<uint32_t>;
using SignedWords = Vector<int32_t>;

template <typename V>
V LoadBytes(const char* from) {
  V vector;
  memcpy(&vector, from, sizeof(vector));
  return vector;
}

template <typename V>
void StoreBytes(char* to, V vector) {
  memcpy(to, &vector, sizeof(vector));
}

// A format loads kBytes of elements into a Pair of the type that they are combined in, and stores
// one.
template <typename T>
struct Pair {
  Vector<T> first, second;
};

template <typename T>
struct Native {
  static constexpr size_t kBytes = 2 * kVectorBytes;

  static Pair<T> Load(const char* from) {
    return {LoadBytes<Vector<T>>(from), LoadBytes<Vector<T>>(from + kVectorBytes)};
  }
  static void Store(char* to, Pair<T> pair) {
    StoreBytes(to, pair.first);
    StoreBytes(to + kVectorBytes, pair.second);
  }
};

// The two elements of each 32-bit word go to different vectors, which takes no shuffle.
struct Bfloat16 {
  static constexpr size_t kBytes = kVectorBytes;

  static Pair<float> Load(const char* from) {
    const Words words = LoadBytes<Words>(from);
    return {Floats(words << 16), Floats(words & 0xffff0000)};
  }
  static void Store(char* to, Pair<float> pair) {
    StoreBytes(to, Round(Words(pair.first)) >> 16 | (Round(Words(pair.second)) & 0xffff0000));
  }
  // To nearest even, in the upper half.
  static Words Round(Words bits) { return bits + 0x7fff + (bits >> 16 & 1); }
};

#ifdef __F16C__
struct Float16 {
  static constexpr size_t kBytes = kVectorBytes;

  static Pair<float> Load(const char* from) {
    return {_mm256_cvtph_ps(LoadBytes<__m128i>(from)),
            _mm256_cvtph_ps(LoadBytes<__m128i>(from + kBytes / 2))};
  }
  static void Store(char* to, Pair<float> pair) {
    StoreBytes(to, _mm256_cvtps_ph(pair.first, _MM_FROUND_TO_NEAREST_INT));
    StoreBytes(to + kBytes / 2, _mm256_cvtps_ph(pair.second, _MM_FROUND_TO_NEAREST_INT));
  }
};
#else
struct Float16 {
  static constexpr size_t kBytes = kVectorBytes;
  static constexpr uint32_t kBiasDifference = (127 - 15) << 23;

  static Pair<float> Load(const char* from) {
    const Words words = LoadBytes<Words>(from);
    return {Widen(words), Widen(words >> 16)};
  }
  static void Store(char* to, Pair<float> pair) {
    StoreBytes(to, Narrow(pair.first) | Narrow(pair.second) << 16);
  }

  // From the lower half of each word.
  static Floats Widen(Words half) {
    const SignedWords magnitude = SignedWords(half & 0x7fff);
    const Words subnormal = Words(__builtin_convertvector(magnitude, Floats) * 0x1p-24f);
    Words bits = Words(magnitude << 13) + kBiasDifference;
    bits = magnitude >= 0x7c00 ? bits + kBiasDifference : bits;
    bits = magnitude < 0x0400 ? subnormal : bits;
    return Floats(bits | (half & 0x8000) << 16);
  }

  static Words Narrow(Floats value) {
    const Words bits = Words(value) & 0x7fffffff;
    const Floats magnitude = Floats(bits);
    // The last bit of 0.5 in FP32 is worth the least subnormal of FP16, so the addition rounds.
    const Words subnormal = Words(magnitude + 0.5f) & 0xffff;
    Words half = (bits - kBiasDifference + 0xfff + (bits >> 13 & 1)) >> 13;
    half = magnitude < 0x1p-14f ? subnormal : half;
    half = magnitude >= 0x1p16f ? 0x7c00 : half;
    half = SignedWords(bits) > 0x7f800000 ? 0x7e00 : half;
    return half | (Words(value) >> 16 & 0x8000);
  }
};
#endif

template <typename V>
constexpr bool kIsFloat = std::is_floating_point_v<std::remove_reference_t<decltype(V{}[0])>>;

template <typename V>
V Minimum(V a, V b) {
  const V one = a < b ? a : b;
  if constexpr (!kIsFloat<V>) return one;
  // The two differ only for a NaN or for zeros, where their bits together are a NaN or -0.
  const V other = b < a ? b : a;
  return V(Words(one) | Words(other));
}

template <ualink_reduction kOp, typename V>
V Apply(V a, V b) {
  if constexpr (kOp == UALINK_SUM) {
    return a + b;
  } else if constexpr (kOp == UALINK_PRODUCT) {
    return a * b;
  } else if constexpr (kOp == UALINK_MIN) {
    return Minimum(a, b);
  } else if constexpr (kIsFloat<V>) {
    return -Minimum(-a, -b);
  } else {
    return a > b ? a : b;
  }
}

template <ualink_reduction kOp, typename T>
void Accumulate(Pair<T>& result, Pair<T> next) {
  result = {Apply<kOp>(result.first, next.first), Apply<kOp>(result.second, next.second)};
}

// Which NaN an instruction gives depends on the CPU and on the order of its operands.
template <typename T>
Pair<T> WithPlainNans(Pair<T> pair) {
  if constexpr (std::is_floating_point_v<T>) {
    constexpr T kNan = std::numeric_limits<T>::quiet_NaN();
    return {pair.first != pair.first ? kNan : pair.first,
            pair.second != pair.second ? kNan : pair.second};
  }
  return pair;
}

// Two pairs at once, so that four additions are under way. `input` gives each input's bytes.
template <typename Format, ualink_reduction kOp, typename Input>
[[gnu::always_inline]] inline void CombineBlock(char* output, size_t input_count, Input input) {
  const char* from = input(0);
  auto low = Format::Load(from), high = Format::Load(from + Format::kBytes);
  for (size_t index = 1; index < input_count; ++index) {
    from = input(index);
    Accumulate<kOp>(low, Format::Load(from));
    Accumulate<kOp>(high, Format::Load(from + Format::kBytes));
  }
  Format::Store(output, WithPlainNans(low));
  Format::Store(output + Format::kBytes, WithPlainNans(high));
}

template <typename Format, ualink_reduction kOp>
void Combine(char* output, const void* const* inputs, size_t input_count, size_t length) {
  constexpr size_t kBlock = 2 * Format::kBytes;
  size_t done = 0;
  const auto input = [&](size_t index) { return static_cast<const char*>(inputs[index]) + done; };
  for (; length - done >= kBlock; done += kBlock) {
    CombineBlock<Format, kOp>(output + done, input_count, input);
  }
  if (done == length) return;

  // The last elements go through the same instructions, padded to a block.
  char padded[kBlock] = {};
  CombineBlock<Format, kOp>(padded, input_count, [&](size_t index) {
    return static_cast<const char*>(memcpy(padded, input(index), length - done));
  });
  memcpy(output + done, padded, length - done);
}

// Signed integers add and multiply as unsigned ones, for which wrapping is defined.
template <typename Format, typename WrappingFormat = Format>
Kernel FindKernel(unsigned op) {
  switch (op) {
    case UALINK_SUM:
      return Combine<WrappingFormat, UALINK_SUM>;
    case UALINK_PRODUCT:
      return Combine<WrappingFormat, UALINK_PRODUCT>;
    case UALINK_MIN:
      return Combine<Format, UALINK_MIN>;
    case UALINK_MAX:
      return Combine<Format, UALINK_MAX>;
    default:
      return nullptr;
  }
}

inline Kernel FindKernel(unsigned type, unsigned op) {
  switch (type) {
    case UALINK_INT32:
      return FindKernel<Native<int32_t>, Native<uint32_t>>(op);
    case UALINK_UINT32:
      return FindKernel<Native<uint32_t>>(op);
    case UALINK_INT64:
      return FindKernel<Native<int64_t>, Native<uint64_t>>(op);
    case UALINK_UINT64:
      return FindKernel<Native<uint64_t>>(op);
    case UALINK_FLOAT64:
      return FindKernel<Native<double>>(op);
    case UALINK_FLOAT32:
      return FindKernel<Native<float>>(op);
    case UALINK_BFLOAT16:
      return FindKernel<Bfloat16>(op);
    case UALINK_FLOAT16:
      return FindKernel<Float16>(op);
    default:
      return nullptr;
  }
}

}  // namespace
}  // namespace ualink::arithmetic
