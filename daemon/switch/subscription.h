// SPDX-License-Identifier: Apache-2.0
//
// gNMI's Subscribe in terms of a Switch, free of gRPC.
#pragma once

#include <chrono>

#include "absl/status/status.h"
#include "daemon/switch/switch.h"
#include "gnmi/gnmi.pb.h"

namespace ualink::switchd {

inline constexpr std::chrono::milliseconds kMinSampleInterval{100};

// The two directions of a Subscribe call.
class SubscribeStream {
 public:
  virtual ~SubscribeStream() = default;

  // Each may block, and returns false when the client has gone.
  virtual bool Read(gnmi::SubscribeRequest& request) = 0;
  virtual bool Write(const gnmi::SubscribeResponse& response) = 0;
  virtual bool IsCancelled() = 0;
};

// Serves the whole call, on the caller's thread.
absl::Status HandleSubscribe(Switch& target, SubscribeStream& stream);

}  // namespace ualink::switchd
