// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "common/domain/counter_fields.h"
#include "common/domain/measurement.h"
#include "daemon/fabric/model/snapshot.h"
#include "daemon/manager/telemetry/health_table.h"

namespace ualink {

// What a link's two ends measure, for its history. history.proto's Signal describes the fields.
struct LinkSignal {
  FecCounts added;
  std::optional<float> pre_fec_ber;
  std::optional<float> temperature_c;
  std::optional<float> rx_power_dbm;
  std::vector<std::string> serials;
};

// What is a link's own fault, as far as one sample can tell. Drops are left out: they come from
// full queues and changes of vPod.
struct LinkErrors {
  uint64_t damaged = 0;  // At either end.
  // Each counts against that end of its path which loses the larger share; if equal, against both.
  uint64_t lost_probes = 0;
  LinkSignal signal;  // The hub adds it.
};

// A sliding window of counters and probe results for every link. It has no clock, thread or lock.
// Samples of links that the snapshot lacks are ignored, so bad input cannot make it grow. Time is
// cut into half windows, and "recent" is the current half and the one before it.
class LinkWindow {
 public:
  static constexpr Duration kShortestWindow = std::chrono::seconds(60);

  Duration window() const { return 2 * half_; }
  void SetWindow(Duration window);

  // Call it with the latest snapshot before adding samples. A link whose carrier, plane, far end or
  // vPod has changed, or that comes back into use, starts a new window, and others forget the
  // probes that they lost with it.
  void Track(const Snapshot& snapshot, Time now);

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

  // What has been counted since the last call, of the links that have any.
  std::map<PartId, LinkErrors> TakeErrors() { return std::exchange(errors_, {}); }

 private:
  // The counters of a link's two ends. It has no room for those that a switch lacks, which would
  // take 5 MB at 1,024 accelerators.
  class LinkCounts {
   public:
    FrameCounts Get(LinkSide side) const;
    void Set(LinkSide side, const FrameCounts& counts);

   private:
    FrameCounts node_;
    std::array<uint64_t, kSwitchCounterFields.size()> switch_ = {};
  };
  struct End {
    std::optional<Time> sampled_at;
    std::optional<FrameRates> rates;
    FrameRates earlier_rates;
  };
  // All that one half window has seen.
  struct Half {
    LinkCounts counts;
    ProbeCount from;
    ProbeCount to;
    QueueSignals queue;
    std::vector<PeerProbes> peers;
  };
  struct Link {
    std::array<End, 2> ends;
    LinkCounts totals;  // Valid for an end that has been sampled.
    // Of `halves[0]`; `halves[1]` is the one before.
    int64_t half_number = 0;
    std::array<Half, 2> halves;
    uint32_t unanswered = 0;
    uint32_t unanswered_rounds = 0;
  };
  struct Flaps {
    float count = 0;  // As it was then.
    Time last;
  };
  struct Accelerator {
    std::shared_ptr<const AcceleratorView> view;  // Null if there is none with this ID.
    std::vector<Link> links;
    // By port: its plane, if probes ought to pass there.
    std::vector<std::optional<PlaneId>> planes;
  };
  // The links that have started a new window.
  struct Restarts {
    std::set<std::pair<AcceleratorId, PlaneId>> links;
    std::set<PlaneId> lossy_planes;  // Of those that had lost probes.
  };
  // Both ends of a probe's path, and what became of it.
  struct Path {
    PartId from;
    PartId to;
    ProbeCount count;
  };

  int64_t HalfNumber(Time now) const { return now.time_since_epoch() / half_; }
  static Half& CurrentHalf(Link& link, int64_t number);
  bool Has(AcceleratorId id, size_t port) const;
  Link& At(PartId link) { return accelerators_[link.major].links[link.minor]; }
  std::optional<Path> FindPath(AcceleratorId from, const PathProbe& probe) const;
  void CountLosses(const std::vector<Path>& paths);
  void CountSilence(const std::vector<Path>& paths);
  static void UpdateView(Accelerator& accelerator, std::shared_ptr<const AcceleratorView> view,
                         Restarts& restarts);
  static void Restart(Link& link, AcceleratorId id, std::optional<PlaneId> plane,
                      Restarts& restarts);
  void ForgetLosses(const Restarts& restarts);
  void CountFlaps(const AcceleratorView& before, const AcceleratorView& view, Time now);
  float Faded(const Flaps& flaps, Time now) const;

  Duration half_ = kShortestWindow / 2;
  std::vector<Accelerator> accelerators_{kMaxAccelerators};  // By ID.
  std::map<PartId, LinkErrors> errors_;
  Duration flap_window_{};
  std::map<PartId, Flaps> flaps_;  // Only the recent.
};

}  // namespace ualink
