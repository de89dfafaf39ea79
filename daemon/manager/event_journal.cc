// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/event_journal.h"

#include "daemon/common/log.h"

namespace ualink {

void LogEvent(const Event& event) {
  Log(event.bad ? Severity::kWarning : Severity::kInfo, event.text);
}

}  // namespace ualink
