// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/topology/grid.h"

#include <algorithm>
#include <bit>

#include "cli/ualctl/topology/words.h"
#include "common/domain/host_list.h"

namespace ualink::ctl {
namespace {

constexpr size_t kNarrowestGroup = 4;

size_t DivideUp(size_t count, size_t by) { return (count + by - 1) / by; }

Mark MarkOf(const Fabric::Link& link) {
  if (link.state == Fabric::LinkState::kDown) return Mark::kSomeDown;
  if (link.has_errors()) return Mark::kErrors;
  if (link.held_down) return Mark::kHeldDown;
  if (link.state != Fabric::LinkState::kUp) return Mark::kUnknown;
  return link.drained ? Mark::kDrained : Mark::kUp;
}

}  // namespace

void Tally::Add(const Fabric::Link& link) {
  ++links;
  up += link.state == Fabric::LinkState::kUp;
  down += link.state == Fabric::LinkState::kDown;
  worst = std::max(worst, MarkOf(link));
  peak_load = std::max(peak_load, link.load());
}

Mark Tally::mark() const { return links > 0 && down == links ? Mark::kDown : worst; }

Grid::Grid(const Fabric& fabric, size_t max_columns, size_t max_rows) {
  const bool any_loose =
      std::ranges::any_of(fabric.links, [](const auto& link) { return !link.far_switch; });
  MakeColumns(fabric, std::max<size_t>(max_columns, 1));
  const std::vector<size_t> row_of = MakeRows(fabric, std::max<size_t>(max_rows, 2) - any_loose);
  if (any_loose) rows_.push_back({"unheard"});

  for (Row& row : rows_) row.cells.resize(columns_.size());
  for (const Fabric::Link& link : fabric.links) {
    Row& row = link.far_switch ? rows_[row_of[*link.far_switch]] : rows_.back();
    row.cells[link.accelerator / accelerators_per_column_].Add(link);
    row.total.Add(link);
    total_.Add(link);
  }
}

void Grid::MakeColumns(const Fabric& fabric, size_t most) {
  const std::vector<Fabric::Accelerator>& all = fabric.accelerators;
  accelerators_per_column_ = std::bit_ceil(DivideUp(all.size(), most));
  size_t group_start = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    if (i % accelerators_per_column_ == 0) {
      const bool starts_group = i == 0 || (all[i].node != all[i - 1].node &&
                                           columns_.size() - group_start >= kNarrowestGroup);
      if (starts_group) group_start = columns_.size();
      columns_.push_back(
          {.first_accelerator = i, .starts_group = starts_group, .vpod = all[i].vpod});
    }
    Column& column = columns_.back();
    ++column.accelerators;
    if (column.vpod != all[i].vpod) column.vpod.reset();
    if (all[i].vpod) column.free = false;
  }
}

std::vector<size_t> Grid::MakeRows(const Fabric& fabric, size_t most) {
  std::vector<size_t> row_of;
  if (fabric.switches.size() > most) trays_per_row_ = DivideUp(fabric.trays.size(), most);
  for (const Fabric::Part& device : fabric.switches) {
    row_of.push_back(trays_per_row_ > 0 ? device.tray / trays_per_row_ : rows_.size());
    if (trays_per_row_ == 0) rows_.push_back({device.name, device.tray});
  }
  for (size_t first = 0; trays_per_row_ > 0 && first < fabric.trays.size();
       first += trays_per_row_) {
    std::vector<std::string> names;
    for (size_t i = first; i < std::min(first + trays_per_row_, fabric.trays.size()); ++i) {
      names.push_back(fabric.trays[i].name);
    }
    rows_.push_back({FormatHostList(names), first});
  }
  return row_of;
}

}  // namespace ualink::ctl
