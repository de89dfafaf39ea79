// SPDX-License-Identifier: Apache-2.0
#include <google/protobuf/message.h>

#include <nlohmann/json.hpp>

#include "absl/strings/str_split.h"
#include "cli/ualctl/arguments.h"
#include "cli/ualctl/json_list.h"
#include "cli/ualctl/layout_file.h"
#include "cli/ualctl/link_history.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/objects.h"
#include "cli/ualctl/time_span.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "ualink/fabric/v1/fabric.pb.h"

namespace ualink::ctl {
namespace {

constexpr uint32_t kLargestPage = 10'000;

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
    events->set_page_size(kLargestPage);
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
  if (context.format == "json") {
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
