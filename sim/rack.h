// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace ualink {

// A rack file: the shape and cabling that the lab and the simulator build. A real manager has none.
// Parts are plain indices from 0; switches are counted through the whole rack, tray by tray.
struct Rack {
  struct Cable {
    int node;
    int accelerator;  // within the node
    int port;         // station * ports_per_station + port of the station
    int switch_index;
    int switch_port;

    std::string node_port_name() const;    // a0p0
    std::string switch_port_name() const;  // swp1 is switch port 0
  };

  std::string name;
  std::string profile;
  int nodes = 0;
  int accelerators_per_node = 0;
  int stations_per_accelerator = 0;
  int ports_per_station = 0;
  int switch_trays = 0;
  int switches_per_tray = 0;
  uint64_t port_bits_per_second = 0;
  uint64_t accelerator_memory_bytes = 0;
  std::vector<std::string> node_names;  // one for each node, or none

  int accelerators() const { return nodes * accelerators_per_node; }
  int ports_per_accelerator() const { return stations_per_accelerator * ports_per_station; }
  int switches() const { return switch_trays * switches_per_tray; }
  int TrayOf(int switch_index) const { return switch_index / switches_per_tray; }
  int SlotOf(int switch_index) const { return switch_index % switches_per_tray; }

  static std::string NodeName(int node);           // node0
  static std::string TrayName(int tray);           // tray0
  std::string SwitchName(int switch_index) const;  // tray0-sw0
  static uint64_t Guid(int node, int accelerator);
  // Its name in node_names, or else NodeName.
  std::string HostName(int node) const;

  // In the order of node, accelerator and port.
  std::vector<Cable> Cables() const;
};

absl::StatusOr<Rack> LoadRack(const std::string& path);

}  // namespace ualink
