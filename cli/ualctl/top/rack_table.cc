// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/top/rack_table.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/str_split.h"
#include "cli/ualctl/topology/fetch.h"
#include "cli/ualctl/topology/words.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

const Column kRackColumns[] = {{"HEALTH", "health"},           {"LINKS", "links"},
                               {"TRAFFIC", "bits_per_second"}, {"PEAK", "peak_load"},
                               {"ERRORS", "recent_errors"},    {"DETAIL", "detail"}};

Record SumUpRack(const Fabric& fabric, bool for_people) {
  const TrafficTotals traffic = SumTraffic(fabric);
  const double peak = traffic.busiest == nullptr ? 0 : traffic.busiest->load();
  const std::vector<Notice> notices = ListNotices(fabric);
  Record record = {
      {"domain", fabric.domain},
      {"health", HealthWord(fabric.health)},
      {"links",
       {{"up", std::ranges::count(fabric.links, Fabric::LinkState::kUp, &Fabric::Link::state)},
        {"total", fabric.links.size()}}},
      {"bits_per_second", traffic.bits_per_second},
      {"mean_load", traffic.mean_load},
      {"peak_load", peak},
      {"recent_errors", traffic.recent_errors},
      {"detail", notices.empty() ? "" : notices.front().text}};
  if (for_people) {
    const bool measured = traffic.busiest != nullptr;
    record["bits_per_second"] = measured ? Short(traffic.bits_per_second, " ") + "b/s" : "";
    record["peak_load"] = measured ? fmt::format("{:.1f}%", 100 * peak) : "";
  }
  return record;
}

Row RowOfRack(const std::string& name, const Fabric& fabric) {
  const Record record = SumUpRack(fabric, /*for_people=*/true);
  Row row = {{name}};
  for (const Column& column : kRackColumns) {
    row.push_back(FormatField(column.field, record.at(column.field)));
  }
  return row;
}

Row RowWithoutSample(const std::string& name, Cell state, const std::string& detail) {
  Row row = {{name}, std::move(state)};
  row.resize(std::size(kRackColumns), Text(""));
  row.push_back(Text(detail));
  return row;
}

}  // namespace

Result PrintRackSummary(Context& context) {
  ASSIGN_OR_RETURN(const Fabric fabric, FetchFabric(context.client, Depth::kTraffic));
  context.printer.PrintItem(kRackColumns, SumUpRack(fabric, context.format != "json"));
  return Exit::kDone;
}

RackTable::RackTable(std::span<const Target> racks, std::list<Sampler>& samplers) {
  for (Sampler& sampler : samplers) entries_.push_back({racks[entries_.size()].name(), &sampler});
}

std::vector<std::string> RackTable::Draw(const std::string& time, TopView& view) {
  std::vector<Row> rows;
  silent_ = 0;
  for (Entry& entry : entries_) {
    const Sampler::Sample sample = entry.sampler->Latest();
    if (const std::string why = sample.StaleReason(); !why.empty()) {
      ++silent_;
      rows.push_back(RowWithoutSample(entry.name, {"no answer", Tone::kAlarm}, why));
    } else if (!sample.fabric) {
      ++silent_;
      rows.push_back(RowWithoutSample(entry.name, {"waiting"}, ""));
    } else {
      if (std::exchange(entry.fabric, sample.fabric) != sample.fabric) {
        entry.row = RowOfRack(entry.name, *sample.fabric);
      }
      rows.push_back(entry.row);
    }
  }
  std::ranges::stable_sort(rows, std::greater(), [](const Row& row) { return row[1].tone; });
  Row headings = {{"RACK"}};
  for (const Column& column : kRackColumns) headings.push_back({column.heading});
  rows.insert(rows.begin(), std::move(headings));
  const std::string table = LayOutTable(std::move(rows), {view.width, view.colour});
  std::vector<std::string> lines = absl::StrSplit(table, '\n', absl::SkipEmpty());

  // The headings and the last line stay while the racks scroll.
  const size_t room = std::max<size_t>(view.height.value_or(0), 3) - 2;
  view.first_row = std::min(view.first_row, entries_.size() - std::min(entries_.size(), room));
  lines.erase(lines.begin() + 1, lines.begin() + 1 + static_cast<ptrdiff_t>(view.first_row));
  lines.resize(room + 1);
  lines.push_back(CutToFit(
      fmt::format("q quit  {}{} of {} at {}", entries_.size() > room ? "arrows scroll  " : "",
                  std::min(room, entries_.size()), Counted(entries_.size(), "rack"), time),
      view.width));
  return lines;
}

}  // namespace ualink::ctl
