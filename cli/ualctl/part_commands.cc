// SPDX-License-Identifier: Apache-2.0
// Draining, forgetting and reclaiming parts.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/ualctl/cells.h"
#include "cli/ualctl/change.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/objects.h"
#include "cli/ualctl/poll.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/host_list.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {
namespace {

namespace api = fabric::v1;

std::string Describe(const api::Part& part) { return FormatField("part", ToRecord(part)).text; }

// Waits, prints `record` and `consequences`, and says what is still pending.
Result Follow(Context& context, const api::Part& part, const std::string& verb, Record record,
              const std::string& consequences) {
  api::WaitDrainRequest request;
  *request.mutable_part() = part;
  api::WaitDrainResponse answer;
  if (ShouldWait(context)) {
    const absl::Status status = Poll(context.client, request, answer,
                                     [](const auto& now) { return now.pending().empty(); });
    if (!status.ok()) {
      return Annotate(status, Describe(part) + ": the change is stored, but not confirmed");
    }
  }
  record["part"] = ToRecord(part);
  record["pending"] = ToRecord(answer).at("pending");
  const bool confirmed = ShouldWait(context) && answer.pending().empty();
  context.printer.PrintOutcome(
      record, fmt::format("{} {} {}: {}{}", Describe(part),
                          IsDryRun(context) ? "would be"
                          : confirmed       ? "is"
                                            : "is being",
                          verb, Counted(record.at("links"), "link"), consequences));
  if (answer.pending().empty()) return Exit::kDone;
  return StillPending(context, Describe(part), record.at("pending"), "status --wait");
}

// Such as "; at 5/6 bandwidth: serve, train".
std::string DescribeLosses(const Record& vpods) {
  std::map<std::string, std::vector<std::string>> by_state;
  for (const Record& vpod : vpods) {
    const std::string health = vpod.at("health");
    if (health == "healthy") continue;
    const std::string share = vpod.at("bandwidth");
    by_state[health == "degraded" ? "at " + share + " bandwidth" : health].push_back(
        vpod.at("name"));
  }
  std::string text;
  for (const auto& [state, names] : by_state) {
    text +=
        fmt::format("; {}: {} {}", state, names.size() == 1 ? "vpod" : "vpods", FoldNames(names));
  }
  return text;
}

Result Drain(Context& context, const api::Part& part) {
  api::DrainRequest request;
  *request.mutable_part() = part;
  request.set_force(context.arguments.Given("--force"));
  request.set_reason(context.arguments.Text("--reason"));
  api::DrainResponse response;
  RETURN_IF_ERROR(SendChange(context, request, response));
  const Record record = ToRecord(response);
  return Follow(context, part, "drained", record, DescribeLosses(record.at("vpods")));
}

Result Undrain(Context& context, const api::Part& part) {
  api::UndrainRequest request;
  *request.mutable_part() = part;
  request.set_force(context.arguments.Given("--force"));
  api::UndrainResponse response;
  RETURN_IF_ERROR(SendChange(context, request, response));
  const Record record = ToRecord(response);
  return Follow(context, part, "undrained", record,
                response.still_drained().empty()
                    ? ""
                    : "; still drained: " + FormatField("", record.at("still_drained")).text);
}

Result Forget(Context& context, const api::Part& part) {
  api::ForgetRequest request;
  *request.mutable_part() = part;
  api::ForgetResponse response;
  RETURN_IF_ERROR(SendChange(context, request, response));
  Record record = ToRecord(response);
  record["part"] = ToRecord(part);
  context.printer.PrintOutcome(
      record, (IsDryRun(context) ? "would forget it, so that " : "") + response.detail());
  return Exit::kDone;
}

Result Reclaim(Context& context) {
  api::ReclaimNodeRequest request;
  request.set_name(context.arguments.Text("NAME"));
  api::ReclaimNodeResponse response;
  RETURN_IF_ERROR(SendChange(context, request, response));
  context.printer.PrintOutcome(
      {{"name", request.name()}},
      fmt::format("{} {} free for anybody", request.name(), IsDryRun(context) ? "would be" : "is"));
  return Exit::kDone;
}

struct Verb {
  std::string word;
  std::string help;
  std::vector<Option> options;
  Waits waits;
  Result (*run)(Context&, const api::Part&);
};

// Both `tray drain tray1` and `drain tray tray1`.
void DeclareBothWays(const Verb& verb, const ObjectKind& kind, api::PartKind part_kind,
                     std::vector<Command>& commands) {
  std::vector<Option> options = verb.options;
  options.insert(options.begin(), KeyOption(kind));
  Command command = {.help = verb.help, .options = WithChangeOptions(options, verb.waits)};
  command.run = [run = verb.run, form = KeyForm(kind), part_kind](Context& context) {
    api::Part part;
    part.set_kind(part_kind);
    part.set_name(context.arguments.Text(form));
    return run(context, part);
  };
  for (const bool verb_first : {false, true}) {
    command.words = verb_first ? verb.word + " " + kind.noun : kind.noun + " " + verb.word;
    command.examples = {command.words + " " + kind.example_key};
    if (verb_first) command.aliases = kind.aliases;
    commands.push_back(command);
  }
}

std::vector<Command> PartCommands() {
  const std::map<std::string, api::PartKind> part_kinds = {
      {"link", api::PART_KIND_LINK},         {"station", api::PART_KIND_STATION},
      {"accel", api::PART_KIND_ACCELERATOR}, {"node", api::PART_KIND_NODE},
      {"switch", api::PART_KIND_SWITCH},     {"tray", api::PART_KIND_TRAY}};
  const Verb drain = {"drain",
                      "Take traffic off one, and wait until it has moved",
                      {{"--reason", "TEXT", "Why, for whoever finds it drained"},
                       {"--force", "", "Even if it cuts a vPod, or breaks its floor"}},
                      Waits::kYes,
                      Drain};
  const Verb undrain = {"undrain",
                        "Put one back in use, and end its hold-downs",
                        {{"--force", "", "Even if it interrupts programs"}},
                        Waits::kYes,
                        Undrain};
  const Verb forget = {"forget", "Remove one that is gone for good", {}, Waits::kNo, Forget};

  std::vector<Command> commands = {
      {.words = "undrain", .help = "Put a drained part back in use"},
      {.words = "forget", .help = "Remove a part that is gone for good"},
      {.words = "node reclaim",
       .help = "Take one back from a tenant, once it is cleaned",
       .options = WithChangeOptions({{.name = "NAME", .help = "Which one", .offer = Offer::kNodes}},
                                    Waits::kNo),
       .examples = {"node reclaim node1"},
       .run = Reclaim}};
  for (const ObjectKind& kind : ObjectKinds()) {
    const auto part = part_kinds.find(kind.noun);
    if (part == part_kinds.end()) continue;
    DeclareBothWays(drain, kind, part->second, commands);
    DeclareBothWays(undrain, kind, part->second, commands);
    // A station is there as long as its accelerator is.
    if (part->second != api::PART_KIND_STATION)
      DeclareBothWays(forget, kind, part->second, commands);
  }
  return commands;
}

const Family part_family(PartCommands);

}  // namespace
}  // namespace ualink::ctl
