// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>

namespace ualink {

using Duration = std::chrono::milliseconds;
// Given by the caller, never read from a clock here. It counts from 1970 and never goes back.
using Time = std::chrono::sys_time<Duration>;

inline constexpr Time kNever = Time::max();

}  // namespace ualink
