// SPDX-License-Identifier: Apache-2.0
#pragma once

// Between the telemetry protocols' messages and the plain types, for the manager and the agent.

#include <optional>

#include "common/domain/measurement.h"
#include "ualink/telemetry/v1/node_telemetry.pb.h"

namespace ualink {

namespace tpb = telemetry::v1;

inline constexpr uint32_t kMaxProbeCount = 255;
inline constexpr uint32_t kMaxTelemetryPorts = 256;
inline constexpr uint64_t kMaxRingBytes = 16 << 20;
inline constexpr uint32_t kMaxRingRounds = 1000;
inline constexpr int kMaxProbesInSample = 65'536;

inline void Encode(const FrameCounts& counts, tpb::Counters& out) {
  out.set_tx_frames(counts.tx_frames);
  out.set_tx_bytes(counts.tx_bytes);
  out.set_rx_frames(counts.rx_frames);
  out.set_rx_bytes(counts.rx_bytes);
  out.set_tx_lost(counts.tx_lost);
  out.set_tx_dropped(counts.tx_dropped);
  out.set_rx_damaged(counts.rx_damaged);
  out.set_rx_dropped(counts.rx_dropped);
}

inline FrameCounts Decode(const tpb::Counters& counters) {
  return {counters.tx_frames(),  counters.tx_bytes(),  counters.rx_frames(),
          counters.rx_bytes(),   counters.tx_lost(),   counters.tx_dropped(),
          counters.rx_damaged(), counters.rx_dropped()};
}

inline void Encode(const PathProbe& probe, tpb::ProbedPath& out) {
  out.set_port(probe.port);
  out.set_peer_id(probe.peer.value());
  out.set_sent(probe.sent);
  out.set_answered(probe.answered);
  out.set_round_trip_us(probe.round_trip_us);
}

// Nothing if a number is out of range.
inline std::optional<PathProbe> Decode(const tpb::ProbedPath& path) {
  if (path.port() >= kMaxTelemetryPorts || path.peer_id() >= kMaxAccelerators ||
      path.sent() > kMaxProbeCount || path.answered() > path.sent()) {
    return std::nullopt;
  }
  return PathProbe{static_cast<uint16_t>(path.port()),
                   AcceleratorId(static_cast<uint16_t>(path.peer_id())), path.sent(),
                   path.answered(), path.round_trip_us()};
}

}  // namespace ualink
