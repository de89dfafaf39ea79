// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/sonic/survey.h"

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/switches/sonic/reports.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::sonic {

SwitchReport ReportTooOld(const std::string& version) {
  SwitchIdentity identity = {
      .dialect = "sonic",
      .unusable = fmt::format("its gNMI server cannot stream SONiC's tables, so {} is too old; "
                              "upgrade it to 202411 or later",
                              version.empty() ? "its release" : Printable(version))};
  if (!version.empty()) identity.versions["software"] = Printable(version);
  return {.whole = true, .identity = std::move(identity)};
}

absl::StatusOr<switches::DialectSurvey> MakeSurvey(switches::Connection& connection) {
  using enum switches::Answer;
  using enum switches::PathSurvey::Reading;
  const Database database(connection);
  State state = {.version = database.ReadVersion()};
  const auto path_of = [](TableName name) {
    return fmt::format("/{}/localhost/{}", name.database, name.table);
  };
  switches::DialectSurvey survey;
  const absl::Status watched = switches::ReadUntilSync(
      connection, MakeWatch(kPorts), [](const gnmi::Notification&) { return absl::OkStatus(); });
  if (absl::IsUnimplemented(watched)) {
    survey.report = ReportTooOld(state.version);
    survey.link_changes.Set(kNo, "it refuses the subscription");
    survey.paths = {{path_of(kPorts), kRefused, false, std::string(watched.message())}};
    return survey;
  }
  RETURN_IF_ERROR(watched);
  RETURN_IF_ERROR(ReadAll(database, state));
  survey.report = WholeReport(state);
  for (const TableName name : {kPorts, kMetadata, kVlans, kMembers, kNeighbors, kSwitchSettings,
                               kInstalledFdb, kAsicVlans, kAsicMembers, kAsicPorts}) {
    ASSIGN_OR_RETURN(const Table table, database.Read(name));
    survey.paths.push_back({path_of(name), name == kPorts ? kOnChange : kPolled, !table.empty()});
  }
  survey.link_changes.Set(kYes, "seen at once");
  survey.vlans.Set(kYes, "one for each vPod, if the manager may write CONFIG_DB");
  survey.leavers.Set(kYes, "their ports leave every VLAN, and that is saved");
  survey.addresses.Set(kUnknown, "only a write shows whether the manager may write APPL_DB");
  return survey;
}

}  // namespace ualink::sonic
