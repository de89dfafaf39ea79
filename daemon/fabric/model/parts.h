// SPDX-License-Identifier: Apache-2.0
#pragma once

// Parts of the rack: their names, their positions, and what runs over them.

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "daemon/fabric/model/snapshot.h"

namespace ualink {

struct Model;
struct Accelerator;
struct Port;

// A GUID may be written in either letter case, with or without "0x" and leading zeros.
bool SameGuid(std::string_view a, std::string_view b);
// Equal for all spellings of one GUID.
std::string GuidKey(const std::string& guid);

absl::Status PartNotFound(const PartName& part);

// Also finds a drain whose part has gone from its position.
absl::StatusOr<PartId> FindPart(const Snapshot& snapshot, const PartName& part);

// The name of a part that FindPart() has found, as it is listed.
std::string ListedName(const Snapshot& snapshot, const PartName& part, PartId id);

// Such as "link 12/7" or "tray0".
std::string Label(const PartName& part);

// Whether a drain keeps traffic off the link. One does not if it is of a part that the link's vPod
// tests, or of something inside that part.
bool IsDrained(const Model& model, const Port& port);
// Whether a drain keeps the accelerator out of this vPod, in the same way.
bool IsDrainedFor(const Model& model, const Accelerator& accelerator, const VpodRecord& vpod);

// The first reason that was given for a drain of one of these parts; empty if there is none.
std::string DrainReason(const ViewMap<PartId, DrainRecord>& drains,
                        const std::vector<PartId>& parts);
std::string DrainReason(const ViewMap<PartId, DrainRecord>& drains, const LinkPlace& link);
// Such as "it is drained (fan swap)".
std::string WithReason(const std::string& text, const std::string& reason);

// The names of the vPods that have a link on the part, sorted.
std::vector<std::string> VpodsOn(const Model& model, PartId part);

// The devices that have yet to confirm which of the part's links their vPod is to use.
std::vector<DeviceCondition> PendingOn(const Snapshot& snapshot, PartId part);

// Makes the event concern the part.
void Mention(Event& event, const PartName& part, PartId id);

}  // namespace ualink
