// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace ualink {

// Reads accelerator IDs and ranges, parted by commas or white space, such as "0-7, 12" or the JSON
// array "[0,1]". The result is ascending, has no repeats and is not empty.
absl::StatusOr<std::vector<uint32_t>> ParseIdList(std::string_view text);

// Writes numbers, given in any order, as "0-7,12". No numbers give "".
std::string FormatIdList(std::span<const uint32_t> ids);

// The same for a collection of AcceleratorId.
template <typename Ids>
std::string FormatIds(const Ids& ids) {
  std::vector<uint32_t> numbers;
  for (const auto id : ids) numbers.push_back(id.value());
  return FormatIdList(numbers);
}

}  // namespace ualink
