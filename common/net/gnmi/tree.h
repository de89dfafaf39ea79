// SPDX-License-Identifier: Apache-2.0
//
// Storage for the values of the leaves in schema.h.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "common/net/gnmi/schema.h"

namespace ualink::oc {

// A leaf and its value. No value means that the leaf has been deleted.
struct LeafValue {
  Location location;
  std::optional<Value> value;

  bool operator==(const LeafValue&) const = default;
};

// Visits the entries of a map from Keys that match `pattern`. Looks only among those that share its
// leading keys.
template <typename Map, typename Visit>
void ForEachMatching(Map& map, const Keys& pattern, Visit visit) {
  const Keys leading = pattern.BeforeWildcard();
  for (auto entry = map.lower_bound(leading);
       entry != map.end() && entry->first.StartsWith(leading); ++entry) {
    if (entry->first.Matches(pattern)) visit(*entry);
  }
}

// The values of one switch. Each is held once, however many leaves show it.
class Tree {
 public:
  using Values = std::map<Keys, Value>;

  // Sets or erases a value. Returns whether that changed it.
  bool Put(Field field, const Keys& keys, const std::optional<Value>& value);

  const Value* Find(Field field, const Keys& keys) const;
  // T is the alternative of Value that the field's type uses.
  template <typename T>
  std::optional<T> Get(Field field, const Keys& keys = {}) const {
    const Value* value = Find(field, keys);
    return value != nullptr ? std::optional(std::get<T>(*value)) : std::nullopt;
  }

  // The values whose keys match `pattern`.
  std::vector<const Values::value_type*> Select(Field field, const Keys& pattern) const;

  const Values& values(Field field) const { return fields_[static_cast<size_t>(field)]; }
  size_t size() const { return size_; }

 private:
  std::array<Values, kFieldCount> fields_;
  size_t size_ = 0;
};

}  // namespace ualink::oc
