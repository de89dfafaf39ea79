// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "daemon/fabric/reconciler.h"
#include "daemon/sim/simulated_rack.h"

namespace ualink {

// The real reconciler on a simulated rack, with a seeded network, clock and disk between them.
class Testbed final : private Effects {
 public:
  // How a device stands with the manager, apart from its power.
  enum class Condition {
    kFine,
    kCutOff,  // It forwards, but has no management network.
    kHung,    // It keeps its connection and reports, but takes no writes.
  };

  Testbed(const Rack& rack, uint32_t seed, Settings settings = {});

  SimulatedRack& devices() { return devices_; }
  const SimulatedRack& devices() const { return devices_; }
  Reconciler& reconciler() { return *reconciler_; }
  const Snapshot& snapshot() const { return *reconciler_->snapshot(); }
  int Random(int bound) { return static_cast<int>(random_() % static_cast<uint32_t>(bound)); }

  // Lets one message arrive, chosen at random. False if none was on its way.
  bool Deliver();
  // Until no message is left. No time passes.
  void Drain();
  // Drains, and lets the time pass from deadline to deadline.
  void RunFor(Duration duration);

  template <typename Request>
  absl::Status Change(const Request& request) {
    reconciler_->Step();
    const absl::StatusOr<IntentChange> plan = reconciler_->Plan(request);
    return plan.ok() ? Apply(*plan) : plan.status();
  }
  absl::Status Apply(const IntentChange& change);

  // A crash: of the writes that were on their way, some are lost and some land late.
  void RestartManager();
  void SetNode(int node, bool power, Condition condition = Condition::kFine);
  void SetSwitch(int index, bool power, Condition condition = Condition::kFine);
  // As an operator on the switch's own console would.
  void EditByHand(int index, const TableDelta& delta);

  Intent disk;
  bool disk_full = false;
  int device_writes = 0;  // Sent by the manager, whether or not they arrived.
  int claims = 0;
  std::vector<std::string> events;
  std::function<void()> after_each_message = [] {};

 private:
  struct Line {
    bool power = true;
    Condition condition = Condition::kFine;
    bool connected = false;
    std::deque<std::function<void()>> to_device;
    std::deque<std::function<void()>> to_manager;

    bool reachable() const { return power && condition != Condition::kCutOff; }
  };
  struct SwitchLine : Line {
    bool dialled = false;
    bool claim = false;
    bool loss_told = false;
    SimulatedRack::ElectionId election;
    // Writes from connections that are gone.
    std::deque<std::function<void()>> stragglers;
  };

  void StartManager();
  void CutNode(int node);
  void CutSwitch(int index);
  void ListNodeMoves(int node, std::vector<std::function<void()>>& moves);
  void ListSwitchMoves(int index, std::vector<std::function<void()>>& moves);
  int SwitchAt(const std::string& address) const { return devices_.FindSwitch(address).value(); }

  absl::Status Commit(const IntentChange& change) override;
  void Configure(NodeSlot node, const std::string& guid, const AcceleratorConfig& config) override;
  void Dial(const std::string& address, bool claim) override;
  void Write(const std::string& address, const TableDelta& delta) override;
  void Reconnect(const std::string& address) override { CutSwitch(SwitchAt(address)); }
  void HangUp(const std::string& address) override;
  void Report(const Event& event) override { events.push_back(event.text); }

  std::mt19937 random_;
  Settings settings_;
  SimulatedRack devices_;
  std::vector<Line> nodes_;
  std::vector<SwitchLine> switches_;
  uint64_t connections_ = 0;
  Time now_;
  std::unique_ptr<Reconciler> reconciler_;
};

}  // namespace ualink
