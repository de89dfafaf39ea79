// SPDX-License-Identifier: Apache-2.0
// Ports whose queues a switch has signalled. They are notes, since nothing is broken.
#include <algorithm>

#include "daemon/manager/doctor/analysis/phrases.h"
#include "daemon/manager/doctor/checks/checks.h"

namespace ualink::doctor {
namespace {

// A busy rack can have thousands.
constexpr size_t kMostCongestedAccelerators = 8;

struct Congestion {
  AcceleratorId accelerator;
  uint32_t deepest_kib = 0;
  std::vector<std::string> ports;
};

Congestion CongestionOf(const DiagnosisContext& context, const GraphPart& accelerator) {
  Congestion congestion = {context.graph.link(accelerator.links.front()).accelerator->id};
  for (const LinkIndex link : accelerator.links) {
    const uint32_t kib = context.measurements[link].congested_kib;
    if (kib == 0 || context.graph.SwitchOf(link) == nullptr) continue;
    congestion.deepest_kib = std::max(congestion.deepest_kib, kib);
    congestion.ports.push_back(context.graph.DescribeEnd(link, LinkSide::kSwitch));
  }
  return congestion;
}

}  // namespace

void NoteCongestedPorts(DiagnosisContext& context) {
  std::vector<Congestion> found;
  for (const GraphPart& part : context.graph.parts()) {
    if (part.level != Level::kAccelerator) continue;
    Congestion congestion = CongestionOf(context, part);
    if (!congestion.ports.empty()) found.push_back(std::move(congestion));
  }
  std::ranges::stable_sort(found, std::greater(), &Congestion::deepest_kib);

  const size_t named = std::min(found.size(), kMostCongestedAccelerators);
  for (const Congestion& one : std::span(found).first(named)) {
    context.notes.push_back(fmt::format(
        "{} {} congested, with up to {} KiB waiting for accelerator {}", JoinWords(one.ports),
        one.ports.size() == 1 ? "is" : "are", one.deepest_kib, one.accelerator));
  }
  if (found.size() > named) {
    context.notes.push_back(fmt::format(
        "ports to {} more of the accelerators are congested, with queues no longer than those",
        found.size() - named));
  }
}

}  // namespace ualink::doctor
