// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/objects.h"

namespace ualink::ctl {
namespace {

const Parameter kOfAccelerator = {"accelerator", "--accel", "Only those of this accelerator"};
const Parameter kOfNode = {"node", "--node", "Only those of this node", Offer::kNodes};
const Parameter kOfTray = {"tray", "--tray", "Only those of this switch tray", Offer::kTrays};
const Parameter kOfVpod = {"vpod", "--vpod", "Only those of this vPod", Offer::kVpods};
const Parameter kHealth = {"health", "--health", "Only healthy, degraded, down or unknown"};
const Parameter kDeviceState = {"state", "--state", "Only ready, pending or unreachable"};
const Column kDrained = {.heading = "DRAINED", .field = "drained", .only_if_used = true};
const Column kDrainReason = {.heading = "REASON", .field = "drain_reason", .only_if_used = true};
const Column kUnfit = {.heading = "UNFIT", .field = "fitness", .only_if_used = true};
const Column kDetail = {.heading = "DETAIL", .field = "detail", .only_if_used = true};
const Column kLastContact = {
    .heading = "LAST CONTACT", .field = "last_contact", .only_if_used = true};

ObjectKind Accelerators() {
  return {
      .noun = "accel",
      .aliases = {"accels", "accelerator", "accelerators"},
      .help = "Accelerators",
      .message = "Accelerator",
      .plural = "Accelerators",
      .key = {{"id", "ID"}},
      .filters = {kOfNode,
                  kOfVpod,
                  {"state", "--state", "Only free, joining, active, leaving or quarantined"},
                  kHealth},
      .columns = {{"ID", "id"},
                  {"NODE", "node"},
                  {"STATE", "state"},
                  {"VPOD", "vpod"},
                  {"HEALTH", "health"},
                  {"STATIONS", "stations"},
                  {"LINKS", "links"},
                  kDrained,
                  kDrainReason,
                  kUnfit},
      .example_key = "5",
      .example_filter = "--state free",
  };
}

ObjectKind Stations() {
  return {
      .noun = "station",
      .aliases = {"stations"},
      .help = "Groups of an accelerator's ports that fail as one",
      .message = "Station",
      .plural = "Stations",
      .key = {{"accelerator", "ACCEL"}, {"index", "N"}},
      .filters = {kOfAccelerator, kOfNode, kHealth},
      .columns = {{"STATION", "name"},
                  {"NODE", "node"},
                  {"HEALTH", "health"},
                  {"LINKS", "links"},
                  {"PORTS", "ports"},
                  {"SWITCHES", "switches"},
                  kDrained,
                  kDrainReason},
      .example_key = "5/2",
      .example_filter = "--accel 5",
  };
}

ObjectKind Links() {
  return {
      .noun = "link",
      .aliases = {"links"},
      .help = "Cables from accelerators' ports to switches",
      .message = "Link",
      .plural = "Links",
      .key = {{"accelerator", "ACCEL"}, {"port", "PORT"}},
      .filters = {kOfAccelerator,
                  kOfNode,
                  {"switch", "--switch", "Only those of this switch", Offer::kSwitches},
                  kOfTray,
                  kOfVpod,
                  {"state", "--state", "Only up, down, unverified or unknown"}},
      .columns = {{"LINK", "name"},
                  {"STATE", "state"},
                  {"NODE", "node"},
                  {"PORT", "node_port"},
                  {"SWITCH", "switch"},
                  {"PORT", "switch_port"},
                  {"SPEED", "speed_mbps"},
                  {.heading = "SOURCE", .field = "source", .only_if_used = true},
                  kDrained,
                  {.heading = "HELD UNTIL", .field = "held_down_until", .only_if_used = true},
                  kDetail},
      .example_key = "5/3",
      .example_filter = "--tray tray1 --state down",
  };
}

ObjectKind Switches() {
  return {
      .noun = "switch",
      .aliases = {"switches"},
      .help = "Switches",
      .message = "Switch",
      .plural = "Switches",
      .key = {{"name", "NAME", "", Offer::kSwitches}},
      .filters = {kOfTray, kDeviceState, kHealth},
      .columns = {{"SWITCH", "name"},
                  {"TRAY", "tray"},
                  {"STATE", "state"},
                  {"HEALTH", "health"},
                  {"LINKS", "links"},
                  {"ADDRESS", "address"},
                  kDrained,
                  kDrainReason,
                  kLastContact,
                  kDetail},
      .example_key = "tray1-sw0",
      .example_filter = "--state unreachable",
  };
}

ObjectKind Trays() {
  return {
      .noun = "tray",
      .aliases = {"trays"},
      .help = "Switch trays",
      .message = "Tray",
      .plural = "Trays",
      .key = {{"name", "NAME", "", Offer::kTrays}},
      .filters = {kHealth},
      .columns = {{"TRAY", "name"},
                  {"HEALTH", "health"},
                  {"LINKS", "links"},
                  {"SWITCHES", "switches"},
                  kDrained,
                  kDrainReason},
      .example_key = "tray1",
      .example_filter = "--health down",
  };
}

ObjectKind Nodes() {
  return {
      .noun = "node",
      .aliases = {"nodes"},
      .help = "Hosts with accelerators",
      .message = "Node",
      .plural = "Nodes",
      .key = {{"name", "NAME", "", Offer::kNodes}},
      .filters = {kDeviceState, kHealth},
      .columns = {{"NODE", "name"},
                  {"SLOT", "slot"},
                  {"STATE", "state"},
                  {"HEALTH", "health"},
                  {"LINKS", "links"},
                  {"ACCELERATORS", "accelerators"},
                  {.heading = "TENANT", .field = "tenant", .only_if_used = true},
                  kDrained,
                  kDrainReason,
                  kUnfit,
                  kLastContact,
                  kDetail},
      .example_key = "node1",
      .example_filter = "--health degraded",
  };
}

ObjectKind Vpods() {
  return {
      .noun = "vpod",
      .aliases = {"vpods"},
      .help = "Partitions, whose members reach only each other",
      .message = "Vpod",
      .plural = "Vpods",
      .key = {{"name", "NAME", "", Offer::kVpods}},
      .filters = {{"state", "--state", "Only pending, ready or deleting"},
                  {"health", "--health", "Only healthy, degraded, partitioned or unknown"},
                  {"labels", "--label", "Only those with this KEY=VALUE; may be repeated"}},
      .columns = {{"VPOD", "name"},
                  {"STATE", "state"},
                  {"HEALTH", "health"},
                  {"BANDWIDTH", "bandwidth"},
                  {.heading = "SIZE", .field = "accelerators", .count_only = true},
                  {"ACCELERATORS", "accelerators"},
                  {.heading = "TENANT", .field = "tenant", .only_if_used = true},
                  {.heading = "ENCRYPTED", .field = "encrypted", .only_if_used = true},
                  {.heading = "ENGINES", .field = "reduce_engines", .only_if_used = true},
                  {.heading = "FLOOR", .field = "bandwidth_floor", .only_if_used = true},
                  kLastContact,
                  kDetail},
      .example_key = "train",
      .example_filter = "--label team=vision",
  };
}

ObjectKind Tenants() {
  return {
      .noun = "tenant",
      .aliases = {"tenants"},
      .help = "Who may have how much, and what they have",
      .message = "Tenant",
      .plural = "Tenants",
      .key = {{"name", "NAME", "", Offer::kTenants}},
      .columns = {{"TENANT", "name"},
                  {"ACCELERATORS", "used_accelerators"},
                  {"MAX", "max_accelerators"},
                  {"VPODS", "used_vpods"},
                  {"MAX", "max_vpods"},
                  {"NODES", "nodes"},
                  {.heading = "RESERVED", .field = "reserved_nodes", .only_if_used = true},
                  {"FREE", "free_accelerators"}},
      .example_key = "acme",
  };
}

ObjectKind Events() {
  return {
      .noun = "event",
      .aliases = {"events"},
      .help = "What has happened, in order",
      .plural = "Events",
      .filters = {{"since", "--since", "Only after this revision or time, such as 1h"},
                  {"end_time", "--until", "Only before this time, such as 03:30"},
                  {"last", "--last", "Only the latest so many"},
                  kOfNode,
                  {"link", "--link", "Only those of this link, such as 5/3"},
                  {"switch", "--switch", "Only those of this switch", Offer::kSwitches},
                  kOfTray,
                  kOfVpod,
                  {"labels", "--label", "Only of vPods with KEY=VALUE; may be repeated"},
                  {"tenant", "--tenant", "Only those of this tenant's vPods", Offer::kTenants},
                  {"kind", "--kind", "Only those of this kind, such as links_down"},
                  {"severity", "--severity", "Only info or warning"}},
      .columns = {{"REVISION", "revision"},
                  {"TIME", "time"},
                  {"SEVERITY", "severity"},
                  {"MESSAGE", "message"},
                  {.heading = "CALLER", .field = "caller", .only_if_used = true}},
      .example_filter = "--since 1h --severity warning",
  };
}

ObjectKind Drains() {
  return {
      .noun = "drain",
      .aliases = {"drains"},
      .help = "Take traffic off a part, or list such parts",
      .plural = "Drains",
      .filters = {{"kind", "--kind", "Only parts of this kind, such as tray"}},
      .columns = {{"PART", "part"},
                  {"SINCE", "create_time"},
                  {"CALLER", "caller"},
                  {.heading = "REASON", .field = "reason", .only_if_used = true},
                  {.heading = "PENDING", .field = "pending", .only_if_used = true}},
      .example_filter = "--kind tray",
  };
}

}  // namespace

std::span<const ObjectKind> ObjectKinds() {
  static const ObjectKind kinds[] = {Accelerators(), Stations(), Links(),   Switches(), Trays(),
                                     Nodes(),        Vpods(),    Tenants(), Events(),   Drains()};
  return kinds;
}

std::string KeyForm(const ObjectKind& kind) {
  std::string form;
  for (const Parameter& part : kind.key) form += (form.empty() ? "" : "/") + part.word;
  return form;
}

Option KeyOption(const ObjectKind& kind) {
  return {.name = KeyForm(kind),
          .help = "Which one, such as " + kind.example_key,
          .offer = kind.key.front().offer};
}

}  // namespace ualink::ctl
