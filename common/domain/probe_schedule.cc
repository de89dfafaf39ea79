// SPDX-License-Identifier: Apache-2.0
#include "common/domain/probe_schedule.h"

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

bool IsIncomplete(const PathProbe& path) { return path.answered < path.sent; }

// Whether an answer took so much of the timeout that others may have missed it.
bool HasSlowAnswer(const std::vector<PathProbe>& paths, Duration timeout) {
  return std::ranges::any_of(paths, [&](const PathProbe& path) {
    return std::chrono::microseconds(path.round_trip_us) > timeout / 2;
  });
}

// Links seldom fail all at once, so losing most probes suggests delay. Two losses never count as
// most, however few links the accelerator has.
bool MostAreUnanswered(const std::vector<PathProbe>& sweep) {
  const auto sent = std::ranges::count_if(sweep, [](const PathProbe& p) { return p.sent > 0; });
  return std::ranges::count_if(sweep, IsIncomplete) > std::max<ptrdiff_t>(sent / 2, 2);
}

// Returns false if answers were late.
bool Run(const Prober& probe, std::vector<PathProbe>& paths, uint32_t count, Duration timeout,
         std::vector<PathProbe>& results) {
  if (paths.empty()) return true;
  probe(paths, count, timeout);
  results.insert(results.end(), paths.begin(), paths.end());
  return !HasSlowAnswer(paths, kProbeTimeout);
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
  if (rounds_to_skip_ > 0) {
    --rounds_to_skip_;
    return {};
  }
  ++round_;
  suspects_.resize(config.ports.size());
  const std::vector<AcceleratorId> peers = PeersOf(config);
  std::vector<PathProbe> results;
  if (Sweep(config, peers, probe, results) && CheckLosses(config, peers, probe, results) &&
      (backoff_rounds_ > 0 || MeasureLoss(config, peers, probe, results))) {
    backoff_rounds_ /= 2;
    return results;
  }
  // Missing answers may still be on their way, unless they have had far longer than the others.
  if (backoff_rounds_ == 0 || HasSlowAnswer(results, kBackoffTimeout)) {
    std::erase_if(results, IsIncomplete);
  }
  backoff_rounds_ = std::clamp(2 * backoff_rounds_, 2U, kLongestBackoffRounds);
  rounds_to_skip_ = backoff_rounds_;
  return results;
}

bool ProbeSchedule::Sweep(const AcceleratorConfig& config, const std::vector<AcceleratorId>& peers,
                          const Prober& probe, std::vector<PathProbe>& results) const {
  std::vector<PathProbe> sweep;
  for (size_t port = 0; port < config.ports.size(); ++port) {
    std::ranges::copy(PathsFrom(config, peers, static_cast<uint16_t>(port), std::nullopt, 1),
                      std::back_inserter(sweep));
  }
  return Run(probe, sweep, 1, timeout(), results) &&
         (backoff_rounds_ > 0 || !MostAreUnanswered(sweep));
}

// `results` has the sweep, in the order of the ports.
bool ProbeSchedule::CheckLosses(const AcceleratorConfig& config,
                                const std::vector<AcceleratorId>& peers, const Prober& probe,
                                std::vector<PathProbe>& results) {
  std::vector<PathProbe> losses, checks;
  std::ranges::copy_if(results, std::back_inserter(losses), IsIncomplete);
  if (losses.empty()) return true;
  std::ranges::rotate(losses,
                      std::ranges::upper_bound(losses, last_checked_port_, {}, &PathProbe::port));
  // Check only as many links as can each get enough probes to be found silent.
  losses.resize(std::min<size_t>(losses.size(), kCheckBudget / kProbesUntilSilent));
  last_checked_port_ = losses.back().port;
  for (const PathProbe& lost : losses) {
    std::ranges::copy(PathsFrom(config, peers, lost.port, lost.peer, kFollowUpPeers),
                      std::back_inserter(checks));
  }
  const auto count = std::min(kCheckBudget / static_cast<uint32_t>(checks.size()), kCheckProbes);
  if (!Run(probe, checks, count, timeout(), results)) return false;

  for (const PathProbe& lost : losses) {
    const bool answers = std::ranges::any_of(checks, [&](const PathProbe& check) {
      return check.port == lost.port && check.peer == lost.peer && check.answered > 0;
    });
    if (answers) suspects_[lost.port].peer = lost.peer;
  }
  return true;
}

bool ProbeSchedule::MeasureLoss(const AcceleratorConfig& config,
                                const std::vector<AcceleratorId>& peers, const Prober& probe,
                                std::vector<PathProbe>& results) {
  const auto suspect = std::ranges::min_element(
      suspects_, {}, [](const SuspectLink& d) { return d.peer ? d.due_round : UINT64_MAX; });
  if (suspect == suspects_.end() || !suspect->peer || suspect->due_round > round_) return true;
  const auto port = static_cast<uint16_t>(suspect - suspects_.begin());
  std::vector<PathProbe> paths = PathsFrom(config, peers, port, suspect->peer, kFollowUpPeers);
  if (!Run(probe, paths, kLossProbes, timeout(), results)) return false;

  *suspect = {.due_round = round_ + kHoldOffRounds};
  const auto lossy = std::ranges::find_if(
      paths, [](const PathProbe& path) { return path.answered > 0 && IsIncomplete(path); });
  if (lossy != paths.end()) suspect->peer = lossy->peer;
  return true;
}

}  // namespace ualink
