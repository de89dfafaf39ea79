// SPDX-License-Identifier: Apache-2.0
#include "common/net/lldp/lldpd_client.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "common/base/text.h"

namespace ualink {
namespace {

constexpr std::chrono::minutes kReplyTimeout{2};

absl::Status Lost(int error) {
  return absl::UnavailableError(
      fmt::format("lost lldpd: {}", lldpctl_strerror(lldpctl_error_t(error))));
}

}  // namespace

absl::StatusOr<std::unique_ptr<LldpdClient>> LldpdClient::Connect(const std::string& socket_path,
                                                                  int cancel_fd) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  socket_path.copy(address.sun_path, sizeof address.sun_path - 1);
  UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (connect(socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return absl::UnavailableError(
        fmt::format("cannot reach lldpd at {}: {}", socket_path, std::strerror(errno)));
  }
  return std::unique_ptr<LldpdClient>(new LldpdClient(std::move(socket), cancel_fd));
}

LldpdClient::LldpdClient(UniqueFd socket, int cancel_fd)
    : socket_(std::move(socket)), cancel_fd_(cancel_fd) {
  auto send = [](lldpctl_conn_t*, const uint8_t* data, size_t size, void* self) -> ssize_t {
    ssize_t sent = ::send(static_cast<LldpdClient*>(self)->socket_.get(), data, size, MSG_NOSIGNAL);
    return sent < 0 ? ssize_t{LLDPCTL_ERR_CALLBACK_FAILURE} : sent;
  };
  auto receive = [](lldpctl_conn_t*, const uint8_t* data, size_t size, void* self) -> ssize_t {
    return static_cast<LldpdClient*>(self)->Receive(const_cast<uint8_t*>(data), size,
                                                    kReplyTimeout);
  };
  connection_ = lldpctl_new(send, receive, this);
  if (!connection_) throw std::bad_alloc();
}

ssize_t LldpdClient::Receive(uint8_t* data, size_t size, std::chrono::milliseconds timeout) {
  pollfd fds[] = {{.fd = socket_.get(), .events = POLLIN}, {.fd = cancel_fd_, .events = POLLIN}};
  int ready = TEMP_FAILURE_RETRY(poll(fds, std::size(fds), static_cast<int>(timeout.count())));
  if (ready == 0) return LLDPCTL_ERR_WOULDBLOCK;
  if (fds[1].revents) return LLDPCTL_ERR_EOF;
  ssize_t received = recv(socket_.get(), data, size, 0);
  return received > 0 ? received : ssize_t{LLDPCTL_ERR_EOF};
}

absl::Status LldpdClient::LastError() const { return Lost(lldpctl_last_error(connection_)); }

absl::Status LldpdClient::Configure(lldpctl_key_t setting, long value) {
  LldpAtom configuration(lldpctl_get_configuration(connection_));
  if (!configuration || !lldpctl_atom_set_int(configuration.get(), setting, value)) {
    return LastError();
  }
  return absl::OkStatus();
}

absl::Status LldpdClient::ReceiveNotifications(std::chrono::milliseconds timeout) {
  std::array<uint8_t, 16384> buffer;
  ssize_t result = Receive(buffer.data(), buffer.size(), timeout);
  if (result > 0) result = lldpctl_recv(connection_, buffer.data(), result);
  if (result < 0 && result != LLDPCTL_ERR_WOULDBLOCK) return Lost(static_cast<int>(result));
  return absl::OkStatus();
}

}  // namespace ualink
