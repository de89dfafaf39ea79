// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <grpc/grpc.h>
#include <grpc/support/log.h>

#include <cstdlib>

#include "absl/synchronization/mutex.h"

namespace ualink {

// Process-wide settings of gRPC.
inline void SetUpGrpc() {
  // gRPC's log repeats our own one-line errors as long dumps, so it is off unless the user asks for
  // it with one of gRPC's variables. A null function selects gRPC's default, standard error.
  const bool enabled =
      std::getenv("GRPC_VERBOSITY") != nullptr || std::getenv("GRPC_TRACE") != nullptr;
  gpr_set_log_function(enabled ? nullptr : +[](gpr_log_func_args*) {});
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
