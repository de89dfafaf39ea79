// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <numeric>
#include <string>

namespace ualink {

enum class VpodHealth { kHealthy, kDegraded, kPartitioned, kUnknown };

// In lowest terms.
struct Fraction {
  int numerator = 0;
  int denominator = 1;

  static Fraction Of(int part, int whole) {
    const int divisor = std::gcd(part, whole);
    return {part / divisor, whole / divisor};
  }

  bool operator==(const Fraction&) const = default;
  bool operator<(const Fraction& other) const {
    return int64_t{numerator} * other.denominator < int64_t{other.numerator} * denominator;
  }
  std::string Text() const { return fmt::format("{}/{}", numerator, denominator); }
};

}  // namespace ualink
