// SPDX-License-Identifier: Apache-2.0
#include "tests/doctor/faults.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ualink::doctor {
namespace {

using End = SimulatedRack::End;

// Picks parts at random. The faults that it returns have only their location set.
class FaultPicker {
 public:
  FaultPicker(const Rack& rack, std::mt19937& random) : rack(rack), random_(random) {}

  int Below(int bound) { return static_cast<int>(random_() % static_cast<uint32_t>(bound)); }
  bool Coin() { return Below(2) == 0; }
  // Each order of magnitude is equally likely.
  double Between(double low, double high) {
    return low * std::pow(high / low, Below(1001) / 1000.0);
  }

  void Add(Fault& fault, Level level, int accelerator, int number, int ports) const {
    std::vector<size_t> cables(ports);
    std::iota(cables.begin(), cables.end(),
              accelerator * rack.ports_per_accelerator() + number * ports);
    fault.cables.insert(fault.cables.end(), cables.begin(), cables.end());
    fault.parts[{level, fmt::format("{}/{}", accelerator, number)}] = cables;
  }
  void AddLink(Fault& fault, int accelerator, int port) const {
    Add(fault, Level::kLink, accelerator, port, 1);
  }
  void AddStation(Fault& fault, int accelerator, int station) const {
    Add(fault, Level::kStation, accelerator, station, rack.ports_per_station);
  }

  Fault Part(Level level) {
    Fault fault;
    const int accelerator = Below(rack.accelerators());
    if (level == Level::kLink) {
      AddLink(fault, accelerator, Below(rack.ports_per_accelerator()));
    } else if (level == Level::kStation) {
      AddStation(fault, accelerator, Below(rack.stations_per_accelerator));
    } else if (level == Level::kBundle) {
      fault.bundle = {Below(rack.nodes), Below(rack.switch_trays)};
      const auto [node, tray] = *fault.bundle;
      fault.parts[{level, Rack::NodeName(node) + "/" + Rack::TrayName(tray)}] = {};
    } else if (level == Level::kNode) {
      fault.nodes = {Below(rack.nodes)};
      fault.parts[{level, Rack::NodeName(fault.nodes[0])}] = {};
    } else if (level == Level::kSwitch) {
      fault.switches = {Below(rack.switches())};
      fault.parts[{level, rack.SwitchName(fault.switches[0])}] = {};
    } else {
      const int tray = Below(rack.switch_trays);
      for (int slot = 0; slot < rack.switches_per_tray; ++slot) {
        fault.switches.push_back(tray * rack.switches_per_tray + slot);
      }
      fault.parts[{level, Rack::TrayName(tray)}] = {};
    }
    return fault;
  }
  Fault Device() { return Part(Coin() ? Level::kNode : Level::kSwitch); }

  const Rack& rack;

