// SPDX-License-Identifier: Apache-2.0
// The client of `ualperf serve`. One connection holds one window or rank until it is closed:
//
//   client: ualperf/1 ID PROOF window BYTES               server: ok HANDLE
//
//   client: ualperf/1 ID PROOF rank INDEX RANKS FLOATS    server: ok HANDLE
//   client: the next rank's handle                        server: ok 1 if that is local, or ok 0
//                                    and after the last round: ok NANOSECONDS spent reducing
//
// Any answer may be "error TEXT". TCP authenticates nobody, so PROOF is the handle of a window of
// the client's: the server's accelerator ID can import that only within its own vPod.
#pragma once

#include <atomic>
#include <chrono>

#include "cli/ualperf/channel.h"
#include "cli/ualperf/commands.h"
#include "lib/collectives/accelerator.h"

namespace ualink::perf {

inline constexpr std::string_view kProtocol = "ualperf/1";

// A window or a rank on another machine.
class Remote {
 public:
  // `near` is an accelerator of this machine, in the same vPod.
  static Remote OpenWindow(const Place& place, const Accelerator& near, size_t bytes);
  static Remote OpenRank(const Place& place, const Accelerator& near, size_t index, size_t ranks,
                         size_t floats);

  Handle handle() const { return handle_; }

  // Starts a rank's rounds. True if the next rank is on the same machine as this one.
  bool Connect(Handle next) const;
  // The time that it spent reducing. Returns early once `failed` is set.
  std::chrono::nanoseconds AwaitRounds(const std::atomic<bool>& failed) const;

 private:
  Remote(const Place& place, const Accelerator& near, std::string_view request);
  // Sends the line unless it is empty, and returns what follows "ok" in the answer.
  std::string Ask(std::string_view line) const;
  uint64_t AskNumber(std::string_view line) const;

  std::string host_;
  Channel channel_;
  Handle handle_ = {};
};

}  // namespace ualink::perf
