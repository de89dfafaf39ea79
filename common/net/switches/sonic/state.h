// SPDX-License-Identifier: Apache-2.0
//
// What the manager reads of a SONiC switch. Ports have SONiC's own names here, such as Ethernet8.
#pragma once

#include <map>
#include <string>

#include "common/domain/devices.h"
#include "common/net/switches/gnmi/dialect.h"
#include "common/net/switches/gnmi/learnt_addresses.h"
#include "common/net/switches/sonic/database.h"

namespace ualink::sonic {

// By port and VLAN, whether its frames are untagged.
using Members = std::map<std::string, std::map<VlanId, bool>>;

struct State {
  std::string hostname;
  std::string chassis_id;
  std::string version;
  bool floods = true;
  Table ports;
  Table neighbors;
  std::map<VlanId, std::string> vlans;  // to the description
  Members configured;
  Members programmed;                       // in the ASIC
  std::map<MacKey, std::string> addresses;  // the static ones in the ASIC, to their ports
  switches::LearntAddresses learnt;
};

// If these fail, `state` may be partly updated. ReadAll() leaves its version alone.
absl::Status ReadPorts(const Database& database, State& state);
absl::Status ReadAll(const Database& database, State& state);

// By port, less those that are not the switch's. NOT_FOUND if it keeps no counters.
absl::StatusOr<Table> ReadPortCounters(const Database& database,
                                       std::span<const std::string> ports);
absl::Status ReadCounters(const Database& database, switches::PortCounters& ports);

}  // namespace ualink::sonic
