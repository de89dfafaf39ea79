// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <string>
#include <utility>

namespace ualink::dra {

// What one pass leaves for the next about each object, by UID. An entry that a pass does not ask
// for is forgotten. Only timers are kept so: a new controller merely starts them again.
template <typename Entry>
class Memory {
 public:
  void BeginPass() { previous_ = std::exchange(current_, {}); }

  Entry& operator[](const std::string& uid) {
    current_.insert(previous_.extract(uid));
    return current_[uid];
  }

 private:
  std::map<std::string, Entry> previous_;
  std::map<std::string, Entry> current_;
};

}  // namespace ualink::dra
