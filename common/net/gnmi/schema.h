// SPDX-License-Identifier: Apache-2.0
//
// The part of the YANG tree that both ends know: a subset of OpenConfig, and ualink-switch.yang.
#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "common/net/gnmi/path.h"

namespace ualink::oc {

// One property of a switch. OpenConfig shows a property in up to three leaves: as a list's key,
// under config, and under state. The comment over each group names the keys that select a value.
enum class Field : uint8_t {
  // No key.
  kHostname,
  kSoftwareVersion,
  kBootTime,
  kChassisId,
  kDomain,
  kProfile,
  kTray,
  kSlot,
  kElectionIdHigh,
  kElectionIdLow,
  kObserveOnly,
  kEngineSlots,
  // Port.
  kPortName,
  kPortType,
  kEnabled,
  kMtu,
  kAdminStatus,
  kOperStatus,
  kLastChange,
  kInterfaceMode,
  kAccessVlan,
  kNativeVlan,
  kTrunkVlans,
  kInOctets,
  kInPackets,
  kInErrors,
  kInDiscards,
  kInFcsErrors,
  kOutOctets,
  kOutPackets,
  kOutErrors,
  kOutDiscards,
  kLinkTransitions,
  kLldpPortName,
  // Port, neighbour.
  kNeighborId,
  kNeighborChassisId,
  kNeighborPortId,
  kNeighborSystemName,
  // Network instance.
  kInstanceName,
  kInstanceType,
  kMacLearning,
  // Network instance, VLAN.
  kVlanId,
  kVlanName,
  kVlanStatus,
  kReduceSlots,
  // Network instance, MAC address, VLAN.
  kMacAddress,
  kMacVlan,
  kMacType,
  kMacPort,
};
inline constexpr size_t kFieldCount = static_cast<size_t>(Field::kMacPort) + 1;

inline bool IsCounter(Field field) {
  return field >= Field::kInOctets && field <= Field::kLinkTransitions;
}

enum class Type : uint8_t { kBool, kUint16, kUint64, kString, kIdentity, kVlanList };

// An identity is a string without its module's name.
using Value = std::variant<bool, uint64_t, std::string, std::vector<uint64_t>>;

inline constexpr std::string_view kDefaultInstance = "DEFAULT";
inline constexpr std::string_view kOwnModel = "ualink-switch";
// OpenConfig's MTU counts the Ethernet header, and Linux's does not.
inline constexpr uint32_t kEthernetHeaderBytes = 14;

struct Leaf {
  Field field;
  Type type;
  bool writable;
  std::string_view identity_module;
};

// A container, a list or a leaf.
struct Node {
  std::string name;
  std::string module;
  std::vector<std::string> key_names;  // empty unless it is a list
  size_t key_count = 0;                // its own keys and those of the lists above it
  const Node* parent = nullptr;
  std::list<Node> children;
  std::optional<Leaf> leaf;

  const Node* Child(std::string_view child_name) const;
  bool IsAtOrAbove(const Node& below) const;
};

// A node with its keys, any of which may be kAnyKey.
struct Location {
  const Node* node;
  Keys keys;

  auto operator<=>(const Location&) const = default;
};

// A YANG module, as Capabilities lists it.
struct Model {
  std::string_view name;
  std::string_view organization;
  std::string_view version;
};

std::span<const Model> Models();
const Node& Root();

// The leaves that show `field`. The last is the one under state.
std::span<const Node* const> LeavesOf(Field field);
// If the value of `field` must equal one of its keys, as a port's name does, that key's index.
std::optional<size_t> KeyRepeatedBy(Field field);

// The nodes that `path` names. It may hold "*" and "...", and leave keys out.
std::vector<Location> Match(const Path& path);
// Every leaf at or below `location`.
std::vector<Location> LeavesUnder(const Location& location);
// The list entry or container called `name` above `location`, which must have one.
Location Enclosing(const Location& location, std::string_view name);
Path PathOf(const Location& location);

// The one spelling of a key's value: MAC addresses are lower case.
std::string CanonicalKey(std::string_view key_name, std::string value);

}  // namespace ualink::oc
