// SPDX-License-Identifier: Apache-2.0
#include "cli/ualctl/client.h"

#include <google/protobuf/message.h>
#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <iostream>

#include "absl/strings/cord.h"
#include "absl/time/clock.h"
#include "cli/ualctl/dial.h"
#include "cli/ualctl/search.h"
#include "common/base/pause.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/rpc/channel.h"
#include "common/net/rpc/metadata.h"

namespace ualink::ctl {
namespace {

using google::protobuf::Message;
using google::protobuf::MethodDescriptor;
using Stub = grpc::TemplatedGenericStub<Message, Message>;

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

}  // namespace

// One call, with one operation in flight at a time.
class Client::Exchange {
 public:
  explicit Exchange(Client& client)
      : client_(client), leave_(client.choice_.superseded, [this] { context.TryCancel(); }) {
    context.set_deadline(absl::ToChronoTime(absl::Now() + client.TimeLeft()));
    if (client.may_be_stale_ && client.accepts_stale_)
      context.AddMetadata(rpc::kAcceptStaleKey, "1");
  }

  bool Await() {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  }

  absl::Status AwaitStatus() {
    Await();
    RETURN_IF_ERROR(rpc::ConnectionError(client_.channel_, status));
    absl::Status result(static_cast<absl::StatusCode>(status.error_code()),
                        rpc::CauseOf(client_.channel_, status));
    for (const char* key : {rpc::kReasonKey, rpc::kLeaderKey}) {
      if (const std::string value = Trailer(key); !value.empty()) {
        result.SetPayload(key, absl::Cord(value));
      }
    }
    const std::string why_stale = Trailer(rpc::kStaleKey);
    if (std::exchange(client_.why_stale_, why_stale).empty() && !why_stale.empty()) {
      const std::string& rack = client_.target().context;
      std::cerr << fmt::format("ualctl: {}this may be out of date: {}\n",
                               rack.empty() ? "" : rack + ": ", Printable(why_stale));
    }
    return result;
  }

  grpc::ClientContext context;
  grpc::CompletionQueue queue;
  grpc::Status status;

 private:
  std::string Trailer(const char* key) const {
    const auto& trailer = context.GetServerTrailingMetadata();
    const auto found = trailer.find(key);
    return found == trailer.end() ? "" : std::string(found->second.begin(), found->second.end());
  }

  Client& client_;
  const std::stop_callback<std::function<void()>> leave_;
};

Client::Client(const Target& target, absl::Duration timeout)
    : target_(&target),
      managers_(std::make_shared<rpc::ManagerList>(target.managers,
                                                   std::bind_front(Dial, target.transport))),
      timeout_(timeout) {}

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
  Exchange exchange(*this);
  auto call =
      Stub(channel_).PrepareUnaryCall(&exchange.context, PathOf(request), request, &exchange.queue);
  call->StartCall();
  call->Finish(&response, &exchange.status, &exchange);
  return exchange.AwaitStatus();
}

absl::Status Client::StreamOnce(const Message& request, Message& response,
                                const std::function<bool()>& each) {
  Exchange exchange(*this);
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
    wait_for_manager_ = connected_ = true;
    wanted = each();
  }
  if (!wanted) exchange.context.TryCancel();
  call->Finish(&exchange.status, &exchange);
  const absl::Status status = exchange.AwaitStatus();
  return wanted ? status : absl::OkStatus();
}

absl::Status Client::Retry(const Message& request, const std::function<absl::Status()>& attempt) {
  RETURN_IF_ERROR(target_->error);
  const std::vector<Address>& addresses = managers_->addresses();
  Search search(*target_);
  while (TimeLeft() > absl::ZeroDuration()) {
    if (channel_ == nullptr) {
      choice_ = managers_->Choose();
      ASSIGN_OR_RETURN(channel_, managers_->Connect(choice_));
    }
    const absl::Status status = attempt();
    if (absl::IsDeadlineExceeded(status)) break;
    if (absl::IsUnimplemented(status)) {
      return absl::UnimplementedError(
          fmt::format("the server at {} does not offer {}; check that --server names a ualfmd, and "
                      "upgrade it if it is older than this ualctl",
                      addresses[choice_.index].text, MethodOf(request).name()));
    }
    // A server that shuts down, or ceases to lead, cancels the calls that it holds.
    if (!absl::IsUnavailable(status) && !absl::IsCancelled(status) &&
        !absl::IsUnauthenticated(status)) {
      connected_ = true;
      wait_for_manager_ |= why_stale_.empty();
      return status;
    }
    channel_.reset();
    if (!choice_.superseded.stop_requested()) search.RecordFailure(choice_.index, status);
    if (std::optional<absl::Status> error = search.GiveUp(wait_for_manager_)) return *error;
    accepts_stale_ = !wait_for_manager_ && (accepts_stale_ || search.accepts_stale());
    if (std::exchange(connected_, false) && on_loss_) on_loss_();
    Pause(absl::ToChronoMilliseconds(std::min(kRedialPause, TimeLeft())), choice_.leader_elected);
  }
  return search.TimedOut(wait_for_manager_, timeout_);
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
  return std::string(status.GetPayload(rpc::kReasonKey).value_or(absl::Cord()));
}

}  // namespace ualink::ctl
