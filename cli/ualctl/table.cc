// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/table.h"

#include <algorithm>
#include <numeric>
#include <string_view>

#include "common/base/text.h"

namespace ualink::ctl {
namespace {

constexpr size_t kGap = 2;
// Below this a column says nothing, and an overlong line is the lesser evil.
constexpr size_t kNarrowest = 10;
constexpr std::string_view kCutMark = "...";

// Printable text is ASCII, so its length is its width.
std::vector<size_t> MakePrintableAndMeasure(std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      row[i].text = Printable(row[i].text);
      widths[i] = std::max(widths[i], row[i].text.size());
    }
  }
  return widths;
}

void Shrink(std::vector<size_t>& widths, size_t limit) {
  size_t total = std::accumulate(widths.begin(), widths.end(), kGap * (widths.size() - 1));
  for (; total > limit; --total) {
    auto widest = std::max_element(widths.begin() + 1, widths.end());
    if (widest == widths.end() || *widest <= kNarrowest) return;
    --*widest;
  }
}

std::string Paint(std::string_view text, Tone tone, const Terminal& terminal) {
  if (tone == Tone::kPlain || !terminal.colour) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", tone == Tone::kAlarm ? "1;31" : "33", text);
}

// Takes as much as fits, and ends after a space or a comma if there is one.
std::string_view TakeLine(std::string_view& text, size_t width) {
  size_t length = text.size();
  if (length > width) {
    const size_t last_break = text.find_last_of(" ,", width - 1);
    length = last_break == std::string_view::npos ? width : last_break + 1;
  }
  std::string_view line = text.substr(0, length);
  text.remove_prefix(std::min(text.find_first_not_of(' ', length), text.size()));
  return line.substr(0, line.find_last_not_of(' ') + 1);
}

}  // namespace

std::string LayOutTable(std::vector<Row> rows, const Terminal& terminal) {
  std::vector<size_t> widths = MakePrintableAndMeasure(rows);
  Shrink(widths, terminal.width);

  std::string out;
  for (Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      std::string& text = row[i].text;
      if (text.size() > widths[i]) text.replace(widths[i] - kCutMark.size(), text.npos, kCutMark);
      out += Paint(text, row[i].tone, terminal);
      if (i + 1 < row.size()) out.append(widths[i] - text.size() + kGap, ' ');
    }
    out += '\n';
  }
  return out;
}

std::string LayOutFields(std::vector<Row> rows, const Terminal& terminal) {
  const size_t indent = MakePrintableAndMeasure(rows).front() + kGap;
  const size_t room = std::max(terminal.width, indent + kNarrowest) - indent;

  std::string out;
  for (const Row& row : rows) {
    std::string_view label = row[0].text;
    std::string_view rest = row[1].text;
    do {
      out += Paint(label, row[0].tone, terminal);
      out.append(indent - label.size(), ' ');
      out += Paint(TakeLine(rest, room), row[1].tone, terminal) + '\n';
      label = {};
    } while (!rest.empty());
  }
  return out;
}

}  // namespace ualink::ctl
