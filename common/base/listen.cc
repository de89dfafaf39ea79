// SPDX-License-Identifier: Apache-2.0
#include "common/base/listen.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <filesystem>

#include "common/base/text.h"
#include "common/base/unique_fd.h"

namespace ualink {
namespace {

bool SomebodyListens(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  const UniqueFd probe(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  // EAGAIN: it is there, but has stopped accepting.
  return connect(probe.get(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) == 0 ||
         errno == EAGAIN;
}

}  // namespace

absl::Status PrepareToListen(const Address& address) {
  namespace fs = std::filesystem;
  if (!address.is_unix()) return absl::OkStatus();
  std::error_code reported_by_listen;
  const fs::file_status file = fs::status(address.unix_path, reported_by_listen);
  if (fs::exists(file) && !fs::is_socket(file)) {
    return absl::FailedPreconditionError(
        fmt::format("{}: that path exists, and is not a socket; choose another", address.text));
  }
  if (SomebodyListens(address.unix_path)) {
    return absl::FailedPreconditionError(fmt::format(
        "{}: another program listens there; stop it, or choose another address", address.text));
  }
  fs::create_directories(fs::path(address.unix_path).parent_path(), reported_by_listen);
  return absl::OkStatus();
}

}  // namespace ualink
