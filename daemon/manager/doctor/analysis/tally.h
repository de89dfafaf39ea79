// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <map>

namespace ualink::doctor {

// Finds what most parts have in common.
template <typename Value>
class Tally {
 public:
  void Add(const Value& value) {
    ++votes_[value];
    ++total_;
  }

  size_t total() const { return total_; }
  size_t Votes(const Value& value) const { return votes_.contains(value) ? votes_.at(value) : 0; }

  // Of equally common values, the greatest.
  Value MostCommon() const {
    auto best = votes_.begin();
    for (auto entry = best; entry != votes_.end(); ++entry) {
      if (entry->second >= best->second) best = entry;
    }
    return votes_.empty() ? Value() : best->first;
  }

 private:
  std::map<Value, size_t> votes_;
  size_t total_ = 0;
};

}  // namespace ualink::doctor
