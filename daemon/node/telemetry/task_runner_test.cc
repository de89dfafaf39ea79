// SPDX-License-Identifier: Apache-2.0
#include "daemon/node/telemetry/task_runner.h"

#include <gmock/gmock.h>

#include <thread>

#include "daemon/node/telemetry/sampler.h"

namespace ualink {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

constexpr uint32_t kVpod = 7;

// Every probe is lost, and an all-reduce waits for ever unless its next handle is "wrong".
class FakeInstruments final : public Instruments {
 public:
  absl::StatusOr<std::vector<FrameCounts>> ReadCounters(const std::string&) override {
    return counters;
  }

  absl::StatusOr<AcceleratorHealth> ReadHealth(const std::string&) override {
    return AcceleratorHealth{.device = {{"GPU\xff"}}, .ports = {{}, {.corrected_blocks = 0}}};
  }

  absl::Status Ping(const std::string&, std::span<PathProbe> paths, uint32_t count,
                    Duration) override {
    EXPECT_LE(paths.size(), kMaxPathsInPing);
    for (PathProbe& path : paths) path.sent = count;
    if (during_ping) during_ping();
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<AllReduceMember>> JoinAllReduce(
      const AllReducePosition&) override {
    return std::make_unique<Member>(windows);
  }

  std::vector<FrameCounts> counters{2};
  std::function<void()> during_ping;
  std::atomic<int> windows = 0;

 private:
  struct Member final : AllReduceMember {
    explicit Member(std::atomic<int>& count) : windows(count) { ++windows; }
    ~Member() override { --windows; }
    std::string handle() const override { return "handle"; }
    absl::StatusOr<std::chrono::nanoseconds> Run(const std::string& next, uint32_t,
                                                 const std::atomic<bool>& give_up) override {
      if (next == "wrong") return absl::DataLossError("wrong data");
      while (!give_up) std::this_thread::sleep_for(1ms);
      return absl::CancelledError("it was called off");
    }
    std::atomic<int>& windows;
  };
};

// Accelerators 0 and 1 are in the vPod, with 4 on another node; 2 is in another vPod.
class NodeTelemetry : public testing::Test {
 protected:
  NodeTelemetry() {
    for (uint16_t id = 0; id < 3; ++id) {
      node_.devices.push_back(
          {std::to_string(id), AcceleratorConfig{.id = AcceleratorId(id),
                                                 .vpod = VpodId(id < 2 ? kVpod : kVpod + 1),
                                                 .members = id < 2 ? 0b10011U : 0b100U,
                                                 .ports = {{.plane = PlaneId(0)}}}});
    }
    state_.Set(node_);
  }

  std::future<tpb::TaskResult> Start(tpb::Task task) {
    task.set_id(++last_id_);
    task.set_vpod_id(kVpod);
    auto result = results_.at(last_id_).get_future();
    runner_.Start(std::move(task));
    return result;
  }

  tpb::TaskResult Probe(uint32_t from, int paths, uint32_t count) {
    tpb::Task task;
    task.mutable_probe()->set_count(count);
    tpb::AcceleratorPaths& desired = *task.mutable_probe()->add_accelerators();
    desired.set_accelerator_id(from);
    for (int path = 0; path < paths; ++path) desired.add_paths()->set_peer_id(4);
    return Start(task).get();
  }

  tpb::TaskResult Join() {
    tpb::Task task;
    for (const uint32_t id : {0, 1, 2, 4}) task.mutable_join_all_reduce()->add_members(id);
    task.mutable_join_all_reduce()->set_bytes(1024);
    return Start(task).get();
  }

  std::future<tpb::TaskResult> RunAllReduce(uint64_t join_id, const std::string& handle_for_1) {
    tpb::Task task;
    task.mutable_run_all_reduce()->set_join_id(join_id);
    (*task.mutable_run_all_reduce()->mutable_next_handles())[1] = handle_for_1;
    return Start(task);
  }

