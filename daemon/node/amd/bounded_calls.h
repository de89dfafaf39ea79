// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <functional>
#include <future>
#include <thread>

#include "absl/status/statusor.h"
#include "common/base/text.h"

namespace ualink::amd {

// Makes calls into a driver that may never return, one at a time. A netlink request runs inside
// sendmsg, where no socket timeout or signal reaches it, so each call gets a thread that can be
// left behind. Not for use from two threads at once.
class BoundedCalls {
 public:
  explicit BoundedCalls(std::chrono::seconds timeout) : timeout_(timeout) {}

  // `call` gives a Status or a StatusOr, and must own all that it uses. While one that timed out is
  // still in the driver, each later one fails at once, and is not made.
  template <typename Call, typename Result = std::invoke_result_t<Call>>
  Result Run(Call call) {
    if (is_stuck_ && is_stuck_()) return TimedOut();
    is_stuck_ = nullptr;
    std::packaged_task<Result()> task(std::move(call));
    std::future<Result> result = task.get_future();
    std::thread(std::move(task)).detach();
    if (result.wait_for(timeout_) == std::future_status::ready) return result.get();
    is_stuck_ = [late = result.share()] {
      return late.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
    };
    return TimedOut();
  }

 private:
  absl::Status TimedOut() const {
    return absl::DeadlineExceededError(
        fmt::format("a call has hung in the driver for over {} s; see the kernel's log, and reboot "
                    "the node if it lasts",
                    timeout_.count()));
  }

  const std::chrono::seconds timeout_;
  std::function<bool()> is_stuck_;
};

}  // namespace ualink::amd
