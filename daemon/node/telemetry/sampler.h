// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "common/domain/probe_schedule.h"
#include "common/net/telemetry_codec.h"
#include "daemon/node/telemetry/instruments.h"
#include "daemon/node/telemetry/local_state.h"

namespace ualink {

// Collects the periodic counters and probe results of one telemetry stream. One thread may probe
// while another takes samples.
class Sampler {
 public:
  Sampler(Instruments& instruments, const LocalState& state)
      : instruments_(instruments), state_(state) {}

  // A round of background probes on every accelerator. Returns whether it lost any.
  bool ProbeRound(const std::stop_token& stop);

  // The probes since the last call of either, and with them the counters that have changed, and the
  // health if that is due.
  tpb::Samples TakeSamples(Time now);
  tpb::Samples TakeProbes();

 private:
  struct Probing {
    std::optional<Stamp> stamp;
    ProbeSchedule schedule;
    absl::Status last_error;
  };

  std::vector<PathProbe> Probe(const LocalDevice& device, const std::stop_token& stop);
  void AddCounters(tpb::AcceleratorSample& sample, bool whole);
  void AddHealth(tpb::Samples& samples);

  Instruments& instruments_;
  const LocalState& state_;
  // All three are by GUID.
  std::map<std::string, Probing> probing_;
  std::map<std::string, std::vector<FrameCounts>> reported_;
  std::map<std::string, tpb::AcceleratorSample> unreported_;  // Under the mutex.
  std::mutex mutex_;
  uint64_t samples_ = 0;
  HealthSchedule health_;
};

}  // namespace ualink
