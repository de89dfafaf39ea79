// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <vector>

namespace ualink::ctl {

// Where text goes. The default is a pipe or a file: nothing is cut, wrapped or coloured.
struct Terminal {
  size_t width = std::numeric_limits<size_t>::max();
  bool colour = false;

  bool is_terminal() const { return width != Terminal().width; }
};

enum class Tone { kPlain, kWarning, kAlarm };

struct Cell {
  std::string text;
  Tone tone = Tone::kPlain;
};

using Row = std::vector<Cell>;

// Both make every cell printable, so that no device can write to the operator's terminal.

// Aligns rows of equal length. To fit the width, it cuts the widest columns but never the first.
std::string LayOutTable(std::vector<Row> rows, const Terminal& terminal);

// Aligns rows of a label and a value. To fit the width, it wraps the values and loses nothing.
std::string LayOutFields(std::vector<Row> rows, const Terminal& terminal);

}  // namespace ualink::ctl
