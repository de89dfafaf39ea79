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
      shared_(environment),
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
    HangUp(shared_.devices.rack().SwitchName(index));
  }
  disk_full = false;
  effects_left = -1;
  reconciler_ = Reconciler::Start(settings_, Intent(disk), *this, shared_.now).value();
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
  NodeHello hello = shared_.devices.Hello(node);
  hello.certified = shared_.certified;
  nodes_[node].connected = reconciler_->NodeConnected(hello).ok();
}

void SimManager::Send(Queue& queue, std::function<void()> message) {
  if (shared_.InjectFault()) queue.push_back(message);
  queue.push_back(std::move(message));
}

void SimManager::Hear(int node, const NodeUpdate& update) {
  if (!nodes_[node].connected) return;
  const auto tell = [this, node, update] {
    if (!reconciler_->NodeUpdated(SlotOf(node), update).ok()) throw std::logic_error("update");
  };
  Send(nodes_[node].to_manager, tell);
}

void SimManager::Hear(int index, const SwitchReport& report) {
  if (!switches_[index].connected) return;
  const auto tell = [this, index, report] {
    reconciler_->SwitchReported(shared_.devices.rack().SwitchName(index), report);
  };
  Send(switches_[index].to_manager, tell);
}

// An agent finishes or discards what it has taken before it dials again.
void SimManager::CutNode(int node) {
  Line& line = nodes_[node];
  int left = shared_.nodes[node].power ? shared_.Random(4) : 0;
  for (; left > 0 && !line.to_device.empty(); --left) RunNext(line.to_device);
  line.to_device.clear();
  if (std::exchange(line.connected, false)) {
    line.to_manager.push_back([this, node] { reconciler_->NodeLost(SlotOf(node)); });
  }
}

void SimManager::CutSwitch(int index) {
  SwitchLine& line = switches_[index];
  for (auto& write : std::exchange(line.to_device, {})) {
    if (shared_.Random(2) == 0) line.stragglers.push_back(std::move(write));
  }
  if (!shared_.switches[index].power) line.stragglers.clear();
  line.connected = false;
  line.loss_told = false;
}

void SimManager::ListMoves(Moves& moves) {
  for (int node = 0; node < std::ssize(nodes_); ++node) {
    Line& line = nodes_[node];
    if (!line.to_manager.empty()) moves.push_back([&line] { RunNext(line.to_manager); });
    if (!line.to_device.empty() && shared_.nodes[node].condition != Condition::kHung) {
      moves.push_back([&line] { RunNext(line.to_device); });
    }
  }
  for (int index = 0; index < std::ssize(switches_); ++index) ListSwitchMoves(index, moves);
}

void SimManager::ListSwitchMoves(int index, Moves& moves) {
  SwitchLine& line = switches_[index];
  const SimEnvironment::Device& device = shared_.switches[index];
  const auto address = [this, index] { return shared_.devices.rack().SwitchName(index); };
  const auto idle = [&] { return line.dialled && !line.connected && line.to_manager.empty(); };
  // A first attempt to connect that succeeds is no loss.
  if (idle() && !std::exchange(line.loss_told, true) &&
      (line.election.second > 0 || !device.reachable())) {
    line.to_manager.push_back([this, address] { reconciler_->SwitchLost(address(), "no route"); });
  }
  const bool hung = device.condition == Condition::kHung;
  if (idle() && device.reachable() && !(line.claim && hung)) {
    moves.push_back([this, &line, index, address] {
      line.connected = true;
      line.election = {line.term, ++shared_.connections};
      claims += line.claim;
      const auto claim = line.claim ? std::optional(line.election) : std::nullopt;
      reconciler_->SwitchReported(address(), shared_.devices.Connect(index, claim));
    });
  }
  if (!line.to_manager.empty()) moves.push_back([&line] { RunNext(line.to_manager); });
  if (hung) return;
  if (!line.to_device.empty()) moves.push_back([&line] { RunNext(line.to_device); });
  if (!line.stragglers.empty()) moves.push_back([&line] { RunNext(line.stragglers); });
}

int SimManager::SwitchAt(const std::string& address) const {
  return shared_.devices.FindSwitch(address).value();
}

bool SimManager::Survives() {
  if (crashed()) return false;
  if (effects_left > 0) --effects_left;
  return true;
}

absl::Status SimManager::Commit(const IntentChange& change) {
  if (disk_full || !Survives()) return absl::InternalError("the disk is full");
  if (change.fabric) disk.fabric = *change.fabric;
  Patch(disk.nodes, change.nodes);
  Patch(disk.switches, change.switches);
  Patch(disk.vpods, change.vpods);
  Patch(disk.drains, change.drains);
  Patch(disk.events, change.events);
  if (change.replaced) disk.replaced = change.replaced;
  return absl::OkStatus();
}

void SimManager::Configure(NodeSlot slot, const std::string& guid,
                           const AcceleratorConfig& config) {
  if (!Survives()) return;
  ++device_writes;
  const int node = slot.value();
  if (!nodes_[node].connected || shared_.Loses(shared_.nodes[node])) return;
  const auto write = [this, node, guid, config] {
    SimulatedRack& devices = shared_.devices;
    devices.Configure(node, guid, config);
    const int per_node = devices.rack().accelerators_per_node;
    for (int index = 0; index < per_node; ++index) {
      const std::optional<AcceleratorConfig>& held = devices.config(node * per_node + index);
      writes_taken += held && held->stamp == config.stamp && held->fabric == config.fabric;
    }
  };
  Send(nodes_[node].to_device, write);
}

void SimManager::CloseSessions() {
  for (int node = 0; node < std::ssize(nodes_); ++node) {
    CutNode(node);
    nodes_[node].to_manager.clear();
  }
}

void SimManager::Dial(const std::string& address, bool claim) {
  SwitchLine& line = switches_[SwitchAt(address)];
  line.dialled = true;
  line.claim = claim;
  line.term = disk.fabric.term;
  line.election = {};
}

void SimManager::Write(const std::string& address, const TableDelta& delta) {
  if (!Survives()) return;
  ++device_writes;
  const int index = SwitchAt(address);
  SwitchLine& line = switches_[index];
  line.claim = true;
  // A Set is one call, so it may be lost or late, but it is never repeated on its connection.
  if (!line.connected || shared_.Loses(shared_.switches[index])) return;
  line.to_device.push_back([this, &line, index, address, delta, election = line.election] {
    const WriteResult result = shared_.devices.Write(index, election, delta);
    writes_taken += result.outcome == WriteResult::Outcome::kDone;
    if (!line.connected || line.election != election || shared_.Loses(shared_.switches[index]))
      return;
    line.to_manager.push_back(
        [this, address, result] { reconciler_->SwitchAnswered(address, result); });
    // As the real driver does, to learn whether it has been superseded.
    if (result.reason == "stale election ID") CutSwitch(index);
  });
}

std::string SimManager::RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(shared_.key_random());
  return bytes;
}

uint64_t SimManager::RevisionMac(const std::string& secret, Revision revision) {
  return std::hash<std::string>()(secret + fmt::to_string(revision));
}

void SimManager::HangUp(const std::string& address) {
  const int index = SwitchAt(address);
  CutSwitch(index);
  switches_[index].dialled = false;
  switches_[index].to_manager.clear();
}

}  // namespace ualink
