// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/core.h>
#include <ualink/ualink.h>

#include <stdexcept>
#include <string_view>

namespace ualink::perf {

// The one line that ualperf prints before it exits with 1.
class Failure : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Failure(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

inline Failure OperationFailure(std::string_view operation, int result) {
  return Failure("{} failed: {}; {}", operation, ualink_strerror(result),
                 ualink_result_unknown(result) ? "its outcome is unknown" : "it had no effect");
}

}  // namespace ualink::perf
