// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/channel.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <netdb.h>
#include <sys/socket.h>

#include <cstring>
#include <map>
#include <thread>

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/rpc/workarounds/tunnel.h"

namespace ualink::rpc {
namespace {

constexpr int kSocketType = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
// The same as gRPC's default.
constexpr std::chrono::seconds kConnectTimeout{20};

std::shared_ptr<tls::Credentials> own_credentials;

// Why a tunnel ended, shared between its thread and the channel's user.
class TunnelStatus {
 public:
  void Set(absl::Status status) {
    const std::lock_guard lock(mutex_);
    status_ = std::move(status);
  }
  absl::Status Get() {
    const std::lock_guard lock(mutex_);
    return status_;
  }

 private:
  std::mutex mutex_;
  absl::Status status_;
};

// A grpc::Channel has no place for our data, so it rides in the shared_ptr's deleter.
struct TcpChannel {
  std::shared_ptr<grpc::Channel> channel;
  std::shared_ptr<TunnelStatus> tunnel_status;  // null for plain text

  void operator()(grpc::Channel* /*same*/) { channel.reset(); }
};

// Gives 0, or an errno.
int ConnectTo(int socket, const addrinfo& address, pollfd stop, tls::Clock::time_point deadline) {
  if (connect(socket, address.ai_addr, address.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  std::array<pollfd, 2> fds = {stop, pollfd{socket, POLLOUT}};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - tls::Clock::now());
  TEMP_FAILURE_RETRY(poll(fds.data(), fds.size(), std::max(0, static_cast<int>(left.count()))));
  int error = ETIMEDOUT;
  socklen_t size = sizeof error;
  if (fds[1].revents != 0) getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

absl::StatusOr<UniqueFd> Connect(const Address& address, pollfd stop,
                                 tls::Clock::time_point deadline) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const std::string port = std::to_string(address.port);
  if (const int error = getaddrinfo(address.host.c_str(), port.c_str(), &hints, &first)) {
    return absl::UnavailableError(gai_strerror(error));
  }
  const auto owner = tls::Own(first, freeaddrinfo);
  int error = 0;
  for (const addrinfo* one = first; one != nullptr; one = one->ai_next) {
    UniqueFd fd(socket(one->ai_family, kSocketType, 0));
    // So that an address that is silent leaves time for the next.
    const auto now = tls::Clock::now();
    const auto until = one->ai_next != nullptr ? now + (deadline - now) / 4 : deadline;
    error = fd.valid() ? ConnectTo(fd.get(), *one, stop, until) : errno;
    if (error == 0) return fd;
  }
  return absl::UnavailableError(std::strerror(error));
}

absl::Status RunTunnel(const Address& address, tls::Role server, tls::Credentials& credentials,
                       int local, tls::Clock::time_point deadline) {
  const pollfd abandoned = {local, POLLRDHUP};
  ASSIGN_OR_RETURN(UniqueFd socket, Connect(address, abandoned, deadline));
  tls::Tunnel tunnel(credentials, std::move(socket), tls::ExpectedServer{server, address.host},
                     "h2", abandoned);
  RETURN_IF_ERROR(tunnel.Handshake(deadline));
  return tunnel.Relay(local, {});
}

// The manager reports only why it first lost a switch, which is seldom what keeps it out later.
void LogIfNew(const std::string& address, const absl::Status& end) {
  static std::mutex mutex;
  // Never destroyed, since this thread may outlive main().
  static auto& logged = *new std::map<std::string, absl::Status>;
  const std::lock_guard lock(mutex);
  if (!absl::IsUnauthenticated(end)) {
    logged.erase(address);
  } else if (std::exchange(logged[address], end) != end) {
    LogWarning("no TLS with the switch at {}: {}", address, end);
  }
}

bool LooksLikeTlsServer(const std::string& message) {
  const auto has = [&](const char* text) { return message.find(text) != std::string::npos; };
  return has("failed to connect") && (has("Socket closed") || has("reset by peer") ||
                                      has("Broken pipe") || has("http1.x") || has("SETTINGS"));
}

}  // namespace

void SetClientCredentials(std::shared_ptr<tls::Credentials> credentials) {
  own_credentials = std::move(credentials);
}

grpc::ChannelArguments DedicatedConnectionArguments() {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  return arguments;
}

std::shared_ptr<grpc::Channel> OpenChannel(const Address& address, tls::Role server,
                                           const grpc::ChannelArguments& arguments) {
  return OpenChannel(address, server, arguments, own_credentials, kConnectTimeout);
}

std::shared_ptr<grpc::Channel> OpenChannel(const Address& address, tls::Role server,
                                           const grpc::ChannelArguments& arguments,
                                           std::shared_ptr<tls::Credentials> credentials,
                                           std::chrono::seconds timeout) {
  if (address.is_unix() || !credentials) {
    auto plain =
        grpc::CreateCustomChannel(address.target(), grpc::InsecureChannelCredentials(), arguments);
    if (address.is_unix()) return plain;
    return {plain.get(), TcpChannel{plain}};
  }
  const auto tunnel_status = std::make_shared<TunnelStatus>();
  grpc::ChannelArguments named = arguments;
  named.SetString(GRPC_ARG_DEFAULT_AUTHORITY, address.text);
  std::array<int, 2> ends;
  std::shared_ptr<grpc::Channel> channel;
  if (socketpair(AF_UNIX, kSocketType, 0, ends.data()) != 0) {
    tunnel_status->Set(absl::UnavailableError(std::strerror(errno)));
    // Without credentials, gRPC makes a channel that fails every call.
    channel = grpc::CreateCustomChannel(address.target(), nullptr, named);
    return {channel.get(), TcpChannel{channel, tunnel_status}};
  }
  // The thread is detached, since a DNS look-up cannot be interrupted. It ends with the channel.
  std::thread([=, local = UniqueFd(ends[0]), deadline = tls::Clock::now() + timeout] {
    const absl::Status end = RunTunnel(address, server, *credentials, local.get(), deadline);
    if (server == tls::Role::kSwitch && credentials->logs()) LogIfNew(address.text, end);
    tunnel_status->Set(end);
  }).detach();
  channel = grpc::CreateCustomInsecureChannelFromFd(address.text, ends[1], named);
  return {channel.get(), TcpChannel{channel, tunnel_status}};
}

absl::Status ConnectionError(const std::shared_ptr<grpc::Channel>& channel,
                             const grpc::Status& end) {
  const TcpChannel* tcp = std::get_deleter<TcpChannel>(channel);
  if (tcp == nullptr || end.error_code() != grpc::StatusCode::UNAVAILABLE) return absl::OkStatus();
  if (tcp->tunnel_status) return tcp->tunnel_status->Get();
  if (!LooksLikeTlsServer(end.error_message())) return absl::OkStatus();
  return absl::UnavailableError(
      "it hung up on plain text; if it uses TLS, give a certificate in place of --insecure");
}

std::string CauseOf(const std::shared_ptr<grpc::Channel>& channel, const grpc::Status& end) {
  const std::string text = WithConnectionError(channel, end).error_message();
  const size_t last = text.rfind(": ");
  const bool is_chain = text.starts_with("failed to connect") || text.starts_with("DNS resolution");
  return is_chain && last != text.npos ? text.substr(last + 2) : text;
}

grpc::Status WithConnectionError(const std::shared_ptr<grpc::Channel>& channel,
                                 const grpc::Status& end) {
  const absl::Status tunnel_status = ConnectionError(channel, end);
  return tunnel_status.ok() ? end
                            : grpc::Status(end.error_code(), std::string(tunnel_status.message()));
}

}  // namespace ualink::rpc
