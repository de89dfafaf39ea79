// SPDX-License-Identifier: Apache-2.0
// Nodes and switches that are kept out, do not answer, take no writes, or run another version.
#include <algorithm>
#include <cstring>

#include "common/base/text.h"
#include "daemon/fabric/model/conventions.h"
#include "daemon/manager/doctor/analysis/phrases.h"
#include "daemon/manager/doctor/analysis/tally.h"
#include "daemon/manager/doctor/checks/checks.h"

namespace ualink::doctor {
namespace {

struct Device {
  NamedPart part;
  const DeviceView* view;
  bool in_maintenance;
  std::vector<LinkIndex> links;
  std::optional<NamedPart> tray;
};

std::vector<Device> ListDevices(const FaultGraph& graph) {
  std::map<NamedPart, std::vector<LinkIndex>> links;
  for (PartIndex part = 0; part < graph.parts().size(); ++part) {
    const Level level = graph.part(part).level;
    if (level == Level::kNode || level == Level::kSwitch)
      links[graph.Name(part)] = graph.part(part).links;
  }
  std::vector<Device> devices;
  for (const auto& [slot, node] : graph.snapshot().nodes) {
    const NamedPart part{Level::kNode, node->name};
    devices.push_back({part, node.get(), node->drained || node->shut_down, links[part]});
  }
  for (const auto& [position, device] : graph.snapshot().switches) {
    const NamedPart part{Level::kSwitch, device->name};
    devices.push_back({part, device.get(), device->drained, links[part],
                       NamedPart{Level::kTray, TrayName(position.tray)}});
  }
  return devices;
}

NamedPart Domain(const FaultGraph& graph) {
  return {Level::kDomain, graph.snapshot().fabric.domain};
}

NamedPart PartOf(const DeviceCondition& condition) {
  return {condition.kind == DeviceKind::kNode ? Level::kNode : Level::kSwitch, condition.name};
}

void TakeExplanation(Cause& cause, const Explanation& why, const std::string& usual_step) {
  cause.evidence.push_back(why.cause);
  cause.next_step = why.next_step.empty() ? usual_step : why.next_step;
}

// By the name of the switch that they hear: links whose far end the manager has not confirmed.
using Unconfirmed = std::map<std::string, std::vector<LinkIndex>>;

Unconfirmed FindUnconfirmed(const DiagnosisContext& context) {
  Unconfirmed links;
  for (LinkIndex link = 0; link < context.graph.links().size(); ++link) {
    const LinkView& view = *context.graph.link(link).view;
    if (view.node_end.reported && !view.far_switch && !view.heard_switch.empty() &&
        !context.Ignores(link)) {
      links[view.heard_switch].push_back(link);
    }
  }
  return links;
}

void FindKeptOut(DiagnosisContext& context, const std::vector<Device>& devices,
                 Unconfirmed& unconfirmed) {
  for (const DeviceCondition& condition : context.graph.snapshot().kept_out) {
    const bool profile = condition.why.code == ConditionCode::kOtherProfile;
    Cause cause{.kind = profile ? Kind::kProfileMismatch : Kind::kKeptOut,
                .parts = {PartOf(condition)},
                .predicate = profile ? "has another profile, and is kept out" : "is kept out"};
    const auto known = std::ranges::find(devices, cause.parts.front(), &Device::part);
    if (known != devices.end() && !known->view->answers) {
      if (known->view->drained) continue;
      cause.links = known->links;
    }
    if (auto heard = unconfirmed.extract(condition.name)) {
      cause.links.insert(cause.links.end(), heard.mapped().begin(), heard.mapped().end());
    }
    TakeExplanation(cause, condition.why, "correct its configuration");
    if (profile) {
      cause.next_step = fmt::format("set its profile to {}, or replace it",
                                    context.graph.snapshot().fabric.profile);
    }
    context.causes.push_back(std::move(cause));
  }
}

// A switch that nodes hear or that is configured, and that the manager has never read.
void FindUnreadSwitches(DiagnosisContext& context, const std::vector<Device>& devices,
                        const Unconfirmed& unconfirmed) {
  const Snapshot& snapshot = context.graph.snapshot();
  const auto known = [&](const NamedPart& part) {
    return std::ranges::find(devices, part, &Device::part);
  };
  std::vector<DeviceCondition> addresses;
  std::ranges::copy_if(snapshot.unreachable, std::back_inserter(addresses),
                       [&](const auto& device) { return known(PartOf(device)) == devices.end(); });
  bool heard_any = false;
  for (const auto& [name, links] : unconfirmed) {
    const LinkView& example = *context.graph.link(links.front()).view;
    const auto device = known({Level::kSwitch, name});
    const bool admitted = device != devices.end();
    if (admitted && (!device->view->answers || device->in_maintenance)) continue;
    if (!context.IsOverdueForLldp(example)) continue;
    Cause cause{
        .kind = admitted ? Kind::kNoLldp : Kind::kAgentSilent,
        .parts = {{Level::kSwitch, name}},
        .links = links,
        .predicate = admitted ? "does not confirm its links" : "is heard but was never read",
        .evidence = {fmt::format("link {} {}", context.graph.Name(links.front()).name,
                                 example.detail)},
        .next_step = admitted ? "check its LLDP, and the cables' sending direction"
                              : "check its gNMI server, and management_prefixes"};
    heard_any |= !admitted;
    context.causes.push_back(std::move(cause));
  }
  if (heard_any) return;
  for (const DeviceCondition& address : addresses) {
    context.causes.push_back({.kind = Kind::kAgentSilent,
                              .parts = {PartOf(address)},
                              .predicate = "has never answered",
                              .evidence = {address.why.Text()},
                              .next_step = "check its power, its address and its gNMI server"});
  }
}

bool IsAccountedFor(const DiagnosisContext& context, const Device& device) {
  for (Kind kind : {Kind::kNodeDown, Kind::kSwitchDown, Kind::kTrayDown, Kind::kSilent,
                    Kind::kFlapping, Kind::kPowerCycling, Kind::kKeptOut, Kind::kProfileMismatch}) {
    if (context.HasFinding(kind, device.part) ||
        (device.tray && context.HasFinding(kind, *device.tray)))
      return true;
  }
  return false;
}

Cause SilentAgent(const DiagnosisContext& context, const Device& device) {
  Cause cause{.kind = Kind::kAgentSilent,
              .parts = {device.part},
              .links = device.links,
              .predicate = "does not answer the manager",
              .next_step = device.tray ? "check its gNMI server and its management port"
                                       : "check its ualnoded and its management port"};
  if (const std::optional<Time> last = device.view->last_contact) {
    const auto age = std::chrono::floor<std::chrono::seconds>(context.now - *last);
    cause.evidence.push_back(fmt::format("it last answered {} s ago", age.count()));
  }
  size_t up = 0;
  uint64_t frames = 0;
  for (LinkIndex link : device.links) {
    up += context.graph.link(link).view->state == LinkState::kUp;
    const LinkReading& measurement = context.measurements[link];
    frames += (device.tray ? measurement.node_end : measurement.switch_end).recent.rx_frames;
  }
  if (up > 0) cause.predicate += ", but its links are up";
  cause.evidence.push_back(
      up > 0 ? fmt::format("{} of {} links are up, and their far ends recently got {}", up,
                           device.links.size(), Counted(frames, "frame"))
             : "no far end tells whether it has power");
  return cause;
}

void FindSilentAgents(DiagnosisContext& context, const std::vector<Device>& devices) {
  const auto answers = [](const Device& device) { return device.view->answers; };
  std::vector<Cause> causes;
  size_t awaited = 0;
  for (const Device& device : devices) {
    if (device.view->answers || device.in_maintenance || IsAccountedFor(context, device)) continue;
    if (device.view->state == DeviceState::kUnreachable) {
      causes.push_back(SilentAgent(context, device));
    } else {
      ++awaited;
    }
  }
  if (awaited > 0) {
    context.notes.push_back(fmt::format("the manager has just started, and has yet to hear from {}",
                                        Counted(awaited, "device")));
  }
  if (devices.empty() || (causes.size() > 1 && std::ranges::none_of(devices, answers))) {
    Cause all{.kind = Kind::kManagementDown,
              .parts = {Domain(context.graph)},
              .predicate = "has no device that answers the manager",
              .evidence = {fmt::format("0 of {} nodes and switches answer", devices.size())},
              .next_step = "check the rack's power, the management network, and node_listen"};
    for (LinkIndex link = 0; link < context.graph.links().size(); ++link) all.links.push_back(link);
    causes = {all};
  }
  std::ranges::move(causes, std::back_inserter(context.causes));
}

void FindWriteFailures(DiagnosisContext& context, const std::vector<Device>& devices) {
  for (const Device& device : devices) {
    if (device.in_maintenance || device.view->state != DeviceState::kPending ||
        !device.view->answers) {
      continue;
    }
    const Explanation& why = device.view->condition->why;
    if (why.code == ConditionCode::kMisconfigured) {
      Cause cause{.kind = Kind::kDriverDisagrees,
                  .parts = {device.part},
                  .links = device.links,
                  .predicate = "has not put its configuration in force"};
      TakeExplanation(cause, why, "read its agent's log");
      context.causes.push_back(std::move(cause));
      continue;
    }
    if (!why.IsWriteFailure()) {
      context.notes.push_back(fmt::format("{} is pending: {}", device.part.name, why.Text()));
      continue;
    }
    const bool wedged = why.code == ConditionCode::kWriteOverdue;
    Cause cause{.kind = wedged ? Kind::kWedged : Kind::kRefusesWrites,
                .parts = {device.part},
                .links = device.links,
                .predicate = wedged ? "is connected, but confirms no write"
                                    : "refuses what the manager writes"};
    TakeExplanation(cause, why, "read its agent's log");
    context.causes.push_back(std::move(cause));
  }
}

void FindManagerFaults(DiagnosisContext& context) {
  if (const auto& warning = context.graph.snapshot().certificate_warning) {
    context.causes.push_back(
        {.kind = Kind::kCertificateExpiring,
         .parts = {Domain(context.graph)},
         .predicate = warning->summary,
         .evidence = warning->details,
         .next_step = "run ualctl pki renew, and give each holder its new files"});
  }
  if (const std::optional<Explanation>& why = context.graph.snapshot().store_warning) {
    Cause cause{.kind = Kind::kStoreFilling,
                .parts = {Domain(context.graph)},
                .predicate = "is running out of room for its state"};
    TakeExplanation(cause, *why, "make room in the store");
    context.causes.push_back(std::move(cause));
  }
  if (const std::optional<Explanation>& why = context.graph.snapshot().write_block) {
    Cause cause{.kind = Kind::kWritesHeld,
                .parts = {Domain(context.graph)},
                .predicate = "takes no changes, because the manager holds its writes"};
    TakeExplanation(cause, *why, "see ualctl status");
    context.causes.push_back(std::move(cause));
  }
}

// Orders "1.9" before "1.10", so that of two equally common versions the newer is the norm.
struct Version {
  std::string text;

