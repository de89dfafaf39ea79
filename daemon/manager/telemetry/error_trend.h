// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>

namespace ualink {

// Follows one receiver's bit error rate before correction. Sound links differ by a factor of
// 10,000, and one reading from the next by three. So a link is judged by an average of its latest
// readings against its own past, both as logarithms. The constants assume HealthSchedule's
// interval.
class ErrorTrend {
 public:
  // Below this, a rise is no cause for concern.
  static constexpr double kLeastOfConcern = 1e-7;

  // `rate` is above zero.
  void Add(double rate);

  bool empty() const { return readings_ == 0; }
  double latest() const;
  double usual() const;
  // It is ten times the usual, or a tenth of what FEC can correct. It ends at a third of those.
  bool degrading() const { return degrading_; }
  // Whether a link that was degrading before the first reading would have shown it by now.
  bool rules_out_degrading() const;

 private:
  float latest_ = 0;
  float usual_ = 0;
  uint16_t readings_ = 0;
  bool degrading_ = false;
};

}  // namespace ualink
