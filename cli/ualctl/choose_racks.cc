// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/choose_racks.h"

#include <cstdlib>

#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

constexpr char kLocalManager[] = "unix:/run/ualink/ualfmd.sock";

// --tls and --insecure go before what the context says, and UALCTL_TLS after it.
absl::StatusOr<Target> TargetOf(const RackContext& rack, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const tls::Transport transport,
                   tls::ChooseTransport({arguments.Given("--insecure"), arguments.Text("--tls")},
                                        rack.Transport(), "UALCTL_TLS"));
  Target target{rack.name, rack.managers, transport};
  for (const Address& manager : rack.managers) {
    const absl::Status allowed = CheckPlainTextAllowed(manager, transport.allows_tcp());
    if (!allowed.ok()) target.error.Update(absl::InvalidArgumentError(allowed.message()));
  }
  return target;
}

absl::StatusOr<Target> AtAddress(const std::string& text, const Arguments& arguments) {
  ASSIGN_OR_RETURN(std::vector<Address> managers, rpc::ParseAddressList(text));
  ASSIGN_OR_RETURN(Target target, TargetOf({.managers = std::move(managers)}, arguments));
  RETURN_IF_ERROR(target.error);
  return target;
}

absl::StatusOr<Target> Named(const Contexts& contexts, const std::string& name,
                             const Arguments& arguments) {
  const RackContext* rack = contexts.Find(name);
  if (rack == nullptr) return NoSuchContext(name);
  return TargetOf(*rack, arguments);
}

absl::StatusOr<Target> ChooseOneRack(const Arguments& arguments) {
  if (arguments.Given("--server")) return AtAddress(arguments.Text("--server"), arguments);
  if (arguments.Given("--context")) {
    ASSIGN_OR_RETURN(const Contexts contexts, ReadContexts());
    return Named(contexts, arguments.Text("--context"), arguments);
  }
  if (const std::string server = Environment("UALCTL_SERVER"); !server.empty()) {
    return AtAddress(server, arguments);
  }
  const absl::StatusOr<Contexts> contexts = ReadContexts();
  if (!contexts.ok()) return Target{.error = contexts.status()};
  if (contexts->current.empty()) return AtAddress(kLocalManager, arguments);
  const absl::StatusOr<Target> current = Named(*contexts, contexts->current, arguments);
  return current.value_or(Target{.context = contexts->current, .error = current.status()});
}

}  // namespace

std::string Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

std::filesystem::path ContextsPath() {
  if (std::string path = Environment("UALCTL_CONFIG"); !path.empty()) return path;
  std::string base = Environment("XDG_CONFIG_HOME");
  if (base.empty() && !Environment("HOME").empty()) base = Environment("HOME") + "/.config";
  return base.empty() ? "" : base + "/ualink/contexts.yaml";
}

absl::StatusOr<Contexts> ReadContexts() {
  std::error_code error;
  if (exists(ContextsPath(), error)) return LoadContexts(ContextsPath());
  // After su, HOME may be another user's. But a file that was named may have a current context.
  return error && !Environment("UALCTL_CONFIG").empty() ? LoadContexts(ContextsPath()) : Contexts();
}

absl::Status NoSuchContext(const std::string& name) {
  return absl::NotFoundError(
      fmt::format("context {}: {} has none of that name; see ualctl context list", Quoted(name),
                  Quoted(ContextsPath().string())));
}

absl::StatusOr<std::vector<Target>> ChooseRacks(const Arguments& arguments) {
  std::vector<std::string> given;
  for (const char* name : {"--server", "--context", "--all-contexts"}) {
    if (arguments.Given(name)) given.emplace_back(name);
  }
  if (given.size() > 1) {
    return absl::InvalidArgumentError(
        fmt::format("{} and {} contradict each other; give one", given[0], given[1]));
  }
  std::vector<Target> racks;
  if (!arguments.Given("--all-contexts")) {
    ASSIGN_OR_RETURN(racks.emplace_back(), ChooseOneRack(arguments));
    return racks;
  }
  ASSIGN_OR_RETURN(const Contexts contexts, ReadContexts());
  for (const RackContext& rack : contexts.racks) {
    ASSIGN_OR_RETURN(racks.emplace_back(), TargetOf(rack, arguments));
  }
  if (!racks.empty()) return racks;
  return absl::NotFoundError(
      fmt::format("--all-contexts: {} has no context; add each rack with ualctl context add",
                  Quoted(ContextsPath().string())));
}

}  // namespace ualink::ctl
