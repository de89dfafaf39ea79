// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>

namespace ualink::ctl {

// The few SVG elements that the picture needs. Any text is safe to give it.
class Canvas {
 public:
  struct Box {
    double x;
    double y;
    double width;
    double height;

    double centre_x() const { return x + width / 2; }
    double centre_y() const { return y + height / 2; }
  };

  struct Font {
    double size = 12;
    std::string_view colour;
    bool bold = false;
    std::string_view anchor = "start";

    // Generous, since the reader's font is unknown.
    double character_width() const { return size * (bold ? 0.68 : 0.59); }
  };

  void Rectangle(Box box, double radius, std::string_view fill, std::string_view stroke = "none");
  void Path(std::string_view steps, std::string_view stroke, double width);
  // Centred on `y`, and cut to `max_width`.
  void Text(double x, double y, double max_width, std::string_view text, Font font);

  // The document, on a white card.
  std::string Finish(double width, double height, std::string_view title) const;

 private:
  std::string elements_;
};

}  // namespace ualink::ctl
