// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/simulated/simulator.h"

#include "daemon/manager/simulated/instruments.h"

namespace ualink {

class Simulator::Node final : public NodeSession, public std::enable_shared_from_this<Node> {
 public:
  Node(Simulator& simulator, Manager& manager, int index)
      : simulator_(simulator), manager_(manager), index_(index) {}

  void Welcome(Term) override {}
  // This is the manager's thread, which cannot wait for its own answer.
  void Close() override { simulator_.Dial(manager_, index_); }

  void Configure(const std::string& guid, const AcceleratorConfig& config) override {
    const std::lock_guard lock(simulator_.mutex_);
    simulator_.devices_.Configure(index_, guid, config);
    if (auto update = simulator_.devices_.TakeUpdate(index_)) {
      manager_.Update(shared_from_this(), *std::move(update));
    }
  }

 private:
  Simulator& simulator_;
  Manager& manager_;
  const int index_;
};

class Simulator::Switch final : public SwitchDriver {
 public:
  Switch(Simulator& simulator, const std::string& address, Term term, bool claim,
         SwitchListener& listener)
      : simulator_(simulator),
        index_(simulator.devices_.FindSwitch(address)),
        election_(term, 0),
        claim_(claim),
        listener_(listener) {
    Reconnect();
  }

  void Apply(TableDelta delta) override {
    const std::lock_guard lock(simulator_.mutex_);
    claim_ = true;
    listener_.OnWriteResult(simulator_.devices_.Write(index_.value(), election_, delta));
    if (auto changes = simulator_.devices_.TakeChanges(*index_)) {
      listener_.OnReport(*std::move(changes));
    }
  }

  void Reconnect() override {
    if (!index_) return listener_.OnLost("the rack file has no such switch");
    const std::lock_guard lock(simulator_.mutex_);
    listener_.OnReport(
        simulator_.devices_.Connect(*index_, claim_ ? std::optional(election_) : std::nullopt));
  }

 private:
  Simulator& simulator_;
  const std::optional<int> index_;
  const SimulatedRack::ElectionId election_;
  bool claim_;
  SwitchListener& listener_;
};

Settings Simulator::SettingsOf(const Rack& rack) {
  return {.domain = rack.name,
          .profile = rack.profile,
          .locate_switch = [](const std::string& address) { return address; }};
}

SwitchDialer Simulator::dialer() {
  return [this](const std::string& address, Term term, bool claim, SwitchListener& listener) {
    return std::make_unique<Switch>(*this, address, term, claim, listener);
  };
}

std::unique_ptr<Instruments> Simulator::MakeInstruments(TelemetryHub& hub) {
  return std::make_unique<SimulatedInstruments>(hub, [this](const auto& use) {
    const std::lock_guard lock(mutex_);
    use(devices_);
  });
}

std::future<absl::Status> Simulator::Dial(Manager& manager, int node) {
  const std::lock_guard lock(mutex_);
  return manager.Connect(std::make_shared<Node>(*this, manager, node), devices_.Hello(node));
}

void Simulator::ConnectNodes(Manager& manager) {
  std::vector<std::future<absl::Status>> answers;
  for (int node = 0; node < devices_.rack().nodes; ++node) answers.push_back(Dial(manager, node));
  // The manager reports a node that it keeps out.
  for (auto& answer : answers) answer.get().IgnoreError();
}

}  // namespace ualink
