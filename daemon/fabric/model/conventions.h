// SPDX-License-Identifier: Apache-2.0
#pragma once

// Names and words that several stages share.

#include <string>

#include "common/base/text.h"
#include "daemon/fabric/model/snapshot.h"

namespace ualink {

// An event of more links than this names only the first.
inline constexpr size_t kMaxLinksNamed = 16;

// The name of a switch that has no usable one of its own, or of an empty position.
inline std::string DefaultSwitchName(SwitchPosition position) {
  return fmt::format("{}-sw{}", TrayName(position.tray), position.slot);
}

inline Explanation ExplainOtherProfile(const std::string& its, const std::string& domains) {
  return {ConditionCode::kOtherProfile,
          fmt::format("its profile is {}, but the domain's is {}", Quoted(its), Quoted(domains)),
          "a domain has only one"};
}

}  // namespace ualink
