// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/command.h"

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "cli/ualctl/arguments.h"
#include "cli/ualctl/pki/options.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/ids.h"
#include "common/net/tls/authority.h"
#include "common/net/tls/certificates.h"

namespace ualink::ctl {
namespace {

using tls::Authority;
using tls::Issued;
using tls::Role;

absl::StatusOr<tls::Identity> ReadIdentity(const Arguments& arguments) {
  tls::Identity identity{*tls::RoleNamed(arguments.Text("ROLE")), arguments.Text("NAME")};
  if (!IsValidName(identity.name)) return BadArgument("name", identity.name, kNameRule);
  ASSIGN_OR_RETURN(identity.domain, ReadDomain(arguments));
  if (arguments.Given("--slot") != (identity.role == Role::kNode)) {
    return absl::InvalidArgumentError(
        "--slot is for a node's certificate, which needs it: the slot of its ualnoded.yaml");
  }
  if (arguments.Given("--host") !=
      (identity.role == Role::kManager || identity.role == Role::kSwitch)) {
    return absl::InvalidArgumentError(
        "--host is for a manager's or a switch's certificate, which needs it: each address or "
        "name at which it is dialled");
  }
  if (identity.role != Role::kNode) return identity;
  ASSIGN_OR_RETURN(const uint32_t slot, arguments.Number("--slot", 0));
  if (slot >= kMaxAccelerators) {
    return BadArgument("--slot", arguments.Text("--slot"),
                       fmt::format("give at most {}", kMaxAccelerators - 1));
  }
  identity.slot = static_cast<uint16_t>(slot);
  return identity;
}

Result Init(Context& context) {
  const std::string directory = DirectoryOf(context.arguments);
  RETURN_IF_ERROR(Authority::Create(directory).status());
  context.printer.PrintOutcome(
      {{"ca", directory}},
      fmt::format("made a CA in {}; keep a copy of it, and its ca.key secret", directory));
  return Exit::kDone;
}

Result Issue(Context& context) {
  const Arguments& arguments = context.arguments;
  ASSIGN_OR_RETURN(const tls::Identity identity, ReadIdentity(arguments));
  ASSIGN_OR_RETURN(const int days, ReadDays(arguments));
  std::vector<std::string> hosts;
  for (const std::string& list : arguments.Texts("--host")) {
    for (const absl::string_view host : absl::StrSplit(list, ',')) {
      hosts.emplace_back(absl::StripAsciiWhitespace(host));
    }
  }
  const std::string out = arguments.Given("--out") ? arguments.Text("--out") : identity.name;
  ASSIGN_OR_RETURN(const auto authority, Authority::Open(DirectoryOf(arguments)));
  ASSIGN_OR_RETURN(const Issued issued,
                   authority->Issue(identity, hosts, days > 0 ? days : tls::kDefaultDays, out));
  const std::string& domain = issued.identity.domain;
  context.printer.PrintOutcome(
      IssuedRecord(issued),
      fmt::format("issued a certificate to {} in {}{}; it expires at {}", tls::Describe(identity),
                  out, domain.empty() ? "" : ", good only in domain " + domain,
                  tls::FormatUtc(issued.expires)));
  return Exit::kDone;
}

Result List(Context& context) {
  static const Column columns[] = {
      {"ROLE", "role"},    {"NAME", "name"},
      {"SLOT", "slot"},    {.heading = "DOMAIN", .field = "domain", .only_if_used = true},
      {"STATE", "state"},  {"EXPIRES", "expires"},
      {"SERIAL", "serial"}};
  ASSIGN_OR_RETURN(const auto authority, Authority::Open(DirectoryOf(context.arguments)));
  ASSIGN_OR_RETURN(const std::vector<Issued> all, authority->List());
  Printer::List list{columns};
  for (const Issued& issued : all) context.printer.Add(list, IssuedRecord(issued));
  context.printer.PrintList(std::move(list));
  return Exit::kDone;
}

std::vector<Command> PkiCommands() {
  const Option ca = CaOption();
  return {
      {.words = "pki", .help = "A small CA for the racks' certificates"},
      {.words = "pki init",
       .help = "Make a CA",
       .options = {ca},
       .examples = {"pki init"},
       .run = Init},
      {.words = "pki issue",
       .help = "Make a key and its certificate",
       .options = {RoleOption(),
                   HolderOption(),
                   {"--domain", "NAME", "It is good only in this rack (default: in all)"},
                   {"--slot", "N", "A node's position in the rack"},
                   {.name = "--host",
                    .value = "HOST",
                    .help = "Where a manager or a switch is dialled",
                    .repeated = true},
                   {"--days", "N",
                    fmt::format("How long it lasts (default {})", tls::kDefaultDays)},
                   {.name = "--out",
                    .value = "DIR",
                    .help = "Gets the files (default ./NAME)",
                    .offer = Offer::kFiles},
                   ca},
       .examples = {"pki issue node node3 --slot 3",
                    "pki issue tenant acme --domain rack1 --days 90",
                    "pki issue manager head --host 192.0.2.1 --out /etc/ualink/ualfmd"},
       .run = Issue},
      {.words = "pki list",
       .help = "List the certificates that were issued",
       .options = {ca},
       .examples = {"pki list"},
       .run = List},
  };
}

const Family pki_family(PkiCommands);

}  // namespace
}  // namespace ualink::ctl
