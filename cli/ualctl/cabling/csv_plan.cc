// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/cabling/csv_plan.h"

#include <csv.h>

#include <algorithm>
#include <functional>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "cli/ualctl/cabling/csv_header.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

constexpr size_t kMaxCsvColumns = 1024;
constexpr size_t kHeaderWithinBytes = 64 << 10;

using Cells = std::vector<std::string>;

// Calls `visit` for each row. Gives the row in which a quote is left open, if there is one.
std::optional<size_t> ForEachRow(std::string_view text, char delimiter,
                                 const std::function<void(const Cells&, size_t row)>& visit) {
  struct State {
    decltype(visit) on_row;
    Cells cells;
    size_t row = 1;
  } state{visit};
  const auto end_cell = [](void* bytes, size_t size, void* opaque) {
    Cells& cells = static_cast<State*>(opaque)->cells;
    const absl::string_view cell(static_cast<const char*>(bytes), size);
    if (cells.size() < kMaxCsvColumns) cells.emplace_back(absl::StripAsciiWhitespace(cell));
  };
  const auto end_row = [](int, void* opaque) {
    State& state = *static_cast<State*>(opaque);
    state.on_row(state.cells, state.row++);
    state.cells.clear();
  };
  csv_parser parser;
  csv_init(&parser, CSV_REPALL_NL);
  csv_set_delim(&parser, static_cast<unsigned char>(delimiter));
  csv_set_blk_size(&parser, 1 << 20);
  csv_parse(&parser, text.data(), text.size(), end_cell, end_row, &state);
  // A stray quote inside a cell, as in 19" rack, is harmless; one that swallows the rest is not.
  csv_set_opts(&parser, CSV_STRICT | CSV_STRICT_FINI);
  const bool closed = csv_fini(&parser, end_cell, end_row, &state) == 0;
  csv_free(&parser);
  return closed ? std::nullopt : std::optional(state.row);
}

struct Layout {
  char delimiter;
  size_t header_row;
  Cells header;
  CableColumns columns;
};

std::optional<Layout> FindLayout(std::string_view text) {
  std::optional<Layout> layout;
  for (char delimiter : {',', ';', '\t', '|'}) {
    ForEachRow(text.substr(0, kHeaderWithinBytes), delimiter, [&](const Cells& cells, size_t row) {
      if (layout) return;
      if (const auto columns = FindCableColumns(cells)) layout = {delimiter, row, cells, *columns};
    });
  }
  return layout;
}

absl::Status AddRow(const Layout& layout, const Cells& cells, size_t row, Plan& plan) {
  if (cells.empty() || cells.front().starts_with('#')) return absl::OkStatus();
  std::array<std::string, 4> names;
  bool repeats_header = true;
  for (size_t i = 0; i < names.size(); ++i) {
    const size_t column = layout.columns[i];
    if (column < cells.size()) names[i] = cells[column];
    repeats_header = repeats_header && names[i] == layout.header[column];
    if (names[i].starts_with('\'')) names[i].erase(0, 1);
  }
  if (cells.size() == 1 && std::ranges::count_if(cells[0], [](char c) {
                             return c == ',' || c == ';' || c == '\t';
                           }) >= 3) {
    return plan.ErrorAt(row, "its cells are not separated as the header's are; use one separator");
  }
  // An unused port has no far end, and neither has a subtitle or a total.
  const bool one_end = (names[0] + names[1]).empty() || (names[2] + names[3]).empty();
  if (repeats_header || one_end) return absl::OkStatus();
  for (size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty()) continue;
    return plan.ErrorAt(row, fmt::format("column {} is empty; name both ends in every row, without "
                                         "merged cells",
                                         Quoted(layout.header[layout.columns[i]])));
  }
  return plan.Add(names, row);
}

// A spreadsheet takes a cell that starts with anything but a letter for a formula, number or date.
std::string TextCell(const std::string& name) {
  const std::string text = !name.empty() && absl::ascii_isalpha(name.front()) ? name : "'" + name;
  if (text.find_first_of(",;|\" ") == std::string::npos) return text;
  return '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

}  // namespace

absl::Status ParseCsvPlan(std::string_view text, Plan& plan) {
  const std::optional<Layout> layout = FindLayout(text);
  if (!layout) {
    return absl::InvalidArgumentError(
        plan.source +
        ": neither a Graphviz graph nor CSV with a header row; start it with graph {, or name "
        "the columns node, node_port, switch and switch_port, once each");
  }
  absl::Status status;
  const std::optional<size_t> open_quote =
      ForEachRow(text, layout->delimiter, [&](const Cells& cells, size_t row) {
        if (status.ok() && row > layout->header_row) status = AddRow(*layout, cells, row, plan);
      });
  RETURN_IF_ERROR(status);
  return open_quote ? plan.ErrorAt(*open_quote, "a quote is never closed; close or remove it")
                    : absl::OkStatus();
}

std::string WriteCsvPlan(std::span<const PlannedCable> cables) {
  std::string text = "node,node_port,switch,switch_port\n";
  for (const PlannedCable& cable : cables) {
    const auto& [node, device] = cable.ends;
    text += fmt::format("{},{},{},{}\n", TextCell(node.device), TextCell(node.port),
                        TextCell(device.device), TextCell(device.port));
  }
  return text;
}

}  // namespace ualink::ctl
