// SPDX-License-Identifier: Apache-2.0
// Drives the reconciler through random changes, faults and crashes, and checks the devices' tables
// after every message. UALINK_SEED=N runs and traces one seed; UALINK_SEEDS=N runs the first N.

#include <gtest/gtest.h>

#include <cstdlib>

#include "daemon/fabric/model/tables.h"
#include "tests/support/invariants.h"

namespace ualink {
namespace {

constexpr int kDefaultSeeds = 1000;
constexpr int kMovesPerSeed = 50;
// The longest is a link's hold-down.
constexpr Duration kLongerThanAnyTimeout = std::chrono::minutes(25);
constexpr FabricId kOtherRack{99};
constexpr VpodId kForeignVpod{7777};

// Two links from each accelerator to each of three switches.
const Rack kRack{"sim", "ualoe", 3, 2, 3, 2, 3, 1, 400'000'000'000, 1 << 30};
// So few VLANs that they are used again and again.
const Settings kSettings{
    .first_vlan = VlanId(2), .last_vlan = VlanId(6), .key_lifetime = std::chrono::hours(1000)};

// One seed's run: a test bed, the random moves made on it, and what callers have been promised.
class Scenario {
 public:
  explicit Scenario(uint32_t seed) : bed_(kRack, seed, kSettings) {
    bed_.after_each_message = [this] {
      for (const Event& event : std::exchange(bed_.events, {})) Trace("  {}", event.text);
      NoteWhatLooksDead();
      CheckStillInUse(bed_, in_use_);
      CheckIsolation(bed_, [this](const Path& path) { return IsBeyondReach(path); });
      CheckVlans(bed_);
      CheckNothingInTheClear(bed_);
      if (paths_to_keep_) Require(CountPathsInUse() >= *paths_to_keep_, "traffic was cut");
    };
  }

  void Run() {
    bed_.fault_percent = bed_.Random(3) * 4;
    bed_.certified = bed_.Random(2) == 0;
    MakeMoves(kMovesPerSeed);
    for (int node = 0; node < kRack.nodes; ++node) Unhang(node, nodes_, &Testbed::SetNode);
    for (int index = 0; index < kRack.switches(); ++index) {
      Unhang(index, switches_, &Testbed::SetSwitch);
    }
    CheckQuietRestart();
    Repair();
    CheckQuietRestart();
    CheckConverged(bed_, expected_);

    TakeOverFromARival();
    MakeMoves(kMovesPerSeed / 5);
    Repair();
    CheckConverged(bed_, expected_);
  }

  // Whether the script was still running when the manager had made so many commits and writes.
  bool RunScriptAndCrashAfter(int effects) {
    bed_.effects_left = effects;
    const Request script[] = {
        CreateVpod{"a", {0, 1, 2}},
        CreateVpod{.name = "b", .accelerators = {4, 5}, .encrypted = true},
        RotateKey{"b"},
        MoveMembers{"a", "b", {1}},
        DrainPart{{PartKind::kLink, "0/0"}},
        ApplyLayout{.vpods = {{"a", {0, 5}}, {"c", {2, 4}}}, .prune = true},
        DeleteVpod{"a"},
        AddMembers{"c", {0}},
    };
    for (const Request& request : script) {
      // As a caller does whose call has failed.
      do {
        bed_.Drain();
      } while (!Change(request));
      for (int left = bed_.Random(20); left > 0 && bed_.Deliver();) --left;
    }
    bed_.Drain();
    const bool crashed = bed_.effects_left < 0;
    Repair();
    CheckConverged(bed_, expected_);
    return crashed;
  }

 private:
  struct Device {
    bool power = true;
    Condition condition = Condition::kFine;
  };
  using Setter = void (Testbed::*)(int, bool, Condition);

  template <typename... Args>
  void Trace(fmt::format_string<Args...> format, Args&&... args) const {
    static const bool enabled = std::getenv("UALINK_SEED") != nullptr;
    if (enabled) fmt::print("{}\n", fmt::format(format, std::forward<Args>(args)...));
  }

  void MakeMoves(int count) {
    for (int move = 0; move < count; ++move) {
      MakeMove();
      for (int left = bed_.Random(40); left > 0 && bed_.Deliver();) --left;
    }
  }

  void MakeMove() {
    const int roll = bed_.Random(125);
    if (roll >= 100) {
      roll < 112   ? ToggleJob()
      : roll < 116 ? StartForeignVpod()
      : roll < 120 ? AddOwnVlan()
                   : DisturbLldp();
    } else if (roll < 52) {
      Change(MaybeForced(AnyRequest()));
    } else if (roll < 60) {
      Disturb(nodes_, &Testbed::SetNode);
    } else if (roll < 69) {
      Disturb(switches_, &Testbed::SetSwitch);
    } else if (roll < 80) {
      DisturbCable();
    } else if (roll < 82) {
      bed_.Random(2) == 0 ? ReplaceNode() : ReplaceSwitch();
    } else if (roll < 85) {
      bed_.RestartManager();
    } else if (roll < 90) {
      bed_.effects_left = 1 + bed_.Random(12);
    } else if (roll < 92) {
      bed_.disk_full = !bed_.disk_full;
      Trace("disk full: {}", bed_.disk_full);
    } else {
      bed_.RunFor(std::chrono::seconds(bed_.Random(60)));
    }
  }

  bool Change(const Request& request) {
    if (!bed_.Change(request).ok()) return false;
    RecordChange(expected_, bed_.last_plan);
    for (const Loss& loss : bed_.last_plan.losses) {
      if (loss.kind != LossKind::kOpenWindows && loss.kind != LossKind::kForeign) continue;
      for (AcceleratorId id : loss.accelerators) EndJob(id.value());
    }
    return true;
  }

  Request MaybeForced(Request request) {
    const auto set = [&](auto& what) {
      if constexpr (requires { what.force; }) what.force = bed_.Random(2) == 0;
    };
    std::visit(set, request);
    return request;
  }

  // Drains, and tells whether the manager can store what it hears next. It cannot know of a job or
  // a VLAN while the news is on its way.
  bool IsUpToDate() {
    bed_.Drain();
    return !bed_.disk_full && bed_.effects_left < 0 &&
           bed_.disk.fabric.ownership == Ownership::kOwner;
  }

  const AcceleratorView& ViewOf(int accelerator) const {
    return *bed_.snapshot().accelerators.at(AcceleratorId(static_cast<uint16_t>(accelerator)));
  }

  void StartJob(int accelerator) {
    Trace("a job starts on accelerator {}", accelerator);
    in_use_.jobs[accelerator] = bed_.devices().config(accelerator)->vpod;
    bed_.devices().SetOpenWindows(accelerator, 1);
    bed_.Drain();
  }

  void EndJob(int accelerator) {
    if (in_use_.jobs.erase(accelerator) > 0) bed_.devices().SetOpenWindows(accelerator, 0);
  }

  // Also on a node whose agent is absent.
  void ToggleJob() {
    const int accelerator = bed_.Random(kRack.accelerators());
    if (in_use_.jobs.contains(accelerator)) return EndJob(accelerator);
    if (!IsUpToDate()) return;
    const auto& config = bed_.devices().config(accelerator);
    if (config && config->fabric == bed_.disk.fabric.id &&
        bed_.snapshot().accelerators.contains(config->id) &&
        ViewOf(accelerator).state == AcceleratorState::kActive &&
        ViewOf(accelerator).vpod == config->vpod_name) {
      StartJob(accelerator);
    }
  }

  void Configure(int accelerator, const AcceleratorConfig& config) {
    const int node = accelerator / kRack.accelerators_per_node;
    bed_.devices().Configure(
        node, bed_.devices().Guid(node, accelerator % kRack.accelerators_per_node), config);
  }

  void StartForeignVpod() {
    const int accelerator = bed_.Random(kRack.accelerators());
    if (!IsUpToDate() ||
        nodes_[accelerator / kRack.accelerators_per_node].condition != Condition::kFine)
      return;
    std::optional<AcceleratorConfig> config = bed_.devices().config(accelerator);
    if (!config || config->vpod != kNoVpod || !bed_.snapshot().accelerators.contains(config->id) ||
        ViewOf(accelerator).state != AcceleratorState::kFree) {
      return;
    }
    Trace("another manager gives accelerator {} a vpod", accelerator);
    config->fabric = {};
    config->vpod = kForeignVpod;
    config->members.set(accelerator);
    Configure(accelerator, *config);
    StartJob(accelerator);
  }

  void AddOwnVlan() {
    const int index = bed_.Random(kRack.switches());
    if (!IsUpToDate() || !switches_[index].power) return;
    const VlanId vlan = AnyVlan();
    if (std::ranges::count(bed_.disk.vpods, vlan,
                           [](const auto& entry) { return entry.second.vlan; }) > 0)
      return;
    AddOwnVlan(index, vlan);
    bed_.Drain();
  }

  void AddOwnVlan(int index, VlanId vlan) {
    if (bed_.devices().tables(index).vlans.contains(vlan) ||
        !in_use_.own_vlans.emplace(index, vlan).second)
      return;
    Trace("switch {} gets a VLAN {} of its own", index, vlan);
    bed_.EditByHand(index, {.vlans = {{vlan, kOwnVlanName}}});
  }

  void EndForeignWork() {
    for (const auto& [index, vlan] : std::exchange(in_use_.own_vlans, {})) {
      bed_.EditByHand(index, {.vlans = {{vlan, std::nullopt}}});
    }
    for (int accelerator = 0; accelerator < kRack.accelerators(); ++accelerator) {
      std::optional<AcceleratorConfig> config = bed_.devices().config(accelerator);
      if (!config || config->vpod == kNoVpod || config->fabric == bed_.disk.fabric.id) continue;
      EndJob(accelerator);
      config->vpod = kNoVpod;
      config->members.reset();
      Configure(accelerator, *config);
    }
  }

  void DisturbLldp() {
    const size_t cable = AnyCable();
    const auto sender =
        bed_.Random(2) == 0 ? SimulatedRack::End::kNode : SimulatedRack::End::kSwitch;
    const int roll = bed_.Random(3);
    bed_.Drain();
    Trace("cable {}: odd LLDP of kind {}", cable, roll);
    // It may bring a cable to light that was moved unseen.
    if (!ever_recabled_) paths_to_keep_ = CountPathsInUse();
    SimulatedRack::LldpQuirks quirks{.mac_port_id = roll == 0, .hidden = roll == 1};
    if (roll > 0) quirks.strays = {SimulatedRack::Firmware(cable)};
    bed_.devices().SetLldpQuirks(cable, sender, quirks);
    bed_.Drain();
    paths_to_keep_.reset();
  }

  VlanId AnyVlan() { return VlanId(static_cast<uint16_t>(2 + Any(5))); }

  uint32_t Any(int bound) { return static_cast<uint32_t>(bed_.Random(bound)); }
  size_t AnyCable() { return Any(static_cast<int>(bed_.devices().cables().size())); }

  template <typename Collection>
  auto AnyOf(const Collection& items) {
    return *std::next(items.begin(), Any(static_cast<int>(items.size())));
  }

  PartName AnyPart() {
    const int roll = bed_.Random(4);
    if (roll == 0) return {PartKind::kTray, TrayName(static_cast<uint16_t>(Any(3)))};
    if (roll == 1) return {PartKind::kNode, Rack::NodeName(bed_.Random(kRack.nodes))};
    const uint32_t accelerator = Any(kRack.accelerators());
    return {roll == 2 ? PartKind::kLink : PartKind::kStation,
            fmt::format("{}/{}", accelerator, Any(3))};
  }

  ApplyLayout AnyLayout() {
    ApplyLayout layout{.vpods = {{NewName()}}, .prune = bed_.Random(4) > 0};
    layout.vpods[0].encrypted = IsSecret(layout.vpods[0].name);
    for (const auto& [name, members] : expected_) {
      if (bed_.Random(4) > 0) layout.vpods.push_back({.name = name, .encrypted = IsSecret(name)});
    }
    for (int id = 0; id < kRack.accelerators(); ++id) {
      const size_t choice = Any(static_cast<int>(layout.vpods.size()) + 1);
      if (choice < layout.vpods.size()) layout.vpods[choice].accelerators.ids.push_back(id);
    }
    return layout;
  }

  std::string NewName() {
    return fmt::format("{}{}", Any(2) == 0 ? "plain" : "secret", ++created_);
  }
  static bool IsSecret(const std::string& name) { return name.starts_with("secret"); }

  Request AnyRequest() {
    const int roll = bed_.Random(100);
    if (roll < 28 || expected_.empty()) {
      const std::string name = NewName();
      return CreateVpod{
          .name = name, .size = 1 + Any(4), .encrypted = IsSecret(name), .reduce = name != "a"};
    }
    if (roll < 34) return AnyLayout();
    if (roll < 39) return DrainPart{AnyPart()};
    if (roll < 43) return UndrainPart{AnyPart()};
    if (roll < 46) return ForgetPart{{PartKind::kNode, Rack::NodeName(bed_.Random(kRack.nodes))}};
    const auto [name, members] = AnyOf(expected_);
    if (roll < 52) return RotateKey{name};
    if (roll < 62) return DeleteVpod{name};
    if (roll < 72 || members.empty()) return AddMembers{.name = name, .size = 1};
    const MemberList member = {AnyOf(members).value()};
    if (roll < 80) return RemoveMembers{name, member};
    return MoveMembers{name, AnyOf(expected_).first, member};
  }

  void Disturb(std::vector<Device>& devices, Setter set) {
    const int index = bed_.Random(static_cast<int>(devices.size()));
    const int roll = bed_.Random(6);
    Device& device = devices[index];
    device.power = roll != 0;
    device.condition = roll == 1   ? Condition::kCutOff
                       : roll == 2 ? Condition::kHung
                                   : Condition::kFine;
    static constexpr const char* kWhat[] = {"loses power", "is cut off", "hangs", "works"};
    Trace("{} {} {}", &devices == &nodes_ ? "node" : "switch", index, kWhat[std::min(roll, 3)]);
    if (!device.power)
      &devices == &nodes_ ? ForgetJobsOf(index) : void(in_use_.own_vlans.erase(index));
    (bed_.*set)(index, device.power, device.condition);
  }

  void ForgetJobsOf(int node) {
    std::erase_if(in_use_.jobs,
                  [&](const auto& job) { return job.first / kRack.accelerators_per_node == node; });
  }

  void DisturbCable() {
    const int roll = bed_.Random(11);
    const size_t cable = AnyCable();
    if (roll < 7 || roll >= 9)
      Trace("cable {}: {}", cable, roll < 4 ? "plug" : roll < 7 ? "LLDP" : "flaps");
    if (roll < 4) return bed_.devices().SetPlugged(cable, bed_.Random(2) == 0);
    if (roll < 7) return bed_.devices().SetLldp(cable, bed_.Random(2) == 0);
    if (roll < 9) return Recable();
    for (int flap = 0; flap < 2 * kSettings.flap_count; ++flap) {
      bed_.devices().SetPlugged(cable, flap % 2 == 1);
      bed_.Deliver();
    }
  }

  // Swaps two cables, or puts the last swap right.
  void Recable() {
    const size_t first = AnyCable();
    const auto [a, b] = swap_.value_or(std::pair(first, AnyCable()));
    swap_ = swap_ ? std::nullopt : std::optional(std::pair(a, b));
    Trace("cables {} and {} are swapped", a, b);
    ever_recabled_ = true;
    bed_.devices().SwapCables(a, b);
  }

  // Spare parts come from a rack that has had a later term. That needs a rack that is ours.
  Term SpareTerm() { return Term(bed_.disk.fabric.term.value() + Any(50)); }

  void ReplaceNode() {
    if (bed_.disk.fabric.ownership == Ownership::kNew) return;
    const int node = bed_.Random(kRack.nodes);
    ForgetJobsOf(node);
    bed_.SetNode(node, false);
    Trace("node {} is replaced", node);
    bed_.devices().ReplaceNode(node);
    bed_.SetNode(node, true);
    nodes_[node] = {};
    const AcceleratorId id(static_cast<uint16_t>(node * kRack.accelerators_per_node));
    bed_.devices().Configure(node, bed_.devices().Guid(node, 0),
                             {.stamp = {SpareTerm(), Generation(1000)},
                              .id = id,
                              .vpod = VpodId(1 + Any(5)),
                              .members = MemberSet().set(id.value()),
                              .ports = std::vector<PortConfig>(kRack.ports_per_accelerator()),
                              .fabric = kOtherRack});
  }

  void ReplaceSwitch() {
    if (bed_.disk.fabric.ownership == Ownership::kNew) return;
    const int index = bed_.Random(kRack.switches());
    in_use_.own_vlans.erase(index);
    bed_.SetSwitch(index, false);
    Trace("switch {} is replaced", index);
    replaced_unstored_ |= bed_.disk_full;
    bed_.devices().ReplaceSwitch(index);
    bed_.SetSwitch(index, true);
    switches_[index] = {};
    const VlanId vlan = AnyVlan();
    const MacKey address{vlan, PortAddress(PlaneId(0), AcceleratorId(77))};
    bed_.devices().Write(index, {{SpareTerm(), 1 << 30}},
                         {.vlans = {{vlan, VlanName(kOtherRack, VpodId(1))}},
                          .access_vlans = {{"swp1", vlan}, {"swp7", vlan}},
                          .static_macs = {{address, "swp1"}}});
    if (bed_.Random(2) == 0) AddOwnVlan(index, AnyVlan());
  }

  void Unhang(int index, const std::vector<Device>& devices, Setter set) {
    if (devices[index].condition == Condition::kHung) {
      (bed_.*set)(index, devices[index].power, Condition::kFine);
    }
  }

  void Settle() {
    bed_.Drain();
    bed_.disk_full = false;
    bed_.effects_left = -1;
    bed_.fault_percent = 0;
    bed_.RunFor(kLongerThanAnyTimeout);
  }

  void Repair() {
    Trace("everything is repaired");
    for (int node = 0; node < kRack.nodes; ++node) bed_.SetNode(node, true);
    for (int index = 0; index < kRack.switches(); ++index) bed_.SetSwitch(index, true);
    if (swap_) Recable();
    EndForeignWork();
    for (size_t cable = 0; cable < bed_.devices().cables().size(); ++cable) {
      bed_.devices().SetPlugged(cable, true);
      bed_.devices().SetLldp(cable, true);
      for (const auto end : {SimulatedRack::End::kNode, SimulatedRack::End::kSwitch}) {
        bed_.devices().SetLldpQuirks(cable, end, {});
      }
    }
    Settle();
    for (const auto& [part, drain] : Intent(bed_.disk).drains) {
      Require(Change(UndrainPart{{part.kind, drain.name}}), "a drain cannot be lifted");
    }
    Settle();
  }

  // The manager's machine is given up for lost, but runs on. A new one starts with nothing, or
  // with a backup from before the last changes, and adopts the rack.
  void TakeOverFromARival() {
    const Intent backup = bed_.reconciler().Export();
    for (int i = 0; i < 4; ++i) Change(AnyRequest());
    Repair();
    SimManager& rival = bed_.StartRival(bed_.disk);
    paths_to_keep_ = CountPathsInUse();
    const int writes = bed_.device_writes;
    bed_.disk = {.fabric = {FabricId(2), kRack.name, kRack.profile}};
    bed_.RestartManager();
    bed_.Drain();
    if (bed_.Random(2) == 0) Require(bed_.Change(RestoreState{backup}).ok(), "restore failed");
    Settle();
    Require(bed_.device_writes == writes, "a manager wrote to a rack that it had not adopted");
    const absl::Status adopted = bed_.Change(AdoptRack{});
    Require(adopted.ok(), std::string(adopted.message()));
    Settle();
    // No device holds an empty vPod, so only a backup can tell of one.
    std::erase_if(expected_, [](const auto& entry) { return entry.second.empty(); });
    for (const auto& [name, view] : bed_.snapshot().vpods) {
      if (view->accelerators.empty()) expected_[name] = {};
    }
    CheckConverged(bed_, expected_);

    rival.writes_taken = 0;
    for (int move = 0; move < 6; ++move) {
      bed_.SendNode(bed_.Random(kRack.nodes), bed_.Random(2) == 0);
      if (bed_.Random(4) == 0) rival.RestartManager();
      rival.Change(AnyRequest()).IgnoreError();
      bed_.RunFor(std::chrono::seconds(bed_.Random(30)));
    }
    Require(rival.writes_taken == 0, "a device took a write from the earlier manager");
    bed_.StopRival();
    paths_to_keep_.reset();
  }

  size_t CountPathsInUse() const {
    return std::ranges::count_if(FindPaths(bed_.devices()), &Path::in_use);
  }

  // An accelerator whose agent is gone and whose links are down is taken to have lost power.
  void NoteWhatLooksDead() {
    for (const auto& [id, view] : bed_.snapshot().accelerators) {
      if (view->reported || view->link_count.up > 0 || view->link_count.down == 0) continue;
      looked_dead_.insert(id.value());
      EndJob(id.value());
    }
  }

  // Nobody can cut a path whose switch and whose target are both out of reach. The manager frees a
  // leaver without them only if that target looks dead.
  bool IsBeyondReach(const Path& path) const {
    return looked_dead_.contains(path.to) && bed_.SwitchWasEverSilent(path.switch_index);
  }

  void CheckQuietRestart() {
    Settle();
    // No probe runs here. Nothing else shows a cable that was moved unseen, or the empty tables of
    // an unreachable switch of which nothing could be stored.
    const bool cut_off = std::ranges::count(switches_, Condition::kCutOff, &Device::condition) > 0;
    if (!ever_recabled_ && !(replaced_unstored_ && cut_off))
      CheckHealthIsTrue(bed_, [](const Path&) { return true; });
    Trace("a quiet restart");
    const int writes = bed_.device_writes;
    bed_.RestartManager();
    Settle();
    Require(bed_.device_writes == writes, "a restart into an unchanged fabric wrote to a device");
  }

  Testbed bed_;
  std::vector<Device> nodes_{static_cast<size_t>(kRack.nodes)};
  std::vector<Device> switches_{static_cast<size_t>(kRack.switches())};
  std::optional<std::pair<size_t, size_t>> swap_;
  std::optional<size_t> paths_to_keep_;
  bool ever_recabled_ = false;
  bool replaced_unstored_ = false;
  std::set<int> looked_dead_;
  InUse in_use_;
  ExpectedVpods expected_;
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

TEST(Simulation, SurvivesACrashAfterEachCommitAndEachWrite) {
  int effects = 1;
  for (bool crashed = true; crashed; ++effects) {
    ASSERT_NO_THROW(crashed = Scenario(effects).RunScriptAndCrashAfter(effects))
        << "crash after " << effects;
  }
  EXPECT_GT(effects, 50);
}

}  // namespace
}  // namespace ualink
