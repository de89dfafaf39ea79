// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/job_spec.h"

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/ids.h"

namespace ualink::dra {
namespace {

absl::Status BadParameter(const std::string& key, const Json& value, std::string_view advice) {
  return absl::InvalidArgumentError(fmt::format("the parameter {} is {}; {}", Quoted(key),
                                                Printable(value.dump().substr(0, 64)), advice));
}

absl::Status ReadParameter(const std::string& key, const Json& value, JobSpec& spec) {
  const auto number = [&](uint32_t least, uint32_t most) -> absl::StatusOr<uint32_t> {
    if (value.is_number_unsigned() && value >= least && value <= most) return value.get<uint32_t>();
    return BadParameter(key, value, fmt::format("give a whole number from {} to {}", least, most));
  };
  if (key == "size") {
    ASSIGN_OR_RETURN(spec.size, number(1, kMaxAccelerators));
  } else if (key == "timeLimitSeconds") {
    ASSIGN_OR_RETURN(const uint32_t seconds, number(1, 86'400));
    spec.time_limit = std::chrono::seconds(seconds);
  } else if (key == "bandwidthFloorPercent") {
    ASSIGN_OR_RETURN(spec.floor_percent, number(0, 100));
  } else if (key == "encrypted") {
    if (!value.is_boolean()) return BadParameter(key, value, "give true or false");
    spec.encrypted = value.get<bool>();
  } else {
    return absl::InvalidArgumentError(
        fmt::format("the parameter {} is unknown; use size, timeLimitSeconds, encrypted or "
                    "bandwidthFloorPercent",
                    Quoted(key)));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<JobSpec> ReadJobSpec(const Claim& claim) {
  if (claim.requests != 1) {
    return absl::InvalidArgumentError(
        "a claim for a vpod may request nothing else; give each pod a claim of its own for its "
        "accelerators");
  }
  JobSpec spec;
  for (const Json& parameters : claim.parameters) {
    for (const auto& item : parameters.items()) {
      RETURN_IF_ERROR(ReadParameter(item.key(), item.value(), spec));
    }
  }
  return spec;
}

}  // namespace ualink::dra
