// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "common/base/text.h"

namespace ualink {

// The values are syslog's.
enum class Severity { kError = 3, kWarning = 4, kInfo = 6 };

// Whether systemd has connected standard error to the journal.
bool LogsToJournal();

// Writes one printable line to standard error, from any thread. Under systemd the line carries
// its severity to the journal; elsewhere it carries the time.
void Log(Severity severity, std::string_view message);

template <typename... Args>
void LogInfo(fmt::format_string<Args...> format, Args&&... args) {
  Log(Severity::kInfo, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void LogWarning(fmt::format_string<Args...> format, Args&&... args) {
  Log(Severity::kWarning, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void LogError(fmt::format_string<Args...> format, Args&&... args) {
  Log(Severity::kError, fmt::format(format, std::forward<Args>(args)...));
}

// For main(): prints "PROGRAM: message" if `status` is an error, and gives the exit status.
int ExitStatus(const absl::Status& status);

}  // namespace ualink
