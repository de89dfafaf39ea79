// SPDX-License-Identifier: Apache-2.0
#pragma once

// What the manager knows of a link from the devices' counters and probes.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/domain/ids.h"
#include "common/domain/timing.h"

namespace ualink {

// The counters at one end of a link. "tx" is from that end into the cable.
struct FrameCounts {
  uint64_t tx_frames = 0;
  uint64_t tx_bytes = 0;
  uint64_t rx_frames = 0;
  uint64_t rx_bytes = 0;
  uint64_t tx_lost = 0;     // Never acknowledged, wherever they were lost. Zero at a switch.
  uint64_t tx_dropped = 0;  // Never put on the cable.
  // A bad checksum or length. A node checks end to end, so the sender's link may be at fault.
  uint64_t rx_damaged = 0;
  uint64_t rx_dropped = 0;  // Arrived whole, and were discarded.
  // Of all-reduces by the switch's engine. Zero at a switch.
  uint64_t reduced_bytes = 0;    // Of results received.
  uint64_t reduce_failures = 0;  // Calls that fell back to the hosts. Not errors of the link.

  bool operator==(const FrameCounts&) const = default;
  // Saturates instead of wrapping.
  FrameCounts& operator+=(const FrameCounts& other);
  uint64_t errors() const;
};

// Rates per second.
struct FrameRates {
  float tx_frames = 0;
  float tx_bytes = 0;
  float rx_frames = 0;
  float rx_bytes = 0;
  float errors = 0;
  float seconds = 0;  // Over which they were taken.
};

struct EndMeasurement {
  std::optional<Time> sampled_at;
  FrameCounts total;                // The device's own, which start again when it does.
  FrameCounts recent;               // Within the window.
  std::optional<FrameRates> rates;  // Between the last two samples.
  FrameRates earlier_rates;         // Between the two before the last.
};

// What is printed on a part. Each is empty if its device does not say.
struct PartIdentity {
  std::string serial;
  std::string part_number;

  bool operator==(const PartIdentity&) const = default;
};

// What a device knows of the signal at one port. It leaves out what it does not measure.
struct PortHealth {
  PartIdentity module;  // The transceiver, or the plug of a copper cable.
  std::optional<float> temperature_c;
  // Each of the weakest lane.
  std::optional<float> rx_power_dbm;
  std::optional<float> tx_power_dbm;
  // Of forward error correction. They are the device's own, and start again when it does.
  std::optional<uint64_t> corrected_blocks;
  std::optional<uint64_t> uncorrectable_blocks;
  std::optional<uint64_t> corrected_bits;
  // The share of received bits that were wrong before correction, lately. Without it, the manager
  // works it out from the counters.
  std::optional<double> pre_fec_ber;

  bool operator==(const PortHealth&) const = default;
};

// Of a node, an accelerator or a switch as a whole.
struct DeviceHealth {
  PartIdentity identity;
  std::optional<float> temperature_c;  // Of its hottest sensor.

  bool operator==(const DeviceHealth&) const = default;
};

struct AcceleratorHealth {
  DeviceHealth device;
  std::vector<PortHealth> ports;  // By index.
};

struct SwitchHealth {
  DeviceHealth chassis;
  std::map<std::string, PortHealth> ports;  // By name.
};

// When to read a device's health, which is slow to read and slow to change. The first readings come
// sooner, since it takes several to tell a link's usual error rate.
class HealthSchedule {
 public:
  static constexpr Duration kInterval = std::chrono::minutes(5);

  // If so, the next reading is put off.
  bool TakeIfDue(Time now);

 private:
  Time due_;
  Duration pause_ = std::chrono::seconds(5);
};

// A probe goes out on one link, reaches a peer on that peer's link of the same plane, and returns
// the same way. Either link may lose it.
struct ProbeCount {
  uint32_t sent = 0;
  uint32_t lost = 0;

  bool operator==(const ProbeCount&) const = default;
};

// One run of frames can queue nearly this much behind another, on any link.
inline constexpr uint32_t kCongestedQueueBytes = 64 << 10;

// What a switch has signalled to probes of its port's queue towards one link.
struct QueueSignals {
  uint32_t congested_probes = 0;
  uint32_t deepest_bytes = 0;
};

// A path that has lost probes, counted from its first loss.
struct PeerProbes {
  AcceleratorId peer;
  // How often its loss was measured with many probes at once, and the fewest and the most that one
  // measurement lost. These tell bursts from steady loss. They stop at 255.
  uint8_t measurements = 0;
  uint8_t least_lost = UINT8_MAX;
  uint8_t most_lost = 0;
  ProbeCount count;
};

inline constexpr size_t kMaxPeersOfLink = 8;
inline constexpr uint32_t kProbesUntilSilent = 8;

struct LinkMeasurement {
  EndMeasurement node_end;
  EndMeasurement switch_end;
  ProbeCount probes_from;  // From this port, within the window.
  ProbeCount probes_to;    // From other accelerators to this port, likewise.
  QueueSignals queue;      // To both of those.
  // Part of `probes_from`: the peers with which it lost most.
  std::vector<PeerProbes> peers;
  // Probes sent from this port since the last answered probe crossed this link in either direction.
  uint32_t unanswered = 0;
  uint32_t unanswered_rounds = 0;  // In how many rounds those were sent.
  // Losses of carrier, as either end saw them. Each fades to 1/e in the manager's flap window.
  float flaps = 0;

  bool silent() const { return unanswered >= kProbesUntilSilent; }
  // Its switch port's queue is long so often that it is not just a burst.
  bool congested() const {
    return queue.congested_probes >= 4 &&
           4.0 * queue.congested_probes >= 1.0 * probes_from.sent + probes_to.sent;
  }
  bool has_errors() const {
    return probes_from.lost > 0 || probes_to.lost > 0 || node_end.recent.errors() > 0 ||
           switch_end.recent.errors() > 0;
  }
};

// A path to probe, and then what became of its probes.
struct PathProbe {
  uint16_t port = 0;
  AcceleratorId peer;
  uint32_t sent = 0;  // Zero if the port has no plane or no carrier.
  uint32_t answered = 0;
  uint32_t round_trip_us = 0;  // The shortest; zero if none was timed.
  // The most bytes that the switch signalled of its port to the peer, and of its port back.
  uint32_t queue_out = 0;
  uint32_t queue_back = 0;
};

}  // namespace ualink
