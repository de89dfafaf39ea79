// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <array>
#include <optional>
#include <random>
#include <vector>

#include "daemon/manager/telemetry/health_table.h"

namespace ualink::doctor {

// The bit errors that a rack's receivers correct, and what their devices say of them. Each end of
// each link has a steady rate from 1e-10 to 1e-6, and each reading is from a third of it to three
// times. Nodes count corrected bits. Of the switches, a third do too, a third count only blocks,
// and a third give the rate.
class SignalModel {
 public:
  static constexpr double kRateOfLostFrames = 2e-4;

  SignalModel(size_t links, uint32_t seed);

  // From `start` on, the rate at that end rises tenfold in each `decade`.
  void Degrade(size_t link, LinkSide side, Time start, Duration decade);
  // When a link that degrades begins to lose frames.
  Time LosesFramesAt(size_t link, LinkSide side) const;
  // A new cable, with new rates.
  void Replace(size_t link);
  // The parts have no serial numbers before this.
  void LabelParts() { labelled_ = true; }

  // Reads the devices that report. Links are numbered by accelerator, and then by port.
  void Read(const Snapshot& snapshot, Time now, HealthTable& table);

 private:
  struct End {
    double steady_log = 0;
    Time start = kNever;
    Duration decade{};
    double bits = 0;
    double blocks = 0;
  };

  double Between(double low, double high);
  PortHealth ReadEnd(End& end, int style, double bits, Time now);

  std::mt19937_64 random_;
  std::vector<std::array<End, 2>> links_;
  std::vector<int> replacements_;
  bool labelled_ = false;
  std::optional<Time> last_read_;
};

}  // namespace ualink::doctor
