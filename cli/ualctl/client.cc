// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/client.h"

#include <google/protobuf/message.h>
#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include "absl/strings/cord.h"
#include "absl/time/clock.h"
#include "cli/ualctl/dial.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/text.h"
#include "daemon/rpc/channel.h"

namespace ualink::ctl {
namespace {

using google::protobuf::Message;
using google::protobuf::MethodDescriptor;
using Stub = grpc::TemplatedGenericStub<Message, Message>;

constexpr char kReasonKey[] = "ualink-error-reason";
constexpr absl::Duration kRedialPause = absl::Milliseconds(100);

const MethodDescriptor& MethodOf(const Message& request) {
  const auto& file = *request.GetDescriptor()->file();
  for (int s = 0; s < file.service_count(); ++s) {
    for (int m = 0; m < file.service(s)->method_count(); ++m) {
      const MethodDescriptor& method = *file.service(s)->method(m);
      if (method.input_type() == request.GetDescriptor()) return method;
    }
  }
  throw std::logic_error("no RPC takes " + request.GetTypeName());
}

std::string PathOf(const Message& request) {
  const MethodDescriptor& method = MethodOf(request);
  return fmt::format("/{}/{}", method.service()->full_name(), method.name());
}

// One call, with one operation in flight at a time.
class Exchange {
 public:
  explicit Exchange(absl::Duration time_left) {
    context.set_deadline(absl::ToChronoTime(absl::Now() + time_left));
  }

  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  }

  absl::Status AwaitStatus(const std::shared_ptr<grpc::Channel>& channel) {
    Await();
    RETURN_IF_ERROR(rpc::TroubleOf(channel, status));
    absl::Status result(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
    if (result.ok()) return result;
    const auto& trailer = context.GetServerTrailingMetadata();
    if (const auto reason = trailer.find(kReasonKey); reason != trailer.end()) {
      result.SetPayload(
          kReasonKey, absl::Cord(absl::string_view(reason->second.data(), reason->second.size())));
    }
    return result;
  }

  grpc::ClientContext context;
  grpc::CompletionQueue queue;
  grpc::Status status;
};

// gRPC's messages are chains such as "failed to connect ...; last error: UNKNOWN: Broken pipe".
std::string RootCause(const absl::Status& status) {
  const size_t colon = status.message().rfind(": ");
  return std::string(status.message().substr(colon == std::string_view::npos ? 0 : colon + 2));
}

absl::Status Unreachable(const Address& server, std::string_view cause) {
  if (cause.find("; ") != cause.npos) {
    // It names its own next step.
    return absl::UnavailableError(
        fmt::format("cannot reach the manager at {}: {}", server.text, cause));
  }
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

Client Client::WithTimeout(absl::Duration timeout) const {
  Client client = *this;
  client.timeout_ = timeout;
  client.start_ = std::chrono::steady_clock::now();
  return client;
}

absl::Status Client::CallOnce(const Message& request, Message& response) {
  Exchange exchange(TimeLeft());
  auto call =
      Stub(channel_).PrepareUnaryCall(&exchange.context, PathOf(request), request, &exchange.queue);
  call->StartCall();
  call->Finish(&response, &exchange.status, &exchange);
  return exchange.AwaitStatus(channel_);
}

absl::Status Client::StreamOnce(const Message& request, Message& response,
                                const std::function<bool()>& each) {
  Exchange exchange(TimeLeft());
  auto call = Stub(channel_).PrepareCall(&exchange.context, PathOf(request), &exchange.queue);
  call->StartCall(&exchange);
  if (exchange.Await()) {
    call->WriteLast(request, grpc::WriteOptions(), &exchange);
    exchange.Await();
  }
  bool wanted = true;
  while (wanted) {
    call->Read(&response, &exchange);
    if (!exchange.Await()) break;
    patient_ = connected_ = true;
    wanted = each();
  }
  if (!wanted) exchange.context.TryCancel();
  call->Finish(&exchange.status, &exchange);
  const absl::Status status = exchange.AwaitStatus(channel_);
  return wanted ? status : absl::OkStatus();
}

absl::Status Client::Retry(const Message& request, const std::function<absl::Status()>& attempt) {
  std::string cause;
  while (TimeLeft() > absl::ZeroDuration()) {
    if (channel_ == nullptr) {
      ASSIGN_OR_RETURN(channel_, Dial(server_));
    }
    const absl::Status status = attempt();
    if (absl::IsDeadlineExceeded(status)) break;
    if (absl::IsUnauthenticated(status)) {
      channel_.reset();
      return Unreachable(server_, ToStd(status.message()));
    }
    if (absl::IsUnimplemented(status)) {
      return absl::UnimplementedError(
          fmt::format("the server at {} does not offer {}; check that --server names a ualfmd, and "
                      "upgrade it if it is older than this ualctl",
                      server_.text, MethodOf(request).name()));
    }
    // A server that shuts down cancels the calls that it holds.
    if (!absl::IsUnavailable(status) && !absl::IsCancelled(status)) {
      patient_ = connected_ = true;
      return status;
    }
    cause = RootCause(status);
    if (!patient_) return Unreachable(server_, cause);
    if (std::exchange(connected_, false) && on_loss_) on_loss_();
    channel_.reset();
    absl::SleepFor(std::min(kRedialPause, TimeLeft()));
  }
  return NoAnswer(server_, timeout_, cause);
}

absl::Status Client::Call(const Message& request, Message& response) {
  return Retry(request, [&] { return CallOnce(request, response); });
}

absl::Status Client::Stream(const Message& request, Message& response,
                            const std::function<bool()>& each) {
  return Retry(request, [&] { return StreamOnce(request, response, each); });
}

absl::Status Client::ForEachPage(const Message& request, Message& page,
                                 const std::function<void()>& each) {
  const std::unique_ptr<Message> next(request.New());
  next->CopyFrom(request);
  while (true) {
    RETURN_IF_ERROR(Call(*next, page));
    const std::string token = page.GetReflection()->GetString(
        page, page.GetDescriptor()->FindFieldByName("next_page_token"));
    each();
    if (token.empty()) return absl::OkStatus();
    next->GetReflection()->SetString(next.get(),
                                     next->GetDescriptor()->FindFieldByName("page_token"), token);
  }
}

absl::Status Client::ListAll(const Message& request, Message& all) {
  const std::unique_ptr<Message> page(all.New());
  all.Clear();
  return ForEachPage(request, *page, [&] { all.MergeFrom(*page); });
}

std::string ErrorReason(const absl::Status& status) {
  return std::string(status.GetPayload(kReasonKey).value_or(absl::Cord()));
}

}  // namespace ualink::ctl
