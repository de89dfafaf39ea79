// SPDX-License-Identifier: Apache-2.0
#include "daemon/gnmi/tree.h"

#include <algorithm>

namespace ualink::oc {

bool Tree::Put(Field field, const Keys& keys, const std::optional<Value>& value) {
  Values& values = fields_[static_cast<size_t>(field)];
  if (!value) {
    const size_t erased = values.erase(keys);
    size_ -= erased;
    return erased != 0;
  }
  const auto [entry, added] = values.try_emplace(keys, *value);
  if (added) {
    ++size_;
    return true;
  }
  if (entry->second == *value) return false;
  entry->second = *value;
  return true;
}

const Value* Tree::Find(Field field, const Keys& keys) const {
  const Values& values = fields_[static_cast<size_t>(field)];
  const auto entry = values.find(keys);
  return entry == values.end() ? nullptr : &entry->second;
}

std::vector<const Tree::Values::value_type*> Tree::Select(Field field, const Keys& pattern) const {
  const Values& values = fields_[static_cast<size_t>(field)];
  const Keys leading(pattern.begin(), std::ranges::find(pattern, kAnyKey));
  std::vector<const Values::value_type*> selected;
  for (auto entry = values.lower_bound(leading); entry != values.end(); ++entry) {
    if (!std::equal(leading.begin(), leading.end(), entry->first.begin())) break;
    if (KeysMatch(pattern, entry->first)) selected.push_back(&*entry);
  }
  return selected;
}

}  // namespace ualink::oc
