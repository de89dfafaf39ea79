// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <yaml-cpp/mark.h>

#include <string>

namespace ualink {

struct YamlRefusal {
  YAML::Mark mark;
  std::string problem;
};

// yaml-cpp spends hundreds of bytes on each value, and has no limits of its own. This reads a text
// without building anything from it. It throws a YamlRefusal at what would cost too much, and a
// YAML::Exception at what is not YAML.
void CheckYamlLimits(const std::string& text);

}  // namespace ualink
