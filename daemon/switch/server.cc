// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/server.h"

#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>

#include "daemon/common/grpc_setup.h"
#include "daemon/common/listen.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/text.h"
#include "daemon/switch/requests.h"
#include "daemon/switch/subscription.h"
#include "gnmi/gnmi.grpc.pb.h"

namespace ualink::switchd {
namespace {

using GrpcStream = grpc::ServerReaderWriter<gnmi::SubscribeResponse, gnmi::SubscribeRequest>;

// Abseil's codes are gRPC's.
grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

class Stream final : public SubscribeStream {
 public:
  Stream(grpc::ServerContext& context, GrpcStream& stream) : context_(context), stream_(stream) {}

  bool Read(gnmi::SubscribeRequest& request) override { return stream_.Read(&request); }
  bool Write(const gnmi::SubscribeResponse& response) override { return stream_.Write(response); }
  bool IsCancelled() override { return context_.IsCancelled(); }

 private:
  grpc::ServerContext& context_;
  GrpcStream& stream_;
};

class Service final : public gnmi::gNMI::Service {
 public:
  explicit Service(Switch& target) : target_(target) {}

  grpc::Status Capabilities(grpc::ServerContext* /*context*/,
                            const gnmi::CapabilityRequest* /*request*/,
                            gnmi::CapabilityResponse* response) override {
    HandleCapabilities(*response);
    return grpc::Status::OK;
  }

  grpc::Status Get(grpc::ServerContext* /*context*/, const gnmi::GetRequest* request,
                   gnmi::GetResponse* response) override {
    return ToGrpc(HandleGet(target_, *request, *response));
  }

  grpc::Status Set(grpc::ServerContext* /*context*/, const gnmi::SetRequest* request,
                   gnmi::SetResponse* response) override {
    return ToGrpc(HandleSet(target_, *request, *response));
  }

  grpc::Status Subscribe(grpc::ServerContext* context, GrpcStream* grpc_stream) override {
    if (++subscribers_ > kMaxSubscribers) {
      --subscribers_;
      return {grpc::StatusCode::RESOURCE_EXHAUSTED,
              fmt::format("the switch already has {} subscribers; end one", kMaxSubscribers)};
    }
    Stream stream(*context, *grpc_stream);
    const absl::Status status = HandleSubscribe(target_, stream);
    --subscribers_;
    return ToGrpc(status);
  }

 private:
  Switch& target_;
  std::atomic<int> subscribers_ = 0;
};

void SetLimits(grpc::ServerBuilder& builder) {
  // Each subscriber holds a thread; the rest are always there for other calls.
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxSubscribers + 32));
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  UseFixedWindow([&](const char* name, int value) { builder.AddChannelArgument(name, value); });
  // Otherwise a second agent could share the port, and get half of the connections.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Let a manager ping as often as it needs to, and free what a vanished client held.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 60'000);
}

class GrpcServer final : public Server {
 public:
  GrpcServer(const Address& address, Switch& target) : target_(target), service_(target) {
    SetUpGrpc();
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    SetLimits(builder);
    builder.AddListeningPort(address.text, grpc::InsecureServerCredentials(), &port_);
    builder.RegisterService(&service_);
    server_ = builder.BuildAndStart();
  }

  ~GrpcServer() override {
    if (!server_) return;
    target_.CloseFeeds(absl::UnavailableError("ualswitchd is stopping"));
    // After this, calls that still wait for their client are cancelled.
    server_->Shutdown(std::chrono::system_clock::now() + std::chrono::milliseconds(200));
  }

  bool listening() const { return server_ != nullptr; }
  int port() const override { return port_; }

 private:
  Switch& target_;
  Service service_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(const Address& address, Switch& target) {
  RETURN_IF_ERROR(PrepareToListen(address));
  auto server = std::make_unique<GrpcServer>(address, target);
  if (server->listening()) return server;
  return absl::UnavailableError(
      fmt::format("cannot listen on {}: it is in use, or not this machine's; correct \"listen\"",
                  address.text));
}

}  // namespace ualink::switchd
