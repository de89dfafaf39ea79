// SPDX-License-Identifier: Apache-2.0
#include <google/protobuf/message.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_split.h"
#include "cli/ualctl/all_racks.h"
#include "cli/ualctl/arguments.h"
#include "cli/ualctl/json_list.h"
#include "cli/ualctl/layout_file.h"
#include "cli/ualctl/link_history.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/objects.h"
#include "cli/ualctl/time_span.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/api_limits.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {
namespace {

constexpr uint32_t kUsualWorstLinks = 20;

// A number after --since is a revision, and anything else a time.
absl::Status SetEventSpan(const Arguments& arguments, fabric::v1::ListEventsRequest& request) {
  std::string since = arguments.Text("--since");
  if (IsNumber(since)) {
    ASSIGN_OR_RETURN(const uint64_t revision, ParseRevision("--since", std::exchange(since, "")));
    request.set_since(revision);
  }
  return SetSpan(since, arguments.Text("--until"), request);
}

Result ListObjects(const ObjectKind& kind, Context& context) {
  const auto request = NewMessage("List" + kind.plural + "Request");
  const auto page = NewMessage("List" + kind.plural + "Response");
  for (const Parameter& filter : kind.filters) {
    if (filter.word == "--since" || filter.word == "--until") continue;
    for (const std::string& text : context.arguments.Texts(filter.word)) {
      if (context.format == "yaml") {
        return BadArgument(
            filter.word, text,
            "apply would delete the vPods that it leaves out; use no filter with -o yaml");
      }
      RETURN_IF_ERROR(SetField(*request, filter.field, filter.word, text));
    }
  }
  if (auto* events = dynamic_cast<fabric::v1::ListEventsRequest*>(request.get())) {
    RETURN_IF_ERROR(SetEventSpan(context.arguments, *events));
    RETURN_IF_ERROR(context.arguments.Number("--last", 1, 1).status());
    // Each page opens the archive again.
    events->set_page_size(kMaxPageSize);
  } else if (const auto* links = dynamic_cast<fabric::v1::ListLinksRequest*>(request.get());
             links && AsksForWorstLinks(context.arguments)) {
    return ListWorstLinks(*links, context);
  }
  // The items are the first field of every list response.
  if (context.format == "yaml") {
    RETURN_IF_ERROR(context.client.ListAll(*request, *page));
    context.out << FormatLayout(ToRecord(*page).front());
    return Exit::kDone;
  }
  if (context.format == "json" && !context.arguments.Given("--all-contexts")) {
    ASSIGN_OR_RETURN(const auto pages, FetchPages(context.client, *request, *page));
    PrintJsonList(pages, *page, context.out,
                  [](const auto& item, JsonWriter& json) { WriteFields(item, json); });
    return Exit::kDone;
  }
  Printer::List list{.columns = kind.columns};
  RETURN_IF_ERROR(context.client.ForEachPage(*request, *page, [&] {
    const Record fields = ToRecord(*page);
    for (const Record& item : fields.front()) context.printer.Add(list, item);
  }));
  context.printer.PrintList(std::move(list));
  return Exit::kDone;
}

Result ListInAllRacks(const ObjectKind& kind, Context& context) {
  if (context.format == "yaml") {
    return absl::InvalidArgumentError("a layout is of one rack; use --context with -o yaml");
  }
  Arguments arguments = context.arguments;
  Join join;
  if (kind.noun == "event") {
    if (const std::string since = arguments.Text("--since"); IsNumber(since) && since != "0") {
      return BadArgument("--since", since,
                         "each rack has its own revisions; give a time, such as 1h");
    }
    join.key = [](const Record& event) { return event.at("time"); };
    ASSIGN_OR_RETURN(join.last, arguments.Number("--last", UINT32_MAX, 1));
  } else if (arguments.Given("--worst")) {
    join.key = [](const Record& link) { return Record(-link.at("score").get<double>()); };
    ASSIGN_OR_RETURN(join.first, arguments.Number("--count", kUsualWorstLinks, 1));
    if (!arguments.Given("--count")) {
      // One more than is shown tells whether there are more.
      arguments.Add("--count", std::to_string(kUsualWorstLinks + 1));
      join.if_cut = "more had trouble; raise --count to see them";
    }
  }
  Context all{arguments,      context.client,  context.racks, context.timeout_given,
              context.format, context.printer, context.out,   context.terminal};
  return JoinLists(all, std::bind_front(ListObjects, std::cref(kind)), join);
}

Result Show(const ObjectKind& kind, Context& context) {
  const std::string name = context.arguments.Text(KeyForm(kind));
  const std::vector<std::string> parts =
      absl::StrSplit(name, absl::MaxSplits('/', static_cast<int>(kind.key.size()) - 1));
  if (parts.size() != kind.key.size()) {
    return BadArgument(kind.noun, name,
                       fmt::format("write {}, such as {}", KeyForm(kind), kind.example_key));
  }
  const auto request = NewMessage("Get" + kind.message + "Request");
  for (size_t i = 0; i < parts.size(); ++i) {
    RETURN_IF_ERROR(SetField(*request, kind.key[i].field, kind.key[i].word, parts[i]));
  }
  const auto object = NewMessage(kind.message);
  RETURN_IF_ERROR(context.client.Call(*request, *object));
  if (const auto* link = dynamic_cast<fabric::v1::Link*>(object.get())) {
    return ShowLinkWithHistory(*link, context);
  }
  context.printer.PrintObject(ToRecord(*object));
  return Exit::kDone;
}

Command DeclareList(const ObjectKind& kind) {
  Command command = {
      .words = kind.noun + " list",
      .help = "List them",
      .examples = {kind.noun + " list" + (kind.filters.empty() ? "" : " " + kind.example_filter),
                   kind.noun + " list -o json"},
      .run = std::bind_front(ListObjects, std::cref(kind)),
      .run_on_all = std::bind_front(ListInAllRacks, std::cref(kind)),
  };
  if (kind.noun == "vpod") command.formats = {"yaml"};
  const auto request = NewMessage("List" + kind.plural + "Request");
  for (const Parameter& filter : kind.filters) {
    command.options.push_back({.name = filter.word,
                               .value = "VALUE",
                               .help = filter.help,
                               .repeated = filter.field == "labels",
                               .choices = EnumWords(*request, filter.field),
                               .offer = filter.offer});
  }
  if (kind.noun == "link") AddWorstLinksOptions(command);
  return command;
}

std::vector<Command> ObjectCommands() {
  std::vector<Command> commands;
  for (const ObjectKind& kind : ObjectKinds()) {
    commands.push_back({.words = kind.noun, .help = kind.help, .aliases = kind.aliases});
    commands.push_back(DeclareList(kind));
    if (kind.key.empty()) continue;
    commands.push_back({.words = kind.noun + " show",
                        .help = "Show all about one",
                        .options = {KeyOption(kind)},
                        .examples = {fmt::format("{} show {}", kind.noun, kind.example_key)},
                        .run = std::bind_front(Show, std::cref(kind))});
  }
  return commands;
}

const Family object_family(ObjectCommands);

}  // namespace
}  // namespace ualink::ctl
