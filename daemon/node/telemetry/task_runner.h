// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include "common/net/telemetry_codec.h"
#include "daemon/node/telemetry/instruments.h"
#include "daemon/node/telemetry/local_state.h"

namespace ualink {

// Runs the manager's tasks, each on a thread of its own.
class TaskRunner {
 public:
  using Clock = std::chrono::steady_clock;
  // Called from any thread.
  using Reply = std::function<void(tpb::TaskResult)>;

  TaskRunner(Instruments& instruments, const LocalState& state, Reply reply)
      : instruments_(instruments), state_(state), reply_(std::move(reply)) {}
  // Calls off what still runs, and waits for it.
  ~TaskRunner();

  // For one thread only.
  void Start(tpb::Task task);
  // Closes the windows of all-reduces that the manager has not run in time.
  void Expire(Clock::time_point now);

 private:
  struct AllReduce {
    std::map<uint32_t, std::unique_ptr<AllReduceMember>> members;  // By accelerator ID.
    std::optional<Clock::time_point> expires;                      // Unless it runs.
    std::atomic<bool> give_up = false;
  };

  absl::Status Run(const tpb::Task& task, tpb::TaskResult& result);
  absl::Status Probe(const tpb::Task& task, tpb::TaskResult& result);
  absl::Status JoinAllReduce(const tpb::Task& task, tpb::TaskResult& result);
  absl::Status RunAllReduce(const tpb::RunAllReduce& request, tpb::TaskResult& result);
  void LeaveAllReduce(uint64_t id);

  Instruments& instruments_;
  const LocalState& state_;
  const Reply reply_;
  std::atomic<bool> stopping_ = false;
  std::mutex mutex_;
  std::map<uint64_t, std::shared_ptr<AllReduce>> all_reduces_;  // Under the mutex.
  std::list<std::future<void>> running_;
};

}  // namespace ualink
