// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <memory>

#include "tests/support/sim_manager.h"

namespace ualink {

// The real reconciler on a simulated rack, with a seeded network, clock and disk between them.
class Testbed final : private SimEnvironment, public SimManager {
 public:
  Testbed(const Rack& rack, uint32_t seed, const Settings& settings = {});

  SimulatedRack& devices() { return SimEnvironment::devices; }
  const SimulatedRack& devices() const { return SimEnvironment::devices; }
  Time now() const { return SimEnvironment::now; }
  bool SwitchWasEverSilent(int index) const { return switches[index].ever_silent; }
  using SimEnvironment::certified;
  using SimEnvironment::fault_percent;
  using SimEnvironment::Random;

  // Lets one message arrive, chosen at random. False if none was on its way. A manager that has
  // crashed starts again first.
  bool Deliver();
  // Until no message is left. No time passes.
  void Drain();
  // Drains, and lets the time pass from deadline to deadline.
  void RunFor(Duration duration);

  void SetNode(int node, bool power, Condition condition = Condition::kFine);
  void SetSwitch(int index, bool power, Condition condition = Condition::kFine);
  // As an operator on the switch's own console would.
  void EditByHand(int index, const TableDelta& delta);

  // Starts a second manager. It dials the switches, and gets the nodes that are sent to it.
  // Unless it is given settings, it has the first one's.
  SimManager& StartRival(Intent stored, const std::optional<Settings>& settings = std::nullopt);
  void StopRival();
  void SendNode(int node, bool to_rival);

  std::function<void()> after_each_message = [] {};

 private:
  std::vector<SimManager*> Managers();
  void Step();
  void ListNodeMoves(int node, Moves& moves);

  const Settings rival_settings_;
  std::unique_ptr<SimManager> rival_;
  std::vector<bool> prefers_rival_;
  std::vector<Time> next_dial_;
};

}  // namespace ualink
