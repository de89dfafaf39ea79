// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace ualink::fuzz {

struct Target {
  std::string name;
  // Inputs that it accepts.
  std::vector<std::string> seeds;
  // Whether the parser accepted it. Throws if something that should hold does not.
  std::function<bool(const std::string&)> run;
};

inline void Expect(bool holds, const char* otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

// A file of the current directory.
std::string Sample(const std::string& name);

std::vector<Target> TextTargets();
std::vector<Target> MessageTargets();

}  // namespace ualink::fuzz
