// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/topology/svg.h"

#include <algorithm>
#include <array>
#include <set>

#include "absl/strings/ascii.h"
#include "cli/ualctl/topology/canvas.h"
#include "cli/ualctl/topology/grid.h"
#include "cli/ualctl/topology/words.h"
#include "common/base/text.h"
#include "common/domain/id_list.h"

namespace ualink::ctl {
namespace {

using Box = Canvas::Box;
using Font = Canvas::Font;
using Health = Fabric::Health;

constexpr double kWidth = 980;
constexpr double kMargin = 24;
constexpr double kRight = kWidth - kMargin;
constexpr double kGridLeft = 122;
constexpr double kGridRight = 884;
constexpr double kGroupGap = 5;
constexpr double kCellGap = 1.6;
constexpr double kRowPitch = 18;
constexpr double kLinePitch = 22;
constexpr size_t kMaxColumns = 80;
constexpr size_t kMaxRows = 48;
constexpr size_t kMaxVpodLines = 16;

constexpr std::string_view kInk = "#1f2933";
constexpr std::string_view kFaint = "#5f6b7a";
constexpr std::string_view kWhite = "#ffffff";
constexpr std::string_view kPanel = "#f3f5f8";
constexpr std::string_view kRed = "#c62828";
constexpr std::string_view kAmber = "#9a5b00";
constexpr std::string_view kGreen = "#1b7a3d";

struct Colours {
  std::string_view strong;
  std::string_view soft;
};

// Red and amber are kept for trouble.
constexpr std::array<Colours, 6> kVpodColours = {{{"#2563b0", "#8fb6e6"},
                                                  {"#0f7b72", "#82cbc3"},
                                                  {"#6d4bb3", "#b9a6e3"},
                                                  {"#55781c", "#b1cd82"},
                                                  {"#9c3f8c", "#dba5d2"},
                                                  {"#14708f", "#8ccbe0"}}};
constexpr Colours kFree = {"#6b7684", "#c6cdd6"};
constexpr Colours kMixed = {"#414b57", "#9aa5b3"};

std::string_view ColourOf(Health health) {
  return health == Health::kHealthy ? kGreen : health == Health::kDown ? kRed : kAmber;
}

std::string_view Meaning(Mark mark) {
  constexpr std::array<std::string_view, 8> kMeanings = {
      "", "links up", "drained", "unknown", "held down", "errors", "some down", "all down"};
  return kMeanings[static_cast<size_t>(mark)];
}

// Draws a fabric as SVG.
class Picture {
 public:
  explicit Picture(const Fabric& fabric)
      : fabric_(fabric), grid_(fabric, kMaxColumns, std::max(kMaxRows, fabric.trays.size() + 1)) {
    PlaceColumns();
    // By position, so that neighbours differ.
    for (const Fabric::Accelerator& accelerator : fabric.accelerators) {
      if (accelerator.vpod && std::ranges::count(vpod_order_, *accelerator.vpod) == 0) {
        vpod_order_.push_back(*accelerator.vpod);
      }
    }
  }

  std::string Draw() && {
    DrawHeading();
    DrawVpodBand();
    DrawNodeLabels();
    DrawTrays();
    DrawLegend();
    const double bottom = std::max(DrawVpodList(), DrawNotices());
    return canvas_.Finish(kWidth, bottom + 8,
                          fmt::format("{}: {}", fabric_.domain, HealthWord(fabric_.health)));
  }

 private:
  void PlaceColumns() {
    const auto& columns = grid_.columns();
    if (columns.empty()) return;
    const auto groups = std::ranges::count_if(columns, &Grid::Column::starts_group);
    const double pitch = (kGridRight - kGridLeft - kGroupGap * static_cast<double>(groups - 1)) /
                         static_cast<double>(columns.size());
    cell_width_ = pitch - kCellGap;
    double x = kGridLeft - kGroupGap;
    for (const Grid::Column& column : columns) {
      if (column.starts_group) x += kGroupGap;
      left_.push_back(x);
      x += pitch;
    }
  }

  Box Across(size_t first, size_t last, double height) const {
    return {left_[first], y_, left_[last] + cell_width_ - left_[first], height};
  }

  Colours VpodColours(size_t vpod) const {
    const auto place = std::ranges::find(vpod_order_, vpod) - vpod_order_.begin();
    return kVpodColours[static_cast<size_t>(place) % kVpodColours.size()];
  }

  Colours ColoursOf(const Grid::Column& column) const {
    return column.vpod ? VpodColours(*column.vpod) : column.free ? kFree : kMixed;
  }

  void DrawHeading() {
    canvas_.Text(kMargin, 36, 760, fabric_.domain, {22, kInk, true});
    canvas_.Text(
        kMargin, 61, 780,
        fmt::format("{} in {}, {} {} in {}; {} of {} up{}",
                    Counted(fabric_.accelerators.size(), "accelerator"),
                    Counted(fabric_.nodes.size(), "node"), fabric_.switches.size(),
                    fabric_.switches.size() == 1 ? "switch" : "switches",
                    Counted(fabric_.trays.size(), "tray"), grid_.total().up,
                    Counted(grid_.total().links, "link"), fabric_.simulated ? " (simulated)" : ""),
        {13, kFaint});
    const Box badge = {kRight - 124, 24, 124, 28};
    canvas_.Rectangle(badge, 14, ColourOf(fabric_.health));
    canvas_.Text(badge.centre_x(), badge.centre_y(), badge.width,
                 absl::AsciiStrToUpper(ToAbsl(HealthWord(fabric_.health))),
                 {13, kWhite, true, "middle"});
    y_ = 84;
  }

