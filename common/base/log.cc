// SPDX-License-Identifier: Apache-2.0
#include "common/base/log.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace ualink {
namespace {

std::string Prefix(Severity severity) {
  if (LogsToJournal()) return fmt::format("<{}>", static_cast<int>(severity));
  const char* word = severity == Severity::kError     ? "error: "
                     : severity == Severity::kWarning ? "warning: "
                                                      : "";
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ ", absl::Now(), absl::UTCTimeZone()) + word;
}

}  // namespace

bool LogsToJournal() {
  // The variable alone is not enough: a service's children inherit it, wherever their output goes.
  static const bool to_journal = [] {
    const char* stream = std::getenv("JOURNAL_STREAM");
    struct stat file;
    return stream != nullptr && fstat(STDERR_FILENO, &file) == 0 &&
           stream == fmt::format("{}:{}", file.st_dev, file.st_ino);
  }();
  return to_journal;
}

void Log(Severity severity, std::string_view message) {
  // Not fmt::print, which throws when the log's disk is full.
  std::fputs((Prefix(severity) + Printable(message) + '\n').c_str(), stderr);
}

int ExitStatus(const absl::Status& status) {
  if (status.ok()) return EXIT_SUCCESS;
  std::fprintf(stderr, "%s%s: %s\n", LogsToJournal() ? Prefix(Severity::kError).c_str() : "",
               program_invocation_short_name, Printable(ToStd(status.message())).c_str());
  return EXIT_FAILURE;
}

}  // namespace ualink
