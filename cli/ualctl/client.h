// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "cli/ualctl/target.h"
#include "common/net/rpc/manager_list.h"

namespace google::protobuf {
class Message;
}

namespace ualink::ctl {

// The connection to the manager that leads. All of its calls share one timeout, which starts when
// it is made. A call goes to the RPC that takes its request, in any service of the request's .proto
// file.
class Client {
 public:
  using Message = google::protobuf::Message;

  // The target must outlive it. The timeout may be infinite.
  Client(const Target& target, absl::Duration timeout);

  const Target& target() const { return *target_; }

  // A client on the same connection, whose timeout starts now.
  Client WithTimeout(absl::Duration timeout) const;

  // Once the manager has answered, a call is sent again if the manager goes away, as in a restart,
  // so it must be safe to repeat.
  absl::Status Call(const Message& request, Message& response);

  // Calls a List RPC, and `each` whenever `page` holds a new page.
  absl::Status ForEachPage(const Message& request, Message& page,
                           const std::function<void()>& each);
  // Calls a List RPC, and merges all of its pages into `all`.
  absl::Status ListAll(const Message& request, Message& all);

  // Calls an RPC that answers with a stream, and `each` whenever `response` holds a new message,
  // until the stream ends or `each` gives false. It is sent again as in Call, so `each` may change
  // `request` to say where to resume.
  absl::Status Stream(const Message& request, Message& response, const std::function<bool()>& each);

  // Makes the first call wait for an absent manager too, where it would fail at once.
  void WaitForManager() { wait_for_manager_ = true; }

  // While no manager leads, a first call that only reads gets the last leader's view, and a warning
  // on standard error. This makes it fail instead.
  void RefuseStale() { may_be_stale_ = false; }

  // `notify` is called each time that a manager which has answered goes away.
  void OnLoss(std::function<void()> notify) { on_loss_ = std::move(notify); }
  // It has answered, and has not gone away since.
  bool connected() const { return connected_; }

  absl::Duration timeout() const { return timeout_; }
  absl::Duration TimeLeft() const;

 private:
  class Exchange;

  absl::Status Retry(const Message& request, const std::function<absl::Status()>& attempt);
  absl::Status CallOnce(const Message& request, Message& response);
  absl::Status StreamOnce(const Message& request, Message& response,
                          const std::function<bool()>& each);

  const Target* target_;
  std::shared_ptr<rpc::ManagerList> managers_;
  absl::Duration timeout_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::shared_ptr<grpc::Channel> channel_;
  rpc::ManagerList::Choice choice_;  // Where `channel_` leads.
  bool may_be_stale_ = true;
  bool accepts_stale_ = false;
  std::string why_stale_;  // Of the last answer.
  bool wait_for_manager_ = false;
  bool connected_ = false;
  std::function<void()> on_loss_;
};

// Why the manager refused a call, such as "ERROR_REASON_ETAG_MISMATCH". Empty if it did not say.
std::string ErrorReason(const absl::Status& status);

}  // namespace ualink::ctl
