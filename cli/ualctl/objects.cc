// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/objects.h"

namespace ualink::ctl {
namespace {

const Parameter kName = {"name", "NAME"};
const Parameter kOfAccelerator = {"accelerator", "--accel", "Only those of this accelerator"};
const Parameter kOfNode = {"node", "--node", "Only those of this node"};
const Parameter kOfTray = {"tray", "--tray", "Only those of this switch tray"};
const Parameter kOfVpod = {"vpod", "--vpod", "Only those of this vPod"};
const Parameter kHealth = {"health", "--health", "Only healthy, degraded, down or unknown"};
const Parameter kDeviceState = {"state", "--state", "Only ready, pending or unreachable"};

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
                  {"LINKS", "links"}},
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
                  {"SWITCHES", "switches"}},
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
                  {"switch", "--switch", "Only those of this switch"},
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
                  {"DETAIL", "detail"}},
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
      .key = {kName},
      .filters = {kOfTray, kDeviceState, kHealth},
      .columns = {{"SWITCH", "name"},
                  {"TRAY", "tray"},
                  {"STATE", "state"},
                  {"HEALTH", "health"},
                  {"LINKS", "links"},
                  {"ADDRESS", "address"},
                  {"DETAIL", "detail"}},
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
      .key = {kName},
      .filters = {kHealth},
      .columns = {{"TRAY", "name"},
                  {"HEALTH", "health"},
                  {"LINKS", "links"},
                  {"SWITCHES", "switches"}},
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
      .key = {kName},
      .filters = {kDeviceState, kHealth},
      .columns = {{"NODE", "name"},
                  {"SLOT", "slot"},
                  {"STATE", "state"},
                  {"HEALTH", "health"},
                  {"LINKS", "links"},
                  {"ACCELERATORS", "accelerators"},
                  {"DETAIL", "detail"}},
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
      .key = {kName},
      .filters = {{"state", "--state", "Only pending, ready or deleting"},
                  {"health", "--health", "Only healthy, degraded, partitioned or unknown"},
                  {"labels", "--label", "Only those with this KEY=VALUE; may be repeated"}},
      .columns = {{"VPOD", "name"},
                  {"STATE", "state"},
                  {"HEALTH", "health"},
                  {"BANDWIDTH", "bandwidth"},
                  {.heading = "SIZE", .field = "accelerators", .count_only = true},
                  {"ACCELERATORS", "accelerators"},
                  {"DETAIL", "detail"}},
      .example_key = "train",
      .example_filter = "--label team=vision",
  };
}

}  // namespace

std::span<const ObjectKind> ObjectKinds() {
  static const ObjectKind kinds[] = {Accelerators(), Stations(), Links(), Switches(),
                                     Trays(),        Nodes(),    Vpods()};
  return kinds;
}

}  // namespace ualink::ctl
