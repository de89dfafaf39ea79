// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/top/frame.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <span>

#include "absl/strings/ascii.h"
#include "cli/ualctl/top/line.h"
#include "cli/ualctl/topology/grid.h"
#include "cli/ualctl/topology/words.h"
#include "common/base/text.h"
#include "common/domain/id_list.h"

namespace ualink::ctl {
namespace {

using Health = Fabric::Health;

// With it, 72 accelerators fit in 80 columns.
constexpr size_t kNarrowMargin = 8;
constexpr size_t kTotalsWidth = 17;
// The heading, traffic, ruler, vPod letters, legend and keys.
constexpr size_t kFixedLines = 6;
constexpr size_t kFewestListLines = 4;
constexpr size_t kNoLimit = 1 << 20;
constexpr double kIdleLoad = 0.001;

struct Glyph {
  std::string_view text;
  TextStyle style;
  std::string_view meaning;
};

// In the order of Mark.
constexpr std::array<Glyph, 8> kGlyphs = {{{" ", TextStyle::kPlain, ""},
                                           {".", TextStyle::kGood, "up"},
                                           {"d", TextStyle::kFaint, "drained"},
                                           {"?", TextStyle::kWarning, "unknown"},
                                           {"h", TextStyle::kWarning, "held"},
                                           {"E", TextStyle::kWarning, "errors"},
                                           {"!", TextStyle::kAlarm, "some down"},
                                           {"X", TextStyle::kAlarm, "down"}}};

size_t Minus(size_t from, size_t amount) { return from - std::min(from, amount); }

TextStyle StyleOf(Health health) {
  if (health == Health::kHealthy) return TextStyle::kGood;
  return health == Health::kDown ? TextStyle::kAlarm : TextStyle::kWarning;
}

std::string VpodLetter(size_t vpod) {
  constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz#";
  return std::string(kLetters.substr(std::min(vpod, kLetters.size() - 1), 1));
}

// "tray0-sw1" becomes "t0-sw1", and then "t0-s1": the numbers tell the rows apart.
std::string Abbreviate(std::string name, size_t width) {
  if (name.size() > width) std::erase_if(name, [](char c) { return c == '[' || c == ']'; });
  for (size_t i = 0; i < name.size() && name.size() > width; ++i) {
    if (!absl::ascii_isalpha(name[i])) continue;
    while (i + 1 < name.size() && absl::ascii_isalpha(name[i + 1])) name.erase(i + 1, 1);
  }
  return name.substr(Minus(name.size(), width));
}

void AddCount(Line& line, std::string_view what, size_t up, size_t total) {
  line.Add(fmt::format("  {} ", what), TextStyle::kFaint);
  line.Add(fmt::format("{}/{}", up, total), up == total ? TextStyle::kPlain : TextStyle::kAlarm);
}

Line TrafficLine(const Fabric& fabric) {
  const TrafficTotals totals = SumTraffic(fabric);
  const Fabric::Link* busiest = totals.busiest;
  Line line;
  if (busiest == nullptr) return line.Add("no counters, so no load or errors", TextStyle::kFaint);
  line.Add("traffic ", TextStyle::kFaint)
      .Add(Short(totals.bits_per_second, " ") + "b/s")
      .Add("  load ", TextStyle::kFaint);
  line.Add(
      fmt::format("mean {:.1f}%, peak {:.1f}%", 100 * totals.mean_load, 100 * busiest->load()));
  if (busiest->load() >= kIdleLoad) line.Add(" on " + LinkName(fabric, *busiest));
  line.Add("  recent errors ", TextStyle::kFaint);
  return line.Add(std::to_string(totals.recent_errors),
                  totals.recent_errors > 0 ? TextStyle::kWarning : TextStyle::kPlain);
}

// vPods in trouble come first, because the list may be cut.
std::vector<Line> VpodLines(const Fabric& fabric) {
  std::vector<size_t> order(fabric.vpods.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](size_t i) {
    return !fabric.vpods[i].ready || fabric.vpods[i].health != Health::kHealthy;
  });
  constexpr size_t kLongestName = 28;
  size_t name_width = 0;
  size_t condition_width = 0;
  for (const Fabric::Vpod& vpod : fabric.vpods) {
    name_width = std::max(name_width, std::min(vpod.name.size(), kLongestName));
    condition_width = std::max(condition_width, Condition(vpod).size());
  }
  std::vector<Line> lines;
  for (size_t i : order) {
    const Fabric::Vpod& vpod = fabric.vpods[i];
    Line& line = lines.emplace_back();
    line.Add(VpodLetter(i) + " " + CutToFit(vpod.name, kLongestName), TextStyle::kBold);
    line.PadTo(name_width + 4)
        .Add(Condition(vpod), vpod.ready ? StyleOf(vpod.health) : TextStyle::kWarning);
    line.PadTo(name_width + condition_width + 6).Add(Counted(vpod.members.size(), "accelerator"));
    if (!vpod.members.empty()) line.Add(": " + FormatIdList(vpod.members));
  }
  return lines;
}

std::vector<Line> NoticeLines(const Fabric& fabric) {
  std::vector<Line> lines;
  for (const Notice& notice : ListNotices(fabric)) {
    lines.emplace_back().Add("> " + notice.text,
                             notice.alarm ? TextStyle::kAlarm : TextStyle::kWarning);
  }
  return lines;
}

// Lays out one screen of `ualctl top`.
class Frame {
 public:
  Frame(const Fabric& fabric, TopView& view)
      : fabric_(fabric),
        view_(view),
        max_columns_(std::max<size_t>(Minus(view.width, kNarrowMargin), 1)),
        max_rows_(view.height
                      ? std::max<size_t>(Minus(*view.height, kFixedLines + kFewestListLines), 2)
                      : kNoLimit),
        grid_(fabric, view.zoomed ? kNoLimit : max_columns_, view.zoomed ? kNoLimit : max_rows_) {
    view.first_column = std::min(view.first_column, Minus(grid_.columns().size(), max_columns_));
    view.first_row = std::min(view.first_row, Minus(grid_.rows().size(), max_rows_));
    columns_ = std::span(grid_.columns()).subspan(view.first_column);
    columns_ = columns_.first(std::min(columns_.size(), max_columns_));
    rows_ = std::span(grid_.rows()).subspan(view.first_row);
    rows_ = rows_.first(std::min(rows_.size(), max_rows_));
    SpendSpareWidth();
  }

