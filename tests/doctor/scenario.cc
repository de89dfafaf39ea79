// SPDX-License-Identifier: Apache-2.0
#include "tests/doctor/scenario.h"

#include <algorithm>
#include <set>

namespace ualink::doctor {
namespace {

constexpr int kWarmUpSeconds = 5;
constexpr int kUsualSeconds = 90;
// LLDP takes 120 s to forget a neighbour, and the doctor waits 75 s more.
constexpr int kSilenceSeconds = 200;
constexpr int kSecondsBetweenLooks = 3;

double Uniform(std::mt19937& random) { return random() % 1001 / 1000.0; }

// Up to a quarter of the accelerators stay free. Half of the vPods are busy, or all of them.
void CreateVpods(ObservedRack& rack, std::mt19937& random, bool all_busy) {
  std::vector<uint32_t> ids;
  for (const auto& [id, view] : rack.testbed().snapshot().accelerators) ids.push_back(id.value());
  if (random() % 2) std::ranges::shuffle(ids, random);
  ids.resize(ids.size() - random() % (ids.size() / 4 + 1));
  for (int number = 0; !ids.empty(); ++number) {
    const size_t size = std::min<size_t>(ids.size(), 2 << random() % 5);
    Traffic traffic;
    if (all_busy || random() % 2) {
      traffic = {.frames_per_second = 1e4 + 5e6 * Uniform(random),
                 .all_to_all = random() % 2 == 0,
                 .congestion = all_busy || random() % 2 ? 0.02 * Uniform(random) : 0,
                 .late = 0.003 * Uniform(random),
                 .signals = number % 2 == 0};
    }
    rack.CreateVpod(fmt::format("job{}", number), {ids.end() - size, ids.end()}, traffic);
    ids.resize(ids.size() - size);
  }
}

// The rule for faults that mask each other. It looks at the faults, never at the findings.
class FaultMasking {
 public:
  FaultMasking(ObservedRack& rack, const std::vector<Fault>& faults, const Fault& fault)
      : rack_(rack), faults_(faults), fault_(fault) {}

  // `cables` is empty for a bundle, node, switch or tray.
  Hidden WhyHidden(const NamedPart& part, std::vector<size_t> cables) const {
    if (fault_.evidence == Evidence::kHello)
      return HidesDevice() ? Hidden::kByAnother : Hidden::kNo;
    for (size_t cable = 0; fault_.cables.empty() && cable < rack_.devices().cables().size();
         ++cable) {
      if (Covers(fault_, cable) && IsOn(part, cable)) cables.push_back(cable);
    }
    Hidden hidden = Hidden::kByAnother;
    for (size_t cable : cables) {
      if (Hides(cable)) continue;
      if (fault_.evidence != Evidence::kFrames || rack_.Carried(cable)) return Hidden::kNo;
      hidden = Hidden::kNoFrames;
    }
    return hidden;
  }

 private:
  // Tells a fault's two switches apart.
  bool IsOn(const NamedPart& part, size_t cable) const {
    return part.level != Level::kSwitch ||
           part.name == rack_.rack().SwitchName(rack_.devices().cables()[cable].switch_index);
  }
  bool AtNode(const Fault& fault, size_t cable) const {
    return std::ranges::count(fault.nodes, rack_.devices().cables()[cable].node) > 0;
  }
  bool AtSwitch(const Fault& fault, size_t cable) const {
    return std::ranges::count(fault.switches, rack_.devices().cables()[cable].switch_index) > 0;
  }
  bool Covers(const Fault& fault, size_t cable) const {
    return std::ranges::count(fault.cables, cable) || AtNode(fault, cable) ||
           AtSwitch(fault, cable) || fault.InBundle(rack_.rack(), rack_.devices().cables()[cable]);
  }

  bool Hides(size_t cable) const {
    bool node_reports = true, switch_reports = true;
    for (const Fault& other : faults_) {
      if (&other == &fault_ || !Covers(other, cable)) continue;
      const bool dark = other.effect == Effect::kPowersOff;
      const bool needs_frames =
          fault_.evidence == Evidence::kLldp || fault_.evidence == Evidence::kFrames;
      if (other.effect == Effect::kMaintenance || (dark && fault_.evidence != Evidence::kSetting) ||
          (other.effect == Effect::kDropsFrames && needs_frames)) {
        return true;
      }
      if (!dark && other.effect != Effect::kDisconnectsAgent) continue;
      // The manager knows no link of a node that it never admitted.
      if (AtNode(other, cable) && other.from_the_start) return true;
      node_reports &= !AtNode(other, cable);
      switch_reports &= !AtSwitch(other, cable);
    }
    if (fault_.evidence != Evidence::kSetting) return !node_reports && !switch_reports;
    return !(fault_.odd_end == SimulatedRack::End::kNode ? node_reports : switch_reports);
  }

