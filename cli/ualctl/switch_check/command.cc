// SPDX-License-Identifier: Apache-2.0
//
// `ualctl switch check`, the one command that dials a switch and not the manager.
#include "cli/ualctl/command.h"

#include <future>
#include <nlohmann/json.hpp>

#include "cli/ualctl/arguments.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/base/version.h"
#include "common/net/rpc/channel.h"
#include "common/net/switches/survey.h"
#include "common/net/tls/credentials.h"

namespace ualink::ctl {
namespace {

using switches::Answer;

absl::StatusOr<switches::Access> ReadAccess(const Arguments& arguments) {
  using switches::Access;
  Access access = {.user = arguments.Text("--user"),
                   .password_file = arguments.Text("--password-file")};
  if (arguments.Given("--dialect")) {
    const bool sonic = arguments.Text("--dialect") == "sonic";
    access.dialect = sonic ? Access::Dialect::kSonic : Access::Dialect::kOpenConfig;
  }
  if (arguments.Text("--login") == "token") access.login = Access::Login::kToken;
  if (access.user.empty() && access.password_file.empty() && !arguments.Given("--login")) {
    return access;
  }
  if (access.user.empty() || access.password_file.empty()) {
    return absl::InvalidArgumentError("a login needs both --user and --password-file");
  }
  if (access.user != Printable(access.user)) {
    return BadArgument("--user", access.user, "gNMI cannot carry it; use printable ASCII");
  }
  RETURN_IF_ERROR(switches::ReadPassword(access.password_file).status());
  return access;
}

absl::Status ChooseCredentials(const Arguments& arguments, const Address& address) {
  ASSIGN_OR_RETURN(tls::Transport transport,
                   tls::ChooseTransport({arguments.Given("--insecure"), arguments.Text("--tls")},
                                        {}, "UALCTL_TLS"));
  const absl::Status allowed = CheckPlainTextAllowed(address, transport.allows_tcp());
  if (!allowed.ok()) return absl::InvalidArgumentError(allowed.message());
  if (!transport.tls) {
    if (!arguments.Given("--switch-ca")) return absl::OkStatus();
    return absl::InvalidArgumentError("--switch-ca needs a certificate of your own; give --tls");
  }
  transport.tls->switch_ca = arguments.Text("--switch-ca");
  ASSIGN_OR_RETURN(auto credentials, tls::Credentials::Load(*transport.tls, /*logs=*/false));
  rpc::SetClientCredentials(std::move(credentials));
  return absl::OkStatus();
}

absl::StatusOr<switches::Survey> SurveyWithin(absl::Duration timeout, const Address& address,
                                              const switches::Access& access) {
  const std::chrono::milliseconds time = absl::ToChronoMilliseconds(timeout);
  const auto connection =
      switches::Connection::To(address, {.probe_timeout = time, .request_timeout = time});
  auto surveying =
      std::async(std::launch::async, [&] { return switches::SurveySwitch(*connection, access); });
  const bool in_time = surveying.wait_for(time) == std::future_status::ready;
  if (!in_time) connection->Cancel();
  absl::StatusOr<switches::Survey> survey = surveying.get();
  if (survey.ok()) return survey;
  if (!in_time || absl::IsDeadlineExceeded(survey.status())) {
    return absl::DeadlineExceededError(
        fmt::format("switch {}: timed out; check the address, or raise --timeout", address.text));
  }
  const bool refused_login = absl::IsUnauthenticated(survey.status());
  return absl::UnavailableError(
      fmt::format("switch {}: {}{}", address.text, survey.status(),
                  refused_login ? "; check --user, --password-file, --login and --tls" : ""));
}

const char* WordFor(Answer answer) {
  if (answer == Answer::kUnknown) return "unknown";
  return answer == Answer::kYes ? "yes" : "no";
}

const char* WordFor(switches::PathSurvey::Reading reading) {
  constexpr const char* kWords[] = {"on_change", "sampled", "polled", "refused"};
  return kWords[static_cast<size_t>(reading)];
}

Record RecordOf(const switches::Survey& survey) {
  Record record = {{"ualctl_version", Version()},
                   {"usable", WordFor(survey.verdict.answer)},
                   {"detail", survey.verdict.detail},
                   {"dialect", survey.dialect},
                   {"software_version", survey.software_version},
                   {"gnmi_version", survey.gnmi_version},
                   {"encodings", survey.encodings},
                   {"abilities", Record::array()},
                   {"warnings", survey.warnings},
                   {"paths", Record::array()},
                   {"models", Record::array()}};
  for (const auto& [name, answer, detail] : survey.abilities) {
    record["abilities"].push_back(
        {{"name", name}, {"answer", WordFor(answer)}, {"detail", detail}});
  }
  for (const auto& [path, reading, has_values, refusal] : survey.paths) {
    record["paths"].push_back({{"path", path},
                               {"reading", WordFor(reading)},
                               {"has_values", has_values},
                               {"refusal", refusal}});
  }
  for (const auto& [name, version] : survey.models) {
    record["models"].push_back({{"name", name}, {"version", version}});
  }
  return record;
}

Row RowOf(const switches::Ability& ability, Tone of_no) {
  const std::string detail = ability.detail.empty() ? "" : ": " + ability.detail;
  return {{ability.name},
          {WordFor(ability.answer) + detail, ability.answer == Answer::kNo ? of_no : Tone::kPlain}};
}

std::vector<Row> RowsOf(const switches::Survey& survey) {
  std::vector<Row> rows = {RowOf(survey.verdict, Tone::kAlarm)};
  if (!survey.dialect.empty()) rows.push_back({{"dialect"}, {survey.dialect}});
  if (!survey.software_version.empty()) rows.push_back({{"software"}, {survey.software_version}});
  for (const switches::Ability& ability : survey.abilities) {
    rows.push_back(RowOf(ability, Tone::kWarning));
  }
  for (const std::string& warning : survey.warnings) {
    rows.push_back({{"warning"}, {warning, Tone::kWarning}});
  }
  rows.push_back({{"report"},
                  {"-o json adds each path and model, and leaves out names, addresses and serial "
                   "numbers; please send it to this project"}});
  return rows;
}

Result CheckSwitch(Context& context) {
  const absl::StatusOr<Address> address = ParseAddress(context.arguments.Text("ADDRESS"));
  if (!address.ok()) return absl::InvalidArgumentError(address.status().message());
  ASSIGN_OR_RETURN(const switches::Access access, ReadAccess(context.arguments));
  RETURN_IF_ERROR(ChooseCredentials(context.arguments, *address));
  ASSIGN_OR_RETURN(const switches::Survey survey,
                   SurveyWithin(context.client.timeout(), *address, access));
  if (context.format == "json") {
    context.printer.PrintOutcome(RecordOf(survey), "");
  } else {
    context.out << LayOutFields(RowsOf(survey), context.terminal);
  }
  if (survey.verdict.answer != Answer::kNo) return Exit::kDone;
  return absl::FailedPreconditionError(
      fmt::format("switch {}: {}", address->text, survey.verdict.detail));
}

std::vector<Command> SwitchCheckCommands() {
  return {{
      .words = "switch check",
      .help = "Read a gNMI target, and say what it is good for",
      .options = {{"ADDRESS", "", "Its gNMI server, as HOST:PORT or unix:PATH"},
                  {.name = "--switch-ca",
                   .value = "FILE",
                   .help = "Vouches for the switch's certificate",
                   .offer = Offer::kFiles},
                  {"--user", "NAME", "Log in as this user, who need only read"},
                  {.name = "--password-file",
                   .value = "FILE",
                   .help = "Has the user's password",
                   .offer = Offer::kFiles},
                  {.name = "--login",
                   .value = "HOW",
                   .help = "password (the default), or token for SONiC's",
                   .choices = {"password", "token"}},
                  {.name = "--dialect",
                   .value = "NAME",
                   .help = "openconfig or sonic (default: as it says)",
                   .choices = {"openconfig", "sonic"}}},
      .examples = {"switch check 192.0.2.11:6030 --tls admin --switch-ca switch.crt",
                   "-o json switch check 192.0.2.11:8080 --insecure"},
      .run = CheckSwitch,
      .default_timeout = absl::Seconds(120),
  }};
}

const Family switch_check_family(SwitchCheckCommands);

}  // namespace
}  // namespace ualink::ctl