  void DrawRowTitle(double y, std::string_view title) {
    canvas_.Text(kGridLeft - 8, y, kGridLeft - kMargin, title, {11, kFaint, false, "end"});
  }

  void DrawVpodBand() {
    const auto& columns = grid_.columns();
    DrawRowTitle(y_ + 12, "vPods");
    for (size_t first = 0, last = 0; first < columns.size(); first = ++last) {
      const Grid::Column& column = columns[first];
      while (last + 1 < columns.size() && columns[last + 1].vpod == column.vpod &&
             columns[last + 1].free == column.free) {
        ++last;
      }
      const Box bar = Across(first, last, 24);
      canvas_.Rectangle(bar, 4, column.free ? kPanel : ColoursOf(column).strong,
                        column.free ? kFree.soft : "none");
      const std::string name = column.vpod   ? fabric_.vpods[*column.vpod].name
                               : column.free ? "free"
                                             : "mixed";
      canvas_.Text(
          bar.centre_x(), bar.centre_y(), bar.width, name,
          {bar.width < 60 ? 9.0 : 13.0, column.free ? kFaint : kWhite, !column.free, "middle"});
    }
    y_ += 36;
  }

  void DrawNodeLabels() {
    const auto& columns = grid_.columns();
    DrawRowTitle(y_, grid_.accelerators_per_column() == 1 ? "nodes" : "from node");
    DrawRowTitle(y_ + 14, "accelerators");
    for (size_t first = 0, last = 0; first < columns.size(); first = ++last) {
      while (last + 1 < columns.size() && !columns[last + 1].starts_group) ++last;
      const Fabric::Accelerator& from = fabric_.accelerators[columns[first].first_accelerator];
      const Fabric::Accelerator& to =
          fabric_.accelerators[columns[last].first_accelerator + columns[last].accelerators - 1];
      const Fabric::Part& node = fabric_.nodes[from.node];
      const Box box = Across(first, last, 0);
      const double max_width = box.width + kGroupGap + kCellGap;
      const bool down = node.health == Health::kDown && from.node == to.node;
      const Font font = {9.5, down ? kRed : kInk, false, "middle"};
      // Host names differ at their end.
      const auto fits = static_cast<size_t>(max_width / font.character_width());
      canvas_.Text(box.centre_x(), y_, max_width,
                   node.name.substr(node.name.size() - std::min(fits, node.name.size())), font);
      canvas_.Text(box.centre_x(), y_ + 14, max_width,
                   down ? "DOWN" : fmt::format("{}-{}", from.id, to.id),
                   {9, down ? kRed : kFaint, down, "middle"});
    }
    y_ += 24;
  }

  void DrawCell(Box box, Mark mark, std::string_view fine) {
    if (mark == Mark::kNoLink) return;
    marks_.insert(mark);
    if (mark == Mark::kUp) return canvas_.Rectangle(box, 1.5, fine);
    const auto sign = [&](std::string_view fill, std::string_view ink, std::string_view steps) {
      canvas_.Rectangle(box, 1.5, fill, fill == kWhite ? kFaint : "none");
      canvas_.Path(fmt::format("M{:.1f} {:g}{}", box.centre_x(), box.centre_y(), steps), ink, 1.4);
    };
    if (mark == Mark::kDown) return sign(kRed, kWhite, "m-2.2 -3l4.4 6m0 -6l-4.4 6");
    if (mark == Mark::kSomeDown) return sign(kRed, kWhite, "m0 -4v4.5m0 3v0.5");
    if (mark == Mark::kErrors) return sign("#ffb300", kInk, "m1.5 -4.5l-3 4.5h3l-3 4.5");
    if (mark == Mark::kHeldDown) return sign("#ffb300", kInk, "m-1.5 -3v6m3 0v-6");
    if (mark == Mark::kUnknown) return sign(kWhite, kInk, "m-1.7 -3q3.4 -2 3.4 1l-1.7 2.5m0 3v0.5");
    sign(kWhite, kFaint, "m-2 0h4");
  }

