// SPDX-License-Identifier: Apache-2.0
#include <nlohmann/json.hpp>

#include "cli/ualctl/cells.h"
#include "cli/ualctl/command.h"
#include "cli/ualctl/messages.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "ualink/telemetry/v1/telemetry.pb.h"

namespace ualink::ctl {
namespace {

namespace api = telemetry::v1;
using Paths = google::protobuf::RepeatedPtrField<api::Path>;

constexpr std::string_view kNextStep = "ualctl doctor names the part";

const char* Where(bool simulated) { return simulated ? ", on simulated devices" : ""; }

bool Fails(const api::Path& path) {
  return path.result() != api::PATH_RESULT_OK && !path.drained();
}

Row PathRow(const api::Path& path) {
  const Tone tone = path.result() == api::PATH_RESULT_OK ? Tone::kPlain
                    : Fails(path)                        ? Tone::kAlarm
                                                         : Tone::kWarning;
  return {
      {path.from_link()},
      Text(path.switch_()),
      Text(path.to_link()),
      {ToRecord(path).at("result").get<std::string>() + (path.drained() ? " (drained)" : ""), tone},
      {fmt::format("{}/{}", path.answered(), path.sent())},
      Text(path.has_round_trip() ? fmt::format("{:.0f} us", Seconds(path.round_trip()) * 1e6) : ""),
      Text(path.detail())};
}

void PrintPaths(Context& context, const Paths& paths) {
  std::vector<Row> rows = {
      {{"FROM"}, {"SWITCH"}, {"TO"}, {"RESULT"}, {"ANSWERED"}, {"TIME"}, {"DETAIL"}}};
  for (const api::Path& path : paths) rows.push_back(PathRow(path));
  context.out << LayOutTable(std::move(rows), context.terminal);
}

template <typename Request>
absl::Status SetCount(const Arguments& arguments, Request& request) {
  ASSIGN_OR_RETURN(const uint32_t count, arguments.Number("--count", 0, 1));
  request.set_count(count);
  return absl::OkStatus();
}

Result Ping(Context& context) {
  api::PingRequest request;
  RETURN_IF_ERROR(SetField(request, "from", "FROM", context.arguments.Text("FROM")));
  RETURN_IF_ERROR(SetField(request, "to", "TO", context.arguments.Text("TO")));
  RETURN_IF_ERROR(SetCount(context.arguments, request));
  api::PingResponse response;
  RETURN_IF_ERROR(context.client.Call(request, response));

  const Paths& paths = response.paths();
  const auto working = std::ranges::count(paths, api::PATH_RESULT_OK, &api::Path::result);
  if (context.format == "json") {
    Printer::List list;
    for (const api::Path& path : paths) {
      Record record = ToRecord(path);
      if (!path.has_round_trip()) record["round_trip_seconds"] = nullptr;
      record["simulated"] = response.simulated();
      context.printer.Add(list, record);
    }
    context.printer.PrintList(std::move(list));
  } else {
    PrintPaths(context, paths);
    context.out << fmt::format("{} of {} paths work{}\n", working, paths.size(),
                               Where(response.simulated()));
  }
  if (working > 0 && std::ranges::none_of(paths, Fails)) return Exit::kDone;
  return absl::FailedPreconditionError(
      fmt::format("{} of {} paths from accelerator {} to {} failed; {}", paths.size() - working,
                  paths.size(), request.from(), request.to(), kNextStep));
}

Result ProbeVpod(Context& context) {
  api::ProbeVpodRequest request;
  RETURN_IF_ERROR(SetField(request, "vpod", "NAME", context.arguments.Text("NAME")));
  RETURN_IF_ERROR(SetCount(context.arguments, request));
  api::ProbeVpodResponse response;
  RETURN_IF_ERROR(context.client.Call(request, response));

  if (context.format != "json" && !response.failed().empty())
    PrintPaths(context, response.failed());
  context.printer.PrintOutcome(
      ToRecord(response),
      fmt::format("vpod {}: {} of {} links work{}", request.vpod(), response.links_passed(),
                  response.links(), Where(response.simulated())));
  if (!response.unanswered().empty())
    return absl::FailedPreconditionError(Printable(response.unanswered(0)));
  const auto failed = std::ranges::count_if(response.failed(), Fails);
  if (failed == 0) return Exit::kDone;
  return absl::FailedPreconditionError(fmt::format("vpod {}: {} failed; {}", Quoted(request.vpod()),
                                                   Counted(static_cast<uint32_t>(failed), "link"),
                                                   kNextStep));
}

Result AllReduce(Context& context) {
  api::CheckAllReduceRequest request;
  RETURN_IF_ERROR(SetField(request, "vpod", "NAME", context.arguments.Text("NAME")));
  ASSIGN_OR_RETURN(const uint32_t bytes, context.arguments.Number("--bytes", 0, 1));
  ASSIGN_OR_RETURN(const uint32_t rounds, context.arguments.Number("--rounds", 0, 1));
  request.set_bytes(bytes);
  request.set_rounds(rounds);
  api::CheckAllReduceResponse response;
  RETURN_IF_ERROR(context.client.Call(request, response));

  std::string outcome = fmt::format("{} of {} bytes on {} members, all correct, in {:.3f} s",
                                    Counted(response.rounds(), "all-reduce"), response.bytes(),
                                    response.members(), Seconds(response.elapsed()));
  if (response.simulated())
    outcome = "each member has a path to every other; simulated devices move no data";
  if (!response.passed()) outcome = fmt::to_string(fmt::join(response.failures(), "; "));
  context.printer.PrintOutcome(ToRecord(response),
                               fmt::format("vpod {}: {}", request.vpod(), outcome));
  if (response.passed()) return Exit::kDone;
  return absl::FailedPreconditionError(
      fmt::format("vpod {}: the all-reduce failed; {}", Quoted(request.vpod()), kNextStep));
}

std::vector<Command> ProbeCommands() {
  const Option count = {"-c,--count", "N", "Probes on each path, up to 255 (default 10)"};
  const Option vpod = {.name = "NAME", .help = "The vPod", .offer = Offer::kVpods};
  return {
      {.words = "ping",
       .help = "Probe each path between two members of a vPod",
       .options = {{"FROM", "", "The accelerator that sends, by ID"},
                   {"TO", "", "The accelerator that answers, by ID"},
                   count},
       .examples = {"ping 0 4", "ping 0 4 --count 200"},
       .run = Ping},
      {.words = "vpod probe",
       .help = "Probe every link of every member",
       .options = {vpod, count},
       .examples = {"vpod probe train --count 100"},
       .run = ProbeVpod,
       .default_timeout = absl::Minutes(2)},
      {.words = "vpod allreduce",
       .help = "Run a checked all-reduce on an idle vPod",
       .options = {vpod,
                   {"--bytes", "N", "Of each vector, up to 16777216 (default 65536)"},
                   {"--rounds", "N", "Up to 1000 (default 1)"}},
       .examples = {"vpod allreduce train --rounds 10"},
       .run = AllReduce,
       .default_timeout = absl::Minutes(2)},
  };
}

const Family probe_family(ProbeCommands);

}  // namespace
}  // namespace ualink::ctl
