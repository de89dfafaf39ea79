// SPDX-License-Identifier: Apache-2.0
//
// The rtnetlink messages of a Linux bridge. libnl's route library knows neither locked ports nor
// bulk deletion, so these use its core.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/base/netlink.h"
#include "daemon/switch/bridge.h"

namespace ualink::switchd {

// Any network interface.
struct Link {
  int index = 0;
  std::string name;  // printable
  int master = 0;
  bool is_ethernet = false;
  bool is_bridge = false;
  bool enabled = false;
  bool carrier = false;
  uint32_t mtu = 0;
  // A bridge, or a bridge's port, that is set to forward only by static entries.
  bool secured = false;
  bool marked = false;  // By MarkBridge().
  Counters counters;

  // Whether it can be a port, and one of the patterns names it.
  bool Fits(const std::vector<std::string>& patterns) const;
};

// What a bridge says of one of its ports.
struct BridgePort {
  int index = 0;
  std::optional<bool> secured;
  std::vector<Membership> vlans;
};

struct FdbEntry {
  MacKey key;
  int bridge = 0;
  int port = 0;
  // False for an address of the switch itself.
  bool forwards = false;
  bool learnt = false;
};

// Each gives nothing for a message of another kind.
std::optional<Link> ParseLink(nlmsghdr& message);
std::optional<BridgePort> ParseBridgePort(nlmsghdr& message);
std::optional<FdbEntry> ParseFdbEntry(nlmsghdr& message);

NlMessage DumpLinks();
NlMessage DumpBridgePorts();
NlMessage DumpFdb(int bridge);
NlMessage DumpQdiscs();

// Creates a secured bridge. Fails if the name is taken.
NlMessage NewBridge(const std::string& name);
// Records in the bridge's alias that we made it. The kernel takes no alias when it creates an
// interface.
NlMessage MarkBridge(const std::string& name);
NlMessage SecureBridge(int bridge);
NlMessage Enslave(int port, int bridge);
NlMessage SecurePort(int port);
NlMessage Encode(int port, const Action& action);
// For the bridge's own interface, by which frames go to the host and come from it.
NlMessage EncodeForBridge(int bridge, const Action& action);

}  // namespace ualink::switchd
