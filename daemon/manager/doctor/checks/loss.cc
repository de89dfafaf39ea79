// SPDX-License-Identifier: Apache-2.0
// Links that lose or damage some frames, as against queues that overflow.
#include <algorithm>
#include <functional>
#include <set>

#include "common/base/text.h"
#include "daemon/manager/doctor/analysis/background.h"
#include "daemon/manager/doctor/analysis/load.h"
#include "daemon/manager/doctor/analysis/phrases.h"
#include "daemon/manager/doctor/checks/checks.h"

namespace ualink::doctor {
namespace {

// Far above what a sound link does, so that a stray error is no finding.
constexpr double kUsualDamage = 1e-7;
// From this share on, loss that all links of an accelerator share is worth a mention.
constexpr double kLeastEvenLoss = 0.01;
constexpr double kFewestDamaged = 4;
// Each search reads every sample, so their number is bounded. More show once these are drained.
constexpr size_t kMostLossyParts = 32;

// Loss on all links of one of these cannot be told from its host's or its queues'.
bool SpansAccelerators(Level level) {
  return level == Level::kAccelerator || level == Level::kNode || level == Level::kDomain;
}

Cause& ReportLoss(DiagnosisContext& context, Kind kind, const LossSuspect& suspect) {
  Cause& cause = context.AddFinding(kind, suspect);
  cause.predicate = fmt::format("{} {} of frames", kind == Kind::kCorruption ? "corrupts" : "loses",
                                Percent(suspect.lost, suspect.sent));
  cause.next_step =
      cause.parts.front().level <= Level::kStation || cause.parts.front().level == Level::kBundle
          ? "drain it, and clean or replace its cable"
          : "drain it, and check its connectors and cooling";
  context.MarkExplained(cause);
  return cause;
}

void DropExplained(const DiagnosisContext& context, std::vector<LossSample>& samples) {
  std::erase_if(samples, [&](const LossSample& sample) {
    return context.Ignores(sample.links.first) || context.Ignores(sample.links.second);
  });
}

// A frame that is too long for a port counts as damaged there.
std::set<LinkIndex> LinksWithOddMtu(const DiagnosisContext& context) {
  std::set<LinkIndex> links;
  for (const Cause& cause : context.causes) {
    if (cause.kind == Kind::kMtuMismatch) links.insert(cause.links.begin(), cause.links.end());
  }
  return links;
}

// A switch checks each frame as it comes off the cable.
void FindDamageAtSwitches(DiagnosisContext& context) {
  const std::set<LinkIndex> odd_mtu = LinksWithOddMtu(context);
  std::vector<LossSample> samples;
  samples.reserve(context.graph.links().size());
  bool any = false;
  for (LinkIndex link = 0; link < context.graph.links().size(); ++link) {
    if (odd_mtu.contains(link)) continue;
    const EndReading::Counts& far = context.measurements[link].switch_end.recent;
    const double damaged = 1.0 * far.rx_damaged;
    samples.push_back({{link, link}, damaged + far.rx_frames, damaged, damaged, kUsualDamage});
    any |= damaged > kUsualDamage * far.rx_frames;
  }
  if (!any) return;
  for (size_t found = 0; found < kMostLossyParts; ++found) {
    DropExplained(context, samples);
    const std::optional<LossSuspect> suspect =
        FindLikeliest(context.graph, samples, [](Level) { return true; });
    if (!suspect) break;
    ReportLoss(context, Kind::kCorruption, *suspect).evidence = {fmt::format(
        "{:.0f} of {:.0f} recent frames reached the switch damaged", suspect->lost, suspect->sent)};
  }
}

// Beyond the stray errors of a sound link.
double DamagedAtNode(const DiagnosisContext& context, LinkIndex link) {
  const EndReading::Counts& node = context.measurements[link].node_end.recent;
  return std::max(0.0, node.rx_damaged - kUsualDamage * node.rx_frames);
}

void ReportLostProbes(DiagnosisContext& context, const LossSuspect& suspect) {
  std::set<LinkIndex> links;
  for (LinkPair path : suspect.failures) links.insert({path.first, path.second});
  double damaged = 0;
  for (LinkIndex link : links) damaged += DamagedAtNode(context, link);
  // One corrupting link must not make its whole switch pass for corrupting.
  const auto damaging = static_cast<size_t>(std::ranges::count_if(
      links, [&](LinkIndex link) { return DamagedAtNode(context, link) > 0; }));
  const bool spread =
      context.graph.part(suspect.part).level <= Level::kStation || damaging * 2 > links.size();
  const bool corrupts = spread && damaged >= kFewestDamaged && damaged * 4 >= suspect.lost;
  Cause& cause = ReportLoss(context, corrupts ? Kind::kCorruption : Kind::kFrameLoss, suspect);
  cause.predicate += ", there and back";
  cause.evidence = {fmt::format("{:.0f} of {:.0f} recent probes were lost, on {}", suspect.lost,
                                suspect.sent, Counted(suspect.failures.size(), "path"))};
  if (corrupts) {
    cause.evidence.push_back(fmt::format("{:.0f} frames arrived with a bad checksum", damaged));
  }
}

// An accelerator that has lost all its links is missed on every plane alike.
bool IsBypassed(const DiagnosisContext& context, LinkIndex link) {
  const auto is_out = [&](LinkIndex one) { return IsOutOfService(context, one); };
  const PartIndex accelerator = *context.graph.link(link).In(Level::kAccelerator);
  return is_out(link) && !std::ranges::all_of(context.graph.part(accelerator).links, is_out);
}

// Traffic that goes round a known fault or bottleneck is missed at the plane's other links too.
bool IsUneven(const DiagnosisContext& context, const Plane& plane) {
  const auto& vpods = context.graph.snapshot().vpods;
  const auto vpod = vpods.find(context.graph.link(plane.links.front()).accelerator->vpod);
  return plane.has_bottleneck || vpod == vpods.end() ||
         plane.links.size() < vpod->second->accelerators.size() ||
         std::ranges::any_of(
             plane.links, [&](LinkIndex link) { return IsBypassed(context, link); });
}

bool HasAny(const Plane& plane, const std::set<LinkIndex>& links) {
  return std::ranges::any_of(plane.links, [&](LinkIndex link) { return links.contains(link); });
}

// By link: its traffic fares worse than that of the accelerator's other links.
std::vector<bool> FindSuffering(const DiagnosisContext& context, const Load& load) {
  const std::set<LinkIndex> odd_mtu = LinksWithOddMtu(context);
  std::vector<bool> suffers(load.links.size());
  for (const Plane& plane : load.planes) {
    if (IsUneven(context, plane) || HasAny(plane, odd_mtu)) continue;
    for (LinkIndex link : plane.links) {
      suffers[link] = load.links[link].LastingShortfall() >= kLeastShortfall;
    }
  }
  return suffers;
}

// Queues overflow again and again. So where they drop frames, lost probes count only against a link
// whose traffic suffers too. That in turn shows that the loss is steady.
std::vector<LossSample> WithoutOverflows(const DiagnosisContext& context, const Load& load,
                                         std::vector<LossSample> samples) {
  const std::vector<bool> suffers = FindSuffering(context, load);
  for (LossSample& sample : samples) {
    const auto [near, far] = sample.links;
    if (suffers[near] || suffers[far]) {
      sample.steady = sample.lost;
    } else if (load.links[near].congested) {
      sample.lost = std::min(sample.lost, sample.sent * sample.usual_loss);
      sample.steady = std::min(sample.steady, sample.lost);
    }
  }
  return samples;
}

// Reports the suspect unless it may be a burst, and takes its samples out in either case.
void Settle(DiagnosisContext& context, const LossSuspect& suspect,
            std::vector<LossSample>& samples) {
  if (suspect.steady) ReportLostProbes(context, suspect);
  DropExplained(context, samples);
  std::erase_if(samples, [&](const LossSample& sample) {
    return Crosses(context.graph, sample.links, suspect.part);
  });
}

// Where queues drop frames, a lossy switch shows on few of its links. Once one of those proves the
// loss real, all the probes through the switch count in deciding between the two.
LossSuspect LinkOrItsSwitch(const FaultGraph& graph, const std::vector<LossSample>& samples,
                            const LossSuspect& suspect) {
  if (graph.part(suspect.part).level != Level::kLink || !suspect.steady) return suspect;
  const std::optional<PartIndex> device = graph.link(suspect.part).In(Level::kSwitch);
  if (!device) return suspect;
  const std::optional<LossSuspect> likeliest =
      FindLikeliest(graph, Crossing(graph, samples, *device),
                    [](Level level) { return level == Level::kLink || level == Level::kSwitch; });
  return likeliest && likeliest->part == device && likeliest->steady ? *likeliest : suspect;
}

// Parts that lose more than the other links of their accelerators.
void FindLostProbes(DiagnosisContext& context, const Load& load, std::vector<LossSample>& samples) {
  for (size_t found = 0; found < kMostLossyParts; ++found) {
    SetUsualLoss(context.graph, samples);
    const std::optional<LossSuspect> suspect = FindLikeliest(
        context.graph, WithoutOverflows(context, load, samples), std::not_fn(SpansAccelerators));
    if (!suspect) break;
    Settle(context, LinkOrItsSwitch(context.graph, samples, *suspect), samples);
  }
}

// Accelerators that lose on most of their links, with no traffic that could account for it.
void FindEvenLoss(DiagnosisContext& context, const Load& load, std::vector<LossSample> samples) {
  std::erase_if(samples, [&](const LossSample& sample) {
    return load.links[sample.links.first].busy || load.links[sample.links.second].busy;
  });
  for (LossSample& sample : samples) {
    // These are no evidence of even loss, but their probes still count. Without them, the peer of a
    // stalled host would be judged by the probes that it lost to that host alone.
    if (sample.usual_loss < kLeastEvenLoss) sample.lost = sample.steady = 0;
    sample.usual_loss = kLeastEvenLoss;
  }
  for (size_t found = 0; found < kMostLossyParts && !samples.empty(); ++found) {
    const auto suspect = FindLikeliest(context.graph, samples, SpansAccelerators);
    if (!suspect) break;
    Settle(context, *suspect, samples);
  }
}

// Finds corruption too rare for probes to locate. An accelerator checks frames from end to end, so
// a link that damages what it receives counts most of the errors, and one that damages what it
// sends none.
void FindDamageOnPlane(DiagnosisContext& context, const Plane& plane) {
  const auto damaged = [&](LinkIndex link) { return DamagedAtNode(context, link); };
  const auto sent = [&](LinkIndex link) {
    return 1.0 * context.measurements[link].node_end.recent.tx_frames;
  };
  double all_damaged = 0, all_sent = 0;
  for (LinkIndex link : plane.links) {
    if (DistortsPlane(context, link)) return;
    all_damaged += damaged(link);
    all_sent += sent(link);
  }
  if (all_damaged < kFewestDamaged) return;
  const LinkIndex receiver = std::ranges::max(plane.links, {}, damaged);
  const LinkIndex sender = std::ranges::max(plane.links, {}, [&](LinkIndex link) {
    return link == receiver ? -1 : sent(link) / (1 + damaged(link));
  });
  LossSuspect suspect{{receiver},
                      context.measurements[receiver].node_end.recent.rx_frames + damaged(receiver),
                      damaged(receiver)};
  if (damaged(receiver) * 5 < all_damaged * 2) {
    if (damaged(sender) > 0) return;
    suspect = {{sender}, sent(sender), all_damaged};
  } else if (sender != receiver && sent(sender) * 2 > all_sent - sent(receiver)) {
    suspect.alternative = sender;
  }
  ReportLoss(context, Kind::kCorruption, suspect).evidence = {
      fmt::format("{:.0f} recent frames arrived with a bad checksum", suspect.lost)};
}

// Under congestion, probes are too few to show a small loss.
void FindLossOnPlane(DiagnosisContext& context, const Load& load, const Plane& plane) {
  const std::optional<LossSuspect> suspect = FindLossInTraffic(context, load, plane);
  if (!suspect) return;
  double damaged = 0;
  for (LinkIndex link : plane.links) damaged += DamagedAtNode(context, link);
  ReportLoss(context, damaged * 4 >= suspect->lost ? Kind::kCorruption : Kind::kFrameLoss, *suspect)
      .evidence = {
      fmt::format("{:.0f} recent frames were lost that no queue dropped", suspect->lost)};
}

// Where no switch signals its queues, the pattern is all that tells of them.
void GuessCongestion(DiagnosisContext& context, const Load& load,
                     const std::vector<LossSample>& samples) {
  std::map<std::string, LossSample> sums;
  for (const LossSample& sample : samples) {
    const LinkLoad& near = load.links[sample.links.first];
    if (!near.busy || near.signalled || sample.inbound) continue;
    LossSample& sum = sums[context.graph.link(sample.links.first).accelerator->vpod];
    sum.sent += sample.sent;
    sum.lost += sample.lost;
  }
  for (const auto& [vpod, sum] : sums) {
    if (sum.lost < kFewestDamaged || sum.lost < kLeastEvenLoss * sum.sent) continue;
    context.notes.push_back(fmt::format(
        "vpod {} is busy and loses {} of probes on all switches alike, which passes for congestion",
        vpod, Percent(sum.lost, sum.sent)));
  }
}

}  // namespace

void FindLoss(DiagnosisContext& context) {
  FindDamageAtSwitches(context);
  const Load load = AnalyzeLoad(context);
  std::vector<LossSample> samples;
  if (AnyProbeLost(context)) {
    samples = SampleProbes(context);
    FindLostProbes(context, load, samples);
    FindEvenLoss(context, load, samples);
  }
  const std::set<LinkIndex> odd_mtu = LinksWithOddMtu(context);
  for (const Plane& plane : load.planes) {
    if (HasAny(plane, odd_mtu)) continue;
    if (!IsUneven(context, plane)) FindLossOnPlane(context, load, plane);
    FindDamageOnPlane(context, plane);
  }
  DropExplained(context, samples);
  GuessCongestion(context, load, samples);
}

}  // namespace ualink::doctor
