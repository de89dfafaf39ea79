// SPDX-License-Identifier: Apache-2.0
#include "common/domain/measurement.h"

#include <algorithm>

#include "common/domain/counter_fields.h"

namespace ualink {

FrameCounts& FrameCounts::operator+=(const FrameCounts& other) {
  for (const auto field : kCounterFields) this->*field = SaturatingAdd(this->*field, other.*field);
  return *this;
}

uint64_t FrameCounts::errors() const {
  return SaturatingAdd(SaturatingAdd(tx_lost, tx_dropped), rx_damaged);
}

bool HealthSchedule::TakeIfDue(Time now) {
  if (now < due_) return false;
  due_ = now + pause_;
  pause_ = std::min(2 * pause_, kInterval);
  return true;
}

}  // namespace ualink
