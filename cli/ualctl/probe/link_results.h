// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <algorithm>
#include <map>
#include <string>

#include "common/domain/api_limits.h"
#include "ualink/fabric/v1/fabric.pb.h"
#include "ualink/telemetry/v1/telemetry.pb.h"

namespace ualink::ctl {

// What the probes of a vPod say of each link of its members. The response must outlive it.
class LinkResults {
 public:
  // With none of the three, it is not known: the list of failures has a limit.
  struct Result {
    bool passed = false;
    const telemetry::v1::Path* failure = nullptr;
    const std::string* unanswered = nullptr;  // Why its node could not probe.
  };

  explicit LinkResults(const telemetry::v1::ProbeVpodResponse& response) : response_(response) {
    for (const telemetry::v1::Path& path : response.failed()) failures_[path.from_link()] = &path;
  }

  Result Of(const fabric::v1::Link& link) const {
    const auto line = std::ranges::find_if(response_.unanswered(), [&](const std::string& one) {
      return one.starts_with(link.node() + ":");
    });
    if (line != response_.unanswered().end()) return {.unanswered = &*line};
    const auto failure = failures_.find(link.name());
    if (failure != failures_.end()) return {.failure = failure->second};
    return {.passed = std::ssize(failures_) < kMaxFailedLinks};
  }

 private:
  const telemetry::v1::ProbeVpodResponse& response_;
  std::map<std::string, const telemetry::v1::Path*> failures_;
};

}  // namespace ualink::ctl
