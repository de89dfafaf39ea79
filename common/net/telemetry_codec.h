// SPDX-License-Identifier: Apache-2.0
#pragma once

// Between the telemetry protocols' messages and the plain types, for the manager and the agent.

#include <optional>

#include "common/base/text.h"
#include "common/domain/measurement.h"
#include "ualink/telemetry/v1/node_telemetry.pb.h"

namespace ualink {

namespace tpb = telemetry::v1;

inline constexpr uint32_t kMaxProbeCount = 255;
inline constexpr uint32_t kMaxTelemetryPorts = 256;
inline constexpr uint64_t kMaxAllReduceBytes = 16 << 20;
inline constexpr uint32_t kMaxAllReduceRounds = 1000;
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
  out.set_reduced_bytes(counts.reduced_bytes);
  out.set_reduce_failures(counts.reduce_failures);
}

inline FrameCounts Decode(const tpb::Counters& counters) {
  return {counters.tx_frames(),      counters.tx_bytes(),   counters.rx_frames(),
          counters.rx_bytes(),       counters.tx_lost(),    counters.tx_dropped(),
          counters.rx_damaged(),     counters.rx_dropped(), counters.reduced_bytes(),
          counters.reduce_failures()};
}

// Bytes from a device must become valid UTF-8, or the message could not be parsed.
inline void Encode(const DeviceHealth& health, tpb::Health& out) {
  out.set_serial(Printable(health.identity.serial));
  out.set_part_number(Printable(health.identity.part_number));
  if (health.temperature_c) out.set_temperature_c(*health.temperature_c);
}

inline void Encode(const PortHealth& health, tpb::Health& out) {
  Encode(DeviceHealth{health.module, health.temperature_c}, out);
  if (health.rx_power_dbm) out.set_rx_power_dbm(*health.rx_power_dbm);
  if (health.tx_power_dbm) out.set_tx_power_dbm(*health.tx_power_dbm);
  if (health.corrected_blocks) out.set_corrected_blocks(*health.corrected_blocks);
  if (health.uncorrectable_blocks) out.set_uncorrectable_blocks(*health.uncorrectable_blocks);
  if (health.corrected_bits) out.set_corrected_bits(*health.corrected_bits);
}

inline PortHealth DecodePortHealth(const tpb::Health& in) {
  PortHealth health = {.module = {in.serial(), in.part_number()}};
  if (in.has_temperature_c()) health.temperature_c = in.temperature_c();
  if (in.has_rx_power_dbm()) health.rx_power_dbm = in.rx_power_dbm();
  if (in.has_tx_power_dbm()) health.tx_power_dbm = in.tx_power_dbm();
  if (in.has_corrected_blocks()) health.corrected_blocks = in.corrected_blocks();
  if (in.has_uncorrectable_blocks()) health.uncorrectable_blocks = in.uncorrectable_blocks();
  if (in.has_corrected_bits()) health.corrected_bits = in.corrected_bits();
  return health;
}

inline DeviceHealth DecodeDeviceHealth(const tpb::Health& in) {
  const PortHealth health = DecodePortHealth(in);
  return {health.module, health.temperature_c};
}

inline void Encode(const PathProbe& probe, tpb::ProbedPath& out) {
  out.set_port(probe.port);
  out.set_peer_id(probe.peer.value());
  out.set_sent(probe.sent);
  out.set_answered(probe.answered);
  out.set_round_trip_us(probe.round_trip_us);
  out.set_queue_out_bytes(probe.queue_out);
  out.set_queue_back_bytes(probe.queue_back);
}

// Nothing if a number is out of range.
inline std::optional<PathProbe> Decode(const tpb::ProbedPath& path) {
  if (path.port() >= kMaxTelemetryPorts || path.peer_id() >= kMaxAccelerators ||
      path.sent() > kMaxProbeCount || path.answered() > path.sent()) {
    return std::nullopt;
  }
  return PathProbe{static_cast<uint16_t>(path.port()),
                   AcceleratorId(static_cast<uint16_t>(path.peer_id())),
                   path.sent(),
                   path.answered(),
                   path.round_trip_us(),
                   path.queue_out_bytes(),
                   path.queue_back_bytes()};
}

}  // namespace ualink
