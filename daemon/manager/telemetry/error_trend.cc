// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/telemetry/error_trend.h"

#include <algorithm>
#include <cmath>

namespace ualink {
namespace {

// Ethernet's RS(544, 514) code begins to lose frames at about 2e-4.
constexpr double kNearLimit = 2e-5;
constexpr double kRiseOfConcern = 10;
constexpr double kHysteresis = 3;

// All in readings.
constexpr int kFewestToJudge = 4;
constexpr int kLatestSpan = 8;
// The usual rate is the mean of the first two hours. Then it follows over four days, so that a link
// which has settled at a new rate is cleared, and one that rises tenfold in a day is not.
constexpr int kLearningSpan = 24;
constexpr int kUsualSpan = 4 * 288;
constexpr int kSpanToRuleOut = 2 * 288;

}  // namespace

void ErrorTrend::Add(double rate) {
  if (readings_ < UINT16_MAX) ++readings_;
  const auto follow = [&](float& mean, int span) {
    mean += static_cast<float>((std::log10(rate) - mean) / span);
  };
  follow(latest_, std::min<int>(readings_, kLatestSpan));
  follow(usual_, readings_ <= kLearningSpan ? readings_ : kUsualSpan);
  const double bar = std::clamp(kRiseOfConcern * usual(), kLeastOfConcern, kNearLimit);
  degrading_ = readings_ >= kFewestToJudge && latest() >= (degrading_ ? bar / kHysteresis : bar);
}

double ErrorTrend::latest() const { return std::pow(10.0, latest_); }

double ErrorTrend::usual() const { return std::pow(10.0, usual_); }

bool ErrorTrend::rules_out_degrading() const {
  return readings_ >= kSpanToRuleOut ||
         (readings_ >= kFewestToJudge && latest() < kLeastOfConcern / kHysteresis);
}

}  // namespace ualink
