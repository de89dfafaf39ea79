// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "common/domain/measurement.h"
#include "daemon/fabric/model/snapshot.h"

namespace ualink {

enum class LinkSide { kNode, kSwitch };

// A sliding window of counters and probe results for every link. It has no clock, thread or lock.
// Samples of links that the snapshot lacks are ignored, so bad input cannot make it grow. Time is
// cut into half windows, and "recent" is the current half and the one before it.
class LinkWindow {
 public:
  static constexpr Duration kShortestWindow = std::chrono::seconds(60);

  Duration window() const { return 2 * half_; }
  void SetWindow(Duration window);

  // Call it with the latest snapshot before adding samples. A link whose carrier, plane, far end or
  // vPod has changed starts a new window, and others forget the probes that they lost with it.
  void Track(const Snapshot& snapshot);

  // `total` is what the device shows now. Returns what that adds: nothing for the first sample, or
  // after the device has started counting again.
  FrameCounts AddCounters(AcceleratorId id, size_t port, LinkSide side, const FrameCounts& total,
                          Time now);
  // For a node that has said that nothing else changed: repeats each sample older than `now`.
  void RepeatNodeCounters(AcceleratorId id, Time now);

  // Counts only paths that ought to work: both links usable, and both ends active in one vPod.
  // A silent link that answers again starts a new window. Returns what it counted.
  ProbeCount AddProbes(AcceleratorId from, std::span<const PathProbe> probes, Time now);

  LinkMeasurement Read(AcceleratorId id, size_t port, Time now) const;

 private:
  struct End {
    std::optional<Time> sampled_at;
    FrameCounts total;
    std::optional<FrameRates> rates;
  };
  // All that one half window has seen.
  struct Half {
    std::array<FrameCounts, 2> ends;
    ProbeCount from;
    ProbeCount to;
    std::vector<PeerProbes> peers;  // The latest last.
  };
  struct Link {
    std::array<End, 2> ends;
    // Of `halves[0]`; `halves[1]` is the one before.
    int64_t half_number = 0;
    std::array<Half, 2> halves;
    uint32_t unanswered = 0;
  };
  struct Accelerator {
    std::shared_ptr<const AcceleratorView> view;
    std::vector<Link> links;
  };
  using Restarts = std::set<std::pair<AcceleratorId, PlaneId>>;

  int64_t HalfNumber(Time now) const { return now.time_since_epoch() / half_; }
  Half& CurrentHalf(Link& link, Time now) const;
  Link* FindFarLink(const AcceleratorView& from, const PathProbe& probe);
  static void UpdateView(Accelerator& accelerator, std::shared_ptr<const AcceleratorView> view,
                         Restarts& restarts);
  void ForgetLosses(const Restarts& restarts);

  Duration half_ = kShortestWindow / 2;
  std::map<AcceleratorId, Accelerator> accelerators_;
};

}  // namespace ualink
