// SPDX-License-Identifier: Apache-2.0
#pragma once

// Between the names of parts and their positions.

#include <string>

#include "absl/status/statusor.h"
#include "daemon/fabric/snapshot.h"

namespace ualink {

// As in ualctl's commands: "link", "accel", "tray".
const char* KindWord(PartKind kind);

// Also finds a drain whose part has gone from its position.
absl::StatusOr<PartId> FindPart(const Snapshot& snapshot, const PartName& part);

// The name of a link, station or accelerator, as it is listed.
std::optional<std::string> NumberedName(PartId part);

// Such as "link 12/7" or "tray0".
std::string Label(const PartName& part);

LinkPlace PlaceOf(const AcceleratorView& view, size_t port);

// The devices that have yet to confirm which of the part's links their vPod is to use.
std::vector<DeviceCondition> PendingOn(const Snapshot& snapshot, PartId part);

// Makes the event concern the part.
void Mention(Event& event, const PartName& part, PartId id);

}  // namespace ualink