  std::vector<Line> Draw(const std::string& time, const std::string& error) && {
    lines_.push_back(Heading(time, !error.empty()));
    lines_.push_back(error.empty() ? TrafficLine(fabric_) : Line().Add(error, TextStyle::kAlarm));
    AddGrid();
    AddLegend();
    AddLists();
    if (view_.height) {
      lines_.resize(Minus(*view_.height, 1));
      lines_.push_back(Keys());
    }
    return std::move(lines_);
  }

 private:
  // Spends spare columns on whole names, then on gaps between nodes, then on each row's totals.
  void SpendSpareWidth() {
    size_t spare = max_columns_ - columns_.size();
    for (const Grid::Row& row : grid_.rows()) {
      margin_ = std::max(margin_, std::min(row.label.size() + 1, kNarrowMargin + spare));
    }
    spare -= margin_ - kNarrowMargin;
    const auto gaps =
        static_cast<size_t>(std::ranges::count_if(columns_, &Grid::Column::starts_group));
    const bool spaced = gaps <= spare;
    size_t x = margin_;
    for (const Grid::Column& column : columns_) {
      if (spaced && column.starts_group && x > margin_) ++x;
      left_.push_back(x++);
    }
    if (x + kTotalsWidth <= view_.width) totals_left_ = x;
  }

  Line Heading(const std::string& time, bool stale) const {
    Line line;
    line.Add(CutToFit(fabric_.domain, 24), TextStyle::kBold).Add(" ");
    if (stale)
      return line.Add(" MANAGER LOST ", TextStyle::kBanner)
          .Add(" showing the fabric as of " + time);
    line.Add(absl::AsciiStrToUpper(ToAbsl(HealthWord(fabric_.health))), StyleOf(fabric_.health));
    AddCount(line, "links", grid_.total().up, grid_.total().links);
    const auto works = [](const Fabric::Part& part) {
      return !part.unreachable && part.health != Health::kDown;
    };
    AddCount(line, "switches", std::ranges::count_if(fabric_.switches, works),
             fabric_.switches.size());
    AddCount(line, "nodes", std::ranges::count_if(fabric_.nodes, works), fabric_.nodes.size());
    if (line.size() + time.size() < view_.width) line.PadTo(view_.width - time.size()).Add(time);
    return line;
  }

  void AddGrid() {
    Line ruler;
    Line letters;
    ruler.Add("accel", TextStyle::kFaint);
    letters.Add("vpod", TextStyle::kFaint);
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Grid::Column& column = columns_[i];
      const std::string id = fmt::to_string(fabric_.accelerators[column.first_accelerator].id);
      if (column.starts_group && ruler.size() < left_[i] && left_[i] + id.size() <= view_.width) {
        ruler.PadTo(left_[i]).Add(id, TextStyle::kFaint);
      }
      letters.PadTo(left_[i]).Add(column.vpod   ? VpodLetter(*column.vpod)
                                  : column.free ? "-"
                                                : "*",
                                  column.free ? TextStyle::kFaint : TextStyle::kBold);
    }
    if (totals_left_) letters.PadTo(*totals_left_).Add("   links up  peak", TextStyle::kFaint);
    lines_.push_back(ruler);
    lines_.push_back(letters);
    for (const Grid::Row& row : rows_) lines_.push_back(RowLine(row));
  }

