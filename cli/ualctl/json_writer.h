// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ualink::ctl {

// Writes JSON on one line, as Printer writes a record, but with no record in between. For a list of
// 73,728 links, building those takes most of the time.
class JsonWriter {
 public:
  void BeginObject() { Append("{", /*ends_value=*/false); }
  void EndObject() { Close('}'); }
  void BeginArray() { Append("[", /*ends_value=*/false); }
  void EndArray() { Close(']'); }
  void Key(std::string_view name);

  void Null() { Append("null"); }
  void Value(bool value) { Append(value ? "true" : "false"); }
  void Value(uint64_t value);
  void Value(double value);
  void Value(std::string_view text);

  const std::string& text() const { return text_; }
  void Clear();

 private:
  void Append(std::string_view piece, bool ends_value = true);
  void Close(char bracket);

  std::string text_;
  bool after_value_ = false;
};

}  // namespace ualink::ctl
