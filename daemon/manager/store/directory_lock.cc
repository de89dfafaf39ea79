// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/directory_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/utsname.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "common/base/text.h"

namespace ualink {
namespace {

absl::Status CannotUse(const std::filesystem::path& directory, const std::string& cause) {
  return absl::FailedPreconditionError(
      fmt::format("{}: cannot keep state here: {}; give --state-dir a directory that you can write",
                  directory.string(), cause));
}

std::string ReadHolder(int fd) {
  std::array<char, 128> text{};
  const ssize_t size = pread(fd, text.data(), text.size(), 0);
  return size > 0 ? Printable({text.data(), static_cast<size_t>(size)}) : "holder unknown";
}

// The lock works without this, so a full disk does not stop a start here.
void WriteHolder(int fd) {
  utsname host{};
  uname(&host);
  const std::string text = fmt::format("pid {} on {}", getpid(), host.nodename);
  if (ftruncate(fd, 0) == 0) std::ignore = pwrite(fd, text.data(), text.size(), 0);
}

}  // namespace

absl::StatusOr<UniqueFd> LockDirectory(const std::filesystem::path& directory) {
  std::error_code error;
  std::filesystem::create_directories(directory, error);
  if (error) return CannotUse(directory, error.message());
  UniqueFd lock(open((directory / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock.valid()) return CannotUse(directory, std::strerror(errno));
  if (flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return CannotUse(directory, std::strerror(errno));
    return absl::FailedPreconditionError(
        fmt::format("{}: another ualfmd ({}) holds this state directory; stop it, or give another "
                    "--state-dir",
                    directory.string(), ReadHolder(lock.get())));
  }
  WriteHolder(lock.get());
  return lock;
}

}  // namespace ualink
