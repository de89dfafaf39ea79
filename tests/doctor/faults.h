// SPDX-License-Identifier: Apache-2.0
// The faults that doctor_accuracy injects.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/observed_rack.h"

namespace ualink::doctor {

// How a fault can hide others.
enum class Effect {
  kNone,
  kPowersOff,         // Its links have no carrier, and its devices no power.
  kDropsFrames,       // Its links pass no frame.
  kDisconnectsAgent,  // Its device does not talk to the manager.
  kMaintenance,       // A drain or an announced shutdown, which is no fault.
};

// What it takes to notice a fault.
enum class Evidence {
  kCarrier,  // An end that reports, of a link that would have carrier.
  kSetting,  // A report from `odd_end`.
  kLldp,     // As for kCarrier, and the link must not be muted by another fault.
  kFrames,   // As for kLldp, and a probe or traffic must have entered it.
  kHello,    // A device with power, which no other fault unplugs.
};

struct Fault {
  std::string label;
  Kind kind = Kind::kLinkDown;
  // A link or station has its cables here too.
  std::map<NamedPart, std::vector<size_t>> parts;
  Effect effect = Effect::kNone;
  Evidence evidence = Evidence::kCarrier;
  SimulatedRack::End odd_end = SimulatedRack::End::kNode;
  // It is there before the manager first sees the rack.
  bool from_the_start = false;
  std::function<void(ObservedRack&)> inject;
  // Links are named by their node's end, so these stay true when cables are swapped.
  std::vector<size_t> cables;
  std::vector<int> nodes;
  std::vector<int> switches;
  // The node and the tray, for the cables that run between them when it is injected.
  std::optional<std::pair<int, int>> bundle;

  bool InBundle(const Rack& rack, const Rack::Cable& cable) const {
    return bundle == std::pair(cable.node, rack.TrayOf(cable.switch_index));
  }
};

// Such as "dead-link".
std::vector<std::string_view> FaultKinds();
// At a place chosen at random. If no kind is given, all are equally likely.
Fault DrawFault(const Rack& rack, std::mt19937& random, std::string_view kind = {});
// A drain, perhaps with the part then switched off, or an announced shutdown.
Fault DrawMaintenance(const Rack& rack, std::mt19937& random);

}  // namespace ualink::doctor
