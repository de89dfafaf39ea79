// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string_view>
#include <system_error>

namespace ualink {

struct ReplaceOptions {
  mode_t mode = 0600;
  bool durable = true;
  // When run as root, give the file to the directory's owner and group.
  bool owned_like_directory = false;
};

// Replaces a file atomically: a reader sees the old file or the new one, and never a part.
[[nodiscard]] std::error_code ReplaceFile(const std::filesystem::path& path,
                                          std::string_view contents,
                                          const ReplaceOptions& traits = {});

}  // namespace ualink
