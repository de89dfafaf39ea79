// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/gnmi/report_changes.h"

namespace ualink::switches {
namespace {

template <typename Map>
Map Difference(const Map& before, const Map& after) {
  Map changes;
  for (const auto& [key, value] : before) {
    if (!after.contains(key)) changes[key] = std::nullopt;
  }
  for (const auto& [key, value] : after) {
    const auto old = before.find(key);
    if (old == before.end() || old->second != value) changes[key] = value;
  }
  return changes;
}

}  // namespace

SwitchReport Changes(const SwitchReport& before, const SwitchReport& after) {
  SwitchReport changes = {
      .tables = {Difference(before.tables.vlans, after.tables.vlans),
                 Difference(before.tables.access_vlans, after.tables.access_vlans),
                 Difference(before.tables.static_macs, after.tables.static_macs)}};
  if (after.identity != before.identity) changes.identity = after.identity;

  std::map<std::string, const PortReport*> old_ports;
  for (const PortReport& port : before.ports) old_ports[port.name] = &port;
  for (const PortReport& port : after.ports) {
    const auto old = old_ports.extract(port.name);
    if (!old || *old.mapped() != port) changes.ports.push_back(port);
  }
  for (const auto& [name, port] : old_ports) changes.ports.push_back({.name = name});
  return changes;
}

}  // namespace ualink::switches