  void DrawTray(std::span<const Grid::Row> rows) {
    const Fabric::Part* tray = rows.front().tray ? &fabric_.trays[*rows.front().tray] : nullptr;
    const bool down = tray && tray->health == Health::kDown;
    const Box box = {kMargin, y_, kRight - kMargin,
                     kRowPitch * static_cast<double>(rows.size()) + 7};
    canvas_.Rectangle(box, 6, down ? "#fdeaea" : kPanel, down ? kRed : "none");
    const std::string name = tray ? tray->name : rows.front().label;
    canvas_.Text(kMargin + 8, box.centre_y(), 64, name, {12, down ? kRed : kInk, tray != nullptr});

    uint32_t up = 0;
    uint32_t links = 0;
    y_ += 5;
    for (const Grid::Row& row : rows) {
      const std::string own =
          row.label.substr(row.label.starts_with(name + "-") ? name.size() + 1 : 0);
      if (own != name) {
        canvas_.Text(kGridLeft - 6, y_ + 7.5, 36, own, {10, kFaint, false, "end"});
      }
      for (size_t i = 0; i < row.cells.size(); ++i) {
        DrawCell(Across(i, i, 15), row.cells[i].mark(), ColoursOf(grid_.columns()[i]).soft);
      }
      up += row.total.up;
      links += row.total.links;
      y_ += kRowPitch;
    }
    canvas_.Text(kRight - 8, box.centre_y(), kRight - kGridRight,
                 down ? "DOWN" : fmt::format("{}/{}", up, links),
                 {down ? 13.0 : 11.0, up == links ? kFaint : kRed, down, "end"});
    y_ += 7;
  }

  void DrawTrays() {
    const std::span rows(grid_.rows());
    canvas_.Text(kRight - 8, y_ - 10, 64, "links up", {11, kFaint, false, "end"});
    for (size_t first = 0, end = 0; first < rows.size(); first = end) {
      while (end < rows.size() && rows[end].tray == rows[first].tray) ++end;
      DrawTray(rows.subspan(first, end - first));
    }
  }

  void DrawLegend() {
    const Font font = {11, kFaint};
    y_ += 4;
    double x = kGridLeft;
    for (Mark mark : std::set(marks_)) {
      DrawCell({x, y_, 8, 15}, mark, kVpodColours[0].soft);
      canvas_.Text(x + 13, y_ + 7.5, 100, Meaning(mark), font);
      x += 30 + font.character_width() * static_cast<double>(Meaning(mark).size());
    }
    canvas_.Text(kRight - 8, y_ + 7.5, kRight - x,
                 fmt::format("a cell: the links from {} to a {}",
                             Counted(grid_.accelerators_per_column(), "accelerator"),
                             grid_.rows().size() < fabric_.switches.size() ? "tray" : "switch"),
                 {11, kFaint, false, "end"});
    y_ += 30;
    canvas_.Path(fmt::format("M{:g} {:g}H{:g}", kMargin, y_, kRight), "#dde2e8", 1);
    y_ += 20;
  }

  // These two stand side by side, and give the height at which they end.
  double DrawVpodList() {
    double y = y_;
    canvas_.Text(kMargin, y, 200, "vPods", {13, kInk, true});
    std::vector<size_t> listed = vpod_order_;
    std::ranges::stable_partition(
        listed, [&](size_t vpod) { return fabric_.vpods[vpod].health != Health::kHealthy; });
    listed.resize(std::min(listed.size(), kMaxVpodLines));
    for (size_t index : listed) {
      const Fabric::Vpod& vpod = fabric_.vpods[index];
      y += kLinePitch;
      canvas_.Rectangle({kMargin, y - 6, 12, 12}, 3, VpodColours(index).strong);
      canvas_.Text(kMargin + 20, y, 150, vpod.name, {12, kInk, true});
      canvas_.Text(198, y, 96, FormatIdList(vpod.members), {12, kFaint});
      const double share =
          static_cast<double>(vpod.bandwidth_numerator) / vpod.bandwidth_denominator;
      canvas_.Rectangle({298, y - 4, 72, 8}, 2, kWhite, kFree.soft);
      canvas_.Rectangle({298, y - 4, 72 * std::min(share, 1.0), 8}, 2, VpodColours(index).strong);
      canvas_.Text(380, y, 200, Condition(vpod), {12, vpod.ready ? ColourOf(vpod.health) : kAmber});
    }
    if (const size_t more = vpod_order_.size() - listed.size(); more > 0 || listed.empty()) {
      y += kLinePitch;
      canvas_.Text(kMargin, y, 200, more > 0 ? fmt::format("and {} more", more) : "none",
                   {12, kFaint});
    }
    return y + kLinePitch;
  }

  double DrawNotices() {
    constexpr double kLeft = 590;
    double y = y_;
    canvas_.Text(kLeft, y, 200, "Faults", {13, kInk, true});
    std::vector<Notice> notices = ListNotices(fabric_);
    if (std::ranges::none_of(notices, &Notice::alarm))
      notices.insert(notices.begin(), {"none", false});
    for (const Notice& notice : notices) {
      y += kLinePitch;
      canvas_.Text(kLeft, y, kWidth - kLeft - 8, notice.text, {12, notice.alarm ? kRed : kFaint});
    }
    return y + kLinePitch;
  }

  const Fabric& fabric_;
  const Grid grid_;
  Canvas canvas_;
  std::vector<double> left_;  // of each column
  double cell_width_ = 0;
  std::vector<size_t> vpod_order_;
  std::set<Mark> marks_;  // those drawn, for the legend
  double y_ = 0;
};

}  // namespace

std::string TopologySvg(const Fabric& fabric) { return Picture(fabric).Draw(); }

}  // namespace ualink::ctl
