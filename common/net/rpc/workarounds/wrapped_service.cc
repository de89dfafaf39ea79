// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/workarounds/wrapped_service.h"

#include <google/protobuf/descriptor.h>
#include <grpcpp/support/method_handler.h>

namespace ualink::rpc {
namespace {

using grpc::internal::MethodHandler;
using grpc::internal::RpcMethod;

void SendError(const MethodHandler::HandlerParameter& call, const absl::Status& error) {
  const std::string message(error.message());
  if (absl::IsResourceExhausted(error)) {
    grpc::internal::ResourceExhaustedHandler(message).RunHandler(call);
  } else if (absl::IsUnavailable(error)) {
    grpc::internal::ErrorMethodHandler<grpc::UNAVAILABLE>(message).RunHandler(call);
  } else {
    grpc::internal::ErrorMethodHandler<grpc::PERMISSION_DENIED>(message).RunHandler(call);
  }
}

// Reaches Service::GetHandler, which is protected.
struct Handlers : grpc::Service {
  static MethodHandler& Of(grpc::Service& service, int index) {
    return *(service.*&Handlers::GetHandler)(index);
  }
};

class FilteredHandler final : public MethodHandler {
 public:
  FilteredHandler(std::string path, const google::protobuf::MethodDescriptor& method,
                  CallFilter filter)
      : path_(std::move(path)), method_(method), filter_(std::move(filter)) {}

  const std::string& path() const { return path_; }

  // The bytes are passed on as they are, to RunHandler.
  void* Deserialize(grpc_call* /*call*/, grpc_byte_buffer* bytes, grpc::Status* /*status*/,
                    void** /*data*/) override {
    return bytes;
  }

  void RunHandler(const HandlerParameter& call) override {
    const bool has_request = !method_.client_streaming();
    auto* bytes = has_request ? static_cast<grpc_byte_buffer*>(call.request) : nullptr;
    const auto serve = [&](grpc::Service& service) {
      MethodHandler& inner = Handlers::Of(service, method_.index());
      grpc::Status parsed;
      void* request =
          has_request ? inner.Deserialize(call.call->call(), bytes, &parsed, nullptr) : nullptr;
      inner.RunHandler({call.call, call.server_context, request, parsed, nullptr, nullptr});
    };
    const auto refuse = [&](const absl::Status& error) {
      grpc_byte_buffer_destroy(bytes);
      SendError(call, error);
    };
    filter_({*static_cast<grpc::ServerContext*>(call.server_context),
             bytes != nullptr ? grpc_byte_buffer_length(bytes) : 0, serve, refuse});
  }

 private:
  const std::string path_;
  const google::protobuf::MethodDescriptor& method_;
  const CallFilter filter_;
};

RpcMethod::RpcType TypeOf(const google::protobuf::MethodDescriptor& method) {
  if (method.client_streaming()) {
    return method.server_streaming() ? RpcMethod::BIDI_STREAMING : RpcMethod::CLIENT_STREAMING;
  }
  return method.server_streaming() ? RpcMethod::SERVER_STREAMING : RpcMethod::NORMAL_RPC;
}

struct WrappedService final : grpc::Service {
  using grpc::Service::AddMethod;
};

}  // namespace

absl::StatusOr<std::unique_ptr<grpc::Service>> WrapService(
    const std::string& name, absl::FunctionRef<CallFilter(const std::string& path)> make_filter) {
  const auto* descriptor =
      google::protobuf::DescriptorPool::generated_pool()->FindServiceByName(name);
  if (descriptor == nullptr) return absl::InternalError("there is no service " + name);
  auto service = std::make_unique<WrappedService>();
  for (int index = 0; index < descriptor->method_count(); ++index) {
    const google::protobuf::MethodDescriptor& method = *descriptor->method(index);
    const std::string path = "/" + name + "/" + method.name();
    auto* handler = new FilteredHandler(path, method, make_filter(path));
    service->AddMethod(
        new grpc::internal::RpcServiceMethod(handler->path().c_str(), TypeOf(method), handler));
  }
  return service;
}

}  // namespace ualink::rpc
