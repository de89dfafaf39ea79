// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/discovery/findings.h"

#include <fmt/format.h>

#include <algorithm>

#include "daemon/fabric/discovery/links.h"
#include "daemon/fabric/model/conventions.h"

namespace ualink {
namespace {

// Names the vPods on the finding's links, and its parts. The far ends of a whole node, switch or
// tray are not to blame, and so are left out.
Event FindingEvent(const Model& model, const FindingRecord& finding) {
  std::set<std::string> vpods, nodes, switches, trays;
  std::set<AcceleratorId> accelerators;
  for (const auto& [kind, name] : finding.parts) {
    if (kind == "node") nodes.insert(name);
    if (kind == "switch") switches.insert(name);
    if (kind == "tray") trays.insert(name);
  }
  const bool of_nodes = !nodes.empty();
  Event event{.finding = finding.kind, .part = finding.part};
  for (const Port* port : PortsOfLinks(model, finding.links)) {
    const Accelerator& accelerator = *port->accelerator;
    if (accelerator.vpod) vpods.insert(accelerator.vpod->record->name);
    if (port->far && !of_nodes) {
      switches.insert(port->far->owner->record->name);
      trays.insert(TrayName(port->far->owner->position.tray));
    }
    if (finding.IsAboutSwitches()) continue;
    accelerators.insert(accelerator.id);
    nodes.insert(accelerator.node->record->name);
    if (of_nodes || event.links.size() == kMaxLinksNamed) continue;
    event.links.push_back(fmt::format("{}/{}", accelerator.id, port->place().port));
  }
  event.vpods.assign(vpods.begin(), vpods.end());
  event.accelerators.assign(accelerators.begin(), accelerators.end());
  event.nodes.assign(nodes.begin(), nodes.end());
  event.switches.assign(switches.begin(), switches.end());
  event.trays.assign(trays.begin(), trays.end());
  return event;
}

void ReportFinding(Model& model, const FindingRecord& finding, EventKind kind, std::string text) {
  Event event = FindingEvent(model, finding);
  event.kind = kind;
  event.bad = kind == EventKind::kFindingOpened || kind == EventKind::kLinksTakenOut;
  event.text = std::move(text);
  model.Report(std::move(event));
}

// Either may be null.
void ReportTransition(Model& model, const FindingRecord* before, const FindingRecord* after) {
  if (!before) {
    ReportFinding(model, *after, EventKind::kFindingOpened,
                  fmt::format("{}; {}", after->Text(), after->next_step));
  }
  const bool was_out = before && before->out_of_use;
  const bool is_out = after && after->out_of_use;
  if (is_out && !was_out) {
    ReportFinding(
        model, *after, EventKind::kLinksTakenOut,
        fmt::format("traffic keeps off {} until it proves sound, unless there is no other path",
                    after->subject));
  }
  if (was_out && !is_out) {
    ReportFinding(model, *before, EventKind::kLinksTakenBack,
                  fmt::format("traffic may use {} again", before->subject));
  }
  if (!after) {
    const auto age = std::chrono::floor<std::chrono::seconds>(
        std::max(model.WallTime() - before->since, Duration(0)));
    ReportFinding(model, *before, EventKind::kFindingClosed,
                  fmt::format("no longer found, after {} s: {}", age.count(), before->Text()));
  }
}

}  // namespace

void ApplyFindings(Model& model, const FindingChanges& changes) {
  for (const auto& [key, change] : changes) {
    const std::shared_ptr<const FindingRecord> before =
        model.findings.contains(key) ? model.findings.at(key) : nullptr;
    if (!before && !change) continue;
    std::shared_ptr<FindingRecord> after;
    if (change) {
      after = std::make_shared<FindingRecord>(*change);
      after->since = before ? before->since : model.WallTime();
      after->out_of_use &= !model.settings.observe_only;
      model.findings[key] = after;
    } else {
      model.findings.erase(key);
    }
    ReportTransition(model, before.get(), after.get());
    for (const FindingRecord* finding :
         std::initializer_list<const FindingRecord*>{before.get(), after.get()}) {
      if (!finding) continue;
      for (const Port* port : PortsOfLinks(model, finding->links)) model.Touch(*port->accelerator);
    }
    model.MarkFindingUnsaved(key);
    model.TouchFabric();
  }
}

void MarkFaults(Model& model, Accelerator& accelerator) {
  if (model.findings.empty() && accelerator.findings.empty()) return;
  accelerator.findings.clear();
  const auto touch_switch = [&](const Port& port) {
    if (port.far && port.fault != LinkFault::kNone) model.TouchOnly(*port.far->owner);
  };
  for (Port& port : accelerator.ports) {
    touch_switch(port);
    port.fault = LinkFault::kNone;
    port.fault_is_proven = port.switch_at_fault = false;
  }
  for (const auto& [key, finding] : model.findings) {
    const auto links =
        std::ranges::equal_range(finding->links, accelerator.id.value(), {}, &PartId::major);
    if (!links.empty()) accelerator.findings.push_back(finding);
    for (const PartId link : links) {
      if (link.minor >= accelerator.ports.size() || finding->fault == LinkFault::kNone) continue;
      Port& port = accelerator.ports[link.minor];
      port.fault = std::max(port.fault, finding->fault);
      // Where paths cannot change under traffic, that would do more harm than the fault.
      port.fault_is_proven |= finding->out_of_use && accelerator.node->DrainsLive();
      port.switch_at_fault |= finding->IsAboutSwitches();
      touch_switch(port);
    }
  }
  for (Port& port : accelerator.ports) port.last_path &= port.fault_is_proven && accelerator.vpod;
}

}  // namespace ualink
