// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/top/line.h"

#include <array>

#include "cli/ualctl/topology/words.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

std::string Select(TextStyle style) {
  constexpr std::array<std::string_view, 8> kCodes = {"",    ";1",  ";2",    ";32",
                                                      ";36", ";33", ";1;31", ";1;7;31"};
  return fmt::format("\x1b[0{}m", kCodes[static_cast<size_t>(style)]);
}

}  // namespace

Line& Line::Add(std::string_view text, TextStyle style) {
  text_ += Printable(text);
  styles_.resize(text_.size(), style);
  return *this;
}

Line& Line::PadTo(size_t column) {
  return column > size() ? Add(std::string(column - size(), ' ')) : *this;
}

std::string Line::Render(size_t width, bool colour) const {
  std::string text = CutToFit(text_.substr(0, text_.find_last_not_of(' ') + 1), width);
  if (!colour) return text;
  std::string painted;
  TextStyle style = TextStyle::kPlain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (styles_[i] != style) painted += Select(style = styles_[i]);
    painted += text[i];
  }
  return style == TextStyle::kPlain ? painted : painted + Select(TextStyle::kPlain);
}

}  // namespace ualink::ctl
