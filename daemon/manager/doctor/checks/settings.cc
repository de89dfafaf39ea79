// SPDX-License-Identifier: Apache-2.0
// Ports whose MTU or speed differs from the others'.
#include <algorithm>

#include "daemon/manager/doctor/analysis/tally.h"
#include "daemon/manager/doctor/checks/checks.h"

namespace ualink::doctor {
namespace {

// Zero where the end does not tell.
using Setting = uint32_t (*)(const EndView&);

uint32_t MtuOf(const EndView& end) { return end.reported ? end.mtu : 0; }
uint32_t SpeedOf(const EndView& end) { return end.reported && end.carrier ? end.speed_mbps : 0; }

// Each side has its own norm: switches are often given room to spare.
struct Norm {
  uint32_t at_nodes;
  uint32_t at_switches;
};

Norm NormOf(const FaultGraph& graph, Setting setting) {
  Tally<uint32_t> nodes, switches;
  for (const GraphLink& link : graph.links()) {
    if (const uint32_t value = setting(link.view->node_end)) nodes.Add(value);
    if (const uint32_t value = setting(link.view->switch_end)) switches.Add(value);
  }
  return {nodes.MostCommon(), switches.MostCommon()};
}

std::vector<Suspect> FindMismatches(const DiagnosisContext& context, Setting setting, Norm norm) {
  Symptom symptom;
  for (LinkIndex index = 0; index < context.graph.links().size(); ++index) {
    const GraphLink& link = context.graph.link(index);
    const uint32_t near = setting(link.view->node_end);
    const uint32_t far = setting(link.view->switch_end);
    if ((near && near != norm.at_nodes) || (far && far != norm.at_switches)) {
      if (!link.in_maintenance) symptom.Fail(index);
    } else if (near && far) {
      symptom.cleared.push_back(index);
    }
  }
  std::vector<Suspect> suspects = GreedySetCover(context.graph, symptom);
  // The devices report their settings, so the result is never ambiguous.
  for (Suspect& suspect : suspects) suspect.alternative.reset();
  return suspects;
}

struct MismatchedEnd {
  std::string place;
  uint32_t value;
  uint32_t usual;
};

MismatchedEnd ExampleOf(const FaultGraph& graph, const Suspect& suspect, Setting setting,
                        Norm norm) {
  const LinkIndex link = suspect.failures.front().first;
  const LinkView& view = *graph.link(link).view;
  const std::string others = suspect.failures.size() > 1 ? " and the other ports" : "";
  if (const uint32_t near = setting(view.node_end); near && near != norm.at_nodes) {
    return {graph.NodeOf(link).name + " " + view.node_port + others, near, norm.at_nodes};
  }
  return {graph.DescribeSwitchEnd({*view.far_switch, view.switch_port}) + others,
          setting(view.switch_end), norm.at_switches};
}

void FindMtuMismatches(DiagnosisContext& context) {
  const FaultGraph& graph = context.graph;
  Norm norm = NormOf(graph, MtuOf);
  if (norm.at_switches) norm.at_switches = std::max(norm.at_switches, norm.at_nodes);
  for (const Suspect& suspect : FindMismatches(context, MtuOf, norm)) {
    const MismatchedEnd odd = ExampleOf(graph, suspect, MtuOf, norm);
    Cause& cause = context.AddFinding(Kind::kMtuMismatch, suspect);
    cause.predicate = fmt::format("has MTU {}, not {}", odd.value, odd.usual);
    cause.evidence = {fmt::format("the MTU of {} is {}", odd.place, odd.value),
                      "probes are small and pass, but frames too large for a port are lost"};
    cause.next_step = fmt::format("set the MTU of {} to {}", odd.place, odd.usual);
  }
}

void FindSpeedMismatches(DiagnosisContext& context) {
  const Norm norm = NormOf(context.graph, SpeedOf);
  for (const Suspect& suspect : FindMismatches(context, SpeedOf, norm)) {
    const MismatchedEnd odd = ExampleOf(context.graph, suspect, SpeedOf, norm);
    Cause& cause = context.AddFinding(Kind::kSpeedMismatch, suspect);
    cause.predicate =
        fmt::format("runs at {:g} Gb/s, not {:g}", odd.value / 1000.0, odd.usual / 1000.0);
    cause.evidence = {fmt::format("the speed of {} is {} Mb/s", odd.place, odd.value)};
    cause.next_step = fmt::format("check the speed set on {}, then the cable", odd.place);
  }
}

}  // namespace

void FindSettingMismatches(DiagnosisContext& context) {
  FindMtuMismatches(context);
  FindSpeedMismatches(context);
}

}  // namespace ualink::doctor
