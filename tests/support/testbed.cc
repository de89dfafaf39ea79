// SPDX-License-Identifier: Apache-2.0
#include "tests/support/testbed.h"

#include <algorithm>
#include <stdexcept>

namespace ualink {
namespace {

// Far more than any rack in the tests needs to come to rest.
constexpr int kMostMessages = 200'000;
constexpr Time kStart{std::chrono::seconds(1'900'000'000)};
// For a node that was kept out.
constexpr Duration kRedialDelay = std::chrono::seconds(5);

// Returns whether its power changed.
bool Set(SimEnvironment::Device& device, bool power, Condition condition) {
  device.ever_silent |= !power || condition != Condition::kFine;
  device.condition = condition;
  return std::exchange(device.power, power) != power;
}

}  // namespace

Testbed::Testbed(const Rack& rack, uint32_t seed, const Settings& settings)
    : SimEnvironment{std::mt19937(seed), SimulatedRack(rack), std::vector<Device>(rack.nodes),
                     std::vector<Device>(rack.switches()), kStart},
      SimManager(*this, settings, {.fabric = {FabricId(1), rack.name, rack.profile}}),
      rival_settings_(settings),
      prefers_rival_(rack.nodes),
      next_dial_(rack.nodes) {}

std::vector<SimManager*> Testbed::Managers() {
  if (rival_) return {this, rival_.get()};
  return {this};
}

void Testbed::Step() {
  for (SimManager* manager : Managers()) manager->reconciler().Step();
}

void Testbed::SetNode(int node, bool power, Condition condition) {
  if (Set(nodes[node], power, condition)) devices().SetNodePower(node, power);
  next_dial_[node] = {};
  if (nodes[node].reachable()) return;
  for (SimManager* manager : Managers()) manager->DisconnectNode(node);
}

void Testbed::SetSwitch(int index, bool power, Condition condition) {
  if (Set(switches[index], power, condition)) devices().SetSwitchPower(index, power);
  if (switches[index].reachable()) return;
  for (SimManager* manager : Managers()) manager->DisconnectSwitch(index);
}

void Testbed::EditByHand(int index, const TableDelta& delta) {
  devices().Write(index, std::nullopt, delta);
}

SimManager& Testbed::StartRival(Intent stored, const std::optional<Settings>& settings) {
  rival_ = std::make_unique<SimManager>(*static_cast<SimEnvironment*>(this),
                                        settings.value_or(rival_settings_), std::move(stored));
  return *rival_;
}

void Testbed::StopRival() { rival_.reset(); }

void Testbed::SendNode(int node, bool to_rival) {
  prefers_rival_[node] = to_rival;
  for (SimManager* manager : Managers()) manager->DisconnectNode(node);
}

void Testbed::ListNodeMoves(int node, Moves& moves) {
  const std::vector<SimManager*> managers = Managers();
  if (const auto update = devices().TakeUpdate(node)) {
    for (SimManager* manager : managers) manager->QueueReport(node, *update);
  }
  const auto has_node = [&](const SimManager* manager) { return manager->HasNode(node); };
  if (!nodes[node].reachable() || now() < next_dial_[node] ||
      std::ranges::any_of(managers, has_node)) {
    return;
  }
  moves.push_back(
      [this, node, manager = prefers_rival_[node] ? managers.back() : managers.front()] {
        manager->AdmitNode(node);
        if (!manager->HasNode(node)) next_dial_[node] = now() + kRedialDelay;
      });
}

bool Testbed::Deliver() {
  if (crashed()) RestartManager();
  const std::vector<SimManager*> managers = Managers();
  Moves moves;
  for (int node = 0; node < std::ssize(nodes); ++node) ListNodeMoves(node, moves);
  for (int index = 0; index < std::ssize(switches); ++index) {
    if (const auto report = devices().TakeChanges(index)) {
      for (SimManager* manager : managers) manager->QueueReport(index, *report);
    }
  }
  for (SimManager* manager : managers) manager->ListMoves(moves);
  if (moves.empty()) return false;
  moves[Random(static_cast<int>(moves.size()))]();
  // A manager may have several messages waiting when it wakes.
  if (Random(3) > 0) Step();
  after_each_message();
  return true;
}

void Testbed::Drain() {
  for (int messages = 0; messages < kMostMessages; ++messages) {
    if (Deliver()) continue;
    Step();
    if (!Deliver()) return;
  }
  throw std::logic_error("the manager and the devices never come to rest");
}

void Testbed::RunFor(Duration duration) {
  const Time end = now() + duration;
  Drain();
  while (now() < end) {
    Time next = end;
    for (SimManager* manager : Managers())
      next = std::min(next, manager->reconciler().NextDeadline());
    for (const Time dial : next_dial_) {
      if (dial > now()) next = std::min(next, dial);
    }
    SimEnvironment::now = next;
    for (SimManager* manager : Managers()) manager->reconciler().SetTime(next);
    Step();
    Drain();
  }
}

}  // namespace ualink
