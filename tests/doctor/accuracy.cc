// SPDX-License-Identifier: Apache-2.0
// Usage: doctor_accuracy FIRST_SEED SCENARIOS HEALTHY_RACKS [KIND_OF_FAULT]
// Fails if more than 1% of the scenarios are wrong, if more than 0.2% have a false positive, both
// rounded up, or if a healthy rack has a finding. A single scenario is printed even if it is right.
// For each five healthy racks there is one that ages. It fails if under 95% of the links that
// degrade there are named before they lose frames, or if a steady one ever is.
#include <algorithm>

#include "absl/strings/numbers.h"
#include "tests/doctor/ageing.h"
#include "tests/doctor/scenario.h"

namespace ualink::doctor {
namespace {

bool RunFaulty(const Rack& rack, uint64_t first, uint64_t count, std::string_view kind) {
  uint64_t exact = 0, false_positives = 0, two = 0, masked = 0, unprobed = 0;
  for (uint64_t seed = first; seed != first + count; ++seed) {
    const Outcome outcome = RunScenario(rack, seed, kind);
    const Verdict& verdict = outcome.verdict;
    if (!verdict.exact || count == 1) {
      const char* how = verdict.false_positive ? "has a false positive" : "is wrong";
      fmt::print("seed {} {}:\n{}", seed, verdict.exact ? "is exact" : how, outcome.description);
      std::fflush(stdout);
    }
    const auto has = [&](Hidden why) {
      return std::ranges::any_of(outcome.hidden,
                                 [&](const auto& part) { return part.second == why; });
    };
    exact += verdict.exact;
    false_positives += verdict.false_positive;
    two += verdict.names_two;
    masked += has(Hidden::kByAnother);
    unprobed += has(Hidden::kNoFrames);
  }
  const auto print = [&](const std::string& what, uint64_t part) {
    fmt::print("{:>5} {:5.1f}%  {}\n", part, 100.0 * part / std::max<uint64_t>(count, 1), what);
  };
  print("scenarios", count);
  print("exact (at least 99%)", exact);
  print("with a false positive (at most 0.2%)", false_positives);
  print("with a finding that names two parts", two);
  print("with a fault that another hides", masked);
  print("with loss or corruption on a link that carries nothing", unprobed);
  return count - exact <= (count + 99) / 100 && false_positives <= (count + 499) / 500;
}

bool RunHealthy(const Rack& rack, uint64_t first, uint64_t count) {
  uint64_t alarms = 0;
  for (uint64_t seed = first; seed != first + count; ++seed) {
    const Outcome outcome = RunHealthyScenario(rack, seed);
    if (outcome.verdict.exact) continue;
    fmt::print("healthy seed {} has a finding:\n{}", seed, outcome.description);
    ++alarms;
  }
  fmt::print("{} of {} healthy racks under load have a finding\n", alarms, count);
  return alarms == 0;
}

bool RunAgeing(const Rack& rack, uint64_t first, uint64_t count) {
  std::vector<Duration> warnings;
  size_t steady = 0, alarms = 0;
  for (uint64_t seed = first; seed != first + count; ++seed) {
    const AgeingOutcome outcome = RunAgeingScenario(rack, seed);
    std::ranges::copy(outcome.warnings, std::back_inserter(warnings));
    steady += outcome.steady_links;
    alarms += outcome.false_findings.size();
    for (const std::string& summary : outcome.false_findings)
      fmt::print("ageing seed {} names a steady link: {}\n", seed, summary);
  }
  if (warnings.empty()) return true;
  std::ranges::sort(warnings);
  const size_t in_time = warnings.size() - std::ranges::count(warnings, Duration(0));
  constexpr std::chrono::minutes kMinute(1);
  fmt::print("{} of {} degrading links are named before they lose frames (at least 95%)\n", in_time,
             warnings.size());
  fmt::print("the shortest warning is {} minutes, and the median {}\n", warnings.front() / kMinute,
             warnings[warnings.size() / 2] / kMinute);
  fmt::print("{} findings name any of {} steady links\n", alarms, steady);
  return in_time * 100 >= warnings.size() * 95 && alarms == 0;
}

}  // namespace
}  // namespace ualink::doctor

int main(int argc, char** argv) {
  uint64_t first = 0;
  uint32_t faulty = 0, healthy = 0;
  const std::vector<std::string_view> kinds = ualink::doctor::FaultKinds();
  const std::string_view kind = argc == 5 ? argv[4] : "";
  const absl::StatusOr<ualink::Rack> rack = ualink::LoadRack("racks/helios-72.yaml");
  if (!rack.ok() || argc < 4 || argc > 5 || !absl::SimpleAtoi(argv[1], &first) ||
      !absl::SimpleAtoi(argv[2], &faulty) || !absl::SimpleAtoi(argv[3], &healthy) ||
      (!kind.empty() && std::ranges::count(kinds, kind) == 0)) {
    fmt::print(stderr,
               "usage, at the top of the tree: {} FIRST_SEED SCENARIOS HEALTHY_RACKS [FAULT]\n"
               "FIRST_SEED is from 0 to 2^64 - 1, and FAULT one of {}\n",
               argv[0], fmt::join(kinds, ", "));
    return 2;
  }
  const bool accurate = ualink::doctor::RunFaulty(*rack, first, faulty, kind);
  const bool quiet = ualink::doctor::RunHealthy(*rack, first, healthy);
  return ualink::doctor::RunAgeing(*rack, first, healthy / 5) && quiet && accurate ? 0 : 1;
}
