// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/link_history.h"

#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/ualctl/hardware.h"
#include "cli/ualctl/history_tables.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/time_span.h"
#include "common/base/text.h"
#include "ualink/history/v1/history.pb.h"

namespace ualink::ctl {
namespace {

constexpr const char* kWorstOptions[] = {"--worst", "--since", "--until", "--count"};
constexpr uint32_t kEventsOfLink = 20;
constexpr ptrdiff_t kHoursShown = 24;

// Such as "____.-*# rising".
std::string DrawTrend(const Record& trouble) {
  constexpr std::string_view kLevels = "_.-+*#";
  std::string text;
  for (const size_t level : trouble.at("trend"))
    text += kLevels[std::min(level, kLevels.size() - 1)];
  return text + " " + trouble.at("direction").get<std::string>();
}

// Of a LinkTrouble or a LinkHour.
Record TroubleRecord(const auto& trouble) {
  Record record = ToRecord(trouble);
  record["signal"] = MeasurementRecord(trouble.signal());
  return record;
}

// Gives a table the signal's fields beside the record's own. A count of zero is not worth a column.
void UnfoldSignal(Record& record) {
  Record signal = record.at("signal");
  for (const char* field : {"corrected_blocks", "uncorrectable_blocks"}) {
    if (signal.at(field) == 0) signal[field] = nullptr;
  }
  FormatReadings(signal);
  signal["serials"] =
      fmt::to_string(fmt::join(signal.at("serials").get<std::vector<std::string>>(), " "));
  record.update(signal);
}

Column IfUsed(const char* heading, const char* field) {
  return {.heading = heading, .field = field, .only_if_used = true};
}

// The summary of the last 30 days, with "hours" and "events" beside its own fields.
absl::StatusOr<Record> FetchLinkHistory(const fabric::v1::Link& link, Client& client) {
  history::v1::GetLinkHistoryRequest request;
  request.set_accelerator(link.accelerator());
  request.set_port(link.port());
  history::v1::LinkHistory hours;
  RETURN_IF_ERROR(client.Call(request, hours));
  fabric::v1::ListEventsRequest filter;
  filter.set_link(link.name());
  filter.set_last(kEventsOfLink);
  fabric::v1::ListEventsResponse events;
  RETURN_IF_ERROR(client.ListAll(filter, events));

  Record story = TroubleRecord(hours.summary());
  for (const char* field : {"name", "node", "switch", "switch_port", "state"}) story.erase(field);
  story["hours"] = Record::array();
  for (const history::v1::LinkHour& hour : hours.hours())
    story["hours"].push_back(TroubleRecord(hour));
  story["events"] = ToRecord(events).at("events");
  return story;
}

void PrintLinkStory(Record link, Record ends, Record story, Context& context) {
  Record& hours = story.at("hours");
  link["30 days"] = hours.empty()
                        ? "no trouble"
                        : fmt::format("{}; {}, {}, {}", DrawTrend(story),
                                      Counted(story.at("damaged_frames"), "damaged frame"),
                                      Counted(story.at("lost_probes"), "lost probe"),
                                      Counted(story.at("flaps"), "flap"));
  if (const ptrdiff_t earlier = std::ssize(hours) - kHoursShown; earlier > 0) {
    hours.erase(hours.begin(), hours.begin() + earlier);
    link["not shown"] = Counted(earlier, "earlier hour") + "; -o json has them";
  }
  context.printer.PrintObject(link);
  PrintLinkEnds(std::move(ends), context);
  for (Record& hour : hours) UnfoldSignal(hour);
  const Column columns[] = {{"HOUR", "time"},
                            {"DAMAGED", "damaged_frames"},
                            {"LOST PROBES", "lost_probes"},
                            {"FLAPS", "flaps"},
                            IfUsed("UNCORRECTABLE", "uncorrectable_blocks"),
                            IfUsed("BER", "pre_fec_ber"),
                            IfUsed("TEMP", "temperature_c"),
                            IfUsed("RX DBM", "rx_power_dbm"),
                            IfUsed("SERIALS", "serials"),
                            {"FINDINGS", "findings"}};
  PrintSection(columns, hours, context);
  PrintEventSection(story.at("events"), context);
}

}  // namespace

void AddWorstLinksOptions(Command& list) {
  list.options.insert(list.options.end(),
                      {{"--worst", "", "Rank those with errors, flaps or findings"},
                       {"--since", "TIME", "With --worst: from then (default 7d)"},
                       {"--until", "TIME", "With --worst: up to then (default now)"},
                       {"--count", "N", "With --worst: how many (default 20)"}});
  list.examples.emplace_back("link list --worst --since 7d");
}

bool AsksForWorstLinks(const Arguments& arguments) {
  return std::ranges::any_of(kWorstOptions,
                             [&](const char* name) { return arguments.Given(name); });
}

Result ListWorstLinks(const fabric::v1::ListLinksRequest& filter, Context& context) {
  const Arguments& arguments = context.arguments;
  if (!arguments.Given("--worst")) {
    return absl::InvalidArgumentError("--since, --until and --count rank the links; add --worst");
  }
  history::v1::ListWorstLinksRequest request;
  *request.mutable_filter() = filter;
  RETURN_IF_ERROR(SetSpan(arguments.Text("--since"), arguments.Text("--until"), request));
  ASSIGN_OR_RETURN(const uint32_t count, arguments.Number("--count", 0, 1));
  request.set_count(count);
  history::v1::ListWorstLinksResponse worst;
  RETURN_IF_ERROR(context.client.Call(request, worst));

  const Column columns[] = {{"LINK", "name"},
                            {"STATE", "state"},
                            {"NODE", "node"},
                            {"SWITCH", "switch"},
                            {"DAMAGED", "damaged_frames"},
                            {"LOST", "lost_probes"},
                            {"FLAPS", "flaps"},
                            IfUsed("BER", "pre_fec_ber"),
                            {"TREND", "trend"},
                            IfUsed("FINDINGS", "findings")};
  Printer::List list{.columns = columns};
  for (const history::v1::LinkTrouble& link : worst.links()) {
    Record record = TroubleRecord(link);
    if (context.format != "json") {
      record["trend"] = DrawTrend(record);
      UnfoldSignal(record);
    }
    context.printer.Add(list, record);
  }
  context.printer.PrintList(std::move(list));
  if (worst.omitted() > 0 && count == 0) {
    std::cerr << fmt::format("ualctl: {} more had trouble; raise --count to see them\n",
                             worst.omitted());
  }
  return Exit::kDone;
}

// The link's present state is worth showing even while its history cannot be read.
Result ShowLinkWithHistory(const fabric::v1::Link& link, Context& context) {
  Record record = ToRecord(link);
  const absl::StatusOr<Record> story = FetchLinkHistory(link, context.client);
  if (!story.ok())
    std::cerr << Printable(fmt::format("ualctl: no history: {}", story.status())) << '\n';
  const absl::StatusOr<Record> ends =
      FetchLinkEnds(link.accelerator(), link.port(), context.client);
  if (!ends.ok())
    std::cerr << Printable(fmt::format("ualctl: no hardware: {}", ends.status())) << '\n';
  if (context.format == "json") {
    record["hardware"] = ends.value_or(nullptr);
    record["history"] = story.value_or(nullptr);
  }
  if (context.format == "json" || !story.ok()) {
    context.printer.PrintObject(record);
  } else {
    PrintLinkStory(std::move(record), ends.value_or(Record::array()), *story, context);
  }
  return Exit::kDone;
}

}  // namespace ualink::ctl
