// SPDX-License-Identifier: Apache-2.0
#include "daemon/common/journal.h"

// The place in the source would always be this file.
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <sys/uio.h>
#include <systemd/sd-journal.h>

namespace ualink {

void LogEntry(Severity severity, const MessageKind& kind, std::string_view message,
              const JournalFields& fields) {
  if (!LogsToJournal()) return Log(severity, message);

  std::vector<std::string> lines = {"MESSAGE=" + Printable(message),
                                    fmt::format("MESSAGE_ID={}", kind.id),
                                    fmt::format("PRIORITY={}", static_cast<int>(severity)),
                                    fmt::format("UALINK_EVENT={}", kind.name)};
  size_t omitted = 0;
  for (const auto& [name, value] : fields) {
    if (value.empty()) continue;
    if (lines.size() < kMaxJournalFields) {
      lines.push_back(fmt::format("UALINK_{}={}", name, Printable(value)));
    } else {
      ++omitted;
    }
  }
  if (omitted > 0) lines.push_back(fmt::format("UALINK_OMITTED={}", omitted));

  std::vector<iovec> parts;
  for (std::string& line : lines) parts.push_back({line.data(), line.size()});
  if (sd_journal_sendv(parts.data(), static_cast<int>(parts.size())) < 0) Log(severity, message);
}

}  // namespace ualink
