// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/doctor.h"

#include "common/base/text.h"
#include "daemon/manager/doctor/analysis/phrases.h"
#include "daemon/manager/doctor/checks/checks.h"
#include "daemon/manager/doctor/wording.h"

namespace ualink::doctor {
namespace {

constexpr size_t kMostDeviceNotes = 16;

void NoteBlindSpots(Examination& exam) {
  size_t excused = 0, unprobed = 0;
  for (LinkIndex link = 0; link < exam.graph.links().size(); ++link) {
    const LinkReading& measurement = exam.measurements[link];
    excused += exam.graph.link(link).excused;
    unprobed +=
        !exam.Ignores(link) && measurement.probes_from.sent == 0 && measurement.probes_to.sent == 0;
  }
  if (excused > 0) {
    exam.notes.push_back(
        fmt::format("not examined: {} drained or shut down", Counted(excused, "link")));
  }
  if (unprobed > 0) {
    exam.notes.push_back(
        fmt::format("not probed: {}; probes go round vpods of two or more in time, and ualctl "
                    "accept tests free links",
                    Counted(unprobed, "link")));
  }
  if (exam.causes.size() > kMaxFindings) {
    exam.notes.push_back(fmt::format(
        "not shown: {}", Counted(exam.causes.size() - kMaxFindings, "smaller finding")));
  }
}

}  // namespace

Reports Gather(const Snapshot& snapshot, const LinkWindow& window, Time now) {
  Reports reports{.snapshot = snapshot, .now = now};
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
  Examination exam{graph, reports.now, reports.measurements,
                   std::vector<bool>(graph.links().size())};
  for (const auto check : kChecks) check(exam);
  exam.notes.resize(std::min(exam.notes.size(), kMostDeviceNotes));
  NoteBlindSpots(exam);

  Diagnosis diagnosis{.findings = PutIntoWords(exam), .links = graph.links().size()};
  for (const std::string& note : exam.notes) diagnosis.notes.push_back(Printable(note));
  return diagnosis;
}

}  // namespace ualink::doctor
