// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/doctor.h"

#include "common/base/text.h"
#include "daemon/manager/doctor/checks/checks.h"
#include "daemon/manager/doctor/wording.h"

namespace ualink::doctor {
namespace {

constexpr size_t kMostDeviceNotes = 16;

void AddCoverageNotes(DiagnosisContext& context) {
  size_t in_maintenance = 0, unprobed = 0;
  for (LinkIndex link = 0; link < context.graph.links().size(); ++link) {
    const LinkReading& measurement = context.measurements[link];
    in_maintenance += context.graph.link(link).in_maintenance;
    unprobed += !context.Ignores(link) && measurement.probes_from.sent == 0 &&
                measurement.probes_to.sent == 0;
  }
  if (in_maintenance > 0) {
    context.notes.push_back(
        fmt::format("not examined: {} drained or shut down", Counted(in_maintenance, "link")));
  }
  if (unprobed > 0) {
    context.notes.push_back(
        fmt::format("not probed: {}; probes go round vpods of two or more in time, and ualctl "
                    "accept tests free links",
                    Counted(unprobed, "link")));
  }
  if (context.causes.size() > kMaxFindings) {
    context.notes.push_back(fmt::format(
        "not shown: {}", Counted(context.causes.size() - kMaxFindings, "smaller finding")));
  }
}

}  // namespace

Reports GatherReports(const Snapshot& snapshot, const LinkWindow& window, const HealthTable& health,
                      Time now) {
  Reports reports{.snapshot = snapshot,
                  .signals = GatherSignals(snapshot, health, now),
                  .inventory = health.inventory(),
                  .now = now};
  size_t links = 0;
  for (const auto& [id, accelerator] : snapshot.accelerators) links += accelerator->links.size();
  reports.measurements.Reserve(links);
  for (const auto& [id, accelerator] : snapshot.accelerators) {
    for (size_t port = 0; port < accelerator->links.size(); ++port) {
      reports.measurements.Add(window.Read(id, port, now));
    }
  }
  return reports;
}

Diagnosis Diagnose(const Reports& reports) {
  const FaultGraph graph(reports.snapshot);
  DiagnosisContext context{graph,
                           reports.now,
                           reports.signals,
                           reports.inventory,
                           reports.measurements,
                           std::vector<bool>(graph.links().size())};
  for (const auto check : kChecks) check(context);
  context.notes.resize(std::min(context.notes.size(), kMostDeviceNotes));
  AddCoverageNotes(context);

  Diagnosis diagnosis{.findings = FormatFindings(context), .links = graph.links().size()};
  for (const std::string& note : context.notes) diagnosis.notes.push_back(Printable(note));
  return diagnosis;
}

}  // namespace ualink::doctor
