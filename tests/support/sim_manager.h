// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "daemon/fabric/reconciler.h"
#include "sim/simulated_rack.h"

namespace ualink {

// The state of a device's management connection, apart from its power.
enum class Condition {
  kFine,
  kCutOff,  // It forwards, but has no management network.
  kHung,    // It keeps its connection and reports, but takes no writes.
};

// The simulated rack, clock and randomness that all managers of a test bed share.
struct SimEnvironment {
  struct Device {
    bool power = true;
    Condition condition = Condition::kFine;
    bool ever_silent = false;  // It has been out of reach, or has missed a write.

    bool reachable() const { return power && condition != Condition::kCutOff; }
  };

  int Random(int bound) { return static_cast<int>(random() % static_cast<uint32_t>(bound)); }
  bool DropsMessage(Device& device) {
    const bool lost = InjectFault();
    device.ever_silent |= lost;
    return lost;
  }
  bool InjectFault() { return fault_percent > 0 && Random(100) < fault_percent; }

  std::mt19937 random;
  SimulatedRack devices;
  std::vector<Device> nodes;
  std::vector<Device> switches;
  Time now;
  uint64_t connections = 0;
  // The percentage of messages that are duplicated, and of writes and answers that are lost.
  int fault_percent = 0;
  // Separate from `random`, so that a seed's course does not depend on how many keys it makes.
  std::mt19937 key_random;
  // Nodes show certificates.
  bool certified = false;
};

// One manager: the real reconciler, with a simulated disk and simulated connections to the devices.
class SimManager : private Effects {
 public:
  using Moves = std::vector<std::function<void()>>;

  SimManager(SimEnvironment& environment, Settings settings, Intent stored);

  // A change counts from the next start on.
  Settings& settings() { return settings_; }
  Reconciler& reconciler() { return *reconciler_; }
  const Snapshot& snapshot() const { return *reconciler_->snapshot(); }

  absl::Status Change(const Request& request, const std::vector<std::string>& etags = {},
                      const std::string& tenant = "");
  // A crash: of the writes that were on their way, some are lost and some land late.
  void RestartManager();
  bool crashed() const { return effects_left == 0; }

  Intent disk;
  bool disk_full = false;
  // It dies after so many more commits and writes, wherever in a step that is. Never, if negative.
  int effects_left = -1;
  int device_writes = 0;  // Sent by the manager, whether or not they arrived.
  int writes_taken = 0;   // By a device.
  int claims = 0;
  std::vector<Event> events;
  Plan last_plan;

 protected:
  friend class Testbed;

  // Whether the node's one session is with this manager, or has yet to be cleared away.
  bool HasNode(int node) const;
  void AdmitNode(int node);
  void QueueReport(int node, const NodeUpdate& update);
  void QueueReport(int index, const SwitchReport& report);
  void DisconnectNode(int node);
  void DisconnectSwitch(int index);
  void ListMoves(Moves& moves);

 private:
  using Queue = std::deque<std::function<void()>>;
  struct Connection {
    bool connected = false;
    Queue to_device;
    Queue to_manager;
  };
  struct SwitchConnection : Connection {
    bool dialled = false;
    bool claim = false;
    bool loss_reported = false;
    Term term;
    SimulatedRack::ElectionId election;
    Queue late_writes;  // Writes from connections that are gone.
  };

  bool CountEffect();
  void Send(Queue& queue, std::function<void()> message);
  void ListSwitchMoves(int index, Moves& moves);
  int SwitchAt(const std::string& address) const;

  absl::Status Commit(const IntentChange& change) override;
  void Configure(NodeSlot node, const std::string& guid, const AcceleratorConfig& config) override;
  void CloseSessions() override;
  void Dial(const std::string& address, bool claim) override;
  void Write(const std::string& address, const TableDelta& delta) override;
  void Reconnect(const std::string& address) override { DisconnectSwitch(SwitchAt(address)); }
  void HangUp(const std::string& address) override;
  std::string RandomBytes(size_t count) override;
  uint64_t RevisionMac(const std::string& secret, Revision revision) override;
  void Report(const Event& event) override { events.push_back(event); }

  SimEnvironment& environment_;
  Settings settings_;
  std::vector<Connection> nodes_;
  std::vector<SwitchConnection> switches_;
  std::unique_ptr<Reconciler> reconciler_;
};

}  // namespace ualink
