// SPDX-License-Identifier: Apache-2.0
#include "daemon/sim/testbed.h"

#include <stdexcept>

namespace ualink {
namespace {

// Far more than any rack in the tests needs to come to rest.
constexpr int kMostMessages = 200'000;

template <typename Key, typename Record>
void Patch(std::map<Key, Record>& records, const std::map<Key, std::optional<Record>>& changes) {
  for (const auto& [key, record] : changes) {
    records.erase(key);
    if (record) records.emplace(key, *record);
  }
}

void RunNext(std::deque<std::function<void()>>& queue) {
  const std::function<void()> next = std::move(queue.front());
  queue.pop_front();
  next();
}

NodeSlot SlotOf(int node) { return NodeSlot(static_cast<uint16_t>(node)); }

}  // namespace

Testbed::Testbed(const Rack& rack, uint32_t seed, Settings settings)
    : random_(seed),
      settings_(std::move(settings)),
      devices_(rack),
      nodes_(rack.nodes),
      switches_(rack.switches()) {
  settings_.domain = rack.name;
  settings_.profile = rack.profile;
  settings_.locate_switch = [](const std::string& address) { return address; };
  disk.fabric = {FabricId(1), rack.name, rack.profile};
  StartManager();
}

void Testbed::StartManager() {
  reconciler_ = Reconciler::Start(settings_, Intent(disk), *this, now_).value();
}

void Testbed::RestartManager() {
  for (int node = 0; node < std::ssize(nodes_); ++node) {
    CutNode(node);
    nodes_[node].to_manager.clear();
  }
  for (int index = 0; index < std::ssize(switches_); ++index)
    HangUp(devices_.rack().SwitchName(index));
  disk_full = false;
  StartManager();
}

// An agent finishes or discards what it has taken before it dials again.
void Testbed::CutNode(int node) {
  Line& line = nodes_[node];
  for (int left = line.power ? Random(4) : 0; left > 0 && !line.to_device.empty(); --left) {
    RunNext(line.to_device);
  }
  line.to_device.clear();
  if (std::exchange(line.connected, false)) {
    line.to_manager.push_back([this, node] { reconciler_->NodeLost(SlotOf(node)); });
  }
}

void Testbed::CutSwitch(int index) {
  SwitchLine& line = switches_[index];
  for (auto& write : std::exchange(line.to_device, {})) {
    if (Random(2) == 0) line.stragglers.push_back(std::move(write));
  }
  line.connected = false;
  line.loss_told = false;
}

void Testbed::SetNode(int node, bool power, Condition condition) {
  Line& line = nodes_[node];
  if (std::exchange(line.power, power) != power) devices_.SetNodePower(node, power);
  line.condition = condition;
  if (!line.reachable()) CutNode(node);
}

void Testbed::SetSwitch(int index, bool power, Condition condition) {
  SwitchLine& line = switches_[index];
  if (std::exchange(line.power, power) != power) devices_.SetSwitchPower(index, power);
  line.condition = condition;
  if (!line.reachable()) CutSwitch(index);
  if (!power) line.stragglers.clear();
}

void Testbed::EditByHand(int index, const TableDelta& delta) {
  devices_.Write(index, std::nullopt, delta);
}

void Testbed::ListNodeMoves(int node, std::vector<std::function<void()>>& moves) {
  Line& line = nodes_[node];
  if (line.connected) {
    if (auto update = devices_.TakeUpdate(node)) {
      line.to_manager.push_back([this, node, update = *std::move(update)] {
        if (!reconciler_->NodeUpdated(SlotOf(node), update).ok()) throw std::logic_error("update");
      });
    }
  } else if (line.reachable() && line.to_manager.empty()) {
    moves.push_back([this, node] {
      nodes_[node].connected = reconciler_->NodeConnected(devices_.Hello(node)).ok();
      if (!nodes_[node].connected) nodes_[node].condition = Condition::kCutOff;
    });
  }
  if (!line.to_manager.empty()) moves.push_back([&line] { RunNext(line.to_manager); });
  if (!line.to_device.empty() && line.condition != Condition::kHung) {
    moves.push_back([&line] { RunNext(line.to_device); });
  }
}

void Testbed::ListSwitchMoves(int index, std::vector<std::function<void()>>& moves) {
  SwitchLine& line = switches_[index];
  const auto address = [this, index] { return devices_.rack().SwitchName(index); };
  if (line.connected) {
    if (auto report = devices_.TakeChanges(index)) {
      line.to_manager.push_back([this, address, report = *std::move(report)] {
        reconciler_->SwitchReported(address(), report);
      });
    }
  } else if (line.dialled && line.to_manager.empty() && !line.loss_told) {
    // A first attempt to connect that succeeds is no loss.
    if (line.election.second > 0 || !line.reachable()) {
      line.to_manager.push_back(
          [this, address] { reconciler_->SwitchLost(address(), "no route"); });
    }
    line.loss_told = true;
  }
  const bool answers = line.reachable() && !(line.claim && line.condition == Condition::kHung);
  if (line.dialled && !line.connected && line.to_manager.empty() && answers) {
    moves.push_back([this, &line, index, address] {
      line.connected = true;
      line.election = {disk.fabric.term, ++connections_};
      claims += line.claim;
      const auto claim = line.claim ? std::optional(line.election) : std::nullopt;
      reconciler_->SwitchReported(address(), devices_.Connect(index, claim));
    });
  }
  if (!line.to_manager.empty()) moves.push_back([&line] { RunNext(line.to_manager); });
  if (line.condition == Condition::kHung) return;
  if (!line.to_device.empty()) moves.push_back([&line] { RunNext(line.to_device); });
  if (!line.stragglers.empty()) moves.push_back([&line] { RunNext(line.stragglers); });
}

bool Testbed::Deliver() {
  std::vector<std::function<void()>> moves;
  for (int node = 0; node < std::ssize(nodes_); ++node) ListNodeMoves(node, moves);
  for (int index = 0; index < std::ssize(switches_); ++index) ListSwitchMoves(index, moves);
  if (moves.empty()) return false;
  moves[Random(static_cast<int>(moves.size()))]();
  // The manager may have several messages waiting when it wakes.
  if (Random(3) > 0) reconciler_->Step();
  after_each_message();
  return true;
}

void Testbed::Drain() {
  for (int messages = 0; messages < kMostMessages; ++messages) {
    if (Deliver()) continue;
    reconciler_->Step();
    if (!Deliver()) return;
  }
  throw std::logic_error("the manager and the devices never come to rest");
}

void Testbed::RunFor(Duration duration) {
  const Time end = now_ + duration;
  Drain();
  while (now_ < end) {
    now_ = std::min(end, reconciler_->NextDeadline());
    reconciler_->SetTime(now_);
    reconciler_->Step();
    Drain();
  }
}

absl::Status Testbed::Apply(const IntentChange& change) {
  absl::Status status = reconciler_->Apply(change);
  reconciler_->Step();
  return status;
}

absl::Status Testbed::Commit(const IntentChange& change) {
  if (disk_full) return absl::InternalError("the disk is full");
  if (change.fabric) disk.fabric = *change.fabric;
  Patch(disk.nodes, change.nodes);
  Patch(disk.switches, change.switches);
  Patch(disk.vpods, change.vpods);
  return absl::OkStatus();
}

void Testbed::Configure(NodeSlot node, const std::string& guid, const AcceleratorConfig& config) {
  ++device_writes;
  Line& line = nodes_[node.value()];
  if (!line.connected) return;
  line.to_device.push_back(
      [this, node, guid, config] { devices_.Configure(node.value(), guid, config); });
}

void Testbed::Dial(const std::string& address, bool claim) {
  SwitchLine& line = switches_[SwitchAt(address)];
  line.dialled = true;
  line.claim = claim;
  line.election = {};
}

void Testbed::Write(const std::string& address, const TableDelta& delta) {
  ++device_writes;
  const int index = SwitchAt(address);
  SwitchLine& line = switches_[index];
  line.claim = true;
  if (!line.connected) return;
  line.to_device.push_back([this, &line, index, address, delta, election = line.election] {
    const WriteResult result = devices_.Write(index, election, delta);
    if (!line.connected || line.election != election) return;
    line.to_manager.push_back(
        [this, address, result] { reconciler_->SwitchAnswered(address, result); });
  });
}

void Testbed::HangUp(const std::string& address) {
  const int index = SwitchAt(address);
  CutSwitch(index);
  switches_[index].dialled = false;
  switches_[index].to_manager.clear();
}

}  // namespace ualink
