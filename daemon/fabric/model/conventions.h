// SPDX-License-Identifier: Apache-2.0
#pragma once

// How the manager names and words the things that the doctor has to recognise.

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

// The reason given for keeping out a device of another profile, and its first words.
inline constexpr char kOtherProfileLead[] = "its profile is";
inline std::string ExplainOtherProfile(const std::string& its, const std::string& domains) {
  return fmt::format("{} {}, but the domain's is {}; a domain has only one", kOtherProfileLead,
                     Quoted(its), Quoted(domains));
}

}  // namespace ualink
