// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/command.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "cli/ualctl/arguments.h"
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

constexpr char kDefaultDirectory[] = "/var/lib/ualink-ca";

std::string DirectoryOf(const Arguments& arguments) {
  return arguments.Given("--ca") ? arguments.Text("--ca") : kDefaultDirectory;
}

Record IssuedRecord(const Issued& issued) {
  const std::optional<uint16_t>& slot = issued.identity.slot;
  return {{"role", std::string(tls::NameOf(issued.identity.role))},
          {"name", issued.identity.name},
          {"slot", slot ? Record(*slot) : Record()},
          {"serial", issued.serial},
          {"expires", tls::FormatUtc(issued.expires)},
          {"state", issued.revoked                 ? "revoked"
                    : issued.expires < absl::Now() ? "expired"
                                                   : "valid"}};
}

absl::StatusOr<tls::Identity> ReadIdentity(const Arguments& arguments) {
  tls::Identity identity{*tls::RoleNamed(arguments.Text("ROLE")), arguments.Text("NAME")};
  if (!IsValidName(identity.name)) return BadArgument("name", identity.name, kNameRule);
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
  ASSIGN_OR_RETURN(const uint32_t days, arguments.Number("--days", tls::kDefaultDays, 1));
  if (days > tls::kAuthorityDays) {
    return BadArgument("--days", arguments.Text("--days"),
                       fmt::format("give at most {}", tls::kAuthorityDays));
  }
  std::vector<std::string> hosts;
  for (const std::string& list : arguments.Texts("--host")) {
    for (const absl::string_view host : absl::StrSplit(list, ',')) {
      hosts.emplace_back(absl::StripAsciiWhitespace(host));
    }
  }
  const std::string out = arguments.Given("--out") ? arguments.Text("--out") : identity.name;
  ASSIGN_OR_RETURN(const auto authority, Authority::Open(DirectoryOf(arguments)));
  ASSIGN_OR_RETURN(const Issued issued,
                   authority->Issue(identity, hosts, static_cast<int>(days), out));
  context.printer.PrintOutcome(
      IssuedRecord(issued),
      fmt::format("issued a certificate to {} in {}; it expires at {}", tls::Describe(identity),
                  out, tls::FormatUtc(issued.expires)));
  return Exit::kDone;
}

Result Revoke(Context& context) {
  const Arguments& arguments = context.arguments;
  const std::string directory = DirectoryOf(arguments);
  const tls::Identity holder{*tls::RoleNamed(arguments.Text("ROLE")), arguments.Text("NAME")};
  const std::string serial =
      absl::StrReplaceAll(absl::AsciiStrToUpper(arguments.Text("--serial")), {{":", ""}});
  ASSIGN_OR_RETURN(const auto authority, Authority::Open(directory));
  ASSIGN_OR_RETURN(std::vector<Issued> chosen, authority->List());
  std::erase_if(chosen, [&](const Issued& one) {
    return one.identity.role != holder.role || one.identity.name != holder.name ||
           (arguments.Given("--serial") && one.serial != serial);
  });
  if (chosen.empty()) {
    return absl::NotFoundError(fmt::format("{} has no {}certificate from {}; see ualctl pki list",
                                           tls::Describe(holder), serial.empty() ? "" : "such ",
                                           directory));
  }
  std::vector<std::string> serials;
  for (const Issued& one : chosen) {
    if (!one.revoked) serials.push_back(one.serial);
  }
  RETURN_IF_ERROR(authority->Revoke(serials));
  context.printer.PrintOutcome(
      {{"revoked", serials}, {"crl", directory + "/ca.crl"}},
      fmt::format("revoked {} of {} for {}; now copy {}/ca.crl to every TLS directory",
                  serials.size(), chosen.size(), tls::Describe(holder), directory));
  return Exit::kDone;
}

Result List(Context& context) {
  static const Column columns[] = {{"ROLE", "role"},       {"NAME", "name"},
                                   {"SLOT", "slot"},       {"STATE", "state"},
                                   {"EXPIRES", "expires"}, {"SERIAL", "serial"}};
  ASSIGN_OR_RETURN(const auto authority, Authority::Open(DirectoryOf(context.arguments)));
  ASSIGN_OR_RETURN(const std::vector<Issued> all, authority->List());
  Printer::List list{columns};
  for (const Issued& issued : all) context.printer.Add(list, IssuedRecord(issued));
  context.printer.PrintList(std::move(list));
  return Exit::kDone;
}

std::vector<Command> PkiCommands() {
  const Option ca = {.name = "--ca",
                     .value = "DIR",
                     .help = fmt::format("The CA (default {})", kDefaultDirectory),
                     .offer = Offer::kFiles};
  const Option role = {
      .name = "ROLE",
      .help = "admin, viewer, tenant, node, manager or switch",
      .choices = std::vector<std::string>(tls::kRoleNames.begin(), tls::kRoleNames.end())};
  const Option name = {.name = "NAME", .help = "Of the person, tenant, node or daemon"};
  return {
      {.words = "pki", .help = "A small CA for the rack's certificates"},
      {.words = "pki init",
       .help = "Make a CA",
       .options = {ca},
       .examples = {"pki init"},
       .run = Init},
      {.words = "pki issue",
       .help = "Make or renew a key and its certificate",
       .options = {role,
                   name,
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
       .examples = {"pki issue node node3 --slot 3", "pki issue tenant acme --days 90",
                    "pki issue manager head --host 192.0.2.1 --out /etc/ualink/ualfmd"},
       .run = Issue},
      {.words = "pki revoke",
       .help = "Put a holder's certificates on the revocation list",
       .options = {role, name, {"--serial", "HEX", "Only this one"}, ca},
       .examples = {"pki revoke tenant acme"},
       .run = Revoke},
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
