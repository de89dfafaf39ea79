// SPDX-License-Identifier: Apache-2.0
// Drives the reconciler through random changes, faults and crashes, and looks at the devices'
// tables after every message. UALINK_SEED=N runs one seed; UALINK_SEEDS=N runs the first N.

#include <gtest/gtest.h>

#include <cstdlib>

#include "daemon/fabric/wanted.h"
#include "daemon/sim/paths.h"
#include "daemon/sim/testbed.h"

namespace ualink {
namespace {

using Condition = Testbed::Condition;

constexpr int kDefaultSeeds = 300;
constexpr int kMovesPerSeed = 50;
constexpr Duration kLongerThanAnyTimeout = std::chrono::seconds(100);

// Two links from each accelerator to each of three switches.
const Rack kRack{"sim", "ualoe", 3, 2, 3, 2, 3, 1, 400'000'000'000, 1 << 30};
// So few VLANs that they are used again and again.
const Settings kSettings{.first_vlan = VlanId(2), .last_vlan = VlanId(6)};

void Require(bool holds, const std::string& complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

class Scenario {
 public:
  explicit Scenario(uint32_t seed) : bed_(kRack, seed, kSettings) {
    bed_.after_each_message = [this] {
      CheckIsolation();
      CheckVlans();
    };
  }

  void Run() {
    for (int move = 0; move < kMovesPerSeed; ++move) {
      MakeMove();
      for (int left = bed_.Random(40); left > 0 && bed_.Deliver();) --left;
    }
    bed_.disk_full = false;
    for (int node = 0; node < kRack.nodes; ++node) Unhang(node, nodes_, &Testbed::SetNode);
    for (int index = 0; index < kRack.switches(); ++index) {
      Unhang(index, switches_, &Testbed::SetSwitch);
    }
    CheckQuietRestart();
    Repair();
    CheckQuietRestart();
    CheckConverged();
  }

 private:
  struct Device {
    bool power = true;
    Condition condition = Condition::kFine;
    bool ever_silent = false;
  };
  using Setter = void (Testbed::*)(int, bool, Condition);

  void MakeMove() {
    const int roll = bed_.Random(100);
    if (roll < 24) return Create();
    if (roll < 38) return Delete();
    if (roll < 52) return Move();
    if (roll < 60) return Disturb(nodes_, &Testbed::SetNode);
    if (roll < 70) return Disturb(switches_, &Testbed::SetSwitch);
    if (roll < 75) return bed_.devices().SetPlugged(AnyCable(), bed_.Random(2) == 0);
    if (roll < 78) return bed_.devices().SetLldp(AnyCable(), bed_.Random(2) == 0);
    if (roll < 80) return Recable();
    if (roll < 88) return bed_.RestartManager();
    if (roll < 91) {
      bed_.disk_full = !bed_.disk_full;
      return;
    }
    bed_.RunFor(std::chrono::seconds(bed_.Random(60)));
  }

  size_t AnyCable() { return bed_.Random(static_cast<int>(bed_.devices().cables().size())); }

  std::string AnyVpod() {
    if (promised_.empty()) return "none";
    return std::next(promised_.begin(), bed_.Random(static_cast<int>(promised_.size())))->first;
  }

  void Create() {
    const CreateVpod request{.name = fmt::format("v{}", ++created_),
                             .size = static_cast<uint32_t>(1 + bed_.Random(4))};
    if (!bed_.Change(request).ok()) return;
    promised_[request.name] = bed_.snapshot().vpods.at(request.name)->accelerators;
  }

  void Delete() {
    const std::string name = AnyVpod();
    if (bed_.Change(DeleteVpod{name}).ok()) promised_.erase(name);
  }

  // One accelerator changes vPod in one commit, while the other members stay.
  void Move() {
    const std::string from = AnyVpod();
    const std::string to = AnyVpod();
    if (from == to || promised_[from].size() < 2) return;
    bed_.reconciler().Step();
    const Snapshot& snapshot = bed_.snapshot();
    const AcceleratorId id = *promised_[from].begin();
    const AcceleratorState state = snapshot.accelerators.at(id)->state;
    VpodView source = *snapshot.vpods.at(from);
    VpodView target = *snapshot.vpods.at(to);
    source.record.members.erase(id);
    if (state == AcceleratorState::kActive || state == AcceleratorState::kJoining) {
      source.record.leavers.insert(id);
    }
    target.record.members.insert(id);
    source.record.phase = target.record.phase = VpodPhase::kChanging;
    if (!bed_.Apply({.vpods = {{source.id, source.record}, {target.id, target.record}}}).ok())
      return;
    promised_[from].erase(id);
    promised_[to].insert(id);
  }

  void Disturb(std::vector<Device>& devices, Setter set) {
    const int index = bed_.Random(static_cast<int>(devices.size()));
    const int roll = bed_.Random(6);
    Device& device = devices[index];
    device.power = roll != 0;
    device.condition = roll == 1   ? Condition::kCutOff
                       : roll == 2 ? Condition::kHung
                                   : Condition::kFine;
    device.ever_silent |= roll <= 2;
    (bed_.*set)(index, device.power, device.condition);
  }

  void Unhang(int index, const std::vector<Device>& devices, Setter set) {
    if (devices[index].condition == Condition::kHung) {
      (bed_.*set)(index, devices[index].power, Condition::kFine);
    }
  }

  // Swaps two cables, or puts the last swap right.
  void Recable() {
    const auto [a, b] = swap_.value_or(std::pair(AnyCable(), AnyCable()));
    swap_ = swap_ ? std::nullopt : std::optional(std::pair(a, b));
    bed_.devices().SwapCables(a, b);
  }

  void Repair() {
    for (int node = 0; node < kRack.nodes; ++node) bed_.SetNode(node, true);
    for (int index = 0; index < kRack.switches(); ++index) bed_.SetSwitch(index, true);
    if (swap_) Recable();
    for (size_t cable = 0; cable < bed_.devices().cables().size(); ++cable) {
      bed_.devices().SetPlugged(cable, true);
      bed_.devices().SetLldp(cable, true);
    }
  }

  bool IsMember(int accelerator, VpodId vpod) const {
    const auto found = bed_.disk.vpods.find(vpod);
    return found != bed_.disk.vpods.end() &&
           found->second.members.contains(AcceleratorId(static_cast<uint16_t>(accelerator)));
  }

  // Nobody can cut a path whose switch and whose target are both out of reach. The manager goes on
  // without them only if that target has itself been taken out of the vPod.
  bool IsBeyondReach(const Path& path) const {
    return !IsMember(path.to, path.vpod) && switches_[path.switch_index].ever_silent &&
           nodes_[path.to / kRack.accelerators_per_node].ever_silent;
  }

  // No accelerator, even one that cheats, is ever part of two vPods.
  void CheckIsolation() const {
    std::vector<VpodId> part_of;
    for (int accelerator = 0; accelerator < kRack.accelerators(); ++accelerator) {
      const auto& config = bed_.devices().config(accelerator);
      part_of.push_back(config ? config->vpod : kNoVpod);
    }
    for (const Path& path : FindPaths(bed_.devices())) {
      if (IsBeyondReach(path)) continue;
      VpodId& vpod = part_of[path.from];
      if (vpod == kNoVpod) vpod = path.vpod;
      if (vpod == path.vpod) continue;
      Require(false,
              fmt::format("accelerator {} of vpod {} reaches {} of vpod {} through switch {}",
                          path.from, vpod, path.to, path.vpod, path.switch_index));
    }
  }

  void CheckVlans() const {
    for (int index = 0; index < kRack.switches(); ++index) {
      const auto& vlans = bed_.devices().tables(index).vlans;
      for (const auto& [id, vpod] : bed_.disk.vpods) {
        const auto held = vlans.find(vpod.vlan);
        if (held == vlans.end() || held->second == VlanName(bed_.disk.fabric.id, id)) continue;
        Require(false, fmt::format("{} got VLAN {}, which switch {} still holds as {}", vpod.name,
                                   vpod.vlan, index, held->second));
      }
    }
  }

  void CheckQuietRestart() {
    bed_.RunFor(kLongerThanAnyTimeout);
    const int writes = bed_.device_writes;
    bed_.RestartManager();
    bed_.RunFor(kLongerThanAnyTimeout);
    Require(bed_.device_writes == writes, "a restart into an unchanged fabric wrote to a device");
  }

  void CheckConverged() const {
    const Snapshot& snapshot = bed_.snapshot();
    Require(snapshot.settled() && snapshot.unreachable.empty(), "the repaired rack is not settled");
    Require(snapshot.vpods.size() == promised_.size() && bed_.disk.vpods.size() == promised_.size(),
            "the vpods are not those that were acknowledged");
    size_t paths = 0;
    size_t addresses = 0;
    for (const auto& [name, members] : promised_) {
      const VpodView& view = *snapshot.vpods.at(name);
      Require(view.accelerators == members && view.state == VpodState::kReady &&
                  view.health == VpodHealth::kHealthy,
              name + " is not whole: " + view.detail);
      addresses += members.size() * kRack.ports_per_accelerator();
      paths += members.size() * (members.size() - 1) * kRack.ports_per_accelerator();
    }
    for (const Path& path : FindPaths(bed_.devices())) {
      Require(IsMember(path.from, path.vpod) && IsMember(path.to, path.vpod),
              "a path is left over");
      paths -= path.in_use;
    }
    for (int index = 0; index < kRack.switches(); ++index) {
      const SimulatedRack::Tables& tables = bed_.devices().tables(index);
      Require(tables.vlans.size() == promised_.size(), "a VLAN is left over");
      addresses -= tables.static_macs.size();
    }
    Require(paths == 0 && addresses == 0, "the devices do not hold exactly the vpods' paths");
  }

  Testbed bed_;
  std::vector<Device> nodes_{static_cast<size_t>(kRack.nodes)};
  std::vector<Device> switches_{static_cast<size_t>(kRack.switches())};
  std::optional<std::pair<size_t, size_t>> swap_;
  std::map<std::string, IdSet> promised_;
  int created_ = 0;
};

int FromEnvironment(const char* name, int fallback) {
  const char* text = std::getenv(name);
  return text ? std::atoi(text) : fallback;
}

TEST(Simulation, KeepsItsPromisesThroughRandomChangesFaultsAndCrashes) {
  const int first = FromEnvironment("UALINK_SEED", 1);
  const int last = FromEnvironment("UALINK_SEED", FromEnvironment("UALINK_SEEDS", kDefaultSeeds));
  for (int seed = first; seed <= last; ++seed) {
    ASSERT_NO_THROW(Scenario(seed).Run()) << "UALINK_SEED=" << seed;
  }
}

}  // namespace
}  // namespace ualink
