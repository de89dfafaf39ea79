// SPDX-License-Identifier: Apache-2.0
#pragma once

// What devices report and what they are told, free of any wire format.

#include <array>
#include <bitset>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/domain/ids.h"

namespace ualink {

// By component, such as "agent" or "firmware".
using Versions = std::map<std::string, std::string>;

// What a port hears over LLDP.
struct Neighbor {
  std::string chassis_id;
  std::string port_id;  // The far interface's name.
  std::string system_name;
  std::string management_address;

  bool operator==(const Neighbor&) const = default;
};

// One end of a link.
struct PortReport {
  std::string name;
  bool carrier = false;
  uint32_t speed_mbps = 0;  // 0 if unknown, as is the MTU.
  uint32_t mtu = 0;
  // Beside the far port, there may be others that send LLDP, such as a NIC's firmware.
  std::vector<Neighbor> neighbors;
  // Of a node's port, its own. Of a switch's, the one that it has learnt there, if only one.
  std::optional<MacAddress> address;
  // Of a switch's port in kSeveralVlans: which those are. Empty if it lists none, and so has all.
  std::set<VlanId> trunk_vlans;
  // Of a switch's port that has no VLAN: it reaches the other such ports.
  bool in_default_vlan = false;

  bool operator==(const PortReport&) const = default;
};

// Switches

struct SwitchPosition {
  uint16_t tray = 0;
  uint16_t slot = 0;

  bool operator==(const SwitchPosition&) const = default;
  std::strong_ordering operator<=>(const SwitchPosition&) const = default;
};

// The most that a reduction engine has. A slot takes up to 1 MiB.
inline constexpr uint16_t kMaxReduceSlots = 4096;
inline constexpr uint16_t kDefaultEngineSlots = 256;

// A switch without our agent leaves domain, profile and position empty.
struct SwitchIdentity {
  std::string name;
  std::string domain;
  std::string profile;
  std::optional<SwitchPosition> position;
  std::string chassis_id;  // Its own, in any spelling.
  Versions versions;
  uint64_t boot_time_ns = 0;  // Since 1970.
  std::string dialect;        // The models that its driver speaks.
  // Phrases to print after the switch's name, such as "does not lock its ports".
  std::vector<std::string> warnings;
  // A port may send with another's source address, so no receiver can keep a sender out.
  bool unlocked_ports = false;
  // It reboots into the tables that it last saved. A write with `access_vlans` saves them.
  bool saves_tables = false;
  // Why the manager cannot run it, and what to do. Empty if it can.
  std::string unusable;
  uint16_t engine_slots = 0;  // Of its reduction engine, if it has one.

  bool operator==(const SwitchIdentity&) const = default;
};

struct MacKey {
  VlanId vlan;
  MacAddress mac;

  bool operator==(const MacKey&) const = default;
  std::strong_ordering operator<=>(const MacKey&) const = default;
};

// Reported as the access VLAN of a port that is a trunk, or in several VLANs.
inline constexpr VlanId kSeveralVlans{4095};

// A change to a switch's tables, in either direction. An empty value removes the entry.
struct TableDelta {
  std::map<VlanId, std::optional<std::string>> vlans;         // To the VLAN's name.
  std::map<std::string, std::optional<VlanId>> access_vlans;  // From the port's name.
  std::map<MacKey, std::optional<std::string>> static_macs;   // To the port's name.
  std::map<VlanId, uint16_t> reduce_slots;  // Of the switch's engine. Here 0 removes.

  bool empty() const {
    return vlans.empty() && access_vlans.empty() && static_macs.empty() && reduce_slots.empty();
  }
  bool operator==(const TableDelta&) const = default;
};

// How far a write has come that goes to the switch in pieces, in the switch's own entries.
struct WriteProgress {
  size_t done = 0;
  size_t total = 0;

