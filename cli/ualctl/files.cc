// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "common/base/replace_file.h"
#include "common/base/text.h"
#include "common/base/unique_fd.h"

namespace ualink::ctl {
namespace {

namespace fs = std::filesystem;

absl::Status CannotWrite(const std::string& path, std::string_view cause) {
  return absl::FailedPreconditionError(
      fmt::format("{}: cannot write it: {}; choose another place, or make room", path, cause));
}

}  // namespace

absl::StatusOr<std::string> ReadInput(const std::string& path, size_t limit) {
  const UniqueFd file(path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 1 << 16> buffer;
  while (text.size() <= limit) {
    const ssize_t got = file.get() < 0 ? -1 : read(file.get(), buffer.data(), buffer.size());
    if (got == 0) return text;
    if (got < 0) {
      return absl::NotFoundError(
          fmt::format("{}: {}; check the path", InputName(path), std::strerror(errno)));
    }
    text.append(buffer.data(), got);
  }
  return absl::InvalidArgumentError(
      fmt::format("{}: larger than the limit of {} bytes; check that it is the right file",
                  InputName(path), limit));
}

absl::Status WriteOutput(const std::string& path, std::string_view contents) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return CannotWrite(path, error.message());
  // Renaming would put a file in the place of a device or a pipe.
  if (fs::exists(target, error) && !fs::is_regular_file(target, error)) {
    return CannotWrite(path, "it is not a regular file");
  }
  std::signal(SIGXFSZ, SIG_IGN);
  error = ReplaceFile(target, contents);
  return error ? CannotWrite(path, error.message()) : absl::OkStatus();
}

}  // namespace ualink::ctl