  bool operator<(const Version& other) const {
    return strverscmp(text.c_str(), other.text.c_str()) < 0;
  }
};

void FindVersionMismatches(DiagnosisContext& context, const std::vector<Device>& devices,
                           Level level) {
  std::vector<const Device*> compared;
  std::map<std::string, Tally<Version>> components;
  for (const Device& device : devices) {
    if (device.part.level != level || !device.view->answers) continue;
    compared.push_back(&device);
    for (const auto& [component, version] : device.view->versions) {
      // What is installed and not yet loaded does not run.
      if (!component.ends_with("-installed")) components[component].Add({version});
    }
  }
  std::map<std::vector<std::string>, Cause> by_difference;
  for (const Device* device : compared) {
    std::vector<std::string> differences, evidence;
    for (const auto& [component, version] : device->view->versions) {
      const auto tally = components.find(component);
      if (tally == components.end() || device->in_maintenance) continue;
      const Version usual = tally->second.MostCommon();
      if (version == usual.text) continue;
      differences.push_back(fmt::format("{} {}", component, Quoted(version)));
      evidence.push_back(fmt::format("{} of {} have {} {}", tally->second.Votes(usual),
                                     tally->second.total(), component, Quoted(usual.text)));
    }
    if (differences.empty()) continue;
    Cause& cause =
        by_difference.try_emplace(differences, Cause{Kind::kFirmwareMismatch}).first->second;
    cause.parts.push_back(device->part);
    cause.links.insert(cause.links.end(), device->links.begin(), device->links.end());
    cause.predicate = fmt::format("{} {}, unlike the rest", cause.parts.size() > 1 ? "have" : "has",
                                  JoinWords(differences));
    cause.evidence = evidence;
    cause.next_step = "install one version everywhere, a drained part at a time";
  }
  for (auto& [differences, cause] : by_difference) context.causes.push_back(std::move(cause));
}

}  // namespace

void FindDeviceFaults(DiagnosisContext& context) {
  const std::vector<Device> devices = ListDevices(context.graph);
  Unconfirmed unconfirmed = FindUnconfirmed(context);
  FindKeptOut(context, devices, unconfirmed);
  FindUnreadSwitches(context, devices, unconfirmed);
  FindSilentAgents(context, devices);
  FindWriteFailures(context, devices);
  FindManagerFaults(context);
  FindVersionMismatches(context, devices, Level::kNode);
  FindVersionMismatches(context, devices, Level::kSwitch);
}

}  // namespace ualink::doctor
