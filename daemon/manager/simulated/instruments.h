// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "common/domain/probe_schedule.h"
#include "daemon/manager/telemetry/hub.h"
#include "daemon/manager/telemetry/sources.h"
#include "sim/simulated_rack.h"

namespace ualink {

// Simulates the agents' and the switches' measurements. A probe gets as far as the simulated
// devices' tables let it. There is no other traffic, so only probes are counted.
class SimulatedInstruments final : public Instruments {
 public:
  // Calls its argument with the devices, one caller at a time.
  using DeviceAccessor = std::function<void(const std::function<void(const SimulatedRack&)>&)>;

  SimulatedInstruments(TelemetryHub& hub, DeviceAccessor devices)
      : hub_(hub), devices_(std::move(devices)) {}

  absl::StatusOr<tpb::TaskResult> RunTask(NodeSlot node, tpb::Task task,
                                          const WaitLimit& limit) override;
  void Tick() override;

 private:
  // Each is a probe or an answer, as the node's end counts it.
  struct CableFrames {
    uint64_t sent = 0;
    uint64_t received = 0;
  };

  void Probe(const SimulatedRack& rack, AcceleratorId from, PathProbe& path, uint32_t count);
  FrameCounts CountsAt(size_t cable, LinkSide side) const;
  void SampleAccelerator(const AcceleratorView& view, const Snapshot& snapshot);

  TelemetryHub& hub_;
  const DeviceAccessor devices_;
  // Used only while the devices are held.
  std::vector<CableFrames> cables_;
  // Only Tick uses the rest.
  std::map<AcceleratorId, ProbeSchedule> schedules_;
  Time sampled_at_;
};

}  // namespace ualink
