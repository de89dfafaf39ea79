// SPDX-License-Identifier: Apache-2.0
#pragma once

// A finding of the doctor that has lasted, and so is open. It is stored, so that a restart neither
// announces it again nor puts its links back into use.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/domain/timing.h"
#include "daemon/fabric/model/part_id.h"

namespace ualink {

// What is wrong with a link that has carrier. The worst comes last. Stored by number.
enum class LinkFault : uint8_t { kNone, kSmallMtu, kLossy, kSilent };

struct FindingPart {
  std::string kind;  // Such as "link" or "tray".
  std::string name;

  bool operator==(const FindingPart&) const = default;
};

struct FindingRecord {
  std::string kind;  // The name of its runbook.
  std::string part;  // `parts` as one phrase.
  std::vector<FindingPart> parts;
  bool ambiguous = false;
  std::string subject;    // Such as "link 12/7".
  std::string predicate;  // Such as "is down".
  std::vector<std::string> evidence;
  std::string next_step;
  std::vector<PartId> links;           // Ascending. None for a finding about the whole domain.
  LinkFault fault = LinkFault::kNone;  // Of each of those.
  bool out_of_use = false;             // The fault is proven, so traffic keeps off the links.
  bool unfit = false;                  // New vPods should avoid the links' accelerators.
  Time since;

  std::string Key() const { return kind + " " + part; }
  std::string Text() const { return subject + " " + predicate; }
  // Its fault is measured, and not reported by a device.
  bool NeedsTrials() const { return fault >= LinkFault::kLossy; }
  bool IsAboutSwitches() const {
    return !parts.empty() && (parts.front().kind == "switch" || parts.front().kind == "tray");
  }
  bool operator==(const FindingRecord&) const = default;
};

// By key. An empty value closes the finding.
using FindingChanges = std::map<std::string, std::optional<FindingRecord>>;

}  // namespace ualink
