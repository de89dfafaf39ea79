// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/doctor/analysis/readings.h"

#include <algorithm>

namespace ualink::doctor {
namespace {

EndReading::Rates ReadingOf(const FrameRates& rates) {
  return {rates.tx_frames, rates.rx_frames, rates.errors, rates.seconds};
}

EndReading ReadingOf(const EndMeasurement& end) {
  EndReading reading{.recent = {.tx_frames = end.recent.tx_frames,
                                .rx_frames = end.recent.rx_frames,
                                .tx_lost = end.recent.tx_lost,
                                .tx_dropped = end.recent.tx_dropped,
                                .rx_damaged = end.recent.rx_damaged,
                                .rx_dropped = end.recent.rx_dropped}};
  if (end.rates) reading.rates = ReadingOf(*end.rates);
  return reading;
}

uint16_t CongestedKib(const LinkMeasurement& measurement) {
  if (!measurement.congested()) return 0;
  return static_cast<uint16_t>(
      std::min<uint32_t>(measurement.queue.deepest_bytes >> 10, UINT16_MAX));
}

}  // namespace

void Readings::Reserve(size_t links) {
  links_.reserve(links);
  first_peers_.reserve(links + 1);
}

void Readings::Add(const LinkMeasurement& measurement) {
  links_.push_back({ReadingOf(measurement.node_end), ReadingOf(measurement.switch_end),
                    ReadingOf(measurement.node_end.earlier_rates), measurement.probes_from,
                    measurement.probes_to, measurement.unanswered_rounds, measurement.flaps,
                    measurement.silent(), CongestedKib(measurement)});
  peers_.insert(peers_.end(), measurement.peers.begin(), measurement.peers.end());
  first_peers_.push_back(static_cast<uint32_t>(peers_.size()));
}

}  // namespace ualink::doctor
