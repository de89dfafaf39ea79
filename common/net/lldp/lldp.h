// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "common/base/wakeup.h"

namespace ualink {

inline constexpr char kDefaultLldpdSocket[] = "/run/lldpd.socket";

// What a neighbour says of itself. Untrusted text, at most 255 bytes a field.
struct LldpNeighbor {
  std::string chassis_id;
  std::string port_id;
  std::string system_name;
  std::string management_address;

  bool operator==(const LldpNeighbor&) const = default;
};

using NeighborsByPort = std::map<std::string, std::vector<LldpNeighbor>>;

// Each port's neighbours, given oldest first, that are worth reporting: at most kMaxNeighbors.
// Those that name their system and port come first, as a switch or a node does and firmware seldom
// does. Of these, one that several ports hear comes last: while lldpd opens a port, it takes the
// frames of all others for that port's. So stray senders do not push out the real one.
NeighborsByPort SelectNeighbors(NeighborsByPort heard);

struct LldpState {
  std::string chassis_id;     // ours
  NeighborsByPort neighbors;  // by our interface

  bool operator==(const LldpState&) const = default;
};

// Follows lldpd from a thread of its own, and calls back once for each burst of changes. While
// lldpd is away it keeps trying and says nothing, so the last state stands.
class LldpWatcher {
 public:
  using Callback = std::function<void(const LldpState&)>;

  LldpWatcher(std::string socket_path, Callback callback);
  ~LldpWatcher();

 private:
  Wakeup stop_;
  std::thread thread_;
};

}  // namespace ualink
