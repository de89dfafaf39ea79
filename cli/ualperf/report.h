// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <variant>

namespace ualink::perf {

struct Field {
  const char* name;
  std::variant<bool, uint64_t, double, std::string> value;
};

// One line on standard output, at once: the fields as a JSON object, or else the text.
void Report(bool json, const std::string& text, std::initializer_list<Field> fields);

}  // namespace ualink::perf
