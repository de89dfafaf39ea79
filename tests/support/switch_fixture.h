// SPDX-License-Identifier: Apache-2.0
//
// A real gNMI server over a bridge in memory, for the tests of both ends.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <functional>
#include <mutex>

#include "daemon/switch/memory_bridge.h"
#include "daemon/switch/server.h"

namespace ualink::switchd {

// A bridge in memory that counts its writes, and lets a test fail them.
class FakeBridge final : public MemoryBridge {
 public:
  // Sees the tables before each write, and may fail it.
  using Hook = std::function<absl::Status(const BridgeTables&)>;

  absl::Status Apply(const std::string& port, const Action& action) override {
    const std::lock_guard lock(hook_mutex_);
    ++writes_;
    const absl::Status status = hook_ ? hook_(tables()) : absl::OkStatus();
    return status.ok() ? MemoryBridge::Apply(port, action) : status;
  }

  // Each read finds one more packet on the first port.
  absl::StatusOr<std::map<std::string, Counters>> ReadCounters() override {
    auto counters = MemoryBridge::ReadCounters();
    counters->begin()->second.in_packets = ++counter_reads_;
    return counters;
  }

  void SetHook(Hook hook) {
    const std::lock_guard lock(hook_mutex_);
    hook_ = std::move(hook);
  }
  bool observe_only() const override { return observed; }
  int writes() const { return writes_; }

  bool observed = false;  // Set it while no agent runs.

 private:
  std::mutex hook_mutex_;
  Hook hook_;
  std::atomic<int> writes_ = 0;
  uint64_t counter_reads_ = 0;
};

// Switch tray1-sw0 on loopback, with ports swp1 and up. The bridge and the address outlive the
// agent.
class TestSwitch {
 public:
  explicit TestSwitch(int port_count = 4) : directory_(testing::TempDir() + "switch.XXXXXX") {
    EXPECT_NE(mkdtemp(directory_.data()), nullptr);
    for (int n = 1; n <= port_count; ++n) bridge.SetLink("swp" + std::to_string(n), true, 9000);
    StartAgent();
  }
  ~TestSwitch() {
    StopAgent();
    std::filesystem::remove_all(directory_);
  }

  void StartAgent() {
    bridge.Edit([](BridgeTables&) {});  // A new agent has to be told everything.
    agent_ = std::make_unique<Switch>(Identity{"tray1-sw0", "rack7", "ualoe", {1, 0}, 64}, bridge,
                                      StateFile::Open(directory_).value(), on_grants);
    server_ = Server::Start(ParseAddress(address()).value(), *agent_).value();
    port_ = server_->port();
  }
  void StopAgent() {
    server_.reset();
    agent_.reset();
  }

  void EditByHand(const std::function<void(BridgeTables&)>& edit) {
    bridge.Edit(edit);
    EXPECT_TRUE(agent_->Refresh().ok());
  }

  Switch& agent() { return *agent_; }
  int port() const { return port_; }
  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
  const std::string& directory() const { return directory_; }

  FakeBridge bridge;
  Switch::GrantListener on_grants;  // Set it while no agent runs.

 private:
  std::string directory_;
  int port_ = 0;
  std::unique_ptr<Switch> agent_;
  std::unique_ptr<Server> server_;
};

}  // namespace ualink::switchd
