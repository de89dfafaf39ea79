// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

// What people write about a vPod, on the command line or in a layout. The parsers' errors give only
// the cause and the next step, for the caller to put after the option or the line.
namespace ualink::ctl {

struct Members {
  std::vector<uint32_t> ids;
  std::vector<std::string> guids;
  std::vector<std::string> nodes;
  size_t id_items = 0;  // IDs and ranges as they were written, with repeats
};

struct Floor {
  uint32_t numerator = 0;
  uint32_t denominator = 1;

  bool operator==(const Floor&) const = default;
};

struct VpodSpec {
  std::string name;
  Members members;
  uint32_t size = 0;
  std::map<std::string, std::string> labels;
  std::optional<Floor> floor;
  bool encrypted = false;
  bool reduce = false;
  std::string tenant;
};

// A host list, such as "gpu[01-04],gpu7", or a JSON array of them.
absl::StatusOr<std::vector<std::string>> ParseNames(std::string_view text);

// IDs, ranges, GUIDs and nodes in any mix, such as "0-3, node2". A word that starts with a digit is
// never a node.
absl::StatusOr<Members> ParseMembers(std::string_view text);

// "5/6", "80%", "0.8" or "none", in lowest terms.
absl::StatusOr<Floor> ParseFloor(std::string_view text);

}  // namespace ualink::ctl
