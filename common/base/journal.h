// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/log.h"

namespace ualink {

// A kind of journal entry. Each has a text in packaging/systemd/ualink.catalog and a row in
// Documentation/reference/events.md.
struct MessageKind {
  std::string_view name;  // UALINK_EVENT
  std::string_view id;    // MESSAGE_ID
};

struct JournalField {
  std::string_view name;  // without "UALINK_"
  std::string value;      // if empty, the field is left out
};
using JournalFields = std::vector<JournalField>;

// Names the node or switch that an agent's entries are about. Call it before any thread starts.
void SetJournalOwner(const JournalField& owner);

// Under systemd, one journal entry; elsewhere, one line on standard error. A name may repeat.
// Fields past 500 are counted in UALINK_OMITTED, so put first those that matter most.
void LogEntry(Severity severity, const MessageKind& kind, std::string_view message,
              const JournalFields& fields = {});

}  // namespace ualink
