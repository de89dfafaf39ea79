// SPDX-License-Identifier: Apache-2.0
#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "cli/ualctl/all_racks.h"
#include "cli/ualctl/change.h"
#include "cli/ualctl/messages.h"
#include "cli/ualctl/pki/options.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/host_list.h"
#include "common/net/tls/certificates.h"
#include "ualink/pki/v1/pki.pb.h"

namespace ualink::ctl {
namespace {

absl::StatusOr<pki::v1::PublishRevocationsResponse> SendLists(Client& client,
                                                              const std::string& lists) {
  pki::v1::PublishRevocationsRequest request;
  request.set_lists(lists);
  pki::v1::PublishRevocationsResponse response;
  client.RefuseStale();
  const absl::Status sent = client.Call(request, response);
  // The list is at fault, and not the command line.
  if (absl::IsInvalidArgument(sent)) return absl::FailedPreconditionError(sent.message());
  RETURN_IF_ERROR(sent);
  return response;
}

// For --all-contexts. Each rack's item starts with the fields of `shared`.
Result SendListsToAll(Context& context, const std::string& lists, const Record& shared) {
  static const Column columns[] = {{"DOMAIN", "domain"}, {"REFUSES", "revoked_certificates"}};
  return JoinLists(context, [&](Context& rack) -> Result {
    ASSIGN_OR_RETURN(const auto response, SendLists(rack.client, lists));
    Record record = shared;
    record.update(ToRecord(response));
    rack.printer.PrintItem(columns, record);
    return Exit::kDone;
  });
}

// Racks name their devices alike, so a device's name may mean several. A person's means one.
absl::Status CheckOneHolder(const std::vector<tls::Issued>& chosen) {
  const tls::Identity& holder = chosen.front().identity;
  if (holder.role < tls::Role::kNode) return absl::OkStatus();
  std::set<std::string> domains;
  for (const tls::Issued& one : chosen) domains.insert(one.identity.domain);
  domains.erase("");
  if (domains.size() <= 1) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("there is a {} {} in each of {}; say which with --domain",
                  tls::NameOf(holder.role), Quoted(holder.name), fmt::join(domains, ", ")));
}

struct Revocation {
  std::vector<std::string> serials;
  std::string sentence;
  std::string lists;
  std::set<std::string> domains;  // Those of the CA's racks in which the certificates were good.
};

// The CA is locked only for this, and not while a manager is waited for.
absl::StatusOr<Revocation> RevokeAtCa(const Arguments& arguments) {
  const std::string directory = DirectoryOf(arguments);
  const tls::Identity holder{*tls::RoleNamed(arguments.Text("ROLE")), arguments.Text("NAME")};
  ASSIGN_OR_RETURN(const std::string domain, ReadDomain(arguments));
  const std::string serial =
      absl::StrReplaceAll(absl::AsciiStrToUpper(arguments.Text("--serial")), {{":", ""}});
  ASSIGN_OR_RETURN(const auto authority, tls::Authority::Open(directory));
  ASSIGN_OR_RETURN(const std::vector<tls::Issued> all, authority->List());
  std::vector<tls::Issued> chosen;
  bool stays_good = false;
  for (const tls::Issued& one : all) {
    if (one.identity.role != holder.role || one.identity.name != holder.name) continue;
    if (arguments.Given("--serial") && one.serial != serial) continue;
    if (domain.empty() || one.identity.domain == domain) {
      chosen.push_back(one);
    } else {
      stays_good |= one.identity.domain.empty() && !one.revoked && one.expires > absl::Now();
    }
  }
  if (chosen.empty()) {
    return absl::NotFoundError(
        fmt::format("{} has no {}certificate from {}; see ualctl pki list", tls::Describe(holder),
                    serial.empty() && domain.empty() ? "" : "such ", directory));
  }
  RETURN_IF_ERROR(CheckOneHolder(chosen));
  Revocation done;
  for (const tls::Issued& one : chosen) {
    if (!one.revoked) done.serials.push_back(one.serial);
  }
  for (const tls::Issued& one : all) {
    const std::string& place = one.identity.domain;
    const auto was_good = [&](const tls::Issued& gone) { return gone.identity.GoodIn(place); };
    if (!place.empty() && std::ranges::any_of(chosen, was_good)) done.domains.insert(place);
  }
  RETURN_IF_ERROR(authority->Revoke(done.serials));
  done.lists = authority->Revocations();
  done.sentence = fmt::format("revoked {} of {} for {}{}", done.serials.size(), chosen.size(),
                              tls::Describe(holder),
                              stays_good ? ", but not one that is good in every domain" : "");
  return done;
}

std::string SayWhereInForce(const std::string& reached, std::set<std::string> domains) {
  domains.erase(reached);
  if (domains.empty()) return "; it is in force in domain " + reached;
  return fmt::format("; it is in force in domain {}; for {}, run ualctl pki publish there", reached,
                     FoldNames({domains.begin(), domains.end()}));
}

Result Revoke(Context& context) {
  const Arguments& arguments = context.arguments;
  ASSIGN_OR_RETURN(const Revocation done, RevokeAtCa(arguments));
  Record record = {{"revoked", done.serials}, {"crl", DirectoryOf(arguments) + "/ca.crl"}};
  if (arguments.Given("--all-contexts")) {
    if (context.format != "json") context.printer.PrintOutcome(record, done.sentence);
    return SendListsToAll(context, done.lists, record);
  }
  const auto sent = SendLists(context.client, done.lists);
  record["published"] = sent.ok();
  context.printer.PrintOutcome(
      record, done.sentence + (sent.ok() ? SayWhereInForce(sent->domain(), done.domains) : ""));
  if (sent.ok()) return Exit::kDone;
  const absl::Status pending =
      Annotate(sent.status(), "it is not in force until ualctl pki publish succeeds");
  // A CA is often kept where no manager can be reached.
  if (arguments.Given("--server") || !context.client.target().context.empty()) return pending;
  std::cerr << Printable(fmt::format("ualctl: {}", pending)) + '\n';
  return Exit::kDone;
}

Result Publish(Context& context) {
  const Arguments& arguments = context.arguments;
  if (arguments.Given("FILE") && arguments.Given("--ca")) {
    return absl::InvalidArgumentError("FILE and --ca both name a list; give one");
  }
  const std::string path =
      arguments.Given("FILE") ? arguments.Text("FILE") : DirectoryOf(arguments) + "/ca.crl";
  // Read and written again, so that nothing else in the file leaves this machine.
  ASSIGN_OR_RETURN(const tls::RevocationLists lists, tls::ReadRevocations(path));
  if (arguments.Given("--all-contexts"))
    return SendListsToAll(context, tls::ToPem(lists), Record::object());
  ASSIGN_OR_RETURN(const auto response, SendLists(context.client, tls::ToPem(lists)));
  context.printer.PrintOutcome(
      ToRecord(response), fmt::format("domain {} refuses {}", response.domain(),
                                      Counted(response.revoked_certificates(), "certificate")));
  return Exit::kDone;
}

std::vector<Command> RevokeCommands() {
  return {
      {.words = "pki revoke",
       .help = "Revoke a holder's, and tell the manager",
       .options = {RoleOption(),
                   HolderOption(),
                   {"--domain", "NAME", "Only those that name this rack"},
                   {"--serial", "HEX", "Only this one"},
                   CaOption()},
       .examples = {"pki revoke tenant acme", "pki revoke node node3 --domain rack1",
                    "pki revoke admin alice --all-contexts"},
       .run = Revoke,
       .run_on_all = Revoke},
      {.words = "pki publish",
       .help = "Give the manager the list of the revoked",
       .options = {{.name = "FILE",
                    .help = "Another CA's list, as PEM (default: the CA's ca.crl)",
                    .optional = true,
                    .offer = Offer::kFiles},
                   CaOption()},
       .examples = {"pki publish", "pki publish --all-contexts", "pki publish example.crl"},
       .run = Publish,
       .run_on_all = Publish},
  };
}

const Family revoke_family(RevokeCommands);

}  // namespace
}  // namespace ualink::ctl
