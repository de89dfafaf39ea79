// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/server.h"

#include <fcntl.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_posix.h>

#include <cstring>

#include "common/base/status_macros.h"
#include "common/net/rpc/authorizer.h"
#include "common/net/rpc/grpc_setup.h"
#include "common/net/rpc/guard.h"

namespace ualink {
namespace {

// A handler has a thread for as long as its call lasts: a session, or a wait.
constexpr int kMaxCalls = 4096;
// Includes streams that have yet to send their request, which the Authorizer has not seen.
constexpr int kMaxStreamsOfConnection = 256;

int Milliseconds(std::chrono::milliseconds time) { return static_cast<int>(time.count()); }

void SetLimits(grpc::ServerBuilder& builder, const ServerOptions& options) {
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxCalls));
  builder.SetMaxReceiveMessageSize(static_cast<int>(options.max_message_bytes));
  UseFixedWindow([&](const char* name, int value) { builder.AddChannelArgument(name, value); });
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxStreamsOfConnection);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, Milliseconds(options.ping_every));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, Milliseconds(options.ping_timeout));
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  // A client's pings count towards its frames.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
}

class GuardedServer final : public Server {
 public:
  GuardedServer(std::vector<NamedService> services, const ServerOptions& options)
      : services_(std::move(services)),
        grace_(options.grace),
        authorizer_(options.rules, options.local) {}

  ~GuardedServer() override {
    if (acceptor_) acceptor_->StopAccepting();
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + grace_);
  }

  absl::Status Serve(Listener listener, const ServerOptions& options) {
    SetUpGrpc();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    SetLimits(builder, options);
    for (const NamedService& one : services_) {
      ASSIGN_OR_RETURN(guarded_.emplace_back(), rpc::Guarded(one, authorizer_));
      builder.RegisterService(guarded_.back().get());
    }
    rpc::GuardBuiltInServices(builder, authorizer_);
    server_ = builder.BuildAndStart();
    if (!server_) return absl::InternalError(listener.address().text + ": gRPC did not start");
    for (const NamedService& one : services_) {
      server_->GetHealthCheckService()->SetServingStatus(one.name, !one.acquire);
    }
    acceptor_.emplace(std::move(listener), options.credentials, "h2",
                      std::bind_front(&GuardedServer::Take, this));
    return absl::OkStatus();
  }

  void SetServing(bool serving) override {
    for (const NamedService& one : services_) {
      if (one.acquire) server_->GetHealthCheckService()->SetServingStatus(one.name, serving);
    }
  }

  absl::Status SetLocalRoles(const rpc::LocalRoles& local) override {
    RETURN_IF_ERROR(acceptor_->listener().OpenTo(local.Groups()));
    authorizer_.SetLocalRoles(local);
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<tls::Meter> Take(const rpc::Peer& peer, UniqueFd connection) {
    // gRPC closes the descriptor that it is given.
    const int fd = fcntl(connection.get(), F_DUPFD_CLOEXEC, 0);
    if (fd < 0) return absl::ResourceExhaustedError(std::strerror(errno));
    absl::StatusOr<tls::Meter> meter = authorizer_.Connect(peer, fd);
    if (meter.ok()) {
      grpc::AddInsecureChannelFromFd(server_.get(), fd);
    } else {
      close(fd);
    }
    return meter;
  }

  const std::vector<NamedService> services_;
  const std::chrono::milliseconds grace_;
  rpc::Authorizer authorizer_;
  std::vector<std::unique_ptr<grpc::Service>> guarded_;
  std::unique_ptr<grpc::Server> server_;
  std::optional<rpc::Acceptor> acceptor_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(Listener listener,
                                                      std::vector<NamedService> services,
                                                      const ServerOptions& options) {
  auto server = std::make_unique<GuardedServer>(std::move(services), options);
  RETURN_IF_ERROR(server->Serve(std::move(listener), options));
  return server;
}

}  // namespace ualink
