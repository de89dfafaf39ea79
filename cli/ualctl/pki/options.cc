// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/pki/options.h"

#include <nlohmann/json.hpp>

#include "absl/time/clock.h"
#include "cli/ualctl/arguments.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/tls/certificates.h"

namespace ualink::ctl {
namespace {

constexpr char kDefaultDirectory[] = "/var/lib/ualink-ca";

}  // namespace

Option CaOption() {
  return {.name = "--ca",
          .value = "DIR",
          .help = fmt::format("The CA (default {})", kDefaultDirectory),
          .offer = Offer::kFiles};
}

Option RoleOption() {
  return {.name = "ROLE",
          .help = "admin, viewer, tenant, node, manager or switch",
          .choices = std::vector<std::string>(tls::kRoleNames.begin(), tls::kRoleNames.end())};
}

Option HolderOption() { return {.name = "NAME", .help = "Of the person, tenant, node or daemon"}; }

std::string DirectoryOf(const Arguments& arguments) {
  return arguments.Given("--ca") ? arguments.Text("--ca") : kDefaultDirectory;
}

absl::StatusOr<std::string> ReadDomain(const Arguments& arguments) {
  std::string domain = arguments.Text("--domain");
  if (domain.empty() || IsValidName(domain)) return domain;
  return BadArgument("--domain", domain, kNameRule);
}

absl::StatusOr<int> ReadDays(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const uint32_t days, arguments.Number("--days", 0, 1));
  if (days <= tls::kAuthorityDays) return static_cast<int>(days);
  return BadArgument("--days", arguments.Text("--days"),
                     fmt::format("give at most {}", tls::kAuthorityDays));
}

Record IssuedRecord(const tls::Issued& issued) {
  const std::optional<uint16_t>& slot = issued.identity.slot;
  return {{"role", std::string(tls::NameOf(issued.identity.role))},
          {"name", issued.identity.name},
          {"slot", slot ? Record(*slot) : Record()},
          {"domain", issued.identity.domain},
          {"serial", issued.serial},
          {"expires", tls::FormatUtc(issued.expires)},
          {"state", issued.revoked                 ? "revoked"
                    : issued.expires < absl::Now() ? "expired"
                                                   : "valid"}};
}

}  // namespace ualink::ctl
