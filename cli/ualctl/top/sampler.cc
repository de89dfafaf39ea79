// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/top/sampler.h"

#include <condition_variable>

#include "absl/time/clock.h"
#include "cli/ualctl/topology/fetch.h"
#include "common/base/text.h"

namespace ualink::ctl {

std::string Sampler::Sample::StaleReason() const {
  constexpr absl::Duration kOverdue = absl::Seconds(5);
  if (!error.ok()) return fmt::format("{}", error);
  const absl::Duration waited = absl::Now() - asking_since;
  if (waited < kOverdue + 2 * took) return "";
  return fmt::format("no answer from the manager for {} s", absl::ToInt64Seconds(waited));
}

Sampler::Sampler(const Client& client, absl::Duration interval, const Wakeup& changed)
    : changed_(changed),
      thread_([this, client, interval](std::stop_token stop) { Run(client, interval, stop); }) {}

Sampler::Sample Sampler::Latest() {
  const std::lock_guard lock(mutex_);
  return sample_;
}

void Sampler::Run(const Client& client, absl::Duration interval, const std::stop_token& stop) {
  std::condition_variable_any never;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const absl::Time start = sample_.asking_since = absl::Now();
    lock.unlock();
    Client once = client.WithTimeout(std::min(client.timeout(), absl::Seconds(30)));
    // The screen keeps the last sample, and says how old that is.
    once.RefuseStale();
    absl::StatusOr<Fabric> fabric = FetchFabric(once, Depth::kTraffic);
    lock.lock();
    sample_.error = fabric.status();
    sample_.asking_since = absl::InfiniteFuture();
    if (fabric.ok()) {
      const absl::Time now = absl::Now();
      // The estimate at most doubles each time, so that one stall is not mistaken for a large
      // domain.
      const absl::Duration took = now - start;
      sample_ = {std::make_shared<const Fabric>(*std::move(fabric)), now,
                 sample_.fabric ? std::min(took, 2 * sample_.took) : took};
    }
    changed_.Signal();
    // However large the domain, reading it takes a third of the time at most.
    never.wait_for(lock, stop, absl::ToChronoMilliseconds(std::max(interval, 2 * sample_.took)),
                   [] { return false; });
  }
}

}  // namespace ualink::ctl
