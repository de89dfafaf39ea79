// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/json_writer.h"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

namespace ualink::ctl {

void JsonWriter::Append(std::string_view piece, bool ends_value) {
  if (after_value_) text_.push_back(',');
  text_.append(piece.data(), piece.size());
  after_value_ = ends_value;
}

void JsonWriter::Close(char bracket) {
  text_.push_back(bracket);
  after_value_ = true;
}

void JsonWriter::Clear() {
  text_.clear();
  after_value_ = false;
}

void JsonWriter::Key(std::string_view name) {
  Value(name);
  text_.push_back(':');
  after_value_ = false;
}

void JsonWriter::Value(uint64_t value) {
  char digits[20];
  Append({digits, std::to_chars(digits, std::end(digits), value).ptr});
}

void JsonWriter::Value(double value) {
  if (!std::isfinite(value)) return Null();
  char digits[32];
  const std::string_view number(digits, std::to_chars(digits, std::end(digits), value).ptr);
  Append(number);
  // Readers with types take a number without a point for an integer.
  if (number.find_first_of(".e") == std::string_view::npos) text_.append(".0");
}

void JsonWriter::Value(std::string_view text) {
  for (const char letter : text) {
    if (letter >= ' ' && letter <= '~' && letter != '"' && letter != '\\') continue;
    return Append(nlohmann::ordered_json(text).dump(
        -1, ' ', /*ensure_ascii=*/true, nlohmann::ordered_json::error_handler_t::replace));
  }
  if (std::exchange(after_value_, true)) text_.push_back(',');
  text_.push_back('"');
  text_.append(text).push_back('"');
}

}  // namespace ualink::ctl
