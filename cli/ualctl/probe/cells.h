// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <google/protobuf/duration.pb.h>

#include "cli/ualctl/cells.h"

namespace ualink::ctl {

inline double Seconds(const google::protobuf::Duration& time) {
  return static_cast<double>(time.seconds()) + time.nanos() / 1e9;
}

inline Cell Text(const std::string& text) { return {text.empty() ? std::string(kNothing) : text}; }

}  // namespace ualink::ctl
