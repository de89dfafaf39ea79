// SPDX-License-Identifier: Apache-2.0
//
// gNMI paths, their text form, and the keys that select an entry of a list.
#pragma once

#include <algorithm>
#include <compare>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"

namespace ualink::oc {

inline constexpr size_t kMaxPathDepth = 32;
inline constexpr size_t kMaxKeyBytes = 256;
inline constexpr std::string_view kAnyKey = "*";

struct PathElement {
  std::string name;
  std::vector<std::pair<std::string, std::string>> keys;

  bool operator==(const PathElement&) const = default;
};

// A gNMI path as somebody wrote it: it may hold wildcards, and may name nothing.
using Path = std::vector<PathElement>;

// Reads "/interfaces/interface[name=Ethernet1/1]/state". In a key, '\' escapes ']' and itself.
absl::StatusOr<Path> ParsePath(std::string_view text);
std::string FormatPath(const Path& path);

// "openconfig-vlan:switched-vlan" gives "switched-vlan".
std::string_view WithoutModule(std::string_view name);

// The values of the keys of every list on the way to a node, outermost first.
class Keys {
 public:
  Keys() = default;
  Keys(std::initializer_list<std::string_view> keys) : keys_(keys.begin(), keys.end()) {}
  static Keys Any(size_t count) { return Keys().Resized(count); }

  bool empty() const { return keys_.empty(); }
  size_t size() const { return keys_.size(); }
  std::string_view operator[](size_t index) const { return keys_[index]; }
  std::string_view back() const { return keys_.back(); }
  void push_back(std::string key) { keys_.push_back(std::move(key)); }

  // A copy that is cut short, or filled up with kAnyKey.
  Keys Resized(size_t count) const;
  Keys BeforeWildcard() const { return Resized(std::ranges::find(keys_, kAnyKey) - keys_.begin()); }
  bool HasWildcard() const { return std::ranges::count(keys_, kAnyKey) > 0; }
  bool StartsWith(const Keys& leading) const;
  // Whether each key equals the pattern's, or the pattern has kAnyKey there.
  bool Matches(const Keys& pattern) const;

  bool operator==(const Keys&) const = default;
  // Shorter keys come first, which puts swp9 before swp10.
  std::strong_ordering operator<=>(const Keys& other) const;

 private:
  absl::InlinedVector<std::string, 2> keys_;  // Only a MAC entry has more.
};

}  // namespace ualink::oc
