// SPDX-License-Identifier: Apache-2.0
#include <algorithm>
#include <filesystem>
#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>

#include "absl/time/clock.h"
#include "cli/ualctl/pki/options.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::ctl {
namespace {

constexpr int kDueDays = 30;

struct Renewal {
  tls::Issued old;
  std::string directory;
};

absl::StatusOr<std::vector<Renewal>> FindInDirectories(const tls::Authority& authority,
                                                       const Arguments& arguments) {
  for (const char* name : {"--all", "--domain", "--out"}) {
    if (!arguments.Given(name)) continue;
    return absl::InvalidArgumentError(fmt::format(
        "{} is not for directories, which are renewed in place; give one or the other", name));
  }
  std::vector<Renewal> renewals;
  for (const std::string& directory : arguments.Texts("DIR")) {
    ASSIGN_OR_RETURN(const tls::Issued current, authority.CurrentCertificate(directory));
    if (current.revoked) {
      return absl::FailedPreconditionError(fmt::format(
          "{}: the certificate of {} was revoked; if it should have one, use ualctl pki issue",
          directory, tls::Describe(current.identity)));
    }
    renewals.push_back({current, directory});
  }
  return renewals;
}

// Each holder's last that is not revoked.
std::vector<tls::Issued> FindCurrent(std::vector<tls::Issued> all) {
  std::ranges::stable_sort(all, {}, &tls::Issued::begins);
  std::map<std::tuple<tls::Role, std::string, std::string>, tls::Issued> last;
  for (const tls::Issued& one : all) {
    if (one.revoked) continue;
    last[{one.identity.role, one.identity.name, one.identity.domain}] = one;
  }
  std::vector<tls::Issued> current;
  for (const auto& [holder, one] : last) current.push_back(one);
  return current;
}

// The holder's name, with as much more as tells it from the others: [DOMAIN/][ROLE-]NAME.
std::filesystem::path PlaceOf(const tls::Identity& holder, const std::vector<tls::Issued>& all) {
  std::set<std::string> domains;
  bool shares_name = false;
  for (const tls::Issued& one : all) {
    const tls::Identity& other = one.identity;
    if (!other.domain.empty() || other.name == holder.name) domains.insert(other.domain);
    shares_name |= other.name == holder.name && other.role != holder.role;
  }
  return std::filesystem::path(domains.size() > 1 ? holder.domain : "") /
         (shares_name ? fmt::format("{}-{}", tls::NameOf(holder.role), holder.name) : holder.name);
}

absl::StatusOr<std::vector<Renewal>> FindInRecords(const tls::Authority& authority,
                                                   const Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::string domain, ReadDomain(arguments));
  ASSIGN_OR_RETURN(const std::vector<tls::Issued> all, authority.List());
  std::vector<tls::Issued> current = FindCurrent(all);
  std::erase_if(current, [&](const tls::Issued& one) {
    return !domain.empty() && one.identity.domain != domain;
  });
  if (!domain.empty() && current.empty()) {
    return absl::NotFoundError(
        fmt::format("no certificate names the domain {}; see ualctl pki list", Quoted(domain)));
  }
  const absl::Duration notice = absl::Hours(24 * kDueDays);
  std::vector<Renewal> renewals;
  for (const tls::Issued& one : current) {
    const absl::Duration left = one.expires - absl::Now();
    // Whoever has done without one for so long has gone.
    if (left < -notice || (left > notice && !arguments.Given("--all"))) continue;
    renewals.push_back({one, arguments.Text("--out") / PlaceOf(one.identity, current)});
  }
  return renewals;
}

Result Renew(Context& context) {
  static const Column columns[] = {{"ROLE", "role"},
                                   {"NAME", "name"},
                                   {.heading = "DOMAIN", .field = "domain", .only_if_used = true},
                                   {"EXPIRES", "expires"},
                                   {"DIRECTORY", "directory"}};
  const Arguments& arguments = context.arguments;
  ASSIGN_OR_RETURN(const int days, ReadDays(arguments));
  ASSIGN_OR_RETURN(const auto authority, tls::Authority::Open(DirectoryOf(arguments)));
  ASSIGN_OR_RETURN(
      const std::vector<Renewal> renewals,
      (arguments.Given("DIR") ? FindInDirectories : FindInRecords)(*authority, arguments));
  if (renewals.empty() && context.format != "json") {
    context.out << fmt::format("no certificate expires within {} days; see ualctl pki list\n",
                               kDueDays);
    return Exit::kDone;
  }
  Printer::List list{columns};
  Exit exit = Exit::kDone;
  for (const auto& [old, directory] : renewals) {
    const absl::StatusOr<tls::Issued> issued =
        authority->Issue(old.identity, old.hosts, days > 0 ? days : old.days, directory);
    if (!issued.ok()) {
      std::cerr << Printable(fmt::format("ualctl: {} is not renewed: {}",
                                         tls::Describe(old.identity), issued.status())) +
                       '\n';
      exit = Exit::kFailed;
      continue;
    }
    Record record = IssuedRecord(*issued);
    record["directory"] = directory;
    context.printer.Add(list, record);
  }
  context.printer.PrintList(std::move(list));
  return exit;
}

std::vector<Command> RenewCommands() {
  return {{
      .words = "pki renew",
      .help = "Issue again those that expire within 30 days",
      .options = {{.name = "DIR",
                   .help = "Renew just the one in this directory, in place",
                   .repeated = true,
                   .optional = true,
                   .offer = Offer::kFiles},
                  {"--all", "", "Also those that last longer"},
                  {"--domain", "NAME", "Only those that name this rack"},
                  {"--days", "N", "How long they last (default: as long as before)"},
                  {.name = "--out",
                   .value = "DIR",
                   .help = "Gets a directory for each holder (default .)",
                   .offer = Offer::kFiles},
                  CaOption()},
      .examples = {"pki renew", "pki renew /etc/ualink/ualfmd",
                   "pki renew --all --domain rack1 --out tls"},
      .run = Renew,
  }};
}

const Family renew_family(RenewCommands);

}  // namespace
}  // namespace ualink::ctl
