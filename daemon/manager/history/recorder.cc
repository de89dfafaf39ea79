// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/history/recorder.h"

#include <algorithm>

#include "common/base/pause.h"

namespace ualink::history {
namespace {

using namespace std::chrono_literals;

constexpr Duration kTick = 2s;
// An hour's segment is written again as it grows. The pause after a write is in proportion to its
// size, so that the links take at most this much a day.
constexpr size_t kLinkBytesADay = 6 << 20;
constexpr size_t kBytesOfTransaction = 256;
// Expiry reads all segments, so it waits until so much has been archived, or for an hour.
constexpr size_t kBytesBetweenExpiries = 2 << 20;
constexpr Duration kRetryDelay = 30s;

}  // namespace

Recorder::Recorder(Manager& manager, TelemetryHub& telemetry)
    : manager_(manager),
      telemetry_(telemetry),
      links_(manager.store()),
      thread_(std::bind_front(&Recorder::Run, this)) {}

void Recorder::Run(const std::stop_token& stop) {
  for (bool running = true; running;) {
    running = Pause(kTick, stop);
    const Hour hour = std::chrono::floor<std::chrono::hours>(Manager::WallTime());
    if (links_.unsaved_hour().value_or(hour) != hour) SaveLinks();
    links_.Add(hour, *manager_.Read(), telemetry_.TakeLinkErrors());
    if (!running || manager_.Now() >= next_save_) SaveLinks();
    if (running && (manager_.Now() >= next_expiry_ ||
                    manager_.archived_bytes() >= archived_at_expiry_ + kBytesBetweenExpiries)) {
      Expire();
    }
  }
}

// A store that fails is reported by the manager, so these two only try again.
void Recorder::SaveLinks() {
  if (!links_.unsaved_hour()) return;
  const absl::StatusOr<size_t> bytes =
      links_.Save([&](const Store::Batch& batch) { return manager_.WriteHistory(batch); });
  const Duration pause = bytes.ok()
                             ? Duration(24h) * static_cast<int64_t>(*bytes + kBytesOfTransaction) /
                                   static_cast<int64_t>(kLinkBytesADay)
                             : kRetryDelay;
  next_save_ = std::max(next_save_, manager_.Now()) + pause;
}

void Recorder::Expire() {
  archived_at_expiry_ = manager_.archived_bytes();
  // A wall clock that leaps ahead by mistake must not erase the history.
  const Time now = std::min(manager_.Now(), Manager::WallTime());
  const absl::StatusOr<Store::Batch> expired = ExpiredSegments(manager_.store(), now);
  const bool done = expired.ok() && (expired->empty() || manager_.WriteHistory(*expired).ok());
  next_expiry_ = manager_.Now() + (done ? Duration(1h) : kRetryDelay);
}

}  // namespace ualink::history
