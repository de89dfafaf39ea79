// SPDX-License-Identifier: Apache-2.0
#include "daemon/telemetry/probe_schedule.h"

#include <algorithm>

namespace ualink {
namespace {

// Starting after the accelerator itself, so that no two members choose the same peer at once.
std::vector<AcceleratorId> PeersOf(const AcceleratorConfig& config) {
  std::vector<AcceleratorId> peers;
  for (size_t step = 1; step < kMaxAccelerators; ++step) {
    const size_t id = (config.id.value() + step) % kMaxAccelerators;
    if (config.members[id]) peers.emplace_back(static_cast<uint16_t>(id));
  }
  return peers;
}

void Run(const Prober& probe, std::vector<PathProbe>& paths, uint32_t count,
         std::vector<PathProbe>& results) {
  if (paths.empty()) return;
  probe(paths, count);
  results.insert(results.end(), paths.begin(), paths.end());
}

}  // namespace

// Only paths that the accelerator's traffic may take.
std::vector<PathProbe> ProbeSchedule::PathsFrom(const AcceleratorConfig& config,
                                                const std::vector<AcceleratorId>& peers,
                                                uint16_t port, std::optional<AcceleratorId> first,
                                                size_t count) const {
  const PortConfig& settings = config.ports[port];
  std::vector<PathProbe> paths;
  if (!settings.plane || settings.drained) return paths;
  const auto add = [&](AcceleratorId peer) {
    if (!std::ranges::binary_search(config.exceptions, PathException{peer, *settings.plane})) {
      paths.push_back({.port = port, .peer = peer});
    }
  };
  if (first && config.members[first->value()]) add(*first);
  for (size_t step = 0; step < peers.size() && paths.size() < count; ++step) {
    // Planes are numbered in powers of two; the remainder by a prime spreads them over the peers.
    const AcceleratorId peer = peers[(round_ + settings.plane->value() % 61 + step) % peers.size()];
    if (peer != first) add(peer);
  }
  return paths;
}

std::vector<PathProbe> ProbeSchedule::RunRound(const AcceleratorConfig& config,
                                               const Prober& probe) {
  ++round_;
  doubts_.resize(config.ports.size());
  const std::vector<AcceleratorId> peers = PeersOf(config);
  std::vector<PathProbe> results, sweep, checks;
  for (size_t port = 0; port < config.ports.size(); ++port) {
    std::ranges::copy(PathsFrom(config, peers, static_cast<uint16_t>(port), std::nullopt, 1),
                      std::back_inserter(sweep));
  }
  Run(probe, sweep, 1, results);

  std::erase_if(sweep, [](const PathProbe& path) { return path.answered >= path.sent; });
  for (const PathProbe& lost : sweep) {
    std::ranges::copy(PathsFrom(config, peers, lost.port, lost.peer, kFollowUpPeers),
                      std::back_inserter(checks));
  }
  Run(probe, checks, kCheckProbes, results);
  for (const PathProbe& lost : sweep) {
    const bool answers = std::ranges::any_of(checks, [&](const PathProbe& check) {
      return check.port == lost.port && check.peer == lost.peer && check.answered > 0;
    });
    if (answers) doubts_[lost.port].peer = lost.peer;
  }
  MeasureLoss(config, peers, probe, results);
  return results;
}

void ProbeSchedule::MeasureLoss(const AcceleratorConfig& config,
                                const std::vector<AcceleratorId>& peers, const Prober& probe,
                                std::vector<PathProbe>& results) {
  const auto doubt = std::ranges::min_element(
      doubts_, {}, [](const Doubt& d) { return d.peer ? d.due_round : UINT64_MAX; });
  if (doubt == doubts_.end() || !doubt->peer || doubt->due_round > round_) return;
  const auto port = static_cast<uint16_t>(doubt - doubts_.begin());
  std::vector<PathProbe> paths = PathsFrom(config, peers, port, doubt->peer, kFollowUpPeers);
  Run(probe, paths, kLossProbes, results);

  *doubt = {.due_round = round_ + kRestRounds};
  const auto lossy = std::ranges::find_if(
      paths, [](const PathProbe& path) { return path.answered > 0 && path.answered < path.sent; });
  if (lossy != paths.end()) doubt->peer = lossy->peer;
}

}  // namespace ualink
