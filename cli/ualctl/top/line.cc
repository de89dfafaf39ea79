// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/top/line.h"

#include <array>

#include "cli/ualctl/topology/words.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

std::string Select(Ink ink) {
  constexpr std::array<std::string_view, 8> kCodes = {"",    ";1",  ";2",    ";32",
                                                      ";36", ";33", ";1;31", ";1;7;31"};
  return fmt::format("\x1b[0{}m", kCodes[static_cast<size_t>(ink)]);
}

}  // namespace

Line& Line::Add(std::string_view text, Ink ink) {
  text_ += Printable(text);
  inks_.resize(text_.size(), ink);
  return *this;
}

Line& Line::PadTo(size_t column) {
  return column > size() ? Add(std::string(column - size(), ' ')) : *this;
}

std::string Line::Render(size_t width, bool colour) const {
  std::string text = CutToFit(text_.substr(0, text_.find_last_not_of(' ') + 1), width);
  if (!colour) return text;
  std::string painted;
  Ink ink = Ink::kPlain;
  for (size_t i = 0; i < text.size(); ++i) {
    if (inks_[i] != ink) painted += Select(ink = inks_[i]);
    painted += text[i];
  }
  return ink == Ink::kPlain ? painted : painted + Select(Ink::kPlain);
}

}  // namespace ualink::ctl
