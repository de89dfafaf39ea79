// SPDX-License-Identifier: Apache-2.0
#include <nlohmann/json.hpp>

#include "cli/ualctl/history_tables.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/time_span.h"
#include "common/base/text.h"
#include "ualink/history/v1/history.pb.h"

namespace ualink::ctl {
namespace {

void PrintVpodStory(const history::v1::VpodReport& report, Context& context) {
  const Record whole = ToRecord(report);
  const auto text = [&](const char* field) { return whole.at(field).get<std::string>(); };
  Record fields = {{"name", report.name()},
                   {"exists", report.exists()},
                   {"tenant", report.tenant()},
                   {"labels", whole.at("labels")},
                   {"created", text("create_time")},
                   {"deleted", text("delete_time")},
                   {"lowest bandwidth", "never ready"}};
  if (report.has_lowest_time()) {
    fields["lowest bandwidth"] = text("lowest_bandwidth") + ", from " + text("lowest_time");
  }
  if (report.faults().empty()) fields["faults"] = "none";
  if (report.omitted() > 0) {
    fields["not shown"] = Counted(report.omitted(), "earlier row") + "; see event list --vpod";
  }
  if (report.earlier_vpods() > 0) {
    fields["same name"] = Counted(report.earlier_vpods(), "earlier vpod") + "; see --until";
  }
  context.printer.PrintObject(fields);
  const Column columns[] = {{"FROM", "time"},
                            {.heading = "SIZE", .field = "accelerators", .count_only = true},
                            {"MEMBERS", "accelerators"}};
  PrintSection(columns, whole.at("members"), context);
  PrintEventSection(whole.at("faults"), context);
}

Result ReportVpod(Context& context) {
  history::v1::GetVpodReportRequest request;
  request.set_name(context.arguments.Text("NAME"));
  RETURN_IF_ERROR(SetSpan("", context.arguments.Text("--until"), request));
  history::v1::VpodReport report;
  RETURN_IF_ERROR(context.client.Call(request, report));
  if (context.format == "json") {
    context.printer.PrintObject(ToRecord(report));
  } else {
    PrintVpodStory(report, context);
  }
  return Exit::kDone;
}

std::vector<Command> VpodReportCommands() {
  return {{
      .words = "vpod report",
      .help = "Tell its members, faults and lowest bandwidth",
      .options = {{.name = "NAME", .help = "Which one; it may be deleted", .offer = Offer::kVpods},
                  {"--until", "TIME", "The one that had the name before this time"}},
      .examples = {"vpod report train", "vpod report train --until 2d -o json"},
      .run = ReportVpod,
  }};
}

const Family vpod_report_family(VpodReportCommands);

}  // namespace
}  // namespace ualink::ctl
