// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace ualink::ctl {

// What messages call a file that is read.
inline std::string InputName(const std::string& path) {
  return path == "-" ? "standard input" : path;
}

// All of a file, or of standard input for "-".
absl::StatusOr<std::string> ReadInput(const std::string& path, size_t limit);

// Afterwards the file is whole and on the disk, or it is as it was. Only its owner may read it.
absl::Status WriteOutput(const std::string& path, std::string_view contents);

}  // namespace ualink::ctl
