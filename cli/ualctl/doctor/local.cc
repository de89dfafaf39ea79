// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/doctor/local.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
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

std::string HostName() {
  char name[HOST_NAME_MAX + 1] = {};
  gethostname(name, HOST_NAME_MAX);
  return name;
}

std::string TimeStamp() {
  return absl::FormatTime("%Y%m%dT%H%M%SZ", absl::Now(), absl::UTCTimeZone());
}

absl::StatusOr<std::string> Capture(const std::vector<std::string>& arguments) {
  std::vector<char*> words;
  for (const std::string& word : arguments) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  const UniqueFd output(memfd_create("output", MFD_CLOEXEC));
  const UniqueFd errors(memfd_create("errors", MFD_CLOEXEC));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output.get(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.get(), STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    return absl::UnavailableError(fmt::format("cannot run {}: {}", words[0], std::strerror(error)));
  }
  int status = -1;
  TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
  if (status == 0) return Contents(output);
  return absl::UnavailableError(fmt::format(
      "{} failed: {}", words[0], Quoted(ToStd(absl::StripAsciiWhitespace(Contents(errors))))));
}

}  // namespace ualink::ctl