  bool HidesDevice() const {
    return std::ranges::any_of(faults_, [&](const Fault& other) {
      const bool same = std::ranges::includes(other.nodes, fault_.nodes) &&
                        std::ranges::includes(other.switches, fault_.switches);
      return &other != &fault_ && same && other.effect != Effect::kNone &&
             other.effect != Effect::kDropsFrames;
    });
  }

  ObservedRack& rack_;
  const std::vector<Fault>& faults_;
  const Fault& fault_;
};

using Named = std::set<std::pair<Kind, NamedPart>>;

// A finding that names two parts has the first one's kind.
Kind KindOf(const Finding& finding, const NamedPart& part) {
  constexpr Kind kOutages[] = {Kind::kLinkDown,   Kind::kStationDown, Kind::kAcceleratorDown,
                               Kind::kBundleDown, Kind::kNodeDown,    Kind::kSwitchDown,
                               Kind::kTrayDown};
  const bool outage = finding.ambiguous && std::ranges::count(kOutages, finding.kind) > 0;
  return outage ? kOutages[static_cast<size_t>(part.level)] : finding.kind;
}

// A tray is no more than its switches, so it is right to name it when they all have the same fault.
std::vector<std::pair<Kind, NamedPart>> SwitchesOf(const Rack& rack, Kind kind,
                                                   const NamedPart& tray) {
  std::vector<std::pair<Kind, NamedPart>> switches;
  for (int index = 0; tray.level == Level::kTray && index < rack.switches(); ++index) {
    if (Rack::TrayName(rack.TrayOf(index)) != tray.name) continue;
    switches.emplace_back(kind == Kind::kTrayDown ? Kind::kSwitchDown : kind,
                          NamedPart{Level::kSwitch, rack.SwitchName(index)});
  }
  return switches;
}

Verdict Score(const Rack& rack, const Outcome& outcome, const Diagnosis& diagnosis) {
  Named faulty, missed;
  for (const Fault& fault : outcome.faults) {
    if (fault.effect == Effect::kMaintenance) continue;
    for (const auto& [part, cables] : fault.parts) {
      faulty.emplace(fault.kind, part);
      if (outcome.hidden.at(part) == Hidden::kNo) missed.emplace(fault.kind, part);
    }
  }
  Verdict verdict;
  for (const Finding& finding : diagnosis.findings) {
    size_t right = 0, with_any_fault = 0;
    for (const NamedPart& part : finding.parts) {
      const Kind kind = KindOf(finding, part);
      auto meant = SwitchesOf(rack, kind, part);
      if (meant.empty() || faulty.contains({kind, part})) meant = {{kind, part}};
      const bool is_right =
          std::ranges::all_of(meant, [&](const auto& named) { return faulty.contains(named); });
      right += is_right;
      with_any_fault += is_right || outcome.hidden.contains(part);
      for (const auto& named : meant) missed.erase(named);
    }
    const size_t needed = finding.ambiguous ? 1 : finding.parts.size();
    verdict.exact &= right >= needed;
    verdict.false_positive |= with_any_fault < needed;
    verdict.names_two |= finding.ambiguous;
  }
  verdict.exact &= missed.empty();
  return verdict;
}

std::string DescribeOutcome(const Outcome& outcome, const Diagnosis& diagnosis) {
  std::string description;
  for (const Fault& fault : outcome.faults) {
    const NamedPart& first = fault.parts.begin()->first;
    const bool hidden = outcome.hidden.contains(first) && outcome.hidden.at(first) != Hidden::kNo;
    description += fmt::format("  {}: {} {}{}\n", fault.label, first.name,
                               fault.parts.size() > 1 ? fault.parts.rbegin()->first.name : "",
                               hidden ? " (hidden)" : "");
  }
  for (const Finding& finding : diagnosis.findings) {
    description += fmt::format("  > {}\n", finding.summary);
    if (!finding.evidence.empty()) description += fmt::format("      {}\n", finding.evidence[0]);
  }
  return description;
}

// Two faults that could not both be there. A link is not both dead and flapping, and a cable that
// is moved twice makes a third mistake out of two.
bool Clash(const Fault& a, const Fault& b) {
  return std::ranges::any_of(a.parts,
                             [&](const auto& part) { return b.parts.contains(part.first); }) ||
         std::ranges::any_of(a.rewired, [&](size_t cable) { return b.rewired.contains(cable); });
}

std::vector<Fault> DrawFaults(const Rack& rack, std::mt19937& random, int count,
                              std::string_view kind) {
  std::vector<Fault> faults;
  if (random() % 4 == 0) faults.push_back(DrawMaintenance(rack, random));
  while (count > 0) {
    Fault fault = DrawFault(rack, random, kind);
    if (std::ranges::any_of(faults, [&](const Fault& other) { return Clash(fault, other); }))
      continue;
    faults.push_back(std::move(fault));
    --count;
    kind = {};
  }
  return faults;
}

std::mt19937 Seeded(uint64_t seed) {
  std::seed_seq halves{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)};
  return std::mt19937(halves);
}

}  // namespace

