// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/ualctl/topology/fabric.h"

namespace ualink::ctl {

// The state shown for a group of links: the most serious one among them.
enum class Mark { kNoLink, kUp, kDrained, kUnknown, kHeldDown, kErrors, kSomeDown, kDown };

// Counts the links of a cell or a row by state.
struct Tally {
  void Add(const Fabric::Link& link);
  Mark mark() const;

  uint32_t links = 0;
  uint32_t up = 0;
  uint32_t down = 0;
  Mark worst = Mark::kNoLink;
  double peak_load = 0;
};

// A fabric's links, with accelerators across and switches down. Where there are more than the
// limits allow, a column holds several accelerators, and a row one or more whole trays.
class Grid {
 public:
  struct Column {
    size_t first_accelerator = 0;
    size_t accelerators = 0;
    // Groups are made of whole nodes, and all but the last have at least four columns.
    bool starts_group = false;
    // Set if all of its accelerators are in that vPod.
    std::optional<size_t> vpod;
    bool free = true;
  };

  struct Row {
    std::string label;
    // Its first. Unset for a last row of the links whose switch has never been heard.
    std::optional<size_t> tray;
    Tally total;
    std::vector<Tally> cells;
  };

  Grid(const Fabric& fabric, size_t max_columns, size_t max_rows);

  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<Row>& rows() const { return rows_; }
  const Tally& total() const { return total_; }
  size_t accelerators_per_column() const { return accelerators_per_column_; }
  bool folded() const { return accelerators_per_column_ > 1 || trays_per_row_ > 0; }

 private:
  void MakeColumns(const Fabric& fabric, size_t most);
  // Gives each switch's row.
  std::vector<size_t> MakeRows(const Fabric& fabric, size_t most);

  std::vector<Column> columns_;
  std::vector<Row> rows_;
  Tally total_;
  size_t accelerators_per_column_ = 1;
  size_t trays_per_row_ = 0;  // 0 while each switch has its own
};

}  // namespace ualink::ctl
