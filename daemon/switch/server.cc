// SPDX-License-Identifier: Apache-2.0
#include "daemon/switch/server.h"

#include <atomic>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/rpc/server.h"
#include "common/net/rpc/status.h"
#include "common/net/tls/credentials.h"
#include "daemon/switch/requests.h"
#include "daemon/switch/subscription.h"
#include "gnmi/gnmi.grpc.pb.h"
#include "ualink/pki/v1/pki.grpc.pb.h"

namespace ualink::switchd {
namespace {

using GrpcStream = grpc::ServerReaderWriter<gnmi::SubscribeResponse, gnmi::SubscribeRequest>;

using rpc::ToGrpc;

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
    const int counts = rpc::CurrentCaller().role() == tls::Role::kManager ? 0 : 1;
    if ((subscribers_ += counts) > kMaxSubscribers && counts > 0) {
      --subscribers_;
      return {grpc::StatusCode::RESOURCE_EXHAUSTED,
              fmt::format("the switch already has {} subscribers; end one", kMaxSubscribers)};
    }
    Stream stream(*context, *grpc_stream);
    const absl::Status status = HandleSubscribe(target_, stream);
    subscribers_ -= counts;
    return ToGrpc(status);
  }

 private:
  Switch& target_;
  std::atomic<int> subscribers_ = 0;
};

class PkiService final : public pki::v1::SwitchPki::Service {
 public:
  explicit PkiService(std::shared_ptr<tls::Credentials> credentials)
      : credentials_(std::move(credentials)) {}

  grpc::Status PutRevocations(grpc::ServerContext* /*context*/,
                              const pki::v1::PutRevocationsRequest* request,
                              pki::v1::PutRevocationsResponse* /*response*/) override {
    return ToGrpc(credentials_->AcceptRevocations(request->lists()));
  }

 private:
  const std::shared_ptr<tls::Credentials> credentials_;
};

class GnmiServer final : public Server {
 public:
  GnmiServer(Switch& target, int port, std::unique_ptr<ualink::Server> server)
      : target_(target), port_(port), server_(std::move(server)) {}
  ~GnmiServer() override { target_.CloseFeeds(absl::UnavailableError("ualswitchd is stopping")); }

  int port() const override { return port_; }

 private:
  Switch& target_;
  const int port_;
  const std::unique_ptr<ualink::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> Server::Start(
    const Address& address, Switch& target, std::shared_ptr<tls::Credentials> credentials) {
  using namespace std::chrono_literals;
  ASSIGN_OR_RETURN(Listener listener, Listener::Open(address));
  const int port = listener.address().port;
  std::vector<NamedService> services = {
      {std::make_shared<Service>(target), gnmi::gNMI::service_full_name()}};
  if (credentials) {
    services.push_back(
        {std::make_shared<PkiService>(credentials), pki::v1::SwitchPki::service_full_name()});
  }
  const ServerOptions options = {.credentials = std::move(credentials),
                                 .max_message_bytes = kMaxRequestBytes,
                                 .ping_every = 60s,
                                 .ping_timeout = 60s,
                                 .grace = 200ms};
  ASSIGN_OR_RETURN(auto server, ualink::Server::Start(std::move(listener), services, options));
  return std::make_unique<GnmiServer>(target, port, std::move(server));
}

}  // namespace ualink::switchd
