// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

// Slurm's host lists, such as "gpu[08-11,15],r[1-2]n[1-4]-ib".
namespace ualink {

inline constexpr size_t kMaxHostNameBytes = 255;

// The names of a list whose items are parted by commas or white space. Repeats are kept. A range's
// numbers are padded to the width of its first, and the last bracket of an item varies fastest.
// A list of more than `max_names` is refused before it is expanded. Errors give only the cause and
// the next step, for the caller to put after the option or the line.
absl::StatusOr<std::vector<std::string>> ExpandHostList(std::string_view text, size_t max_names);

// The reverse, in the order given. Brackets only end an item, since Slurm 22.05 takes no suffix.
std::string FormatHostList(std::span<const std::string> names);

// A host list for people: "node[0-7,12], spare". It folds only runs of three or more, sorts the
// numbers in a bracket, and leaves padded numbers alone.
std::string FoldNames(const std::vector<std::string>& names);

}  // namespace ualink
