// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/amd/paths.h"

#include <algorithm>

namespace ualink::amd {
namespace {

// From best to worst. A drained port may well work, where an avoided one leads nowhere.
enum class Fitness { kGood, kDrained, kAvoided, kDown, kUnaddressed };

Fitness FitnessOf(const StationPort& port, AcceleratorId peer) {
  if (!port.settings.plane) return Fitness::kUnaddressed;
  if (!port.carrier) return Fitness::kDown;
  if (port.settings.avoid[peer.value()]) return Fitness::kAvoided;
  return port.settings.drained ? Fitness::kDrained : Fitness::kGood;
}

std::vector<size_t> BestPorts(std::span<const StationPort> ports, AcceleratorId peer) {
  Fitness best = Fitness::kUnaddressed;
  for (const StationPort& port : ports) best = std::min(best, FitnessOf(port, peer));
  std::vector<size_t> found;
  for (size_t i = 0; i < ports.size(); ++i) {
    if (FitnessOf(ports[i], peer) == best) found.push_back(i);
  }
  return found;
}

}  // namespace

StationPaths ChoosePaths(std::span<const StationPort> ports, std::span<const AcceleratorId> peers) {
  const auto weight = [&](size_t port) { return ports[port].settings.weight; };
  // One peer has too few paths to match the weights, so the load is balanced across all peers.
  std::vector<uint32_t> load(ports.size());
  const auto is_less_loaded = [&](size_t a, size_t b) {
    return (load[a] + 1) * weight(b) < (load[b] + 1) * weight(a);
  };
  StationPaths result;
  for (const AcceleratorId peer : peers) {
    const std::vector<size_t> best = BestPorts(ports, peer);
    result.lacks_a_port |= FitnessOf(ports[best.front()], peer) != Fitness::kGood;
    const bool even = std::ranges::all_of(
        best, [&](size_t port) { return weight(port) == weight(best.front()); });
    std::vector<size_t>& paths = result.by_peer.emplace_back();
    for (size_t path = 0; path < ports.size(); ++path) {
      const bool stays = even && std::ranges::binary_search(best, path);
      ++load[paths.emplace_back(stays ? path : *std::ranges::min_element(best, is_less_loaded))];
    }
  }
  return result;
}

}  // namespace ualink::amd
