// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <optional>

namespace ualink {

// An empty value erases the entry.
template <typename Key, typename Value>
void Patch(std::map<Key, Value>& table, const std::map<Key, std::optional<Value>>& changes) {
  for (const auto& [key, value] : changes) {
    if (value) {
      table[key] = *value;
    } else {
      table.erase(key);
    }
  }
}

}  // namespace ualink
