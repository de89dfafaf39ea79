// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace ualink::ctl {

enum class TextStyle { kPlain, kBold, kFaint, kGood, kBusy, kWarning, kAlarm, kBanner };

// One line of coloured text, whose width does not count the escape sequences.
class Line {
 public:
  Line& Add(std::string_view text, TextStyle style = TextStyle::kPlain);
  Line& PadTo(size_t column);
  size_t size() const { return text_.size(); }

  // Cut to `width`.
  std::string Render(size_t width, bool colour) const;

 private:
  std::string text_;
  std::vector<TextStyle> styles_;  // of each character
};

}  // namespace ualink::ctl
