// SPDX-License-Identifier: Apache-2.0
#include <algorithm>
#include <tuple>

#include "absl/strings/str_split.h"
#include "cli/ualctl/arguments.h"
#include "cli/ualctl/cells.h"
#include "cli/ualctl/command.h"
#include "cli/ualctl/json_list.h"
#include "cli/ualctl/messages.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "ualink/telemetry/v1/telemetry.pb.h"

namespace ualink::ctl {
namespace {

namespace api = telemetry::v1;

using Counter = uint64_t (api::Counters::*)() const;

Cell BytesEachSecond(const api::LinkCounters& link, bool from_node) {
  if (link.node_end().has_rates()) {
    const api::Rates& rates = link.node_end().rates();
    return {Short(from_node ? rates.tx_bytes() : rates.rx_bytes())};
  }
  const api::Rates& rates = link.switch_end().rates();
  return Text(link.switch_end().has_rates() ? Short(from_node ? rates.rx_bytes() : rates.tx_bytes())
                                            : "");
}

// "3/0": at the node's end, and at the switch's.
Cell BothEnds(const api::LinkCounters& link, std::initializer_list<Counter> counters) {
  Cell cell;
  for (const api::LinkEnd* end : {&link.node_end(), &link.switch_end()}) {
    double sum = 0;
    for (const Counter counter : counters) sum += static_cast<double>((end->recent().*counter)());
    cell.text += cell.text.empty() ? "" : "/";
    cell.text += end->has_age() ? Short(sum) : kNothing;
    if (sum > 0) cell.tone = Tone::kWarning;
  }
  return cell;
}

api::ProbeCount ProbesBothWays(const api::LinkCounters& link) {
  api::ProbeCount probes;
  probes.set_sent(link.probes().sent() + link.probes_to().sent());
  probes.set_lost(link.probes().lost() + link.probes_to().lost());
  return probes;
}

// Every probe that a bad link loses is also lost on one peer's link, so it has more than any of
// them, and of equally many the larger share. Frames that were never acknowledged say less: they
// count at the sender.
auto Badness(const api::LinkCounters& link) {
  const api::ProbeCount probes = ProbesBothWays(link);
  const api::Counters& node = link.node_end().recent();
  const double own =
      1.0 * probes.lost() + node.rx_damaged() + link.switch_end().recent().rx_damaged();
  return std::tuple(link.silent(), own, 1.0 * probes.lost() / std::max<uint64_t>(probes.sent(), 1),
                    node.tx_lost());
}

Cell Probes(const api::LinkCounters& link) {
  const api::ProbeCount probes = ProbesBothWays(link);
  if (link.silent()) return {"silent", Tone::kAlarm};
  if (probes.sent() == 0) return Text("");
  return {fmt::format("{} of {}", probes.lost(), probes.sent()),
          probes.lost() > 0 ? Tone::kWarning : Tone::kPlain};
}

std::string Age(const api::LinkEnd& end) {
  return end.has_age() ? fmt::format("{}s", end.age().seconds()) : std::string(kNothing);
}

std::vector<Row> CounterRows(const api::ListLinkCountersResponse& response) {
  std::vector<Row> rows = {{{"LINK"},
                            {"SWITCH"},
                            {"TX B/S"},
                            {"RX B/S"},
                            {"LOST"},
                            {"DAMAGED"},
                            {"DROPPED"},
                            {"PROBES LOST"},
                            {"AGE"}}};
  for (const api::LinkCounters& link : response.links()) {
    const uint64_t lost = link.node_end().recent().tx_lost();
    rows.push_back({{link.name()},
                    Text(link.switch_()),
                    BytesEachSecond(link, true),
                    BytesEachSecond(link, false),
                    {link.has_node_end() ? Short(static_cast<double>(lost)) : std::string(kNothing),
                     lost > 0 ? Tone::kWarning : Tone::kPlain},
                    BothEnds(link, {&api::Counters::rx_damaged}),
                    BothEnds(link, {&api::Counters::tx_dropped, &api::Counters::rx_dropped}),
                    Probes(link),
                    {Age(link.node_end()) + "/" + Age(link.switch_end())}});
  }
  return rows;
}

// Every counter of one link.
std::vector<Row> DetailRows(const api::LinkCounters& link) {
  std::vector<Row> rows = {{{"COUNTER"}, {"NODE TOTAL"}, {"RECENT"}, {"SWITCH TOTAL"}, {"RECENT"}}};
  const google::protobuf::Descriptor& type = *api::Counters::descriptor();
  for (int index = 0; index < type.field_count(); ++index) {
    Row& row = rows.emplace_back(Row{{type.field(index)->name()}});
    for (const api::LinkEnd* end : {&link.node_end(), &link.switch_end()}) {
      for (const api::Counters* counters : {&end->total(), &end->recent()}) {
        const uint64_t value = counters->GetReflection()->GetUInt64(*counters, type.field(index));
        row.push_back(Text(end->has_age() ? std::to_string(value) : ""));
      }
    }
  }
  return rows;
}

// What was never measured is null, not zero.
ItemWriter CountersWriter(const api::ListLinkCountersResponse& list) {
  return [&list](const google::protobuf::Message& link, JsonWriter& json) {
    WriteFields(link, json, Absent::kNull);
    json.Key("window_seconds");
    json.Value(Seconds(list.window()));
    json.Key("simulated");
    json.Value(list.simulated());
  };
}

absl::StatusOr<api::ListLinkCountersRequest> CountersRequest(const Arguments& arguments) {
  api::ListLinkCountersRequest request;
  for (const auto& [field, option] : {std::pair("accelerator", "--accel"),
                                      {"node", "--node"},
                                      {"switch", "--switch"},
                                      {"tray", "--tray"},
                                      {"vpod", "--vpod"}}) {
    if (!arguments.Given(option)) continue;
    RETURN_IF_ERROR(SetField(request, field, option, arguments.Text(option)));
  }
  request.set_with_errors(arguments.Given("--errors"));
  if (!arguments.Given("LINK")) return request;
  const std::string link = arguments.Text("LINK");
  const std::vector<std::string> parts = absl::StrSplit(link, '/');
  if (parts.size() != 2 || request.has_accelerator()) {
    return BadArgument("LINK", link, "write it as ACCEL/PORT, such as 5/3, or give only --accel");
  }
  RETURN_IF_ERROR(SetField(request, "accelerator", "ACCEL", parts[0]));
  RETURN_IF_ERROR(SetField(request, "port", "PORT", parts[1]));
  return request;
}

Result ShowCounters(Context& context) {
  ASSIGN_OR_RETURN(const api::ListLinkCountersRequest request, CountersRequest(context.arguments));
  api::ListLinkCountersResponse response;
  ASSIGN_OR_RETURN(std::vector<std::string> pages, FetchPages(context.client, request, response));
  if (request.with_errors() || context.format != "json") {
    response.Clear();
    for (const std::string& page : pages) response.MergeFromString(page);
  }
  if (request.with_errors()) {
    auto& links = *response.mutable_links();
    std::stable_sort(links.pointer_begin(), links.pointer_end(),
                     [](const auto* a, const auto* b) { return Badness(*a) > Badness(*b); });
    pages = {response.SerializeAsString()};
  }
  if (context.format == "json") {
    PrintJsonList(pages, response, context.out, CountersWriter(response));
    return Exit::kDone;
  }
  context.out << LayOutTable(CounterRows(response), context.terminal);
  if (request.has_port() && response.links_size() == 1) {
    context.out << '\n' << LayOutTable(DetailRows(response.links(0)), context.terminal) << '\n';
  }
  context.out << fmt::format("Errors are of the last {} to {} s; pairs are node/switch{}\n",
                             response.window().seconds() / 2, response.window().seconds(),
                             response.simulated() ? "; simulated devices" : "");
  return Exit::kDone;
}

std::vector<Command> CountersCommands() {
  return {
      {.words = "link counters",
       .help = "Traffic, errors and probes, from both ends",
       .options = {{.name = "LINK", .help = "One link in full, as ACCEL/PORT", .optional = true},
                   {"--accel", "ID", "Only those of this accelerator"},
                   {.name = "--node",
                    .value = "NAME",
                    .help = "Only those of this node",
                    .offer = Offer::kNodes},
                   {.name = "--switch",
                    .value = "NAME",
                    .help = "Only those of this switch",
                    .offer = Offer::kSwitches},
                   {.name = "--tray",
                    .value = "NAME",
                    .help = "Only those of this tray",
                    .offer = Offer::kTrays},
                   {.name = "--vpod",
                    .value = "NAME",
                    .help = "Only those of this vPod",
                    .offer = Offer::kVpods},
                   {"--errors", "", "Only those with recent errors, the worst first"}},
       .examples = {"link counters --errors", "link counters 5/3"},
       .run = ShowCounters},
  };
}

const Family counters_family(CountersCommands);

}  // namespace
}  // namespace ualink::ctl