 private:
  std::mt19937& random_;
};

Fault Expecting(Fault fault, Kind kind, Evidence evidence, Effect effect = Effect::kNone) {
  fault.kind = kind;
  fault.evidence = evidence;
  fault.effect = effect;
  return fault;
}

void SwitchOff(const Fault& place, ObservedRack& rack) {
  for (size_t cable = 0; cable < rack.devices().cables().size(); ++cable) {
    if (std::ranges::count(place.cables, cable) == 0 &&
        !place.InBundle(rack.rack(), rack.devices().cables()[cable])) {
      continue;
    }
    rack.wire(cable).flaps = false;
    rack.devices().SetPlugged(cable, false);
  }
  for (int node : place.nodes) rack.CutOffAgent(node, false);
  for (int index : place.switches) rack.testbed().SetSwitch(index, false);
}

Fault Dead(FaultPicker& picker, Level level, Kind kind) {
  Fault fault = Expecting(picker.Part(level), kind, Evidence::kCarrier, Effect::kPowersOff);
  fault.inject = [place = fault](ObservedRack& rack) { SwitchOff(place, rack); };
  return fault;
}

// In one direction, or in both.
Fault Impaired(FaultPicker& picker, Fault fault, Impairment impairment) {
  const int directions = picker.Below(4);
  fault.inject = [place = fault, impairment, directions](ObservedRack& rack) {
    std::vector<size_t> cables = place.cables;
    for (size_t cable = 0; cable < rack.devices().cables().size(); ++cable) {
      if (std::ranges::count(place.switches, rack.devices().cables()[cable].switch_index)) {
        cables.push_back(cable);
      }
    }
    const auto worsen = [&](Impairment& wire) {
      wire = {std::max(wire.loss, impairment.loss), std::max(wire.damage, impairment.damage)};
    };
    for (size_t cable : cables) {
      if (directions != 0) worsen(rack.wire(cable).to_switch);
      if (directions != 1) worsen(rack.wire(cable).to_node);
    }
  };
  return fault;
}

Fault Silent(FaultPicker& picker, Level level) {
  return Impaired(
      picker, Expecting(picker.Part(level), Kind::kSilent, Evidence::kLldp, Effect::kDropsFrames),
      {.loss = 1});
}

Fault Lossy(FaultPicker& picker, Level level) {
  const double loss = picker.Between(0.02, 0.2);
  return Impaired(picker, Expecting(picker.Part(level), Kind::kFrameLoss, Evidence::kFrames),
                  {.loss = loss});
}

// Two faults of one kind, on different parts.
Fault Pair(const std::function<Fault()>& draw) {
  Fault fault = draw(), other = draw();
  while (other.parts == fault.parts) other = draw();
  fault.parts.merge(other.parts);
  std::ranges::copy(other.nodes, std::back_inserter(fault.nodes));
  std::ranges::copy(other.switches, std::back_inserter(fault.switches));
  fault.inject = [first = fault.inject, second = other.inject](ObservedRack& rack) {
    first(rack);
    second(rack);
  };
  return fault;
}

Fault Corrupting(FaultPicker& picker) {
  const double damage = picker.Between(0.02, 0.2);
  return Impaired(picker,
                  Expecting(picker.Part(Level::kLink), Kind::kCorruption, Evidence::kFrames),
                  {.damage = damage});
}

Fault Flapping(FaultPicker& picker) {
  Fault fault = Expecting(picker.Part(Level::kLink), Kind::kFlapping, Evidence::kCarrier);
  fault.inject = [cable = fault.cables[0]](ObservedRack& rack) { rack.wire(cable).flaps = true; };
  return fault;
}

// People mostly swap neighbouring cables, so half of the swaps are within one accelerator.
Fault Swapped(FaultPicker& picker, bool from_the_start) {
  const Rack& rack = picker.rack;
  Fault fault = Expecting({}, Kind::kCablesSwapped, Evidence::kLldp);
  const int accelerator = picker.Below(rack.accelerators());
  picker.AddLink(fault, accelerator, picker.Below(rack.ports_per_accelerator()));
  while (fault.parts.size() < 2) {
    fault.cables.resize(1);
    const int other = picker.Coin() ? accelerator : picker.Below(rack.accelerators());
    picker.AddLink(fault, other, picker.Below(rack.ports_per_accelerator()));
  }
  fault.from_the_start = from_the_start;
  fault.inject = [cables = fault.cables](ObservedRack& observed) {
    observed.devices().SwapCables(cables[0], cables[1]);
  };
  return fault;
}

Fault NodesSwapped(FaultPicker& picker) {
  Fault fault = Expecting(Pair([&] { return picker.Part(Level::kNode); }), Kind::kCablesSwapped,
                          Evidence::kLldp);
  fault.from_the_start = picker.Coin();
  fault.inject = [nodes = fault.nodes](ObservedRack& rack) {
    const size_t cables = rack.CableOf(rack.rack().accelerators_per_node, 0);
    for (size_t cable = 0; cable < cables; ++cable) {
      rack.devices().SwapCables(nodes[0] * cables + cable, nodes[1] * cables + cable);
    }
  };
  return fault;
}

Fault PowerCycling(FaultPicker& picker) {
  Fault fault = Expecting(picker.Part(Level::kNode), Kind::kPowerCycling, Evidence::kCarrier);
  fault.inject = [node = fault.nodes[0], times = 4 + picker.Below(5), period = 2 + picker.Below(5)](
                     ObservedRack& rack) { rack.CyclePower(node, times, period); };
  return fault;
}

// It shows only once there is something to write, so one of its links is drained and put back.
Fault Wedged(FaultPicker& picker) {
  Fault fault = Expecting(picker.Part(Level::kNode), Kind::kWedged, Evidence::kHello);
  fault.inject = [node = fault.nodes[0]](ObservedRack& rack) {
    Testbed& testbed = rack.testbed();
    testbed.SetNode(node, true, Condition::kHung);
    const PartName link{PartKind::kLink,
                        fmt::format("{}/0", node * rack.rack().accelerators_per_node)};
    testbed.Change(DrainPart{link, true}).IgnoreError();
    testbed.Change(UndrainPart{link, true}).IgnoreError();
  };
  return fault;
}

// The same two ports are exchanged on every accelerator, so no pattern is broken.
Fault OnOneTray(FaultPicker& picker) {
  const Rack& rack = picker.rack;
  Fault fault = Expecting({}, Kind::kStationOnOneTray, Evidence::kLldp);
  const int station = 1 + picker.Below(rack.stations_per_accelerator - 1);
  for (int accelerator = 0; accelerator < rack.accelerators(); ++accelerator) {
    picker.AddStation(fault, accelerator, station);
  }
  fault.from_the_start = true;
  fault.inject = [port = station * rack.ports_per_station + 1](ObservedRack& observed) {
    for (int accelerator = 0; accelerator < observed.rack().accelerators(); ++accelerator) {
      const size_t cable = observed.CableOf(accelerator, port);
      observed.devices().SwapCables(cable, cable - observed.rack().ports_per_station);
    }
  };
  return fault;
}

Fault OddMtu(FaultPicker& picker) {
  Fault fault = Expecting(picker.Part(Level::kLink), Kind::kMtuMismatch, Evidence::kSetting);
  const End end = picker.Coin() ? End::kNode : End::kSwitch;
  fault.odd_end = end;
  fault.inject = [cable = fault.cables[0], end](ObservedRack& rack) {
    rack.devices().SetMtu(cable, end, 1500);
  };
  return fault;
}

Fault OddSpeed(FaultPicker& picker) {
  Fault fault = Expecting(picker.Part(Level::kLink), Kind::kSpeedMismatch, Evidence::kCarrier);
  fault.inject = [cable = fault.cables[0]](ObservedRack& rack) {
    for (End end : {End::kNode, End::kSwitch}) rack.devices().SetSpeed(cable, end, 100'000);
  };
  return fault;
}

Fault WithTraits(Fault fault, void (*change)(SimulatedRack::Traits&)) {
  fault.inject = [place = fault, change](ObservedRack& rack) {
    for (int node : place.nodes) {
      SimulatedRack::Traits traits = rack.devices().node_traits(node);
      change(traits);
      rack.devices().SetNodeTraits(node, traits);
      rack.RestartAgent(node);
    }
    for (int index : place.switches) {
      SimulatedRack::Traits traits = rack.devices().switch_traits(index);
      change(traits);
      rack.devices().SetSwitchTraits(index, traits);
    }
  };
  return fault;
}

Fault OddProfile(FaultPicker& picker) {
  Fault fault = Expecting(picker.Device(), Kind::kProfileMismatch, Evidence::kHello,
                          Effect::kDisconnectsAgent);
  fault.from_the_start = picker.Coin();
  return WithTraits(fault, [](SimulatedRack::Traits& traits) { traits.profile = "ualink"; });
}

Fault OddFirmware(FaultPicker& picker) {
  return WithTraits(Expecting(picker.Device(), Kind::kFirmwareMismatch, Evidence::kHello),
                    [](SimulatedRack::Traits& traits) { traits.versions.begin()->second = "0.9"; });
}

Fault SilentAgent(FaultPicker& picker) {
  Fault fault =
      Expecting(picker.Device(), Kind::kAgentSilent, Evidence::kHello, Effect::kDisconnectsAgent);
  fault.inject = [place = fault](ObservedRack& rack) {
    for (int node : place.nodes) rack.CutOffAgent(node, true);
    for (int index : place.switches) {
      rack.testbed().SetSwitch(index, true, Condition::kCutOff);
    }
  };
  return fault;
}

template <auto make, auto... arguments>
Fault With(FaultPicker& picker) {
  return make(picker, arguments...);
}

Fault TwoLossySwitches(FaultPicker& picker) {
  return Pair([&] { return Lossy(picker, Level::kSwitch); });
}

struct Maker {
  std::string_view kind;
  Fault (*make)(FaultPicker&);
};
constexpr Maker kMakers[] = {
    {"dead-link", With<Dead, Level::kLink, Kind::kLinkDown>},
    {"dead-station", With<Dead, Level::kStation, Kind::kStationDown>},
    {"dead-bundle", With<Dead, Level::kBundle, Kind::kBundleDown>},
    {"dead-switch", With<Dead, Level::kSwitch, Kind::kSwitchDown>},
    {"dead-tray", With<Dead, Level::kTray, Kind::kTrayDown>},
    {"dead-node", With<Dead, Level::kNode, Kind::kNodeDown>},
    {"silent-link", With<Silent, Level::kLink>},
    {"silent-station", With<Silent, Level::kStation>},
    {"silent-switch", With<Silent, Level::kSwitch>},
    {"lossy-link", With<Lossy, Level::kLink>},
    {"lossy-switch", With<Lossy, Level::kSwitch>},
    {"two-lossy-switches", TwoLossySwitches},
    {"corrupting-link", Corrupting},
    {"flapping-link", Flapping},
    {"power-cycling-node", PowerCycling},
    {"wedged-node", Wedged},
    {"swapped-cables", With<Swapped, false>},
    {"swapped-from-the-start", With<Swapped, true>},
    {"swapped-nodes", NodesSwapped},
    {"stations-on-one-tray", OnOneTray},
    {"mtu", OddMtu},
    {"speed", OddSpeed},
    {"profile", OddProfile},
    {"firmware", OddFirmware},
    {"silent-agent", SilentAgent},
};

}  // namespace

std::vector<std::string_view> FaultKinds() {
  std::vector<std::string_view> kinds;
  for (const Maker& maker : kMakers) kinds.push_back(maker.kind);
  return kinds;
}

Fault DrawFault(const Rack& rack, std::mt19937& random, std::string_view kind) {
  FaultPicker picker(rack, random);
  const Maker& maker = kind.empty() ? kMakers[picker.Below(std::size(kMakers))]
                                    : *std::ranges::find(kMakers, kind, &Maker::kind);
  Fault fault = maker.make(picker);
  fault.label = maker.kind;
  return fault;
}

Fault DrawMaintenance(const Rack& rack, std::mt19937& random) {
  constexpr std::pair<Level, PartKind> kDrains[] = {{Level::kLink, PartKind::kLink},
                                                    {Level::kStation, PartKind::kStation},
                                                    {Level::kNode, PartKind::kNode},
                                                    {Level::kSwitch, PartKind::kSwitch},
                                                    {Level::kTray, PartKind::kTray}};
  FaultPicker picker(rack, random);
  const auto [level, kind] = kDrains[picker.Below(std::size(kDrains))];
  Fault fault = picker.Part(level);
  const bool shutdown = level == Level::kNode && picker.Coin();
  const bool off = shutdown || picker.Coin();
  fault.label = shutdown ? "shutdown" : off ? "drained and off" : "drained";
  fault.effect = Effect::kMaintenance;
  fault.inject = [place = fault, kind = kind, shutdown, off](ObservedRack& observed) {
    Testbed& testbed = observed.testbed();
    const std::string& name = place.parts.begin()->first.name;
    // Either fails for a part that the manager has kept out from the start.
    const absl::Status status = shutdown ? testbed.reconciler().NodeUpdated(
                                               NodeSlot(place.nodes[0]), {.shutting_down = true})
                                         : testbed.Change(DrainPart{{kind, name}, true});
    testbed.Drain();
    if (status.ok() && off) SwitchOff(place, observed);
  };
  return fault;
}

}  // namespace ualink::doctor
