// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"

// The machine that ualctl runs on.
namespace ualink::ctl {

// The time in UTC, as in "20260101T120000Z".
std::string TimeStamp();

// What a program on PATH prints. It is an error, with the program's complaint, unless it exits 0.
// At the deadline it is killed.
absl::StatusOr<std::string> Capture(const std::vector<std::string>& arguments,
                                    absl::Time deadline = absl::InfiniteFuture());

}  // namespace ualink::ctl
