// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "daemon/common/text.h"
#include "daemon/common/unique_fd.h"

namespace ualink::ctl {
namespace {

namespace fs = std::filesystem;

bool WriteAll(int fd, std::string_view rest) {
  while (!rest.empty()) {
    const ssize_t written = write(fd, rest.data(), rest.size());
    if (written < 0) return false;
    rest.remove_prefix(written);
  }
  return true;
}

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

absl::Status ReplaceFile(const std::string& path, std::string_view contents) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) return CannotWrite(path, error.message());
  // Renaming would put a file in the place of a device or a pipe.
  if (fs::exists(target, error) && !fs::is_regular_file(target, error)) {
    return CannotWrite(path, "it is not a regular file");
  }
  std::signal(SIGXFSZ, SIG_IGN);
  std::string draft = target.string() + ".XXXXXX";
  const UniqueFd file(mkostemp(draft.data(), O_CLOEXEC));
  if (file.get() < 0) return CannotWrite(path, std::strerror(errno));
  if (!WriteAll(file.get(), contents) || fsync(file.get()) != 0 ||
      rename(draft.c_str(), target.c_str()) != 0) {
    const std::string cause = std::strerror(errno);
    unlink(draft.c_str());
    return CannotWrite(path, cause);
  }
  const UniqueFd directory(open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (directory.get() >= 0 && fsync(directory.get()) != 0) {
    return CannotWrite(path, std::strerror(errno));
  }
  return absl::OkStatus();
}

}  // namespace ualink::ctl
