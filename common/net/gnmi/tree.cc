// SPDX-License-Identifier: Apache-2.0
#include "common/net/gnmi/tree.h"

namespace ualink::oc {

bool Tree::Put(Field field, const Keys& keys, const std::optional<Value>& value) {
  Values& values = fields_[static_cast<size_t>(field)];
  if (!value) {
    const size_t erased = values.erase(keys);
    size_ -= erased;
    return erased != 0;
  }
  // A target's values mostly come in order, and then the hint saves the search.
  const size_t before = values.size();
  const auto entry = values.try_emplace(values.end(), keys, *value);
  if (values.size() != before) {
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
  std::vector<const Values::value_type*> selected;
  ForEachMatching(fields_[static_cast<size_t>(field)], pattern,
                  [&](const Values::value_type& entry) { selected.push_back(&entry); });
  return selected;
}

}  // namespace ualink::oc
