// SPDX-License-Identifier: Apache-2.0
#include <nlohmann/json.hpp>

#include "cli/ualctl/all_racks.h"
#include "cli/ualctl/messages.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "ualink/doctor/v1/doctor.pb.h"

namespace ualink::ctl {
namespace {

void PrintForPeople(const doctor::v1::DiagnoseResponse& diagnosis, Context& context) {
  for (const doctor::v1::Finding& finding : diagnosis.findings()) {
    std::vector<Row> rows;
    for (const std::string& line : finding.evidence()) {
      rows.push_back({{rows.empty() ? "  evidence" : ""}, {line}});
    }
    rows.push_back({{"  runbook"}, {finding.kind()}});
    context.out << Printable(finding.summary()) << '\n'
                << LayOutFields(std::move(rows), context.terminal) << '\n';
  }
  if (diagnosis.findings().empty()) {
    context.out << fmt::format("no findings in {} links\n", diagnosis.links());
  }
  for (const std::string& note : diagnosis.notes()) context.out << Printable(note) << '\n';
}

Result Doctor(Context& context) {
  doctor::v1::DiagnoseResponse diagnosis;
  RETURN_IF_ERROR(context.client.Call(doctor::v1::DiagnoseRequest(), diagnosis));
  if (context.format == "json") {
    Printer::List list;
    for (const auto& finding : diagnosis.findings()) context.printer.Add(list, ToRecord(finding));
    context.printer.PrintList(std::move(list));
  } else {
    PrintForPeople(diagnosis, context);
  }
  return diagnosis.findings().empty() ? Exit::kDone : Exit::kFailed;
}

std::vector<Command> DoctorCommands() {
  return {{.words = "doctor",
           .help = "Name the broken parts; exit 1 if there are any",
           .examples = {"doctor", "doctor -o json"},
           .run = Doctor,
           .run_on_all = Joined(Doctor)}};
}

const Family doctor_family(DoctorCommands);

}  // namespace
}  // namespace ualink::ctl