Outcome RunHealthyScenario(const Rack& rack, uint64_t seed) {
  std::mt19937 random = Seeded(seed);
  Outcome outcome{.faults = DrawFaults(rack, random, 0, {})};
  ObservedRack observed(rack, random());
  observed.Run(1);
  CreateVpods(observed, random, /*all_busy=*/seed % 2 == 0);
  const int starved = static_cast<int>(random() % rack.nodes);
  observed.Starve(starved, 0.5 * Uniform(random));
  observed.Run(kWarmUpSeconds);
  for (const Fault& maintenance : outcome.faults) maintenance.inject(observed);
  for (int second = 0; second < kUsualSeconds && outcome.verdict.exact;
       second += kSecondsBetweenLooks) {
    observed.Run(kSecondsBetweenLooks);
    const Diagnosis diagnosis = observed.Diagnose();
    outcome.verdict = Score(rack, outcome, diagnosis);
    outcome.description = fmt::format("  starved: {}\n{}", Rack::NodeName(starved),
                                      DescribeOutcome(outcome, diagnosis));
  }
  return outcome;
}

Outcome RunScenario(const Rack& rack, uint64_t seed, std::string_view kind) {
  std::mt19937 random = Seeded(seed);
  Outcome outcome{.faults = DrawFaults(rack, random, 1 + static_cast<int>(seed % 3), kind)};
  ObservedRack observed(rack, random());
  for (const Fault& fault : outcome.faults) {
    if (fault.from_the_start) fault.inject(observed);
  }
  observed.Run(1);
  CreateVpods(observed, random, /*all_busy=*/false);
  observed.Run(kWarmUpSeconds);
  // Cables move first, so that a switch's fault is on those that end up in it. Power goes last: the
  // other faults would switch it on again.
  const auto stage_of = [](const Fault& fault) {
    if (fault.effect == Effect::kPowersOff || fault.effect == Effect::kMaintenance) return 2;
    return fault.rewired.empty() ? 1 : 0;
  };
  for (int stage : {0, 1, 2}) {
    for (const Fault& fault : outcome.faults) {
      if (!fault.from_the_start && stage_of(fault) == stage) fault.inject(observed);
    }
  }
  observed.Run(kWarmUpSeconds);
  observed.ResetCarried();
  const bool silence = std::ranges::count(outcome.faults, Kind::kSilent, &Fault::kind) > 0;
  observed.Run((silence ? kSilenceSeconds : kUsualSeconds) - kWarmUpSeconds);
  const Diagnosis diagnosis = observed.Diagnose();

  for (const Fault& fault : outcome.faults) {
    if (fault.effect == Effect::kMaintenance) continue;
    for (const auto& [part, cables] : fault.parts) {
      outcome.hidden[part] = FaultMasking(observed, outcome.faults, fault).WhyHidden(part, cables);
    }
  }
  outcome.verdict = Score(rack, outcome, diagnosis);
  outcome.description = DescribeOutcome(outcome, diagnosis);
  return outcome;
}

}  // namespace ualink::doctor
