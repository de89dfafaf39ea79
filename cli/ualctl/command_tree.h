// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "cli/ualctl/command.h"

namespace ualink::ctl {

// ualctl itself: it has no words, and its options are the global ones.
const Command& Root();

std::vector<const Command*> Children(const Command& parent);
std::string LastWord(const Command& command);
std::vector<std::string> Examples(const Command& command);
// Every value of -o.
std::vector<std::string> Formats(const Command& command);

std::vector<std::string> Names(const Option& option);
inline bool IsPositional(const Option& option) { return !option.name.starts_with('-'); }

}  // namespace ualink::ctl
