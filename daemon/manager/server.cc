// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/server.h"

#include <grpc/support/log.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "daemon/common/listen.h"
#include "daemon/common/log.h"
#include "daemon/common/status_macros.h"

namespace ualink {
namespace {

// A handler has a thread for as long as its call lasts: a session, or a wait.
constexpr int kMaxCalls = 2048;
constexpr int kMaxMessageBytes = 8 << 20;
// Generous, because a host that is merely overloaded must not be taken for dead.
constexpr int kPingEveryMs = 15'000;
constexpr int kPingTimeoutMs = 25'000;
constexpr int kShortestPeerPingMs = 5'000;

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const Address& address,
                                                      std::shared_ptr<grpc::Service> service,
                                                      const std::string& service_name) {
  RETURN_IF_ERROR(PrepareToListen(address));
  // Its own messages are multi-line dumps of what we report in one.
  gpr_set_log_function([](gpr_log_func_args*) {});
  grpc::EnableDefaultHealthCheckService(true);
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(address.text, grpc::InsecureServerCredentials(), &port);
  builder.RegisterService(service.get());
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxCalls));
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kPingEveryMs);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kPingTimeoutMs);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             kShortestPeerPingMs);
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) {
    return absl::FailedPreconditionError(
        fmt::format("{}: cannot listen there; {}", address.text,
                    address.is_unix() ? "choose a path in a directory that you can write"
                                      : "choose a free port on an address of this machine"));
  }
  LogInfo("serving {} on {}", service_name,
          address.is_unix()
              ? address.text
              : fmt::format("{}:{}", address.text.substr(0, address.text.rfind(':')), port));
  server->GetHealthCheckService()->SetServingStatus(service_name, true);
  return std::unique_ptr<Server>(new Server(std::move(service), std::move(server)));
}

Server::Server(std::shared_ptr<grpc::Service> service, std::unique_ptr<grpc::Server> server)
    : service_(std::move(service)), server_(std::move(server)) {}

Server::~Server() { server_->Shutdown(std::chrono::system_clock::now()); }

}  // namespace ualink
