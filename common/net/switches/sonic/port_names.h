// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <string>

#include "common/base/text.h"
#include "common/net/switches/sonic/database.h"

namespace ualink::sonic {

// Maps between a port's two names. The manager must know a port by the name that LLDP announces,
// which is its alias, while SONiC's tables use a native name such as Ethernet8.
class PortNames {
 public:
  explicit PortNames(const Table& ports) {
    std::map<std::string, int> uses;
    for (const auto& [name, fields] : ports) ++uses[Printable(Lookup(fields, "alias"))];
    for (const auto& [name, fields] : ports) {
      const std::string alias = Printable(Lookup(fields, "alias"));
      const bool usable = !alias.empty() && uses[alias] == 1 && !ports.contains(alias);
      shown_[name] = usable ? alias : Printable(name);
      native_[shown_[name]] = name;
    }
  }

  // What is no port, such as a port channel, has only one name.
  std::string Shown(const std::string& native) const {
    return shown_.contains(native) ? shown_.at(native) : Printable(native);
  }
  std::string Native(const std::string& shown) const {
    return native_.contains(shown) ? native_.at(shown) : shown;
  }

 private:
  Fields shown_;
  Fields native_;
};

}  // namespace ualink::sonic
