// SPDX-License-Identifier: Apache-2.0
// Silent links: they have carrier, but pass no frames.
#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "daemon/manager/doctor/analysis/loss_samples.h"
#include "daemon/manager/doctor/checks/checks.h"

namespace ualink::doctor {
namespace {

// A host may stall for as long as a round of probes or two.
constexpr uint32_t kRoundsUntilSilent = 3;

bool IsUnheard(const DiagnosisContext& context, LinkIndex link) {
  const LinkView& view = *context.graph.link(link).view;
  const auto misses_lldp = [](const EndView& end) { return end.reported && !end.hears_far_end; };
  if (!misses_lldp(view.node_end) && !misses_lldp(view.switch_end)) return false;
  if (!view.far_switch && !view.heard_switch.empty()) return false;
  return context.IsOverdueForLldp(view);
}

bool IsHeard(const LinkView& link) {
  const auto lldp_ok = [](const EndView& end) { return !end.reported || end.hears_far_end; };
  return lldp_ok(link.node_end) && lldp_ok(link.switch_end) &&
         (link.node_end.hears_far_end || link.switch_end.hears_far_end);
}

// One end sends, and the other counts nothing. The ends are sampled at different times, so this is
// only good for choosing between two suspects.
bool DropsAllFrames(const DiagnosisContext& context, LinkIndex link) {
  const auto& node = context.measurements[link].node_end.rates;
  const auto& far = context.measurements[link].switch_end.rates;
  // A switch counts its LLDP too, which an accelerator does not.
  constexpr float kMoreThanLldp = 1;
  return node && far &&
         ((node->tx_frames > 0 && far->rx_frames == 0) ||
          (far->tx_frames > kMoreThanLldp && node->rx_frames == 0));
}

void ChooseByCounters(const DiagnosisContext& context, Suspect& suspect) {
  if (!suspect.alternative) return;
  const auto drops_all = [&](PartIndex part) {
    return std::ranges::all_of(suspect.failures, [&](LinkPair path) {
      return DropsAllFrames(context,
                            context.graph.Contains(part, path.first) ? path.first : path.second);
    });
  };
  if (drops_all(suspect.part) == drops_all(*suspect.alternative)) return;
  if (drops_all(*suspect.alternative)) suspect.part = *suspect.alternative;
  suspect.alternative.reset();
}

struct ProbeResults {
  std::vector<LinkPair> dead_paths;
  std::vector<bool> answers;  // By link.
};

ProbeResults AnalyzeProbes(const DiagnosisContext& context) {
  ProbeResults results{.answers = std::vector<bool>(context.graph.links().size())};
  for (LinkIndex link = 0; link < results.answers.size(); ++link) {
    const LinkReading& reading = context.measurements[link];
    const bool answered = reading.probes_from.lost < reading.probes_from.sent ||
                          reading.probes_to.lost < reading.probes_to.sent;
    results.answers[link] = answered && reading.unanswered_rounds == 0 && !context.Ignores(link);
  }
  if (!AnyProbeLost(context)) return results;
  // For each link without an agent: the probes lost on dead paths to it, less those on working
  // ones.
  std::map<LinkIndex, double> excess;
  for (const LossSample& sample : SampleProbes(context)) {
    const auto [near, far] = sample.links;
    if (near == far) continue;
    // The window also holds the answers from before a link fell silent.
    const bool silent = context.measurements[near].silent || context.measurements[far].silent;
    const bool loses_most = sample.lost * 4 >= sample.sent * 3;
    const bool dead = silent || (loses_most && sample.lost >= kProbesUntilSilent);
    if (dead) results.dead_paths.push_back(sample.links);
    if (!context.graph.link(far).accelerator->reported && (dead || !loses_most))
      excess[far] += dead ? sample.lost : -sample.lost;
  }
  // Such a link sends no probes, so it is never called silent. If it is only lossy, one of the many
  // paths to it can look dead by chance.
  for (const auto& [link, lost] : excess) {
    if (lost > 0) results.answers[link] = false;
  }
  return results;
}

// By LLDP, or by probes for several rounds in a row. A link that sends none cannot count those.
bool HasLasted(const DiagnosisContext& context, const Suspect& suspect) {
  const auto has_lasted = [&](LinkIndex link) {
    const LinkReading& reading = context.measurements[link];
    return context.graph.Contains(suspect.part, link) &&
           (reading.unanswered_rounds >= kRoundsUntilSilent || reading.probes_from.sent == 0 ||
            !context.graph.link(link).accelerator->reported);
  };
  return std::ranges::any_of(suspect.failures, [&](LinkPair path) {
    return path.first == path.second || has_lasted(path.first) || has_lasted(path.second);
  });
}

// Where LLDP is missing and yet probes pass. Tells which links that accounts for.
std::vector<bool> FindMissingLldp(DiagnosisContext& context, const std::vector<bool>& answers) {
  const FaultGraph& graph = context.graph;
  Symptom symptom;
  for (LinkIndex link = 0; link < graph.links().size(); ++link) {
    if (IsHeard(*graph.link(link).view)) symptom.cleared.push_back(link);
    if (IsUnheard(context, link) && !context.Ignores(link)) symptom.Fail(link);
  }
  std::vector<bool> accounted(graph.links().size());
  for (Suspect& suspect : GreedySetCover(graph, symptom)) {
    if (std::ranges::none_of(suspect.failures,
                             [&](LinkPair link) { return answers[link.first]; })) {
      continue;
    }
    suspect.alternative.reset();
    Cause& cause = context.AddFinding(Kind::kNoLldp, suspect);
    cause.predicate = "is not heard over LLDP";
    cause.evidence = {"probes pass, but a link that is not heard cannot join a vpod"};
    cause.next_step = "check that lldpd runs at both ends, on every port";
    for (LinkIndex link : cause.links) accounted[link] = true;
  }
  return accounted;
}

void ReportSilence(DiagnosisContext& context, const Suspect& suspect) {
  const auto paths = static_cast<size_t>(std::ranges::count_if(
      suspect.failures, [](LinkPair failure) { return failure.first != failure.second; }));
  Cause& cause = context.AddFinding(Kind::kSilent, suspect);
  cause.predicate = "has carrier but passes nothing";
  if (paths > 0) {
    cause.evidence.push_back(fmt::format("probes go unanswered on {}", Counted(paths, "path")));
  }
  if (const size_t unheard = suspect.failures.size() - paths) {
    cause.evidence.push_back(fmt::format("LLDP is not heard on {}", Counted(unheard, "link")));
  }
  const Level level = cause.parts.front().level;
  cause.next_step = level <= Level::kStation || level == Level::kBundle
                        ? "drain it, and reseat or replace its cable"
                        : "drain it, and restart it";
  if (paths == 0 && level > Level::kStation) cause.next_step = "check its lldpd, then restart it";
  context.MarkExplained(cause);
}

}  // namespace

void FindSilentLinks(DiagnosisContext& context) {
  const FaultGraph& graph = context.graph;
  const ProbeResults probes = AnalyzeProbes(context);
  const std::vector<bool> lacks_only_lldp = FindMissingLldp(context, probes.answers);
  Symptom symptom{.failures = probes.dead_paths};
  std::vector<bool> on_dead_path(graph.links().size());
  for (LinkPair path : probes.dead_paths)
    on_dead_path[path.first] = on_dead_path[path.second] = true;
  for (LinkIndex link = 0; link < graph.links().size(); ++link) {
    if (probes.answers[link]) {
      symptom.cleared.push_back(link);
    } else if (IsUnheard(context, link)) {
      if (!context.Ignores(link) && !lacks_only_lldp[link]) symptom.Fail(link);
    } else if (!on_dead_path[link] && IsHeard(*graph.link(link).view)) {
      // LLDP remembers a neighbour for two minutes.
      symptom.cleared_earlier.push_back(link);
    }
  }
  for (Suspect& suspect : GreedySetCover(graph, symptom)) {
    ChooseByCounters(context, suspect);
    if (HasLasted(context, suspect)) {
      ReportSilence(context, suspect);
    } else {
      // It is too early to tell, and that goes for loss too.
      for (LinkIndex link : graph.part(suspect.part).links) context.explained[link] = true;
    }
  }
}

}  // namespace ualink::doctor
