// SPDX-License-Identifier: Apache-2.0
// Links that have carrier, and pass nothing.
#include <algorithm>

#include "daemon/manager/doctor/analysis/loss_samples.h"
#include "daemon/manager/doctor/analysis/phrases.h"
#include "daemon/manager/doctor/checks/checks.h"

namespace ualink::doctor {
namespace {

bool IsUnheard(const Examination& exam, LinkIndex link) {
  const LinkView& view = *exam.graph.link(link).view;
  const auto deaf = [](const EndView& end) { return end.reported && !end.hears_far_end; };
  if (!deaf(view.node_end) && !deaf(view.switch_end)) return false;
  if (!view.far_switch && !view.heard_switch.empty()) return false;
  return view.unheard_since && exam.now - *view.unheard_since > kLldpPatience;
}

bool IsHeard(const LinkView& link) {
  const auto content = [](const EndView& end) { return !end.reported || end.hears_far_end; };
  return content(link.node_end) && content(link.switch_end) &&
         (link.node_end.hears_far_end || link.switch_end.hears_far_end);
}

// One end sends, and the other counts nothing. The ends are sampled at different times, so this is
// only good for choosing between two suspects.
bool Swallows(const Examination& exam, LinkIndex link) {
  const auto& node = exam.measurements[link].node_end.rates;
  const auto& far = exam.measurements[link].switch_end.rates;
  // A switch counts its LLDP too, which an accelerator does not.
  constexpr float kMoreThanLldp = 1;
  return node && far &&
         ((node->tx_frames > 0 && far->rx_frames == 0) ||
          (far->tx_frames > kMoreThanLldp && node->rx_frames == 0));
}

void ChooseByCounters(const Examination& exam, Blame& blame) {
  if (!blame.rival) return;
  const auto swallows = [&](PartIndex part) {
    return std::ranges::all_of(blame.failures, [&](LinkPair path) {
      return Swallows(exam, exam.graph.Holds(part, path.first) ? path.first : path.second);
    });
  };
  if (swallows(blame.part) == swallows(*blame.rival)) return;
  if (swallows(*blame.rival)) blame.part = *blame.rival;
  blame.rival.reset();
}

struct ProbeResults {
  std::vector<LinkPair> dead_paths;
  std::vector<bool> answers;  // By link.
};

ProbeResults JudgeProbes(const Examination& exam) {
  ProbeResults results{.answers = std::vector<bool>(exam.graph.links().size())};
  std::vector<LinkIndex> unreached;
  ForEachProbeTrial(exam, [&](const LossSample& trial) {
    const auto [near, far] = trial.links;
    if (near == far) return;
    // The window also holds the answers from before a link fell silent.
    const bool silent = exam.measurements[near].silent || exam.measurements[far].silent;
    const bool dead = trial.lost >= kProbesUntilSilent && trial.lost * 4 >= trial.sent * 3;
    if (dead || (silent && trial.lost > 0)) {
      results.dead_paths.push_back(trial.links);
      if (!exam.graph.link(far).accelerator->reported) unreached.push_back(far);
    } else if (!silent && trial.lost < trial.sent) {
      results.answers[near] = results.answers[far] = true;
    }
  });
  // A link without an agent sends no probes, so it is never called silent.
  for (LinkIndex link : unreached) results.answers[link] = false;
  return results;
}

// Where LLDP is missing and yet probes pass. Tells which links that accounts for.
std::vector<bool> FindMissingLldp(Examination& exam, const std::vector<bool>& answers) {
  const FaultGraph& graph = exam.graph;
  Symptom symptom;
  for (LinkIndex link = 0; link < graph.links().size(); ++link) {
    if (IsHeard(*graph.link(link).view)) symptom.cleared.push_back(link);
    if (IsUnheard(exam, link) && !exam.Ignores(link)) symptom.Fail(link);
  }
  std::vector<bool> accounted(graph.links().size());
  for (Blame& blame : Cover(graph, symptom)) {
    if (std::ranges::none_of(blame.failures, [&](LinkPair link) { return answers[link.first]; })) {
      continue;
    }
    blame.rival.reset();
    Cause& cause = exam.AddFinding(Kind::kNoLldp, blame);
    cause.predicate = "is not heard over LLDP";
    cause.evidence = {"probes pass, but a link that is not heard cannot join a vpod"};
    cause.next_step = "check that lldpd runs at both ends, on every port";
    for (LinkIndex link : cause.links) accounted[link] = true;
  }
  return accounted;
}

void ReportSilence(Examination& exam, const Blame& blame) {
  const auto paths = static_cast<size_t>(std::ranges::count_if(
      blame.failures, [](LinkPair failure) { return failure.first != failure.second; }));
  Cause& cause = exam.AddFinding(Kind::kSilent, blame);
  cause.predicate = "has carrier but passes nothing";
  if (paths > 0) {
    cause.evidence.push_back(fmt::format("probes go unanswered on {}", Counted(paths, "path")));
  }
  if (const size_t unheard = blame.failures.size() - paths) {
    cause.evidence.push_back(fmt::format("LLDP is not heard on {}", Counted(unheard, "link")));
  }
  const Level level = cause.parts.front().level;
  cause.next_step = level <= Level::kStation ? "drain it, and reseat or replace its cable"
                                             : "drain it, and restart it";
  if (paths == 0 && level > Level::kStation) cause.next_step = "check its lldpd, then restart it";
  exam.Explain(cause);
}

}  // namespace

void FindSilence(Examination& exam) {
  const FaultGraph& graph = exam.graph;
  const ProbeResults probes = JudgeProbes(exam);
  const std::vector<bool> lacks_only_lldp = FindMissingLldp(exam, probes.answers);
  Symptom symptom{.failures = probes.dead_paths};
  std::vector<bool> on_dead_path(graph.links().size());
  for (LinkPair path : probes.dead_paths)
    on_dead_path[path.first] = on_dead_path[path.second] = true;
  for (LinkIndex link = 0; link < graph.links().size(); ++link) {
    if (probes.answers[link]) {
      symptom.cleared.push_back(link);
    } else if (IsUnheard(exam, link)) {
      if (!exam.Ignores(link) && !lacks_only_lldp[link]) symptom.Fail(link);
    } else if (!on_dead_path[link] && IsHeard(*graph.link(link).view)) {
      // LLDP remembers a neighbour for two minutes.
      symptom.cleared_earlier.push_back(link);
    }
  }
  for (Blame& blame : Cover(graph, symptom)) {
    ChooseByCounters(exam, blame);
    ReportSilence(exam, blame);
  }
}

}  // namespace ualink::doctor
