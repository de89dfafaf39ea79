// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/client.h"

#include <google/protobuf/message.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "daemon/common/text.h"

namespace ualink::ctl {
namespace {

using google::protobuf::Message;

constexpr absl::Duration kRedialPause = absl::Milliseconds(100);
// A page of vPods, each with all the labels that it may have, is about 25 MB.
constexpr int kLargestResponse = 64 << 20;

std::shared_ptr<grpc::Channel> Dial(const Address& server, absl::Duration timeout) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kLargestResponse);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // A new channel must dial anew, not inherit the last one's back-off.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Despite its name this bounds the handshake. It must outlast our own timeout, or a frozen
  // manager, whose socket still accepts, would be reported as an absent one.
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS,
                   static_cast<int>(absl::ToInt64Milliseconds(timeout + absl::Seconds(10))));
  return grpc::CreateCustomChannel(server.target(), grpc::InsecureChannelCredentials(), arguments);
}

std::string MethodName(const Message& request) {
  return std::string(absl::StripSuffix(request.GetDescriptor()->name(), "Request"));
}

// gRPC's messages are chains such as "failed to connect ...; last error: UNKNOWN: Broken pipe".
std::string RootCause(const absl::Status& status) {
  const size_t colon = status.message().rfind(": ");
  return std::string(status.message().substr(colon == std::string_view::npos ? 0 : colon + 2));
}

absl::Status Unreachable(const Address& server, std::string_view cause) {
  return absl::UnavailableError(fmt::format(
      "cannot reach the manager at {}: {}; {}", server.text, cause,
      cause == "Permission denied" ? "run as a user who may open that socket, such as root"
                                   : "start ualfmd, or give its address with --server"));
}

absl::Status NoAnswer(const Address& server, absl::Duration timeout, const std::string& cause) {
  return absl::DeadlineExceededError(fmt::format(
      "timed out after {}: no answer from the manager at {}{}; check that ualfmd is running, or "
      "raise --timeout",
      absl::FormatDuration(timeout), server.text, cause.empty() ? "" : " (" + cause + ")"));
}

}  // namespace

Client::Client(Address server, absl::Duration timeout)
    : server_(std::move(server)), timeout_(timeout) {}

absl::Duration Client::TimeLeft() const {
  return timeout_ - absl::FromChrono(std::chrono::steady_clock::now() - start_);
}

absl::Status Client::CallOnce(const Message& request, Message& response) {
  if (channel_ == nullptr) channel_ = Dial(server_, timeout_);
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(absl::Now() + TimeLeft()));
  grpc::CompletionQueue queue;
  auto call = grpc::TemplatedGenericStub<Message, Message>(channel_).PrepareUnaryCall(
      &context, "/ualink.fabric.v1.Fabric/" + MethodName(request), request, &queue);
  grpc::Status status;
  call->StartCall();
  call->Finish(&response, &status, &status);
  void* tag = nullptr;
  bool ok = false;
  queue.Next(&tag, &ok);
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

absl::Status Client::Call(const Message& request, Message& response) {
  std::string cause;
  while (TimeLeft() > absl::ZeroDuration()) {
    const absl::Status status = CallOnce(request, response);
    if (absl::IsDeadlineExceeded(status)) break;
    if (absl::IsUnimplemented(status)) {
      return absl::UnimplementedError(
          fmt::format("the server at {} does not offer {}; check that --server names a ualfmd",
                      server_.text, MethodName(request)));
    }
    // A server that shuts down cancels the calls that it holds.
    if (!absl::IsUnavailable(status) && !absl::IsCancelled(status)) {
      patient_ = true;
      return status;
    }
    cause = RootCause(status);
    if (!patient_) return Unreachable(server_, cause);
    channel_.reset();
    absl::SleepFor(std::min(kRedialPause, TimeLeft()));
  }
  return NoAnswer(server_, timeout_, cause);
}

}  // namespace ualink::ctl
