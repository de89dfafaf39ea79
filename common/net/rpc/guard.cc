// SPDX-License-Identifier: Apache-2.0
// An interceptor cannot keep a handler from running. So this wraps the handlers, through the
// interface that generated services use.
#include "common/net/rpc/guard.h"

#include <google/protobuf/descriptor.h>
#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/method_handler.h>

#include "absl/cleanup/cleanup.h"
#include "common/net/rpc/authorizer.h"
#include "common/net/rpc/metadata.h"

namespace ualink::rpc {
namespace {

using grpc::internal::MethodHandler;
using grpc::internal::RpcMethod;

thread_local const Caller* current_caller = nullptr;

void Refuse(const MethodHandler::HandlerParameter& call, const absl::Status& refusal) {
  auto& context = *static_cast<grpc::ServerContext*>(call.server_context);
  const std::string message(refusal.message());
  if (absl::IsResourceExhausted(refusal)) {
    context.AddTrailingMetadata(kReasonKey, "ERROR_REASON_LIMIT_EXCEEDED");
    grpc::internal::ResourceExhaustedHandler(message).RunHandler(call);
  } else if (absl::IsUnavailable(refusal)) {
    grpc::internal::ErrorMethodHandler<grpc::UNAVAILABLE>(message).RunHandler(call);
  } else {
    context.AddTrailingMetadata(kReasonKey, "ERROR_REASON_NOT_ALLOWED");
    grpc::internal::ErrorMethodHandler<grpc::PERMISSION_DENIED>(message).RunHandler(call);
  }
}

struct Handlers : grpc::Service {
  static MethodHandler& Of(grpc::Service& service, int index) {
    return *(service.*&Handlers::GetHandler)(index);
  }
};

class GuardedHandler final : public MethodHandler {
 public:
  GuardedHandler(std::string path, bool has_request, const NamedService& service, int index,
                 Authorizer& authorizer)
      : path_(std::move(path)),
        rule_(authorizer.RuleFor(path_)),
        has_request_(has_request),
        service_(service),
        index_(index),
        authorizer_(authorizer) {}

  const std::string& path() const { return path_; }

  // The bytes are passed on as they are, to RunHandler.
  void* Deserialize(grpc_call* /*call*/, grpc_byte_buffer* bytes, grpc::Status* /*status*/,
                    void** /*data*/) override {
    return bytes;
  }

  void RunHandler(const HandlerParameter& call) override {
    auto& context = *static_cast<grpc::ServerContext*>(call.server_context);
    auto* bytes = has_request_ ? static_cast<grpc_byte_buffer*>(call.request) : nullptr;
    Clock::duration delay{};
    const absl::StatusOr<std::unique_ptr<CallPermit>> permit = authorizer_.Admit(
        context.peer(), path_, rule_, bytes != nullptr ? grpc_byte_buffer_length(bytes) : 0, delay);
    // In full, even if it is cancelled: the ticket is what bounds the delays that a node can owe.
    std::this_thread::sleep_for(delay);
    current_caller = permit.ok() ? &(*permit)->caller() : nullptr;
    const absl::Cleanup forget_caller = [] { current_caller = nullptr; };
    const auto service = permit.ok() ? Borrow(context) : permit.status();
    if (!service.ok()) {
      grpc_byte_buffer_destroy(bytes);
      const std::shared_ptr<void> counted = authorizer_.CountRefusal(context.peer());
      return Refuse(call, service.status());
    }
    MethodHandler& inner = Handlers::Of(**service, index_);
    grpc::Status parsed;
    void* request =
        has_request_ ? inner.Deserialize(call.call->call(), bytes, &parsed, nullptr) : nullptr;
    inner.RunHandler({call.call, call.server_context, request, parsed, nullptr, nullptr});
  }

 private:
  absl::StatusOr<std::shared_ptr<grpc::Service>> Borrow(grpc::ServerContext& context) const {
    return service_.lend ? service_.lend(context, rule_->kind) : service_.service;
  }

  const std::string path_;
  const Rule* const rule_;
  const bool has_request_;
  const NamedService& service_;
  const int index_;
  Authorizer& authorizer_;
};

RpcMethod::RpcType TypeOf(const google::protobuf::MethodDescriptor& method) {
  if (method.client_streaming()) {
    return method.server_streaming() ? RpcMethod::BIDI_STREAMING : RpcMethod::CLIENT_STREAMING;
  }
  return method.server_streaming() ? RpcMethod::SERVER_STREAMING : RpcMethod::NORMAL_RPC;
}

class GuardedService final : public grpc::Service {
 public:
  GuardedService(const NamedService& inner, const google::protobuf::ServiceDescriptor& service,
                 Authorizer& authorizer) {
    for (int index = 0; index < service.method_count(); ++index) {
      const google::protobuf::MethodDescriptor& method = *service.method(index);
      auto* handler = new GuardedHandler("/" + service.full_name() + "/" + method.name(),
                                         !method.client_streaming(), inner, index, authorizer);
      authorizer.Offer(handler->path());
      AddMethod(
          new grpc::internal::RpcServiceMethod(handler->path().c_str(), TypeOf(method), handler));
    }
  }
};

class BuiltInGuard final : public grpc::experimental::Interceptor {
 public:
  BuiltInGuard(grpc::experimental::ServerRpcInfo& call, Authorizer& authorizer)
      : call_(call), authorizer_(authorizer) {}

  void Intercept(grpc::experimental::InterceptorBatchMethods* step) override {
    if (step->QueryInterceptionHookPoint(
            grpc::experimental::InterceptionHookPoints::POST_RECV_INITIAL_METADATA)) {
      Clock::duration none{};
      const std::string_view path = call_.method();
      ticket_ = authorizer_.Admit(call_.server_context()->peer(), path, authorizer_.RuleFor(path),
                                  0, none);
      if (!ticket_.ok()) {
        refusal_ = authorizer_.CountRefusal(call_.server_context()->peer());
        call_.server_context()->TryCancel();
      }
    }
    step->Proceed();
  }

 private:
  grpc::experimental::ServerRpcInfo& call_;
  Authorizer& authorizer_;
  absl::StatusOr<std::unique_ptr<CallPermit>> ticket_;
  std::shared_ptr<void> refusal_;
};

class BuiltInGuards final : public grpc::experimental::ServerInterceptorFactoryInterface {
 public:
  explicit BuiltInGuards(Authorizer& authorizer) : authorizer_(authorizer) {}

  grpc::experimental::Interceptor* CreateServerInterceptor(
      grpc::experimental::ServerRpcInfo* call) override {
    if (!std::string_view(call->method()).starts_with(kBuiltInPrefix)) return nullptr;
    return new BuiltInGuard(*call, authorizer_);
  }

 private:
  Authorizer& authorizer_;
};

}  // namespace

const Caller& CurrentCaller() { return *current_caller; }

absl::StatusOr<std::unique_ptr<grpc::Service>> Guarded(const NamedService& service,
                                                       Authorizer& authorizer) {
  const auto* descriptor =
      google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(service.name);
  if (descriptor == nullptr) return absl::InternalError("there is no service " + service.name);
  return std::make_unique<GuardedService>(service, *descriptor, authorizer);
}

void GuardBuiltInServices(grpc::ServerBuilder& builder, Authorizer& authorizer) {
  std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> factories;
  factories.push_back(std::make_unique<BuiltInGuards>(authorizer));
  builder.experimental().SetInterceptorCreators(std::move(factories));
}

}  // namespace ualink::rpc
