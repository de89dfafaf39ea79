// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/guard.h"

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_builder.h>
#include <grpcpp/server_context.h>

#include "absl/cleanup/cleanup.h"
#include "common/net/rpc/authorizer.h"
#include "common/net/rpc/metadata.h"
#include "common/net/rpc/workarounds/wrapped_service.h"

namespace ualink::rpc {
namespace {

thread_local const Caller* current_caller = nullptr;

void GuardCall(const NamedService& named, Authorizer& authorizer, const std::string& path,
               const Rule* rule, const PendingCall& call) {
  Clock::duration delay{};
  const absl::StatusOr<std::unique_ptr<CallPermit>> permit =
      authorizer.Admit(call.context.peer(), path, rule, call.request_bytes, delay);
  // Sleep even if the call is cancelled: holding the permit bounds a node's delayed calls.
  std::this_thread::sleep_for(delay);
  current_caller = permit.ok() ? &(*permit)->caller() : nullptr;
  const absl::Cleanup forget_caller = [] { current_caller = nullptr; };
  absl::StatusOr<std::shared_ptr<grpc::Service>> service = named.service;
  if (!permit.ok()) {
    service = permit.status();
  } else if (named.acquire) {
    service = named.acquire(call.context, rule->kind);
  }
  if (service.ok()) return call.serve(**service);

  const std::shared_ptr<void> counted = authorizer.CountRefusal(call.context.peer());
  if (!absl::IsUnavailable(service.status())) {
    call.context.AddTrailingMetadata(kReasonKey, absl::IsResourceExhausted(service.status())
                                                     ? "ERROR_REASON_LIMIT_EXCEEDED"
                                                     : "ERROR_REASON_NOT_ALLOWED");
  }
  call.refuse(service.status());
}

class BuiltInGuard final : public grpc::experimental::Interceptor {
 public:
  BuiltInGuard(grpc::experimental::ServerRpcInfo& call, Authorizer& authorizer)
      : call_(call), authorizer_(authorizer) {}

  void Intercept(grpc::experimental::InterceptorBatchMethods* step) override {
    if (step->QueryInterceptionHookPoint(
            grpc::experimental::InterceptionHookPoints::POST_RECV_INITIAL_METADATA)) {
      Clock::duration none{};
      const std::string_view path = call_.method();
      permit_ = authorizer_.Admit(call_.server_context()->peer(), path, authorizer_.RuleFor(path),
                                  0, none);
      if (!permit_.ok()) {
        refusal_ = authorizer_.CountRefusal(call_.server_context()->peer());
        call_.server_context()->TryCancel();
      }
    }
    step->Proceed();
  }

 private:
  grpc::experimental::ServerRpcInfo& call_;
  Authorizer& authorizer_;
  absl::StatusOr<std::unique_ptr<CallPermit>> permit_;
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
  return WrapService(service.name, [&](const std::string& path) -> CallFilter {
    authorizer.Offer(path);
    return std::bind_front(GuardCall, std::cref(service), std::ref(authorizer), path,
                           authorizer.RuleFor(path));
  });
}

void GuardBuiltInServices(grpc::ServerBuilder& builder, Authorizer& authorizer) {
  std::vector<std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface>> factories;
  factories.push_back(std::make_unique<BuiltInGuards>(authorizer));
  builder.experimental().SetInterceptorCreators(std::move(factories));
}

}  // namespace ualink::rpc
