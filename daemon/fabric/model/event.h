// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/domain/ids.h"
#include "common/domain/timing.h"
#include "daemon/fabric/model/bandwidth.h"

namespace ualink {

// In the order of the API's, and stored by number: add only at the end.
enum class EventKind {
  kManagerStarted,
  kWritesHeld,
  kWritesResumed,
  kStateRestored,
  kStateAdopted,
  kStateReset,
  kVpodCreated,
  kVpodChanged,
  kVpodDeleted,
  kVpodReady,
  kVpodGone,
  kVpodHealth,
  kVpodBelowFloor,
  kVpodAboveFloor,
  kAcceleratorQuarantined,
  kLinksDown,
  kLinksUp,
  kLinksFlapped,
  kLinksHeldDown,
  kLinksReleased,
  kLinksMoved,
  kDeviceFound,
  kDeviceReplaced,
  kDeviceUnreachable,
  kDeviceReturned,
  kDeviceKeptOut,
  kDeviceRefuses,
  kNodeShutdown,
  kTablesEdited,
  kPartDrained,
  kPartUndrained,
  kPartForgotten,
  kKeyRotated,
  kLinksAssumed,
  kNodeReclaimed,
};

// Who asked for a change.
struct Origin {
  std::string caller;
  std::string request_id;

  bool operator==(const Origin&) const = default;
};

// Something that an operator or an orchestrator wants to know.
struct Event {
  EventKind kind = EventKind::kManagerStarted;
  bool bad = false;
  std::string text;

  // What it concerns.
  std::vector<std::string> vpods;
  std::vector<AcceleratorId> accelerators;
  std::vector<std::string> nodes;
  std::vector<std::string> switches;
  std::vector<std::string> trays;
  std::vector<std::string> links;

  Origin origin;
  std::optional<VpodHealth> health;
  Fraction bandwidth;  // Only with a health.

  EventRevision revision;
  Time time;

  bool operator==(const Event&) const = default;
};

}  // namespace ualink
