// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define RETURN_IF_ERROR(expression)                                               \
  do {                                                                            \
    if (absl::Status ual_error = (expression); !ual_error.ok()) return ual_error; \
  } while (false)

// ASSIGN_OR_RETURN(Rack rack, LoadRack(path));
#define ASSIGN_OR_RETURN(target, expression) \
  UAL_ASSIGN_OR_RETURN(UAL_JOIN(result_, __LINE__), target, expression)

#define UAL_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                            \
  if (!result.ok()) return std::move(result).status();   \
  target = *std::move(result)
#define UAL_JOIN(a, b) UAL_JOIN_EXPANDED(a, b)
#define UAL_JOIN_EXPANDED(a, b) a##b
