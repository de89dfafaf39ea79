// SPDX-License-Identifier: Apache-2.0
#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/ualctl/arguments.h"
#include "cli/ualctl/cells.h"
#include "cli/ualctl/change.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/poll.h"
#include "cli/ualctl/vpod_calls.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/id_list.h"

namespace ualink::ctl {
namespace {

const Option kName = {.name = "NAME", .help = "Which one", .offer = Offer::kVpods};
const Option kAccels = {"--accels", "LIST", "IDs, GUIDs and nodes, such as 0-7,12,node5", true};
const Option kNodes = {.name = "--nodes",
                       .value = "LIST",
                       .help = "The accelerators of these nodes",
                       .repeated = true,
                       .offer = Offer::kNodes};
const Option kGuids = {"--guids", "LIST", "The accelerators with these GUIDs", true};
const Option kSize = {"--size", "N", "Let the manager choose N free accelerators"};
const Option kLabel = {"--label", "KEY=VALUE", "A note of your own; may be repeated", true};
const Option kFloor = {"--floor", "SHARE", "The least bandwidth it needs: 5/6, 80%, 0.8 or none"};
const Option kReduce = {"--reduce", "", "Let the switches do its all-reduces where they can"};
const Option kForce = {"--force", "", "Even if it interrupts programs"};

template <typename Request>
absl::Status ReadMembers(const Arguments& arguments, const std::string& vpod, Request& request) {
  constexpr bool kTakesSize = requires { request.set_size(0); };
  const bool named =
      arguments.Given("--accels") || arguments.Given("--nodes") || arguments.Given("--guids");
  if (named == arguments.Given("--size")) {
    return BadArgument("vpod", vpod,
                       kTakesSize ? "give its members with either --accels LIST or --size N"
                                  : "name the members with --accels LIST");
  }
  if constexpr (kTakesSize) {
    ASSIGN_OR_RETURN(const uint32_t size, arguments.Number("--size", 0, 1));
    request.set_size(size);
  }
  ASSIGN_OR_RETURN(const Members members, arguments.Parsed("--accels", ParseMembers));
  ASSIGN_OR_RETURN(const auto guids, arguments.Parsed("--guids", ParseNames));
  ASSIGN_OR_RETURN(const auto nodes, arguments.Parsed("--nodes", ParseNames));
  AddMembers(members, request);
  AddMembers({.guids = guids, .nodes = nodes}, request);
  return absl::OkStatus();
}

template <typename Request>
absl::Status AddLabel(const std::string& what, const std::string& text, Request& request) {
  ASSIGN_OR_RETURN(const auto label, ParseLabel(what, text));
  if (request.mutable_labels()->insert({label.first, label.second}).second) return absl::OkStatus();
  return BadArgument(what, text, "its key is given twice; keep one");
}

template <typename Request>
absl::Status ReadLabelsAndFloor(const Arguments& arguments, Request& request) {
  for (const std::string& text : arguments.Texts("--label")) {
    RETURN_IF_ERROR(AddLabel("--label", text, request));
  }
  if (!arguments.Given("--floor")) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Floor floor, arguments.Parsed("--floor", ParseFloor));
  SetFloor(floor, request);
  return absl::OkStatus();
}

// Adds "losses" only if there are any, so that a vPod otherwise has the same keys in every command.
void AddLosses(const Record& response, Record& vpod) {
  if (!response.value("losses", Record()).empty()) vpod["losses"] = response.at("losses");
}

// `response` is that of the change, if any: what it says beside the vPod is added.
void Print(Context& context, const api::Vpod& vpod, const std::string& dry_run_verb,
           const Record& response = Record::object()) {
  const bool dry_run = IsDryRun(context);
  std::string sentence = dry_run ? Sentence(vpod, "would be " + dry_run_verb) : Sentence(vpod);
  Record record = ToRecord(vpod);
  AddLosses(response, record);
  if (response.contains("interrupted")) {
    std::vector<uint32_t> interrupted = response.at("interrupted");
    std::erase_if(interrupted,
                  [&](uint32_t id) { return std::ranges::count(vpod.accelerators(), id) == 0; });
    record["interrupted"] = interrupted;
    if (!interrupted.empty()) {
      sentence +=
          fmt::format("; this {} the traffic of {}", dry_run ? "would interrupt" : "interrupts",
                      FormatIdList(interrupted));
    }
  }
  context.printer.PrintOutcome(record, sentence);
}

absl::Status WaitUntilReady(Context& context, api::Vpod& vpod, std::string_view if_gone) {
  if (!ShouldWait(context)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool exists, FollowChange(context, api::VPOD_STATE_PENDING, vpod));
  if (exists && vpod.state() != api::VPOD_STATE_DELETING) return absl::OkStatus();
  return absl::AbortedError(fmt::format("vpod {}: {}", Quoted(vpod.name()), if_gone));
}

constexpr std::string_view kChangedAndGone =
    "it was changed, and has been deleted since; see ualctl event list";

Result Outcome(Context& context, const api::Vpod& vpod) {
  if (!ShouldWait(context) || vpod.state() == api::VPOD_STATE_READY) return Exit::kDone;
  return StillPending(context, vpod);
}

template <typename Response, typename Request>
Result ChangeOne(Context& context, Request& request, const std::string& verb = "changed",
                 std::string_view if_gone = kChangedAndGone) {
  Response response;
  RETURN_IF_ERROR(SendChange(context, request, response));
  RETURN_IF_ERROR(WaitUntilReady(context, *response.mutable_vpod(), if_gone));
  Print(context, response.vpod(), verb, ToRecord(response));
  return Outcome(context, response.vpod());
}

Result Create(Context& context) {
  api::CreateVpodRequest request;
  request.set_name(context.arguments.Text("NAME"));
  RETURN_IF_ERROR(ReadMembers(context.arguments, request.name(), request));
  RETURN_IF_ERROR(ReadLabelsAndFloor(context.arguments, request));
  request.set_encrypted(context.arguments.Given("--encrypt"));
  request.set_reduce(context.arguments.Given("--reduce"));
  request.set_force(context.arguments.Given("--force"));
  request.set_tenant(context.arguments.Text("--tenant"));
  return ChangeOne<api::CreateVpodResponse>(
      context, request, "created",
      "it was created, and has been deleted since; create it again as a new request");
}

template <typename Request, typename Response>
Result ChangeMembers(Context& context) {
  Request request;
  request.set_name(context.arguments.Text("NAME"));
  request.set_force(context.arguments.Given("--force"));
  RETURN_IF_ERROR(ReadMembers(context.arguments, request.name(), request));
  return ChangeOne<Response>(context, request);
}

Result Move(Context& context) {
  api::MoveMembersRequest request;
  request.set_source(context.arguments.Text("FROM"));
  request.set_target(context.arguments.Text("TO"));
  request.set_force(context.arguments.Given("--force"));
  RETURN_IF_ERROR(ReadMembers(context.arguments, request.source(), request));
  api::MoveMembersResponse response;
  RETURN_IF_ERROR(SendChange(context, request, response));

  api::Vpod& source = *response.mutable_source();
  api::Vpod& target = *response.mutable_target();
  RETURN_IF_ERROR(WaitUntilReady(context, source, kChangedAndGone));
  if (source.state() == api::VPOD_STATE_READY) {
    RETURN_IF_ERROR(WaitUntilReady(context, target, kChangedAndGone));
  }
  if (context.format == "json") {
    context.printer.PrintObject(ToRecord(response));
  } else {
    for (const api::Vpod* vpod : {&source, &target})
      Print(context, *vpod, "changed", ToRecord(response));
  }
  return Outcome(context, source.state() == api::VPOD_STATE_READY ? target : source);
}

void PrintGone(Context& context, api::Vpod vpod, const Record& response = Record::object()) {
  vpod.clear_pending();
  Record record = ToRecord(vpod);
  AddLosses(response, record);
  record["state"] = "deleted";
  context.printer.PrintOutcome(record, Sentence(vpod, "is deleted"));
}

Result Delete(Context& context) {
  api::DeleteVpodRequest request;
  request.set_name(context.arguments.Text("NAME"));
  request.set_force(context.arguments.Given("--force"));
  api::DeleteVpodResponse response;
  RETURN_IF_ERROR(SendChange(context, request, response));

  api::Vpod& vpod = *response.mutable_vpod();
  if (ShouldWait(context)) {
    ASSIGN_OR_RETURN(const bool exists, FollowChange(context, api::VPOD_STATE_DELETING, vpod));
    if (!exists) {
      PrintGone(context, vpod, ToRecord(response));
      return Exit::kDone;
    }
  }
  Print(context, vpod, "deleted", ToRecord(response));
  return Outcome(context, vpod);
}

Result Update(Context& context, api::UpdateVpodRequest& request) {
  request.set_name(context.arguments.Text("NAME"));
  api::UpdateVpodResponse response;
  RETURN_IF_ERROR(SendChange(context, request, response));
  const Record vpod = ToRecord(response.vpod());
  auto text = [&](const char* field) {
    const std::string value = FormatField(field, vpod.at(field)).text;
    return value == kNothing ? "none" : value;
  };
  context.printer.PrintOutcome(
      vpod,
      fmt::format("vpod {} {} changed: floor {}; labels {}{}", Quoted(request.name()),
                  IsDryRun(context) ? "would be" : "is", text("bandwidth_floor"), text("labels"),
                  response.vpod().reduce() ? "; reduces in the switches" : ""));
  return Exit::kDone;
}

Result Set(Context& context) {
  api::UpdateVpodRequest request;
  RETURN_IF_ERROR(ReadLabelsAndFloor(context.arguments, request));
  for (const std::string& key : context.arguments.Texts("--remove-label")) {
    request.add_remove_labels(key);
  }
  const bool reduce = context.arguments.Given("--reduce");
  if (context.arguments.Given("--no-reduce")) {
    if (reduce)
      return BadArgument("vpod", context.arguments.Text("NAME"),
                         "give --reduce or --no-reduce, not both");
    request.set_reduce(false);
  }
  if (reduce) request.set_reduce(true);
  if (request.ByteSizeLong() == 0) {
    return BadArgument("vpod", context.arguments.Text("NAME"),
                       "give --label, --remove-label, --floor, --reduce or --no-reduce");
  }
  return Update(context, request);
}

Result Label(Context& context) {
  api::UpdateVpodRequest request;
  for (const std::string& text : context.arguments.Texts("LABEL")) {
    if (text.ends_with('-') && text.find('=') == text.npos) {
      request.add_remove_labels(text.substr(0, text.size() - 1));
    } else {
      RETURN_IF_ERROR(AddLabel("label", text, request));
    }
  }
  return Update(context, request);
}

Result RotateKey(Context& context) {
  api::RotateKeyRequest request;
  request.set_name(context.arguments.Text("NAME"));
  api::RotateKeyResponse response;
  RETURN_IF_ERROR(SendChange(context, request, response));
  const api::Vpod& stored = response.vpod();
  if (!ShouldWait(context)) {
    context.printer.PrintOutcome(
        ToRecord(stored),
        Sentence(stored, IsDryRun(context) ? "would get a new key" : "is getting a new key"));
    return Exit::kDone;
  }
  api::WaitVpodRequest wait;
  wait.set_name(stored.name());
  wait.set_uid(stored.uid());
  wait.set_for_key(true);
  api::WaitVpodResponse answer;
  RETURN_IF_ERROR(Poll(context.client, wait, answer, [](const api::WaitVpodResponse& now) {
    return now.vpod().key_pending().empty();
  }));
  const std::string subject = "vpod " + Quoted(stored.name());
  if (!answer.has_vpod())
    return absl::AbortedError(fmt::format("{}: {}", subject, kChangedAndGone));
  const Record vpod = ToRecord(answer.vpod());
  if (!answer.vpod().key_pending().empty()) {
    return StillPending(context, subject, vpod.at("key_pending"), "vpod show " + stored.name());
  }
  const bool made = answer.vpod().key_count() > stored.key_count();
  context.printer.PrintOutcome(
      vpod, Sentence(answer.vpod(), made ? "has a new key" : "gets a new key once a member runs"));
  return Exit::kDone;
}

Result Wait(Context& context) {
  constexpr absl::Duration kPause = absl::Milliseconds(200);
  const bool until_gone = context.arguments.Given("--gone");
  api::WaitVpodRequest request;
  request.set_name(context.arguments.Text("NAME"));
  api::WaitVpodResponse answer;
  RETURN_IF_ERROR(Poll(context.client, request, answer, [&](const api::WaitVpodResponse& now) {
    if (!now.has_vpod()) return true;
    if (!until_gone) return now.vpod().state() != api::VPOD_STATE_PENDING;
    // The manager answers at once for one that nobody has deleted yet.
    if (now.vpod().state() == api::VPOD_STATE_READY) absl::SleepFor(kPause);
    return false;
  }));

  const std::string name = Quoted(request.name());
  api::Vpod vpod = answer.vpod();
  if (until_gone && !answer.has_vpod()) {
    vpod.set_name(request.name());
    PrintGone(context, vpod);
    return Exit::kDone;
  }
  if (!until_gone && (!answer.has_vpod() || vpod.state() == api::VPOD_STATE_DELETING)) {
    return absl::NotFoundError(
        fmt::format("vpod {}: there is none, or it is being deleted; see ualctl vpod list", name));
  }
  Print(context, vpod, "");
  if (!until_gone || vpod.state() == api::VPOD_STATE_DELETING) return Outcome(context, vpod);
  return absl::DeadlineExceededError(
      fmt::format("vpod {}: timed out after {}, and nobody has deleted it; use ualctl vpod delete",
                  name, absl::FormatDuration(context.client.timeout())));
}

std::vector<Command> VpodCommands() {
  return {
      {"vpod create",
       "Create one, and wait until it carries traffic",
       WithChangeOptions({{"NAME", "", "Up to 63 letters, digits, '-', '_' and '.'"},
                          kAccels,
                          kNodes,
                          kGuids,
                          kSize,
                          kLabel,
                          kFloor,
                          {"--encrypt", "", "Encrypt its frames between nodes"},
                          kReduce,
                          {"--tenant", "NAME", "Whose it is, and whose quota it counts against"},
                          {"--force", "", "Even if others have set up its accelerators"}}),
       {"vpod create train --accels 0-7,12", "vpod create serve --size 8 --label team=vision",
        "vpod create private --nodes node9 --encrypt"},
       Create},
      {"vpod delete",
       "Delete one, and wait until its access is cut",
       WithChangeOptions({kName, {"--force", "", "Even if programs may have windows open in it"}}),
       {"vpod delete train", "vpod delete serve --force"},
       Delete},
      {"vpod add",
       "Add members; the others keep their traffic",
       WithChangeOptions({kName, kAccels, kNodes, kGuids, kSize, kForce}),
       {"vpod add train --accels 8-11", "vpod add train --size 4"},
       ChangeMembers<api::AddMembersRequest, api::AddMembersResponse>},
      {"vpod remove",
       "Remove members, and wait until they are cut off",
       WithChangeOptions({kName, kAccels, kNodes, kGuids, kForce}),
       {"vpod remove train --accels node2"},
       ChangeMembers<api::RemoveMembersRequest, api::RemoveMembersResponse>},
      {"vpod move",
       "Move members to another vPod, as one change",
       WithChangeOptions(
           {{.name = "FROM", .help = "The vPod that they leave", .offer = Offer::kVpods},
            {.name = "TO", .help = "The vPod that they join", .offer = Offer::kVpods},
            kAccels,
            kNodes,
            kGuids,
            kForce}),
       {"vpod move train serve --accels 4-7"},
       Move},
      {"vpod set",
       "Change its labels, floor or reduction",
       WithChangeOptions({kName,
                          kLabel,
                          {"--remove-label", "KEY", "May be repeated", true},
                          kFloor,
                          kReduce,
                          {"--no-reduce", "", "Take the switches' reduction engines from it"}},
                         Waits::kNo),
       {"vpod set train --floor 5/6", "vpod set train --label job=7 --remove-label team"},
       Set},
      {"vpod label",
       "Set or remove labels",
       WithChangeOptions({kName, {"LABEL", "", "KEY=VALUE sets one, and KEY- removes one", true}},
                         Waits::kNo),
       {"vpod label train job=7 team-"},
       Label},
      {"vpod rotate-key",
       "Give an encrypted one a new key, under traffic",
       WithChangeOptions({kName}),
       {"vpod rotate-key private"},
       RotateKey},
      {"vpod wait",
       "Wait until one is ready, or gone",
       {kName, {"--gone", "", "Wait until there is none of this name"}},
       {"vpod wait train --timeout 120", "vpod wait train --gone"},
       Wait},
  };
}

const Family vpod_family(VpodCommands);

}  // namespace
}  // namespace ualink::ctl
