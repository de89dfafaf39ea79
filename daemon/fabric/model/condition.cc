// SPDX-License-Identifier: Apache-2.0
#include "daemon/fabric/model/condition.h"

#include <map>
#include <string_view>
#include <tuple>

namespace ualink {

void DateConditions(std::span<DeviceCondition> conditions, std::span<const DeviceCondition> earlier,
                    Time now) {
  const auto key = [](const DeviceCondition& condition) {
    return std::tuple(condition.kind, std::string_view(condition.name), condition.why.code);
  };
  std::map<std::tuple<DeviceKind, std::string_view, ConditionCode>, Time> began;
  for (const DeviceCondition& condition : earlier) began.emplace(key(condition), condition.since);
  for (DeviceCondition& condition : conditions) {
    const auto found = began.find(key(condition));
    condition.since = found == began.end() ? now : found->second;
  }
}

}  // namespace ualink