  FakeInstruments instruments_;
  LocalNode node_;
  LocalState state_;
  uint64_t last_id_ = 0;
  std::vector<std::promise<tpb::TaskResult>> results_{16};
  TaskRunner runner_{instruments_, state_, [this](const tpb::TaskResult& result) {
                       results_[result.id()].set_value(result);
                     }};
};

TEST_F(NodeTelemetry, ProbesOnlyTheNamedVpodAndWithinLimits) {
  EXPECT_EQ(Probe(0, 600, 3).probed(0).paths(599).sent(), 3);
  EXPECT_THAT(Probe(2, 1, 3).error(), HasSubstr("accelerator 2 is not in that vPod"));
  EXPECT_THAT(Probe(0, 1025, 3).error(), HasSubstr("limit"));
  EXPECT_THAT(Probe(0, 1, 256).error(), HasSubstr("limit"));
}

TEST_F(NodeTelemetry, AnAllReduceTakesOnlyIdleMembersOfTheNamedVpod) {
  node_.devices[1].open_windows = 1;
  state_.Set(node_);
  EXPECT_THAT(Join().error(), HasSubstr("accelerator 1 has a window open"));
  EXPECT_EQ(instruments_.windows, 0);

  node_.devices[1].open_windows = 0;
  state_.Set(node_);
  EXPECT_EQ(Join().handles().size(), 2);
  EXPECT_THAT(Join().error(), HasSubstr("has a window open"));
  runner_.Expire(TaskRunner::Clock::now());
  EXPECT_EQ(instruments_.windows, 2);
  runner_.Expire(TaskRunner::Clock::now() + 61s);
  EXPECT_EQ(instruments_.windows, 0);
}

TEST_F(NodeTelemetry, AFailureOrTheManagerEndsAnAllReduceAndClosesItsWindows) {
  EXPECT_EQ(RunAllReduce(Join().id(), "wrong").get().error(), "wrong data");
  EXPECT_EQ(instruments_.windows, 0);

  tpb::Task leave;
  leave.set_leave_all_reduce(Join().id());
  auto run = RunAllReduce(leave.leave_all_reduce(), "handle");
  Start(leave).get();
  EXPECT_EQ(run.get().error(), "it was called off");
  EXPECT_EQ(instruments_.windows, 0);
}

TEST_F(NodeTelemetry, SamplesHoldWhatHasChanged) {
  Sampler sampler(instruments_, state_);
  EXPECT_EQ(sampler.TakeSamples(Time()).accelerators(0).ports_size(), 2);
  instruments_.counters[1].rx_frames = 5;
  const tpb::AcceleratorSample sample = sampler.TakeSamples(Time()).accelerators(0);
  ASSERT_EQ(sample.ports_size(), 1);
  EXPECT_EQ(sample.ports(0).port(), 1);
  EXPECT_TRUE(sample.counted());
}

TEST_F(NodeTelemetry, HealthIsSentAtFirstAndThenEveryFiveMinutes) {
  Sampler sampler(instruments_, state_);
  const tpb::AcceleratorSample first = sampler.TakeSamples(Time()).accelerators(0);
  EXPECT_EQ(first.health().serial(), "GPU\\xff");
  EXPECT_FALSE(first.port_health(0).has_corrected_blocks());
  EXPECT_TRUE(first.port_health(1).has_corrected_blocks());
  std::vector<int64_t> seconds;
  for (Time now(5s); now < Time(1000s); now += 5s) {
    if (sampler.TakeSamples(now).has_health()) seconds.push_back(now.time_since_epoch() / 1s);
  }
  EXPECT_THAT(seconds, testing::ElementsAre(5, 15, 35, 75, 155, 315, 615, 915));
}

TEST_F(NodeTelemetry, ProbesAroundAChangeOfConfigurationAreNotReported) {
  Sampler sampler(instruments_, state_);
  EXPECT_FALSE(sampler.ProbeRound({}));
  EXPECT_TRUE(sampler.ProbeRound({}));
  EXPECT_GT(sampler.TakeProbes().accelerators(0).probes_size(), 0);

  instruments_.during_ping = [&] {
    for (LocalDevice& device : node_.devices) device.config->stamp.generation = Generation(1);
    state_.Set(node_);
  };
  EXPECT_FALSE(sampler.ProbeRound({}));
  EXPECT_EQ(sampler.TakeProbes().accelerators(0).probes_size(), 0);
}

}  // namespace
}  // namespace ualink
