// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <memory>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "daemon/common/address.h"

namespace google::protobuf {
class Message;
}
namespace grpc {
class Channel;
}

namespace ualink::ctl {

// The connection to the manager. All of its calls share one timeout, which starts when it is made.
class Client {
 public:
  Client(Address server, absl::Duration timeout);

  // Calls the RPC that takes `request`: NAME for NAMERequest. Once the manager has answered, a call
  // is sent again if the manager goes away, as in a restart, so it must be safe to repeat.
  absl::Status Call(const google::protobuf::Message& request, google::protobuf::Message& response);

  // Makes the first call wait for an absent manager too, where it would fail at once.
  void WaitForManager() { patient_ = true; }

  absl::Duration timeout() const { return timeout_; }

 private:
  absl::Duration TimeLeft() const;
  absl::Status CallOnce(const google::protobuf::Message& request,
                        google::protobuf::Message& response);

  Address server_;
  absl::Duration timeout_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::shared_ptr<grpc::Channel> channel_;
  bool patient_ = false;
};

}  // namespace ualink::ctl
