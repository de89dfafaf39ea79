// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/doctor/local.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"

namespace ualink::ctl {
namespace {

std::string Contents(const UniqueFd& file) {
  std::string text(std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0), '\0');
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), text.size(), 0), 0));
  return text;
}

}  // namespace

std::string TimeStamp() {
  return absl::FormatTime("%Y%m%dT%H%M%SZ", absl::Now(), absl::UTCTimeZone());
}

absl::StatusOr<std::string> Capture(const std::vector<std::string>& arguments,
                                    absl::Time deadline) {
  const UniqueFd input(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const UniqueFd output(memfd_create("output", MFD_CLOEXEC));
  const UniqueFd errors(memfd_create("errors", MFD_CLOEXEC));
  const absl::StatusOr<pid_t> child =
      Spawn(arguments, {.input = input.get(), .output = output.get(), .error = errors.get()});
  if (!child.ok()) return absl::UnavailableError(child.status().message());
  int status = -1;
  while (waitpid(*child, &status, WNOHANG) == 0) {
    if (absl::Now() >= deadline) {
      kill(*child, SIGKILL);
      TEMP_FAILURE_RETRY(waitpid(*child, &status, 0));
      return absl::DeadlineExceededError(arguments[0] + " timed out; raise --timeout");
    }
    absl::SleepFor(absl::Milliseconds(5));
  }
  if (status == 0) return Contents(output);
  return absl::UnavailableError(fmt::format(
      "{} failed: {}", arguments[0], Quoted(ToStd(absl::StripAsciiWhitespace(Contents(errors))))));
}

}  // namespace ualink::ctl
