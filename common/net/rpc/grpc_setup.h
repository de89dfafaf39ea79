// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <grpc/grpc.h>
#include <grpc/support/log.h>

#include "absl/synchronization/mutex.h"

namespace ualink {

// For the whole process.
inline void SetUpGrpc() {
  // Its own messages are multi-line dumps of what we report in one.
  gpr_set_log_function([](gpr_log_func_args*) {});
  // Debian builds Abseil for debugging, so every lock that gRPC takes would be entered in a graph.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
}

// `set` takes a channel argument's name and its number. To size its window, gRPC answers each burst
// of data with a ping, which doubles the wake-ups at both ends. A fixed window is ample in a rack.
template <typename Set>
void UseFixedWindow(Set set) {
  set(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  set(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 1 << 20);
}

}  // namespace ualink
