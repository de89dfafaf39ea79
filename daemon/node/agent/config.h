// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/address.h"
#include "common/domain/ids.h"
#include "common/net/tls/transport.h"
#include "daemon/node/agent/guid.h"

namespace ualink {

struct LocalAccelerator {
  Guid guid;
  uint64_t memory_bytes = 0;
  uint32_t ports_per_station = 1;
  std::vector<std::string> ports;  // Ethernet devices, station by station
  std::string pci_address;         // In place of the ports, for AMD's back end.

  uint32_t stations() const { return static_cast<uint32_t>(ports.size()) / ports_per_station; }
};

enum class BackendKind { kUalink, kAmd };

struct NodeConfig {
  std::string name;
  std::string domain;
  std::string profile;
  NodeSlot slot;
  std::vector<Address> managers;
  tls::Transport transport;
  std::string lldpd_socket;
  // Empty if that file is not wanted.
  std::string nfd_directory;
  std::string cdi_directory;
  std::chrono::milliseconds probe_interval{1000};  // Zero for no background probes.
  BackendKind backend = BackendKind::kUalink;
  bool observe_only = false;
  std::string runtime_dir;
  std::string state_dir;
  std::chrono::seconds driver_timeout{10};
  uint32_t accelerator_slots = 0;
  std::vector<LocalAccelerator> accelerators;  // by position in the node
};

// TCP is refused unless `flags`, the file or the environment say how to use it.
absl::StatusOr<NodeConfig> LoadNodeConfig(const std::string& path,
                                          const tls::TransportFlags& flags = {});

}  // namespace ualink
