// SPDX-License-Identifier: Apache-2.0
#include "common/base/journal.h"

// Leave out CODE_FILE and CODE_LINE, which would always point here.
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <sys/uio.h>
#include <systemd/sd-journal.h>

namespace ualink {
namespace {

// libsystemd writes two pieces for each field, and the kernel takes 1,024 in one call.
constexpr size_t kMaxJournalFields = 500;

std::string owner_line;

std::string Line(const JournalField& field) {
  return fmt::format("UALINK_{}={}", field.name, Printable(field.value));
}

}  // namespace

void SetJournalOwner(const JournalField& owner) { owner_line = Line(owner); }

void LogEntry(Severity severity, const MessageKind& kind, std::string_view message,
              const JournalFields& fields) {
  if (!LogsToJournal()) return Log(severity, message);

  std::vector<std::string> lines = {"MESSAGE=" + Printable(message),
                                    fmt::format("MESSAGE_ID={}", kind.id),
                                    fmt::format("PRIORITY={}", static_cast<int>(severity)),
                                    fmt::format("UALINK_EVENT={}", kind.name)};
  if (!owner_line.empty()) lines.push_back(owner_line);
  size_t omitted = 0;
  for (const JournalField& field : fields) {
    if (field.value.empty()) continue;
    if (lines.size() < kMaxJournalFields) {
      lines.push_back(Line(field));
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