  bool operator==(const WriteProgress&) const = default;
};

struct SwitchReport {
  // The switch's whole state: whatever this report leaves out is gone.
  bool whole = false;
  // In a whole report: the switch refused our term, because it has seen a later one.
  bool superseded = false;
  // In a whole report: the term of the highest election ID that it has seen, if it tells.
  std::optional<Term> term;
  // In every whole report, and whenever it changes.
  std::optional<SwitchIdentity> identity;
  // Ports that changed, each with all its fields. One that is gone has no carrier.
  std::vector<PortReport> ports;
  TableDelta tables;
  std::optional<WriteProgress> progress;
};

struct WriteResult {
  enum class Outcome {
    kDone,
    kFailed,   // Nothing changed.
    kUnknown,  // It may have landed, or may still.
  };
  Outcome outcome = Outcome::kDone;
  std::string reason;
};

// Nodes

using MemberSet = std::bitset<kMaxAccelerators>;

// The version of an accelerator's configuration, which orders the writes to it.
struct Stamp {
  Term term;
  Generation generation;

  bool operator==(const Stamp&) const = default;
  std::strong_ordering operator<=>(const Stamp&) const = default;
};

struct PortConfig {
  std::optional<PlaneId> plane;
  bool drained = false;
  uint8_t weight = 1;

  bool operator==(const PortConfig&) const = default;
};

// A path not to send on.
struct PathException {
  AcceleratorId peer;
  PlaneId plane;

  bool operator==(const PathException&) const = default;
  std::strong_ordering operator<=>(const PathException&) const = default;
};

// An accelerator accepts frames under the keys in both slots. It sends under one, or not at all.
struct KeySlots {
  std::array<KeyId, 2> slots;
  KeyId sending;

  bool Has(KeyId key) const { return key != kNoKey && (slots[0] == key || slots[1] == key); }
  bool operator==(const KeySlots&) const = default;
};

struct KeySecret {
  KeyId id;
  std::string bytes;

  bool operator==(const KeySecret&) const = default;
};

// What carries the transport's frames. The values are node.proto's.
enum class Encapsulation { kRaw = 0, kUdp = 1 };

struct AcceleratorConfig {
  Stamp stamp;
  AcceleratorId id;
  VpodId vpod;
  MemberSet members;
  std::vector<PortConfig> ports;
  std::vector<PathException> exceptions;  // Sorted.

  // The device stores these without using them. They tell a manager which fabric and revision wrote
  // the configuration.
  FabricId fabric;
  Revision revision;
  std::string vpod_name;
  std::string tenant;
  uint64_t revision_mac = 0;  // Of the revision.

  std::optional<KeySlots> keys;  // Only in an encrypted vPod.
  // Only in a write, and only of a key that the device lacks.
  std::optional<KeySecret> secret;

  Encapsulation encapsulation = Encapsulation::kRaw;

  bool operator==(const AcceleratorConfig&) const = default;
};

struct AcceleratorPortReport {
  uint16_t index = 0;
  uint16_t station = 0;
  PortReport port;
};

struct AcceleratorReport {
  std::string guid;
  uint16_t index = 0;
  uint64_t memory_bytes = 0;
  uint32_t open_windows = 0;
  std::vector<AcceleratorPortReport> ports;  // All at first, then those that changed.
  std::optional<AcceleratorConfig> config;
  std::string warning;
  // Why `config` is not in force, and what the operator must do. node.proto's Blocker says more.
  std::string blocker;
  std::string blocker_step;
};

struct NodeHello {
  std::string name;
  std::string domain;
  std::string profile;
  NodeSlot slot;
  std::string chassis_id;
  Versions versions;
  std::vector<std::string> capabilities;
  uint16_t accelerator_slots = 0;
  std::vector<AcceleratorReport> accelerators;
  std::vector<std::string> required_capabilities;
  // The name and slot are proven by a certificate. The rest is not: a tenant may control the node.
  bool certified = false;
};

// What a node's back end can do; node.proto explains each.
inline constexpr char kLldp[] = "lldp";
inline constexpr char kEncryption[] = "encryption";
inline constexpr char kLiveDrains[] = "live-drains";
inline constexpr char kLiveMembers[] = "live-members";
inline constexpr char kLivePaths[] = "live-paths";
inline constexpr char kUdp[] = "udp";
// The optional parts of the node protocol that this manager speaks.
inline constexpr const char* kManagerCapabilities[] = {"shutdown-notice"};

struct ConfigRefusal {
  std::string guid;
  Stamp stamp;
  std::string reason;
};

struct NodeUpdate {
  std::vector<AcceleratorReport> accelerators;
  std::vector<std::string> removed;  // GUIDs.
  std::vector<ConfigRefusal> refusals;
  std::optional<bool> shutting_down;
};

}  // namespace ualink
