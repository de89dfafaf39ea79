// SPDX-License-Identifier: Apache-2.0
// The client of `ualperf serve`. One connection holds one window or rank until it is closed:
//
//   client: ualperf/2 ID PROOF window BYTES                       server: ok HANDLE
//
//   client: ualperf/2 ID PROOF rank INDEX RANKS FLOATS REDUCER    server: ok HANDLE
//   client: the next rank's handle
//   server, after the last round: ok NANOSECONDS_REDUCING LOCAL_PEERS
//
// Any answer may be "error TEXT". TCP authenticates nobody, so PROOF is the handle of a window of
// the client's: the server's accelerator ID can import that only within its own vPod.
#pragma once

#include <atomic>

#include "cli/ualperf/channel.h"
#include "cli/ualperf/commands.h"
#include "lib/perf/rank.h"

namespace ualink::perf {

inline constexpr std::string_view kProtocol = "ualperf/2";

// A window or a rank on another machine.
class Remote {
 public:
  // `near` is an accelerator of this machine, in the same vPod.
  static Remote OpenWindow(const Place& place, const Accelerator& near, size_t bytes);
  static Remote OpenRank(const Place& place, const Accelerator& near, size_t index, size_t ranks,
                         size_t floats, ualink_reducer reducer);

  Handle handle() const { return handle_; }

  // As Rank::Run, but it stops only with the others, and gives only the time and the local peers.
  Rank::Outcome RunRank(Handle next, const std::atomic<bool>& give_up) const;

 private:
  Remote(const Place& place, const Accelerator& near, std::string_view request);
  void Send(std::string_view line) const;
  // What follows "ok" in the answer.
  std::string Receive() const;

  std::string host_;
  Channel channel_;
  Handle handle_ = {};
};

}  // namespace ualink::perf
