// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace ualink::ctl {

inline constexpr size_t kMaxPlanBytes = 32 << 20;
// One for each port of the largest domain.
inline constexpr size_t kMaxPlanCables = size_t{1024} * 256;
inline constexpr size_t kMaxPlanName = 255;

// One end of a cable. Its text is printable ASCII.
struct PortName {
  std::string device;
  std::string port;

  // Equal for names that differ only in letter case.
  PortName Key() const;
  // "node0:a0p1".
  std::string ToString() const { return device + ':' + port; }
  auto operator<=>(const PortName&) const = default;
};

struct PlannedCable {
  std::array<PortName, 2> ends;  // in either order
  size_t line = 0;
};

struct Plan {
  std::string source;  // the file's name
  std::vector<PlannedCable> cables;

  // An error about one line of the file.
  absl::Status ErrorAt(size_t line, std::string_view problem) const;
  // Takes names as they stand in the file.
  absl::Status Add(const std::array<std::string, 4>& device_port_device_port, size_t line);
};

// Graphviz or CSV, told apart by content. Any mistake is an InvalidArgumentError.
absl::StatusOr<Plan> ParsePlan(const std::string& source, std::string bytes);

// "-" is standard input.
absl::StatusOr<Plan> ReadPlan(const std::string& path);

}  // namespace ualink::ctl
