// SPDX-License-Identifier: Apache-2.0
//
// A real gNMI server over a bridge in memory, for the tests of both ends.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <mutex>

#include "daemon/switch/server.h"

namespace ualink::switchd {

// Follows Linux where that is awkward: MACs outlive their port's VLAN, and cannot then be removed
// one by one.
class FakeBridge final : public Bridge {
 public:
  // Sees the tables before each write, and may fail it.
  using Hook = std::function<absl::Status(const BridgeTables&)>;

  absl::StatusOr<BridgeChanges> TakeChanges() override {
    const std::lock_guard lock(mutex_);
    BridgeChanges changes;
    for (const auto& [name, port] : reported_.ports) changes.ports[name] = std::nullopt;
    for (const auto& [key, port] : reported_.macs) changes.macs[key] = std::nullopt;
    for (const auto& [name, port] : tables_.ports) changes.ports[name] = port;
    for (const auto& [key, port] : tables_.macs) changes.macs[key] = port;
    reported_ = tables_;
    return changes;
  }

  absl::Status Apply(const std::string& port, const Action& action) override {
    const std::lock_guard lock(mutex_);
    ++writes_;
    if (absl::Status status = hook_ ? hook_(tables_) : absl::OkStatus(); !status.ok())
      return status;
    const bool done = std::visit([&](const auto& write) { return Do(port, write); }, action);
    return done ? absl::OkStatus() : absl::AbortedError("Invalid argument");
  }

  // Each read finds one more packet on the first port.
  absl::StatusOr<std::map<std::string, Counters>> ReadCounters() override {
    const std::lock_guard lock(mutex_);
    std::map<std::string, Counters> counters;
    for (const auto& [name, port] : tables_.ports) counters[name] = {};
    counters.begin()->second.in_packets = ++counter_reads_;
    return counters;
  }

  void Edit(const std::function<void(BridgeTables&)>& edit) {
    const std::lock_guard lock(mutex_);
    edit(tables_);
  }
  void SetHook(Hook hook) {
    const std::lock_guard lock(mutex_);
    hook_ = std::move(hook);
  }
  BridgeTables tables() {
    const std::lock_guard lock(mutex_);
    return tables_;
  }
  int writes() {
    const std::lock_guard lock(mutex_);
    return writes_;
  }

 private:
  bool IsIn(const std::string& port, VlanId vlan) const {
    return std::ranges::count(tables_.ports.at(port).vlans, vlan, &Membership::vlan) != 0;
  }

  bool Do(const std::string& port, const SetEnabled& write) {
    tables_.ports.at(port).enabled = write.enabled;
    return true;
  }
  bool Do(const std::string& port, const SetMtu& write) {
    tables_.ports.at(port).mtu = write.mtu;
    return true;
  }
  bool Do(const std::string& port, const JoinVlan& write) {
    Do(port, LeaveVlan{write.membership.vlan});
    std::vector<Membership>& vlans = tables_.ports.at(port).vlans;
    for (Membership& other : vlans) other.pvid = other.pvid && !write.membership.pvid;
    vlans.insert(std::ranges::lower_bound(vlans, write.membership.vlan, {}, &Membership::vlan),
                 write.membership);
    return true;
  }
  bool Do(const std::string& port, const LeaveVlan& write) {
    std::erase_if(tables_.ports.at(port).vlans,
                  [&](const Membership& membership) { return membership.vlan == write.vlan; });
    return true;
  }
  bool Do(const std::string& port, const AddMac& write) {
    if (!IsIn(port, write.key.vlan)) return false;
    tables_.macs[write.key] = port;
    return true;
  }
  bool Do(const std::string& port, const RemoveMac& write) {
    return IsIn(port, write.key.vlan) && tables_.macs.erase(write.key) != 0;
  }
  bool Do(const std::string& port, const FlushOrphans& write) {
    std::erase_if(tables_.macs, [&](const auto& entry) {
      return entry.second == port && entry.first.vlan == write.vlan;
    });
    return true;
  }

  std::mutex mutex_;
  BridgeTables tables_;
  BridgeTables reported_;
  Hook hook_;
  int writes_ = 0;
  uint64_t counter_reads_ = 0;
};

// Switch tray1-sw0 on loopback, with ports swp1 and up. The bridge and the address outlive the
// agent.
class TestSwitch {
 public:
  explicit TestSwitch(int port_count = 4) : directory_(testing::TempDir() + "switch.XXXXXX") {
    EXPECT_NE(mkdtemp(directory_.data()), nullptr);
    bridge.Edit([&](BridgeTables& tables) {
      for (int n = 1; n <= port_count; ++n) {
        tables.ports["swp" + std::to_string(n)] = {
            .enabled = true, .carrier = true, .secured = true, .mtu = 9000};
      }
    });
    StartAgent();
  }
  ~TestSwitch() {
    StopAgent();
    std::filesystem::remove_all(directory_);
  }

  void StartAgent() {
    agent_ = std::make_unique<Switch>(Identity{"tray1-sw0", "rack7", "ualoe", {1, 0}}, bridge,
                                      StateFile::Open(directory_).value());
    server_ = Server::Start({.text = address()}, *agent_).value();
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

 private:
  std::string directory_;
  int port_ = 0;
  std::unique_ptr<Switch> agent_;
  std::unique_ptr<Server> server_;
};

}  // namespace ualink::switchd
