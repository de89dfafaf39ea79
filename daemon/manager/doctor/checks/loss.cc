// SPDX-License-Identifier: Apache-2.0
// Links that lose or damage some frames, as against queues that overflow.
#include <algorithm>
#include <functional>
#include <set>

#include "daemon/manager/doctor/analysis/load.h"
#include "daemon/manager/doctor/analysis/phrases.h"
#include "daemon/manager/doctor/checks/checks.h"

namespace ualink::doctor {
namespace {

// Far above what a sound link does, so that a stray error is no finding.
constexpr double kUsualDamage = 1e-7;
constexpr double kUsualProbeLoss = 1e-3;
constexpr double kFewestDamaged = 4;
// Each search reads every trial. The next parts show once these are drained.
constexpr size_t kMostLossyParts = 32;

// Traffic is sprayed, so congestion costs an accelerator about as much on one switch as on any
// other. This leaves out the worst third of them, where a fault would be.
double CongestionOf(const std::map<PartIndex, LossSample>& by_switch) {
  std::vector<LossSample> sums;
  for (const auto& [part, sum] : by_switch) sums.push_back(sum);
  std::ranges::sort(sums, {}, [](const LossSample& sum) { return sum.lost / sum.sent; });
  sums.resize(sums.size() - (sums.size() + 1) / 3);
  double sent = 0, lost = 0;
  for (const LossSample& sum : sums) {
    sent += sum.sent;
    lost += sum.lost;
  }
  return lost / sent;
}

void SetUsualLoss(const FaultGraph& graph, const Load& load, std::vector<LossSample>& trials) {
  std::map<AcceleratorId, std::map<PartIndex, LossSample>> sums;
  for (const LossSample& trial : trials) {
    if (!load.links[trial.links.first].busy || trial.sent == 0) continue;
    for (LinkIndex index : {trial.links.first, trial.links.second}) {
      const ChartLink& link = graph.link(index);
      LossSample& sum = sums[link.accelerator->id][link.In(Level::kSwitch).value_or(index)];
      sum.sent += trial.sent;
      sum.lost += trial.lost;
    }
  }
  std::vector<double> congestion(kMaxAccelerators);
  for (const auto& [id, by_switch] : sums) congestion[id.value()] = CongestionOf(by_switch);
  const auto at = [&](LinkIndex link) {
    return congestion[graph.link(link).accelerator->id.value()];
  };
  for (LossSample& trial : trials) {
    trial.usual_loss = kUsualProbeLoss + std::max(at(trial.links.first), at(trial.links.second));
  }
}

Cause& ReportLoss(Examination& exam, Kind kind, const LossBlame& blame) {
  Cause& cause = exam.AddFinding(kind, blame);
  cause.predicate = fmt::format("{} {} of frames", kind == Kind::kCorruption ? "corrupts" : "loses",
                                Percent(blame.lost, blame.sent));
  cause.next_step = cause.parts.front().level <= Level::kStation
                        ? "drain it, and clean or replace its cable"
                        : "drain it, and check its connectors and cooling";
  exam.Explain(cause);
  return cause;
}

void DropExplained(const Examination& exam, std::vector<LossSample>& trials) {
  std::erase_if(trials, [&](const LossSample& trial) {
    return exam.Ignores(trial.links.first) || exam.Ignores(trial.links.second);
  });
}

// A frame that is too long for a port counts as damaged there.
std::set<LinkIndex> LinksWithOddMtu(const Examination& exam) {
  std::set<LinkIndex> links;
  for (const Cause& cause : exam.causes) {
    if (cause.kind == Kind::kMtuMismatch) links.insert(cause.links.begin(), cause.links.end());
  }
  return links;
}

// A switch checks each frame as it comes off the cable.
void FindDamageAtSwitches(Examination& exam) {
  const std::set<LinkIndex> odd_mtu = LinksWithOddMtu(exam);
  std::vector<LossSample> trials;
  trials.reserve(exam.graph.links().size());
  for (LinkIndex link = 0; link < exam.graph.links().size(); ++link) {
    if (odd_mtu.contains(link)) continue;
    const EndReading::Counts& far = exam.measurements[link].switch_end.recent;
    trials.push_back(
        {{link, link}, 1.0 * far.rx_frames + far.rx_damaged, 1.0 * far.rx_damaged, kUsualDamage});
  }
  for (size_t found = 0; found < kMostLossyParts; ++found) {
    DropExplained(exam, trials);
    const std::optional<LossBlame> blame = FindLikeliest(exam.graph, trials);
    if (!blame) break;
    ReportLoss(exam, Kind::kCorruption, *blame).evidence = {fmt::format(
        "{:.0f} of {:.0f} recent frames reached the switch damaged", blame->lost, blame->sent)};
  }
}

// Beyond the stray errors of a sound link.
double DamagedAtNode(const Examination& exam, LinkIndex link) {
  const EndReading::Counts& node = exam.measurements[link].node_end.recent;
  return std::max(0.0, node.rx_damaged - kUsualDamage * node.rx_frames);
}

void ReportLostProbes(Examination& exam, const LossBlame& blame) {
  std::set<LinkIndex> links;
  for (LinkPair path : blame.failures) links.insert({path.first, path.second});
  double damaged = 0;
  for (LinkIndex link : links) damaged += DamagedAtNode(exam, link);
  const bool corrupts = damaged >= kFewestDamaged && damaged * 4 >= blame.lost;
  Cause& cause = ReportLoss(exam, corrupts ? Kind::kCorruption : Kind::kFrameLoss, blame);
  cause.predicate += ", there and back";
  cause.evidence = {fmt::format("{:.0f} of {:.0f} recent probes were lost, on {}", blame.lost,
                                blame.sent, Counted(blame.failures.size(), "path"))};
  if (corrupts) {
    cause.evidence.push_back(fmt::format("{:.0f} frames arrived with a bad checksum", damaged));
  }
}

// Traffic that goes round a known fault is missed at the plane's other links too.
bool HasKnownFault(const Examination& exam, const Plane& plane) {
  const auto& vpods = exam.graph.snapshot().vpods;
  const auto vpod = vpods.find(exam.graph.link(plane.links.front()).accelerator->vpod);
  return vpod == vpods.end() || plane.links.size() < vpod->second->accelerators.size() ||
         std::ranges::any_of(plane.links, [&](LinkIndex link) { return exam.Ignores(link); });
}

bool HasAny(const Plane& plane, const std::set<LinkIndex>& links) {
  return std::ranges::any_of(plane.links, [&](LinkIndex link) { return links.contains(link); });
}

// One overflow can take much of a burst of probes. So where queues drop frames, lost probes count
// only against a link whose traffic suffers too.
std::function<LossSample(LossSample)> WithoutOverflows(const Examination& exam, const Load& load) {
  const std::set<LinkIndex> odd_mtu = LinksWithOddMtu(exam);
  std::vector<bool> suffers(load.links.size());
  for (const Plane& plane : load.planes) {
    if (HasKnownFault(exam, plane) || HasAny(plane, odd_mtu)) continue;
    for (LinkIndex link : plane.links) {
      suffers[link] = load.links[link].LastingShortfall() >= kLeastShortfall;
    }
  }
  return [&load, suffers = std::move(suffers)](LossSample trial) {
    const auto [near, far] = trial.links;
    if (load.links[near].congested && !suffers[near] && !suffers[far]) {
      trial.lost = std::min(trial.lost, trial.sent * trial.usual_loss);
    }
    return trial;
  };
}

void FindLostProbes(Examination& exam, const Load& load) {
  size_t count = 0;
  bool any_lost = false;
  ForEachProbeTrial(exam, [&](const LossSample& trial) {
    ++count;
    any_lost |= trial.lost > 0;
  });
  if (!any_lost) return;
  std::vector<LossSample> trials;
  trials.reserve(count);
  ForEachProbeTrial(exam, [&](const LossSample& trial) { trials.push_back(trial); });
  for (size_t found = 0; found < kMostLossyParts; ++found) {
    SetUsualLoss(exam.graph, load, trials);
    const std::optional<LossBlame> blame =
        FindLikeliest(exam.graph, trials, WithoutOverflows(exam, load));
    if (!blame) break;
    ReportLostProbes(exam, *blame);
    DropExplained(exam, trials);
  }
}

// Too little for probes to place. An accelerator checks from end to end, so a link that damages
// what it receives counts most of it, and one that damages what it sends counts none.
void FindDamageOnPlane(Examination& exam, const Plane& plane) {
  const auto damaged = [&](LinkIndex link) { return DamagedAtNode(exam, link); };
  const auto sent = [&](LinkIndex link) {
    return 1.0 * exam.measurements[link].node_end.recent.tx_frames;
  };
  double all_damaged = 0, all_sent = 0;
  for (LinkIndex link : plane.links) {
    if (exam.Ignores(link) && exam.graph.link(link).view->usable) return;
    all_damaged += damaged(link);
    all_sent += sent(link);
  }
  if (all_damaged < kFewestDamaged) return;
  const LinkIndex receiver = std::ranges::max(plane.links, {}, damaged);
  const LinkIndex sender = std::ranges::max(plane.links, {}, [&](LinkIndex link) {
    return link == receiver ? -1 : sent(link) / (1 + damaged(link));
  });
  LossBlame blame{{receiver},
                  exam.measurements[receiver].node_end.recent.rx_frames + damaged(receiver),
                  damaged(receiver)};
  if (damaged(receiver) * 5 < all_damaged * 2) {
    if (damaged(sender) > 0) return;
    blame = {{sender}, sent(sender), all_damaged};
  } else if (sender != receiver && sent(sender) * 2 > all_sent - sent(receiver)) {
    blame.rival = sender;
  }
  ReportLoss(exam, Kind::kCorruption, blame).evidence = {
      fmt::format("{:.0f} recent frames arrived with a bad checksum", blame.lost)};
}

// Under congestion, probes are too few to show a small loss.
void FindLossOnPlane(Examination& exam, const Load& load, const Plane& plane) {
  const std::optional<LossBlame> blame = FindLossInTraffic(exam, load, plane);
  if (!blame) return;
  double damaged = 0;
  for (LinkIndex link : plane.links) damaged += DamagedAtNode(exam, link);
  ReportLoss(exam, damaged * 4 >= blame->lost ? Kind::kCorruption : Kind::kFrameLoss, *blame)
      .evidence = {
      fmt::format("{:.0f} recent frames were lost that no queue dropped", blame->lost)};
}

void NoteEvenLoss(Examination& exam, const Load& load) {
  std::map<std::string, LossSample> sums;
  ForEachProbeTrial(exam, [&](const LossSample& trial) {
    if (!load.links[trial.links.first].busy) return;
    LossSample& sum = sums[exam.graph.link(trial.links.first).accelerator->vpod];
    sum.sent += trial.sent;
    sum.lost += trial.lost;
  });
  for (const auto& [vpod, sum] : sums) {
    if (sum.lost < kFewestDamaged || sum.lost < 10 * kUsualProbeLoss * sum.sent) continue;
    exam.notes.push_back(fmt::format(
        "vpod {} is busy and loses {} of probes on all switches alike, which passes for congestion",
        vpod, Percent(sum.lost, sum.sent)));
  }
}

}  // namespace

void FindLoss(Examination& exam) {
  FindDamageAtSwitches(exam);
  const Load load = JudgeLoad(exam);
  FindLostProbes(exam, load);
  const std::set<LinkIndex> odd_mtu = LinksWithOddMtu(exam);
  for (const Plane& plane : load.planes) {
    if (HasAny(plane, odd_mtu)) continue;
    FindLossOnPlane(exam, load, plane);
    FindDamageOnPlane(exam, plane);
  }
  NoteEvenLoss(exam, load);
}

}  // namespace ualink::doctor
