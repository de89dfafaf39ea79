// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace ualink::ctl {

enum class Ink { kPlain, kBold, kFaint, kGood, kBusy, kWarning, kAlarm, kBanner };

// A line of a terminal, whose colours take no room.
class Line {
 public:
  Line& Add(std::string_view text, Ink ink = Ink::kPlain);
  Line& PadTo(size_t column);
  size_t size() const { return text_.size(); }

  // Cut to `width`.
  std::string Render(size_t width, bool colour) const;

 private:
  std::string text_;
  std::vector<Ink> inks_;  // of each character
};

}  // namespace ualink::ctl