  Line RowLine(const Grid::Row& row) const {
    Line line;
    line.Add(Abbreviate(row.label, margin_ - 1),
             row.total.mark() == Mark::kDown ? TextStyle::kAlarm : TextStyle::kPlain);
    for (size_t i = 0; i < columns_.size(); ++i) {
      const Tally& cell = row.cells[view_.first_column + i];
      line.PadTo(left_[i]);
      if (cell.mark() == Mark::kUp && cell.peak_load >= kIdleLoad) {
        line.Add(std::to_string(static_cast<int>(std::min(cell.peak_load * 10, 9.0))),
                 TextStyle::kBusy);
      } else {
        const Glyph& glyph = kGlyphs[static_cast<size_t>(cell.mark())];
        line.Add(glyph.text, glyph.style);
      }
    }
    if (!totals_left_) return line;
    line.Add(fmt::format("{:>11}", fmt::format("{}/{}", row.total.up, row.total.links)),
             row.total.up == row.total.links ? TextStyle::kPlain : TextStyle::kAlarm);
    if (!measured_) return line.Add("     -", TextStyle::kFaint);
    return line.Add(fmt::format("{:>5.0f}%", std::min(100 * row.total.peak_load, 999.0)));
  }

  void AddLegend() {
    Line& line = lines_.emplace_back();
    line.Add("0-9", TextStyle::kBusy).Add("=load", TextStyle::kFaint);
    for (const Glyph& glyph : std::span(kGlyphs).subspan(1)) {
      line.Add("  ")
          .Add(glyph.text, glyph.style)
          .Add(fmt::format("={}", glyph.meaning), TextStyle::kFaint);
    }
    if (!view_.height && grid_.folded()) lines_.emplace_back().Add(Scale(), TextStyle::kFaint);
  }

  std::string Scale() const {
    return "a column shows the worst of " + Counted(grid_.accelerators_per_column(), "accelerator");
  }

  void AddList(std::vector<Line> list, size_t max_lines, std::string_view see) {
    if (list.size() > max_lines && max_lines > 0) {
      list[max_lines - 1] =
          Line().Add(fmt::format("  and {} more; see ualctl {}", list.size() - max_lines + 1, see),
                     TextStyle::kFaint);
    }
    list.resize(std::min(list.size(), max_lines));
    lines_.insert(lines_.end(), list.begin(), list.end());
  }

  void AddLists() {
    std::vector<Line> notices = NoticeLines(fabric_);
    std::vector<Line> vpods = VpodLines(fabric_);
    size_t max_lines = view_.height ? Minus(*view_.height, lines_.size() + 1) : kNoLimit;
    if (const size_t wanted = notices.size() + vpods.size(); wanted > 0 && wanted < max_lines) {
      lines_.emplace_back();
      --max_lines;
    }
    const size_t for_notices =
        std::min(notices.size(), std::max(Minus(max_lines, vpods.size()), (max_lines + 1) / 2));
    AddList(std::move(notices), for_notices, "doctor");
    AddList(std::move(vpods), max_lines - for_notices, "vpod list");
  }

  Line Keys() const {
    Line line;
    const auto key = [&](std::string_view name, std::string_view action) {
      line.Add(name, TextStyle::kBold).Add(fmt::format(" {}  ", action), TextStyle::kFaint);
    };
    key("q", "quit");
    if (view_.zoomed) {
      key("z", "zoom out");
      key("arrows", "scroll");
    } else if (grid_.folded()) {
      key("z", "zoom in");
      if (grid_.accelerators_per_column() > 1) line.Add(Scale(), TextStyle::kFaint);
    }
    return line;
  }

  const Fabric& fabric_;
  const TopView& view_;
  const size_t max_columns_;
  const size_t max_rows_;
  const Grid grid_;
  const bool measured_ =
      std::ranges::any_of(fabric_.links, [](const auto& link) { return link.traffic.has_value(); });
  // What is in sight.
  std::span<const Grid::Column> columns_;
  std::span<const Grid::Row> rows_;
  size_t margin_ = kNarrowMargin;
  std::vector<size_t> left_;
  std::optional<size_t> totals_left_;
  std::vector<Line> lines_;
};

}  // namespace

TrafficTotals SumTraffic(const Fabric& fabric) {
  TrafficTotals totals;
  double measured = 0;
  for (const Fabric::Link& link : fabric.links) {
    if (!link.traffic || link.state != Fabric::LinkState::kUp) continue;
    ++measured;
    totals.bits_per_second += link.traffic->bits_per_second;
    totals.mean_load += link.load();
    totals.recent_errors += link.traffic->recent_errors;
    if (totals.busiest == nullptr || link.load() > totals.busiest->load()) totals.busiest = &link;
  }
  if (measured > 0) totals.mean_load /= measured;
  return totals;
}

std::vector<std::string> DrawTop(const Fabric& fabric, const std::string& time,
                                 const std::string& error, TopView& view) {
  std::vector<std::string> lines;
  for (const Line& line : Frame(fabric, view).Draw(time, error)) {
    lines.push_back(line.Render(view.width, view.colour));
  }
  return lines;
}

}  // namespace ualink::ctl
