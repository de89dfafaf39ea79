// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string>

#include "absl/strings/ascii.h"
#include "common/base/text.h"
#include "common/base/yaml_file.h"

namespace ualink {

// Reads the key "profile". The manager compares profiles, so every file must give the same form.
inline std::string ReadProfile(YamlMap& file, const std::optional<std::string>& fallback = {}) {
  std::string profile = absl::AsciiStrToLower(file.String("profile", fallback));
  if (profile != "ualoe" && profile != "ualink") {
    file.Refuse("profile", Quoted(profile) + " is not known; write ualoe or ualink");
  }
  return profile;
}

}  // namespace ualink
