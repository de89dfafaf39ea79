// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/topology/canvas.h"

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "cli/ualctl/topology/words.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

std::string XmlText(std::string_view text) {
  return absl::StrReplaceAll(Printable(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

}  // namespace

void Canvas::Rectangle(Box box, double radius, std::string_view fill, std::string_view stroke) {
  elements_ += fmt::format(
      R"(<rect x="{:.1f}" y="{:g}" width="{:.1f}" height="{:g}" rx="{:g}" fill="{}"{}/>)"
      "\n",
      box.x, box.y, box.width, box.height, radius, fill,
      stroke == "none" ? "" : fmt::format(R"( stroke="{}")", stroke));
}

void Canvas::Path(std::string_view steps, std::string_view stroke, double width) {
  elements_ += fmt::format(R"(<path d="{}" fill="none" stroke="{}" stroke-width="{:g}"/>)"
                           "\n",
                           steps, stroke, width);
}

void Canvas::Text(double x, double y, double max_width, std::string_view text, Font font) {
  const auto characters = static_cast<size_t>(std::max(max_width, 0.0) / font.character_width());
  elements_ += fmt::format(
      R"(<text x="{:.1f}" y="{:.1f}" font-size="{:g}" fill="{}" text-anchor="{}"{}>{}</text>)"
      "\n",
      x, y + font.size * 0.35, font.size, font.colour, font.anchor,
      font.bold ? R"( font-weight="bold")" : "", XmlText(CutToFit(text, characters)));
}

std::string Canvas::Finish(double width, double height, std::string_view title) const {
  return fmt::format(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:g}" height="{1:g}" )"
                     R"(viewBox="0 0 {0:g} {1:g}" role="img" stroke-linecap="round" )"
                     R"(font-family="Helvetica, Arial, sans-serif">
<title>{2}</title>
<rect x="0.5" y="0.5" width="{3:g}" height="{4:g}" rx="10" fill="#ffffff" stroke="#c9d1d9"/>
{5}</svg>
)",
                     width, height, XmlText(title), width - 1, height - 1, elements_);
}

}  // namespace ualink::ctl
