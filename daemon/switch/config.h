// SPDX-License-Identifier: Apache-2.0
//
// ualswitchd's configuration file.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "common/base/address.h"
#include "common/domain/devices.h"
#include "common/net/tls/transport.h"

namespace ualink::switchd {

struct Identity {
  std::string name;
  std::string domain;
  std::string profile;
  SwitchPosition position;
  uint16_t reduce_slots = 0;  // Of its reduction engine.
};

struct Config {
  Identity identity;
  std::string bridge;
  // The file names the bridge, and so hands over one that somebody else has made.
  bool take_over_bridge = false;
  std::vector<std::string> port_patterns;
  tls::Transport transport;
  Address listen;
  std::string lldpd_socket;
  std::string runtime_dir;
  std::string state_dir;
  bool observe_only = false;
  uint32_t mark_above_bytes = 0;  // Zero for no marks and no signals.
};

// TCP is refused unless `flags`, the file or the environment say how to use it.
absl::StatusOr<Config> LoadConfig(const std::string& path, const tls::TransportFlags& flags);

}  // namespace ualink::switchd
