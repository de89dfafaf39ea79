// SPDX-License-Identifier: Apache-2.0
#pragma once

// The tables that follow an object's fields in `link show` and `vpod report`.

#include <span>

#include "cli/ualctl/command.h"

namespace ualink::ctl {

// For people: an empty line and a table, or nothing if there are no records.
void PrintSection(std::span<const Column> columns, const Record& records, Context& context);
void PrintEventSection(const Record& events, Context& context);

}  // namespace ualink::ctl
