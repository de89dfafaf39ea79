// SPDX-License-Identifier: Apache-2.0
#include "tests/doctor/faults.h"

#include <cmath>
#include <numeric>

namespace ualink::doctor {
namespace {

using End = SimulatedRack::End;

// Chooses parts, and gives faults that say only where they are.
class Dice {
 public:
  Dice(const Rack& rack, std::mt19937& random) : rack(rack), random_(random) {}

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

Fault Labelled(Fault fault, std::string label, Kind kind, Sign sign,
               Effect effect = Effect::kNone) {
  fault.label = std::move(label);
  fault.kind = kind;
  fault.sign = sign;
  fault.effect = effect;
  return fault;
}

void SwitchOff(const Fault& place, ObservedRack& rack) {
  for (size_t cable : place.cables) {
    rack.wire(cable).flaps = false;
    rack.devices().SetPlugged(cable, false);
  }
  for (int node : place.nodes) rack.CutOffAgent(node, false);
  for (int index : place.switches) rack.testbed().SetSwitch(index, false);
}

Fault Dead(Dice& dice, Level level, Kind kind) {
  Fault fault = Labelled(dice.Part(level), fmt::format("dead {}", NameOf(level)), kind,
                         Sign::kCarrier, Effect::kDarkens);
  fault.inject = [place = fault](ObservedRack& rack) { SwitchOff(place, rack); };
  return fault;
}

// In one direction, or in both.
Fault Impaired(Dice& dice, Fault fault, Impairment impairment) {
  const int directions = dice.Below(4);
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

Fault Silent(Dice& dice, Level level) {
  return Impaired(dice,
                  Labelled(dice.Part(level), fmt::format("silent {}", NameOf(level)), Kind::kSilent,
                           Sign::kLldp, Effect::kMutes),
                  {.loss = 1});
}

Fault Lossy(Dice& dice, Level level) {
  const double loss = dice.Between(0.02, 0.2);
  return Impaired(dice,
                  Labelled(dice.Part(level), fmt::format("lossy {}", NameOf(level)),
                           Kind::kFrameLoss, Sign::kFrames),
                  {.loss = loss});
}

Fault Corrupting(Dice& dice) {
  const double damage = dice.Between(0.02, 0.2);
  return Impaired(
      dice, Labelled(dice.Part(Level::kLink), "corrupting link", Kind::kCorruption, Sign::kFrames),
      {.damage = damage});
}

Fault Flapping(Dice& dice) {
  Fault fault = Labelled(dice.Part(Level::kLink), "flapping link", Kind::kFlapping, Sign::kCarrier);
  fault.inject = [cable = fault.cables[0]](ObservedRack& rack) { rack.wire(cable).flaps = true; };
  return fault;
}

// Hands confuse neighbours more often than strangers: half are two cables of one accelerator.
Fault Swapped(Dice& dice, bool from_the_start) {
  const Rack& rack = dice.rack;
  Fault fault = Labelled({}, from_the_start ? "cables swapped from the start" : "cables swapped",
                         Kind::kCablesSwapped, Sign::kLldp);
  const int accelerator = dice.Below(rack.accelerators());
  dice.AddLink(fault, accelerator, dice.Below(rack.ports_per_accelerator()));
  while (fault.parts.size() < 2) {
    fault.cables.resize(1);
    const int other = dice.Coin() ? accelerator : dice.Below(rack.accelerators());
    dice.AddLink(fault, other, dice.Below(rack.ports_per_accelerator()));
  }
  fault.from_the_start = from_the_start;
  fault.inject = [cables = fault.cables](ObservedRack& observed) {
    observed.devices().SwapCables(cables[0], cables[1]);
  };
  return fault;
}

// The same two ports are exchanged on every accelerator, so no pattern is broken.
Fault OnOneTray(Dice& dice) {
  const Rack& rack = dice.rack;
  Fault fault = Labelled({}, "stations on one tray", Kind::kStationOnOneTray, Sign::kLldp);
  const int station = 1 + dice.Below(rack.stations_per_accelerator - 1);
  for (int accelerator = 0; accelerator < rack.accelerators(); ++accelerator) {
    dice.AddStation(fault, accelerator, station);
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

Fault OddMtu(Dice& dice) {
  Fault fault = Labelled(dice.Part(Level::kLink), "MTU", Kind::kMtuMismatch, Sign::kSetting);
  const End end = dice.Coin() ? End::kNode : End::kSwitch;
  fault.odd_end = end;
  fault.inject = [cable = fault.cables[0], end](ObservedRack& rack) {
    rack.devices().SetMtu(cable, end, 1500);
  };
  return fault;
}

Fault OddSpeed(Dice& dice) {
  Fault fault = Labelled(dice.Part(Level::kLink), "speed", Kind::kSpeedMismatch, Sign::kCarrier);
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

Fault OddProfile(Dice& dice) {
  Fault fault =
      Labelled(dice.Device(), "profile", Kind::kProfileMismatch, Sign::kHello, Effect::kUnplugs);
  fault.from_the_start = dice.Coin();
  return WithTraits(fault, [](SimulatedRack::Traits& traits) { traits.profile = "ualink"; });
}

Fault OddFirmware(Dice& dice) {
  return WithTraits(Labelled(dice.Device(), "firmware", Kind::kFirmwareMismatch, Sign::kHello),
                    [](SimulatedRack::Traits& traits) { traits.versions.begin()->second = "0.9"; });
}

Fault SilentAgent(Dice& dice) {
  Fault fault =
      Labelled(dice.Device(), "silent agent", Kind::kAgentSilent, Sign::kHello, Effect::kUnplugs);
  fault.inject = [place = fault](ObservedRack& rack) {
    for (int node : place.nodes) rack.CutOffAgent(node, true);
    for (int index : place.switches) {
      rack.testbed().SetSwitch(index, true, Condition::kCutOff);
    }
  };
  return fault;
}

using Maker = Fault (*)(Dice&);
constexpr Maker kMakers[] = {
    [](Dice& dice) { return Dead(dice, Level::kLink, Kind::kLinkDown); },
    [](Dice& dice) { return Dead(dice, Level::kStation, Kind::kStationDown); },
    [](Dice& dice) { return Dead(dice, Level::kSwitch, Kind::kSwitchDown); },
    [](Dice& dice) { return Dead(dice, Level::kTray, Kind::kTrayDown); },
    [](Dice& dice) { return Dead(dice, Level::kNode, Kind::kNodeDown); },
    [](Dice& dice) { return Silent(dice, Level::kLink); },
    [](Dice& dice) { return Silent(dice, Level::kStation); },
    [](Dice& dice) { return Silent(dice, Level::kSwitch); },
    [](Dice& dice) { return Lossy(dice, Level::kLink); },
    [](Dice& dice) { return Lossy(dice, Level::kSwitch); },
    [](Dice& dice) { return Swapped(dice, false); },
    [](Dice& dice) { return Swapped(dice, true); },
    Corrupting,
    Flapping,
    OnOneTray,
    OddMtu,
    OddSpeed,
    OddProfile,
    OddFirmware,
    SilentAgent,
};

}  // namespace

Fault DrawFault(const Rack& rack, std::mt19937& random) {
  Dice dice(rack, random);
  return kMakers[dice.Below(std::size(kMakers))](dice);
}

Fault DrawMaintenance(const Rack& rack, std::mt19937& random) {
  constexpr std::pair<Level, PartKind> kDrains[] = {{Level::kLink, PartKind::kLink},
                                                    {Level::kStation, PartKind::kStation},
                                                    {Level::kNode, PartKind::kNode},
                                                    {Level::kSwitch, PartKind::kSwitch},
                                                    {Level::kTray, PartKind::kTray}};
  Dice dice(rack, random);
  const auto [level, kind] = kDrains[dice.Below(std::size(kDrains))];
  Fault fault = dice.Part(level);
  const bool shutdown = level == Level::kNode && dice.Coin();
  const bool off = shutdown || dice.Coin();
  fault.label = shutdown ? "shutdown" : off ? "drained and off" : "drained";
  fault.effect = Effect::kExcuses;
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
