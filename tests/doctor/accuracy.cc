// SPDX-License-Identifier: Apache-2.0
// Usage: doctor_accuracy FIRST_SEED SCENARIOS HEALTHY_RACKS
// Fails if more than 1% of the scenarios, rounded up, are wrong, or a healthy rack has a finding.
#include <algorithm>

#include "absl/strings/numbers.h"
#include "tests/doctor/scenario.h"

namespace ualink::doctor {
namespace {

bool RunFaulty(const Rack& rack, uint32_t first, uint32_t count) {
  uint32_t exact = 0, two = 0, masked = 0, unprobed = 0, whole = 0;
  for (uint32_t seed = first; seed < first + count; ++seed) {
    const Outcome outcome = RunScenario(rack, seed, 1 + static_cast<int>(seed % 3));
    if (!outcome.verdict.exact) fmt::print("seed {} is wrong:\n{}", seed, outcome.description);
    std::fflush(stdout);
    const auto has = [&](Hidden why) {
      return std::ranges::any_of(outcome.hidden,
                                 [&](const auto& part) { return part.second == why; });
    };
    exact += outcome.verdict.exact;
    two += outcome.verdict.names_two;
    masked += has(Hidden::kByAnother);
    unprobed += has(Hidden::kNoFrames);
    whole += outcome.verdict.exact && !has(Hidden::kByAnother) && !has(Hidden::kNoFrames);
  }
  const auto print = [&](const std::string& what, uint32_t part) {
    fmt::print("{:>5} {:5.1f}%  {}\n", part, 100.0 * part / std::max(count, 1U), what);
  };
  print("scenarios", count);
  print("exact", exact);
  print("with a finding that names two parts", two);
  print("with a fault that another hides", masked);
  print("with loss or corruption on a link that carries nothing", unprobed);
  print("exact, and no fault is hidden", whole);
  return count - exact <= (count + 99) / 100;
}

bool RunHealthy(const Rack& rack, uint32_t first, uint32_t count) {
  uint32_t alarms = 0;
  for (uint32_t seed = first; seed < first + count; ++seed) {
    const Outcome outcome = RunScenario(rack, seed, 0);
    if (outcome.verdict.exact) continue;
    fmt::print("healthy seed {} has a finding:\n{}", seed, outcome.description);
    ++alarms;
  }
  fmt::print("{} of {} healthy racks under load have a finding\n", alarms, count);
  return alarms == 0;
}

}  // namespace
}  // namespace ualink::doctor

int main(int argc, char** argv) {
  uint32_t first = 0, faulty = 0, healthy = 0;
  const absl::StatusOr<ualink::Rack> rack = ualink::LoadRack("racks/helios-72.yaml");
  if (!rack.ok() || argc != 4 || !absl::SimpleAtoi(argv[1], &first) ||
      !absl::SimpleAtoi(argv[2], &faulty) || !absl::SimpleAtoi(argv[3], &healthy)) {
    fmt::print(stderr, "usage, at the top of the tree: {} FIRST_SEED SCENARIOS HEALTHY_RACKS\n",
               argv[0]);
    return 2;
  }
  const bool accurate = ualink::doctor::RunFaulty(*rack, first, faulty);
  return ualink::doctor::RunHealthy(*rack, first, healthy) && accurate ? 0 : 1;
}
