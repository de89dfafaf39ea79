// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/domain/devices.h"
#include "common/domain/timing.h"

namespace ualink {

// Where a switch puts the ports that nobody has configured.
inline constexpr VlanId kDefaultVlan{1};
inline constexpr VlanId kLowestVlan{2};
inline constexpr VlanId kHighestVlan{4094};

// A switch that is listed in the configuration, rather than found over LLDP.
struct StaticSwitch {
  std::string address;
  // These stand in for what the switch reports.
  std::string name;
  std::optional<SwitchPosition> position;
};

// A tenant's quota.
struct Tenant {
  size_t max_accelerators = 0;
  size_t max_vpods = 0;
  // If there are any, its vPods may use only these nodes, and no other vPod may.
  std::set<std::string> nodes;

  bool operator==(const Tenant&) const = default;
};

// What the reconciler needs of the manager's configuration.
struct Settings {
  std::string domain;
  std::string profile;
  std::vector<StaticSwitch> switches;
  // Where to dial a switch that announces this management address, or nothing if it must not be.
  std::function<std::optional<std::string>(const std::string&)> locate_switch =
      [](const std::string&) { return std::nullopt; };

  // vPods get their VLANs from this range.
  VlanId first_vlan = kLowestVlan;
  VlanId last_vlan = kHighestVlan;

  // For a device to make contact, or to confirm a write, before the rest goes on without it.
  Duration device_timeout = std::chrono::seconds(20);
  // For LLDP to confirm a link: two of its usual 30 s periods, and some slack.
  Duration link_timeout = std::chrono::seconds(75);
  // The least time between two readings of a device's counters, while nobody follows them.
  Duration counter_interval = std::chrono::seconds(1);
  // Before a refused write is tried again.
  Duration retry_delay = std::chrono::seconds(3);

  // A link that loses carrier so many times in this window is held down. Each hold-down lasts
  // twice as long as the one before.
  int flap_count = 4;
  Duration flap_window = std::chrono::seconds(60);
  Duration flap_hold = std::chrono::seconds(10);

  std::map<std::string, Tenant> tenants;
  // No vPod may have only part of a node.
  bool whole_nodes = false;
  // Tenants may share a node, and have one that another has used.
  bool share_nodes = false;
  // The nodes' sessions may be in plain text, so no key is sent to them.
  bool insecure = false;
  Duration key_lifetime = std::chrono::hours(1);
  // What a vPod that asks gets of each switch's reduction engine, while that has any left.
  uint16_t reduce_slots_per_vpod = 32;
  // Write to no device, and take the vPods from what the devices hold.
  bool observe_only = false;
  Encapsulation encapsulation = Encapsulation::kRaw;
  // How long before it expires a daemon's certificate becomes a finding.
  Duration certificate_notice = std::chrono::days(30);

  bool InRange(VlanId vlan) const { return vlan >= first_vlan && vlan <= last_vlan; }
};

}  // namespace ualink
