// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <compare>
#include <cstddef>
#include <initializer_list>
#include <string_view>

#include "absl/container/inlined_vector.h"

namespace ualink::oc {

inline constexpr std::string_view kAnyKey = "*";

// The values of the keys of every list on the way to a node, outermost first. A switch has tens of
// thousands of these, so the usual ones need no allocation and compare as one string. Shorter keys
// come first, which puts swp9 before swp10.
class Keys {
 public:
  Keys() = default;
  Keys(std::initializer_list<std::string_view> keys) {
    for (const std::string_view key : keys) push_back(key);
  }
  static Keys Any(size_t count) { return Keys().Resized(count); }

  bool empty() const { return bytes_.empty(); }
  size_t size() const;
  std::string_view operator[](size_t index) const;
  std::string_view back() const { return (*this)[size() - 1]; }

  // At most 65,535 bytes.
  void push_back(std::string_view key);
  // Cut, or filled up with kAnyKey.
  Keys Resized(size_t count) const;

  bool HasWildcard() const;
  Keys BeforeWildcard() const;
  bool StartsWith(const Keys& leading) const { return bytes().starts_with(leading.bytes()); }
  // Whether each key equals the pattern's, or the pattern has kAnyKey there.
  bool Fits(const Keys& pattern) const;

  bool operator==(const Keys& other) const { return bytes() == other.bytes(); }
  std::strong_ordering operator<=>(const Keys& other) const { return bytes() <=> other.bytes(); }

 private:
  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

  absl::InlinedVector<char, 40> bytes_;  // each key after its length, in two bytes, high one first
};

}  // namespace ualink::oc
