// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/server.h"

#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <thread>

#include "daemon/common/grpc_setup.h"
#include "daemon/common/log.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/wakeup.h"

namespace ualink {
namespace {

// A handler has a thread for as long as its call lasts: a session, or a wait.
constexpr int kMaxCalls = 2048;
// Generous, because a host that is merely overloaded must not be taken for dead.
constexpr int kPingEveryMs = 15'000;
constexpr int kPingTimeoutMs = 25'000;
constexpr int kShortestPeerPingMs = 5'000;
constexpr std::chrono::milliseconds kPauseAfterFailedAccept{100};

void SetLimits(grpc::ServerBuilder& builder, int max_message_bytes) {
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxCalls));
  builder.SetMaxReceiveMessageSize(max_message_bytes);
  UseFixedWindow([&](const char* name, int value) { builder.AddChannelArgument(name, value); });
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kPingEveryMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestPeerPingMs);
}

// Accepts connections itself: gRPC would neither bind before its services exist, nor tell a handler
// which Unix socket its call came on.
class AcceptingServer final : public Server {
 public:
  AcceptingServer(Listener listener, std::vector<NamedService> services)
      : listener_(std::move(listener)), services_(std::move(services)) {}

  ~AcceptingServer() override {
    if (!server_) return;
    stop_.Signal();
    thread_.join();
    // Or a caller would wait in the backlog for an answer that never comes.
    for (const UniqueFd& socket : listener_.sockets()) shutdown(socket.get(), SHUT_RDWR);
    server_->Shutdown(std::chrono::system_clock::now());
  }

  absl::Status Serve(int max_message_bytes) {
    SetUpGrpc();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    SetLimits(builder, max_message_bytes);
    for (const NamedService& one : services_) builder.RegisterService(one.service.get());
    if (!listener_.address().is_unix()) {
      tcp_ = builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
          grpc::InsecureServerCredentials());
    }
    server_ = builder.BuildAndStart();
    if (!server_) return absl::InternalError(listener_.address().text + ": gRPC did not start");
    for (const NamedService& one : services_) {
      server_->GetHealthCheckService()->SetServingStatus(one.name, true);
      LogInfo("serving {} on {}", one.name, listener_.address().text);
    }
    thread_ = std::thread(&AcceptingServer::AcceptUntilStopped, this);
    return absl::OkStatus();
  }

 private:
  void AcceptUntilStopped() {
    std::vector<pollfd> fds = {{.fd = stop_.fd(), .events = POLLIN}};
    for (const UniqueFd& socket : listener_.sockets()) fds.push_back({socket.get(), POLLIN});
    for (;;) {
      TEMP_FAILURE_RETRY(poll(fds.data(), fds.size(), -1));
      if (fds[0].revents != 0) return;
      for (const pollfd& one : fds) {
        if (one.revents != 0) Accept(one.fd);
      }
    }
  }

  // gRPC closes the connection.
  void Accept(int socket) {
    const int fd = accept4(socket, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
      // Without a free descriptor the caller stays in the backlog, and poll() would spin.
      if (errno != EAGAIN && errno != ECONNABORTED) stop_.WaitFor(kPauseAfterFailedAccept);
    } else if (tcp_) {
      const int on = 1;
      setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters connection{
          .listener_fd = socket, .fd = fd};
      tcp_->HandleNewConnection(&connection);
    } else {
      grpc::AddInsecureChannelFromFd(server_.get(), fd);
    }
  }

  const Listener listener_;
  const std::vector<NamedService> services_;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> tcp_;
  std::unique_ptr<grpc::Server> server_;
  Wakeup stop_;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Listener listener,
                                                      std::vector<NamedService> services,
                                                      int max_message_bytes) {
  auto server = std::make_unique<AcceptingServer>(std::move(listener), std::move(services));
  RETURN_IF_ERROR(server->Serve(max_message_bytes));
  return server;
}

}  // namespace ualink
