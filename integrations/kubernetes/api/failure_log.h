// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "absl/status/status.h"
#include "common/base/log.h"

namespace ualink::dra {

// For a step that is repeated until it works: logs a failure unless it is the last one again.
class FailureLog {
 public:
  void Note(const absl::Status& status) {
    if (!status.ok() && status != last_) LogWarning("{}", status);
    last_ = status;
  }

 private:
  absl::Status last_;
};

}  // namespace ualink::dra
