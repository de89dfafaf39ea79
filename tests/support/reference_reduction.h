// SPDX-License-Identifier: Apache-2.0
// Reductions one element at a time, by the definitions of the formats, and inputs to try them on.
// It shares no code with lib/arithmetic.
#pragma once

#include <linux/ualink.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <vector>

namespace ualink::reference {

using Bytes = std::vector<uint8_t>;

constexpr ualink_datatype kTypes[] = {UALINK_INT32,    UALINK_UINT32,  UALINK_INT64,
                                      UALINK_UINT64,   UALINK_FLOAT64, UALINK_FLOAT32,
                                      UALINK_BFLOAT16, UALINK_FLOAT16};
constexpr ualink_reduction kOps[] = {UALINK_SUM, UALINK_PRODUCT, UALINK_MIN, UALINK_MAX};

inline size_t SizeOf(ualink_datatype type) {
  if (type == UALINK_BFLOAT16 || type == UALINK_FLOAT16) return 2;
  return type == UALINK_INT32 || type == UALINK_UINT32 || type == UALINK_FLOAT32 ? 4 : 8;
}

// A 16-bit float with this many bits after the point.
template <int kFraction>
struct ShortFloat {
  static constexpr int kInfinity = 0x7fff >> kFraction << kFraction;
  static constexpr int kLeastExponent = 1 - (0x3fff >> kFraction);

  explicit ShortFloat(float value = 0) {
    int magnitude = kInfinity;
    if (std::isnan(value)) {
      magnitude |= 1 << (kFraction - 1);
    } else if (std::isfinite(value)) {
      const int exponent = std::max(std::ilogb(value), kLeastExponent);
      const double steps = std::nearbyint(std::ldexp(std::fabs(value), kFraction - exponent));
      magnitude = std::min(kInfinity, ((exponent - kLeastExponent) << kFraction) + int(steps));
    }
    bits = magnitude | (std::signbit(value) ? 0x8000 : 0);
  }

  explicit operator float() const {
    const int magnitude = bits & 0x7fff, field = std::max(magnitude >> kFraction, 1) - 1;
    float value = std::ldexp(magnitude - (field << kFraction), field + kLeastExponent - kFraction);
    if (magnitude >= kInfinity) value = magnitude == kInfinity ? INFINITY : NAN;
    return bits & 0x8000 ? -value : value;
  }

  uint16_t bits;
};

template <typename T>
T Apply(ualink_reduction op, T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (op == UALINK_SUM) return T(uint64_t(a) + uint64_t(b));
    if (op == UALINK_PRODUCT) return T(uint64_t(a) * uint64_t(b));
    return op == UALINK_MIN ? std::min(a, b) : std::max(a, b);
  } else {
    if (op == UALINK_SUM) return a + b;
    if (op == UALINK_PRODUCT) return a * b;
    if (std::isnan(a) || std::isnan(b)) return NAN;
    const bool a_is_less = a == b ? std::signbit(a) : a < b;
    return a_is_less == (op == UALINK_MIN) ? a : b;
  }
}

// Calls `use` with an element of the type, and with what such elements are combined in.
template <typename Use>
void WithType(ualink_datatype type, Use use) {
  if (type == UALINK_INT32) use(int32_t(), int32_t());
  if (type == UALINK_UINT32) use(uint32_t(), uint32_t());
  if (type == UALINK_INT64) use(int64_t(), int64_t());
  if (type == UALINK_UINT64) use(uint64_t(), uint64_t());
  if (type == UALINK_FLOAT64) use(double(), double());
  if (type == UALINK_FLOAT32) use(float(), float());
  if (type == UALINK_BFLOAT16) use(ShortFloat<7>(), float());
  if (type == UALINK_FLOAT16) use(ShortFloat<10>(), float());
}

inline Bytes Reduce(const std::vector<Bytes>& inputs, ualink_datatype type, ualink_reduction op) {
  Bytes output(inputs[0].size());
  WithType(type, [&]<typename T, typename Wide>(T element, Wide result) {
    for (size_t at = 0; at < output.size(); at += sizeof(T)) {
      for (size_t rank = 0; rank < inputs.size(); ++rank) {
        memcpy(&element, &inputs[rank][at], sizeof(T));
        result = rank == 0 ? Wide(element) : Apply(op, result, Wide(element));
      }
      if (std::isnan(result)) result = std::numeric_limits<Wide>::quiet_NaN();
      element = T(result);
      memcpy(&output[at], &element, sizeof(T));
    }
  });
  return output;
}

// Most floats are near enough to each other that the order of summing shows in the result.
inline Bytes RandomElements(std::mt19937_64& random, ualink_datatype type, size_t count) {
  Bytes bytes(count * SizeOf(type));
  WithType(type, [&]<typename T, typename Wide>(T element, Wide) {
    constexpr float kSpecial[] = {0.f, -0.f, 0.f, -0.f, INFINITY, -INFINITY, -NAN, 1e-39f, 1e-7f};
    for (size_t at = 0; at < bytes.size(); at += sizeof(T)) {
      const uint64_t bits = random(), kind = random() % 64;
      if (std::is_integral_v<T> || kind == 0) {
        memcpy(&bytes[at], &bits, sizeof(T));
        continue;
      }
      const double plain = double(int64_t(bits)) * 0x1p-61;
      element = T(Wide(kind == 1 ? kSpecial[bits % std::size(kSpecial)] : plain));
      memcpy(&bytes[at], &element, sizeof(T));
    }
  });
  return bytes;
}

}  // namespace ualink::reference
