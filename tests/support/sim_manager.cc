// SPDX-License-Identifier: Apache-2.0
#include "tests/support/sim_manager.h"

#include <stdexcept>

#include "sim/patch.h"

namespace ualink {
namespace {

void RunNext(std::deque<std::function<void()>>& queue) {
  const std::function<void()> next = std::move(queue.front());
  queue.pop_front();
  next();
}

NodeSlot SlotOf(int node) { return NodeSlot(static_cast<uint16_t>(node)); }

}  // namespace

SimManager::SimManager(SimEnvironment& environment, Settings settings, Intent stored)
    : disk(std::move(stored)),
      environment_(environment),
      settings_(std::move(settings)),
      nodes_(environment.nodes.size()),
      switches_(environment.switches.size()) {
  settings_.domain = environment.devices.rack().name;
  settings_.profile = environment.devices.rack().profile;
  settings_.locate_switch = [](const std::string& address) { return address; };
  RestartManager();
}

void SimManager::RestartManager() {
  CloseSessions();
  for (int index = 0; index < std::ssize(switches_); ++index) {
    HangUp(environment_.devices.rack().SwitchName(index));
  }
  disk_full = false;
  effects_left = -1;
  reconciler_ = Reconciler::Start(settings_, Intent(disk), *this, environment_.now).value();
}

absl::Status SimManager::Change(const Request& request, const std::vector<std::string>& etags,
                                const std::string& tenant) {
  reconciler_->Step();
  absl::StatusOr<Plan> plan = reconciler_->PlanFor(request, etags, tenant);
  if (!plan.ok()) return plan.status();
  last_plan = *plan;
  absl::Status status = reconciler_->Apply(*std::move(plan), {.caller = "test"});
  reconciler_->Step();
  return status;
}

bool SimManager::HasNode(int node) const {
  return nodes_[node].connected || !nodes_[node].to_manager.empty();
}

void SimManager::AdmitNode(int node) {
  NodeHello hello = environment_.devices.Hello(node);
  hello.certified = environment_.certified;
  nodes_[node].connected = reconciler_->NodeConnected(hello).ok();
}

void SimManager::Send(Queue& queue, std::function<void()> message) {
  if (environment_.InjectFault()) queue.push_back(message);
  queue.push_back(std::move(message));
}

void SimManager::QueueReport(int node, const NodeUpdate& update) {
  if (!nodes_[node].connected) return;
  const auto deliver = [this, node, update] {
    if (!reconciler_->NodeUpdated(SlotOf(node), update).ok()) throw std::logic_error("update");
  };
  Send(nodes_[node].to_manager, deliver);
}

void SimManager::QueueReport(int index, const SwitchReport& report) {
  if (!switches_[index].connected) return;
  const auto deliver = [this, index, report] {
    reconciler_->SwitchReported(environment_.devices.rack().SwitchName(index), report);
  };
  Send(switches_[index].to_manager, deliver);
}

// An agent finishes or discards what it has taken before it dials again.
void SimManager::DisconnectNode(int node) {
  Connection& connection = nodes_[node];
  int left = environment_.nodes[node].power ? environment_.Random(4) : 0;
  for (; left > 0 && !connection.to_device.empty(); --left) RunNext(connection.to_device);
  connection.to_device.clear();
  if (std::exchange(connection.connected, false)) {
    connection.to_manager.push_back([this, node] { reconciler_->NodeLost(SlotOf(node)); });
  }
}

void SimManager::DisconnectSwitch(int index) {
  SwitchConnection& connection = switches_[index];
  for (auto& write : std::exchange(connection.to_device, {})) {
    if (environment_.Random(2) == 0) connection.late_writes.push_back(std::move(write));
  }
  if (!environment_.switches[index].power) connection.late_writes.clear();
  connection.connected = false;
  connection.loss_reported = false;
}

void SimManager::ListMoves(Moves& moves) {
  for (int node = 0; node < std::ssize(nodes_); ++node) {
    Connection& connection = nodes_[node];
    if (!connection.to_manager.empty())
      moves.push_back([&connection] { RunNext(connection.to_manager); });
    if (!connection.to_device.empty() && environment_.nodes[node].condition != Condition::kHung) {
      moves.push_back([&connection] { RunNext(connection.to_device); });
    }
  }
  for (int index = 0; index < std::ssize(switches_); ++index) ListSwitchMoves(index, moves);
}

void SimManager::ListSwitchMoves(int index, Moves& moves) {
  SwitchConnection& connection = switches_[index];
  const SimEnvironment::Device& device = environment_.switches[index];
  const auto address = [this, index] { return environment_.devices.rack().SwitchName(index); };
  const auto idle = [&] {
    return connection.dialled && !connection.connected && connection.to_manager.empty();
  };
  // A first attempt to connect that succeeds is no loss.
  if (idle() && !std::exchange(connection.loss_reported, true) &&
      (connection.election.second > 0 || !device.reachable())) {
    connection.to_manager.push_back(
        [this, address] { reconciler_->SwitchLost(address(), "no route"); });
  }
  const bool hung = device.condition == Condition::kHung;
  if (idle() && device.reachable() && !(connection.claim && hung)) {
    moves.push_back([this, &connection, index, address] {
      connection.connected = true;
      connection.election = {connection.term, ++environment_.connections};
      claims += connection.claim;
      const auto claim = connection.claim ? std::optional(connection.election) : std::nullopt;
      reconciler_->SwitchReported(address(), environment_.devices.Connect(index, claim));
    });
  }
  if (!connection.to_manager.empty())
    moves.push_back([&connection] { RunNext(connection.to_manager); });
  if (hung) return;
  if (!connection.to_device.empty())
    moves.push_back([&connection] { RunNext(connection.to_device); });
  if (!connection.late_writes.empty())
    moves.push_back([&connection] { RunNext(connection.late_writes); });
}

int SimManager::SwitchAt(const std::string& address) const {
  return environment_.devices.FindSwitch(address).value();
}

bool SimManager::CountEffect() {
  if (crashed()) return false;
  if (effects_left > 0) --effects_left;
  return true;
}

absl::Status SimManager::Commit(const IntentChange& change) {
  if (disk_full || !CountEffect()) return absl::InternalError("the disk is full");
  if (change.fabric) disk.fabric = *change.fabric;
  Patch(disk.nodes, change.nodes);
  Patch(disk.switches, change.switches);
  Patch(disk.vpods, change.vpods);
  Patch(disk.drains, change.drains);
  Patch(disk.findings, change.findings);
  Patch(disk.events, change.events);
  if (change.replaced) disk.replaced = change.replaced;
  return absl::OkStatus();
}

void SimManager::Configure(NodeSlot slot, const std::string& guid,
                           const AcceleratorConfig& config) {
  if (!CountEffect()) return;
  ++device_writes;
  const int node = slot.value();
  if (!nodes_[node].connected || environment_.DropsMessage(environment_.nodes[node])) return;
  const auto write = [this, node, guid, config] {
    SimulatedRack& devices = environment_.devices;
    devices.Configure(node, guid, config);
    const int per_node = devices.rack().accelerators_per_node;
    for (int index = 0; index < per_node; ++index) {
      const std::optional<AcceleratorConfig>& applied = devices.config(node * per_node + index);
      writes_taken += applied && applied->stamp == config.stamp && applied->fabric == config.fabric;
    }
  };
  Send(nodes_[node].to_device, write);
}

void SimManager::CloseSessions() {
  for (int node = 0; node < std::ssize(nodes_); ++node) {
    DisconnectNode(node);
    nodes_[node].to_manager.clear();
  }
}

void SimManager::Dial(const std::string& address, bool claim) {
  SwitchConnection& connection = switches_[SwitchAt(address)];
  connection.dialled = true;
  connection.claim = claim;
  connection.term = disk.fabric.term;
  connection.election = {};
}

void SimManager::Write(const std::string& address, const TableDelta& delta) {
  if (!CountEffect()) return;
  ++device_writes;
  const int index = SwitchAt(address);
  SwitchConnection& connection = switches_[index];
  connection.claim = true;
  // A Set is one call, so it may be lost or late, but it is never repeated on its connection.
  if (!connection.connected || environment_.DropsMessage(environment_.switches[index])) return;
  connection.to_device.push_back(
      [this, &connection, index, address, delta, election = connection.election] {
        const WriteResult result = environment_.devices.Write(index, election, delta);
        writes_taken += result.outcome == WriteResult::Outcome::kDone;
        if (!connection.connected || connection.election != election ||
            environment_.DropsMessage(environment_.switches[index]))
          return;
        connection.to_manager.push_back(
            [this, address, result] { reconciler_->SwitchAnswered(address, result); });
        // As the real driver does, to learn whether it has been superseded.
        if (result.reason == "stale election ID") DisconnectSwitch(index);
      });
}

std::string SimManager::RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(environment_.key_random());
  return bytes;
}

uint64_t SimManager::RevisionMac(const std::string& secret, Revision revision) {
  return std::hash<std::string>()(secret + fmt::to_string(revision));
}

void SimManager::HangUp(const std::string& address) {
  const int index = SwitchAt(address);
  DisconnectSwitch(index);
  switches_[index].dialled = false;
  switches_[index].to_manager.clear();
}

}  // namespace ualink
