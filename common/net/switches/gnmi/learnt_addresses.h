// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/domain/devices.h"

namespace ualink::switches {

// The addresses that a switch has learnt by itself, by port.
class LearntAddresses {
 public:
  // Without a port, forgets the entry. Returns the ports that it leaves and joins.
  std::vector<std::string> Put(const MacKey& key, const std::optional<std::string>& port) {
    std::vector<std::string> touched;
    if (const auto old = ports_.extract(key)) {
      const auto existing = addresses_.find(old.mapped());
      existing->second.extract(key.mac);
      if (existing->second.empty()) addresses_.erase(existing);
      touched.push_back(old.mapped());
    }
    if (port) {
      ports_[key] = *port;
      addresses_[*port].insert(key.mac);
      touched.push_back(*port);
    }
    return touched;
  }

  // Nothing if the port has learnt none, or several. One address in several VLANs is one.
  std::optional<MacAddress> OnlyOneAt(const std::string& port) const {
    const auto existing = addresses_.find(port);
    if (existing == addresses_.end() || *existing->second.begin() != *existing->second.rbegin())
      return {};
    return *existing->second.begin();
  }

 private:
  std::map<MacKey, std::string> ports_;
  std::map<std::string, std::multiset<MacAddress>> addresses_;
};

}  // namespace ualink::switches
