// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace ualink::perf {

struct Field {
  const char* name;
  std::variant<bool, uint64_t, double, std::string> value;
};

// One line on standard output, at once: the fields as a JSON object, or else the text.
void Report(bool json, const std::string& text, const std::vector<Field>& fields);

}  // namespace ualink::perf
