// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <memory>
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
  kFindingOpened,
  kFindingClosed,
  kLinksTakenOut,
  kLinksTakenBack,
  kConfigReloaded,
  kConfigRefused,
  kRevocationsStored,
};

// Who asked for a change.
struct Origin {
  std::string caller;
  std::string request_id;

  bool operator==(const Origin&) const = default;
};

// What a vPod was when an event concerned it, so that it can be found after it is gone.
struct EventVpod {
  std::string tenant;
  std::map<std::string, std::string> labels;
  std::vector<AcceleratorId> members;  // Only if the event sets them: see SetsMembers().

  bool operator==(const EventVpod&) const = default;
};

inline bool SetsMembers(EventKind kind) {
  using enum EventKind;
  return kind == kVpodCreated || kind == kVpodChanged || kind == kVpodDeleted ||
         kind == kStateRestored || kind == kStateAdopted || kind == kStateReset;
}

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
  Time time;  // By the wall clock, so it may go back.

  // One for each of `vpods`, or none in an event from before format 5. The model fills it in.
  std::vector<EventVpod> vpod_details;
  // Of a finding that opens or closes: its kind, such as "frame_loss", and its part.
  std::string finding;
  std::string part;

  bool operator==(const Event&) const = default;
};

// Where an event is kept once it has left the latest ones. Each has its own limits, so that
// however many jobs run, they push out no fault.
enum class EventClass {
  kFaults,    // And operators' actions.
  kHealth,    // What faults do to vPods.
  kJobs,      // The ordinary life of a vPod that is gone.
  kLongJobs,  // The same, of a vPod that still lived when the event was archived.
};

// Never kLongJobs.
inline EventClass ClassOf(EventKind kind) {
  using enum EventKind;
  if (kind == kKeyRotated || (kind >= kVpodCreated && kind <= kVpodGone)) return EventClass::kJobs;
  const bool of_vpod = kind >= kVpodHealth && kind <= kAcceleratorQuarantined;
  return of_vpod ? EventClass::kHealth : EventClass::kFaults;
}

struct ArchivedEvent {
  EventClass event_class;
  std::shared_ptr<const Event> event;
};

}  // namespace ualink
