// SPDX-License-Identifier: Apache-2.0
// Keeps the contexts file.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstring>
#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "cli/ualctl/arguments.h"
#include "cli/ualctl/choose_racks.h"
#include "common/base/replace_file.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"
#include "common/base/yaml_file.h"
#include "common/net/tls/credentials.h"

namespace ualink::ctl {
namespace {

Record ContextRecord(const RackContext& rack, const Contexts& contexts) {
  return {{"name", rack.name},
          {"current", rack.name == contexts.current},
          {"server", rpc::FormatAddressList(rack.managers)},
          {"tls", fmt::to_string(fmt::join(rack.tls, ","))},
          {"insecure", rack.insecure}};
}

// Reads the file, lets `edit` change it, and writes it back. Edits that run at once take turns.
absl::Status EditContexts(const std::function<absl::Status(Contexts&)>& edit) {
  namespace fs = std::filesystem;
  const fs::path path = ContextsPath();
  if (path.empty()) {
    return absl::FailedPreconditionError(
        "HOME is not set; name the contexts file in UALCTL_CONFIG");
  }
  const auto cannot_write = [&](std::string_view cause) {
    return absl::FailedPreconditionError(fmt::format(
        "{}: cannot write it: {}; name another file in UALCTL_CONFIG", path.string(), cause));
  };
  std::error_code error;
  const fs::path real = fs::weakly_canonical(fs::absolute(path, error), error);
  if (!error) fs::create_directories(real.parent_path(), error);
  if (error) return cannot_write(error.message());
  const UniqueFd lock(open(real.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!lock.valid() || flock(lock.get(), LOCK_EX) != 0) return cannot_write(std::strerror(errno));
  // It holds no secret, and a scheduler's user may have to read it.
  struct stat old = {};
  if (stat(real.c_str(), &old) != 0) old.st_mode = S_IFREG | 0644;
  if (!S_ISREG(old.st_mode)) return cannot_write("it is not a regular file");

  ASSIGN_OR_RETURN(Contexts contexts, ReadContexts());
  RETURN_IF_ERROR(edit(contexts));
  const std::string text = FormatContexts(contexts, path);
  if (contexts.racks.size() > kMaxContexts || text.size() > kMaxYamlFileBytes) {
    return cannot_write(
        fmt::format("it may have {} contexts and {} bytes", kMaxContexts, kMaxYamlFileBytes));
  }
  error = ReplaceFile(real, text, {.mode = old.st_mode & 0777, .owned_like_directory = true});
  return error ? cannot_write(error.message()) : absl::OkStatus();
}

// The global options have been checked by now, as for any command.
absl::StatusOr<RackContext> ReadNewContext(const Context& context) {
  const Arguments& arguments = context.arguments;
  const Target& target = context.racks.front();
  RackContext rack{.name = arguments.Text("NAME"),
                   .managers = target.managers,
                   .insecure = target.transport.insecure};
  if (!IsValidName(rack.name)) return BadArgument("context", rack.name, kNameRule);
  if (!arguments.Given("--server")) {
    return BadArgument("context", rack.name, "give its managers with --server ADDR");
  }
  if (target.transport.tls) {
    RETURN_IF_ERROR(tls::Credentials::Load(*target.transport.tls, /*logs=*/false).status());
    rack.tls = absl::StrSplit(
        arguments.Given("--tls") ? arguments.Text("--tls") : Environment("UALCTL_TLS"), ',');
    for (std::string& path : rack.tls) absl::StripAsciiWhitespace(&path);
  }
  std::error_code unused;
  RETURN_IF_ERROR(rack.ResolvePaths(std::filesystem::current_path(unused)));
  return rack;
}

Result AddContext(Context& context) {
  ASSIGN_OR_RETURN(const RackContext rack, ReadNewContext(context));
  Record record;
  RETURN_IF_ERROR(EditContexts([&](Contexts& contexts) {
    record = ContextRecord(rack, contexts);
    const auto old = std::ranges::find(contexts.racks, rack.name, &RackContext::name);
    if (old == contexts.racks.end()) {
      contexts.racks.push_back(rack);
    } else if (context.arguments.Given("--force") || ContextRecord(*old, contexts) == record) {
      *old = rack;
    } else {
      return absl::AlreadyExistsError(
          fmt::format("context {}: it exists, with other settings; replace it with --force",
                      Quoted(rack.name)));
    }
    return absl::OkStatus();
  }));
  context.printer.PrintOutcome(record, fmt::format("context {} is added", Quoted(rack.name)));
  return Exit::kDone;
}

void NoteIfServerIsSet() {
  if (Environment("UALCTL_SERVER").empty()) return;
  std::cerr << "ualctl: note: UALCTL_SERVER goes before the current context; unset it\n";
}

Result UseContext(Context& context) {
  const std::string name = context.arguments.Text("NAME");
  Record record;
  RETURN_IF_ERROR(EditContexts([&](Contexts& contexts) {
    const RackContext* rack = contexts.Find(name);
    if (rack == nullptr) return NoSuchContext(name);
    contexts.current = name;
    record = ContextRecord(*rack, contexts);
    return absl::OkStatus();
  }));
  context.printer.PrintOutcome(record, fmt::format("context {} is current", Quoted(name)));
  NoteIfServerIsSet();
  return Exit::kDone;
}

Result RemoveContext(Context& context) {
  const std::string name = context.arguments.Text("NAME");
  Record record;
  RETURN_IF_ERROR(EditContexts([&](Contexts& contexts) {
    const auto rack = std::ranges::find(contexts.racks, name, &RackContext::name);
    if (rack == contexts.racks.end()) return NoSuchContext(name);
    record = ContextRecord(*rack, contexts);
    contexts.racks.erase(rack);
    if (contexts.current == name) contexts.current.clear();
    return absl::OkStatus();
  }));
  context.printer.PrintOutcome(
      record,
      fmt::format(
          "context {} is removed{}", Quoted(name),
          record.at("current") == true ? "; commands now go to the manager on this machine" : ""));
  return Exit::kDone;
}

Result ListContexts(Context& context) {
  static const Column kColumns[] = {
      {"NAME", "name"}, {"CURRENT", "current"}, {"SERVER", "server"}, {"TLS", "tls"}};
  ASSIGN_OR_RETURN(const Contexts contexts, ReadContexts());
  Printer::List list{kColumns};
  for (const RackContext& rack : contexts.racks) {
    Record record = ContextRecord(rack, contexts);
    if (context.format != "json" && rack.insecure) record["tls"] = "insecure";
    context.printer.Add(list, record);
  }
  context.printer.PrintList(std::move(list));
  if (context.format != "json" && !contexts.current.empty()) NoteIfServerIsSet();
  return Exit::kDone;
}

std::vector<Command> ContextCommands() {
  const Option which = {.name = "NAME", .help = "Which one", .offer = Offer::kContexts};
  return {
      {.words = "context", .help = "Names for racks, for --context", .aliases = {"contexts"}},
      {"context add",
       "Give a name to --server, and --tls or --insecure",
       {{"NAME", "", "Up to 63 letters, digits, '-', '_' and '.'"},
        {"--force", "", "Replace one of that name"}},
       {"context add rack1 --server head1:9342,head2:9342 --tls alice",
        "context add here --server unix:/run/ualink/ualfmd.sock"},
       AddContext},
      {"context use",
       "Make one the rack that commands go to",
       {which},
       {"context use rack1"},
       UseContext},
      {"context list",
       "Those in UALCTL_CONFIG, or else in ~/.config/ualink",
       {},
       {"context list", "context list -o json"},
       ListContexts},
      {"context remove",
       "Forget one; its rack and certificate stay",
       {which},
       {"context remove rack1"},
       RemoveContext},
  };
}

const Family context_family(ContextCommands);

}  // namespace
}  // namespace ualink::ctl
