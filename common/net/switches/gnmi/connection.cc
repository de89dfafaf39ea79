// SPDX-License-Identifier: Apache-2.0
#include "common/net/switches/gnmi/connection.h"

#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/support/channel_arguments.h>

#include <condition_variable>
#include <mutex>
#include <set>
#include <utility>

#include "absl/strings/str_replace.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/rpc/channel.h"
#include "common/net/rpc/grpc_setup.h"
#include "gnmi/gnmi.grpc.pb.h"

namespace ualink::switches {
namespace {

using std::chrono::milliseconds;
using SteadyClock = std::chrono::steady_clock;

constexpr char kSet[] = "/gnmi.gNMI/Set";
constexpr char kSubscribe[] = "/gnmi.gNMI/Subscribe";
constexpr int kMaxResponseBytes = 16 << 20;
constexpr size_t kMaxReasonBytes = 400;

// On the monotonic clock: a step of the wall clock must not look like a dead switch.
gpr_timespec After(milliseconds delay) {
  return gpr_time_add(gpr_now(GPR_CLOCK_MONOTONIC),
                      gpr_time_from_millis(delay.count(), GPR_TIMESPAN));
}

std::shared_ptr<grpc::Channel> NewChannel(const Address& address) {
  grpc::ChannelArguments arguments;
  // A socket of its own, so that it inherits neither a dead connection nor gRPC's back-off.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  UseFixedWindow([&](const char* name, int value) { arguments.SetInt(name, value); });
  arguments.SetMaxReceiveMessageSize(kMaxResponseBytes);
  return rpc::OpenChannel(address, tls::Role::kSwitch, arguments);
}

// The message that reprograms a large switch takes megabytes, ten times as much as its bytes, and
// all switches are written at once. So only one such message exists at a time.
std::string SerializeSet(const Connection::BuildSet& build) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  google::protobuf::Arena arena;
  auto& request = *google::protobuf::Arena::CreateMessage<gnmi::SetRequest>(&arena);
  build(request);
  return request.SerializeAsString();
}

// If gRPC did the parsing, an ill-formed message would look like the end of the stream, and
// Finish() would wait for a status that the switch never sends.
absl::Status ParseResponse(grpc::ByteBuffer& bytes, gnmi::SubscribeResponse& response) {
  if (grpc::SerializationTraits<gnmi::SubscribeResponse>::Deserialize(&bytes, &response).ok()) {
    return absl::OkStatus();
  }
  return absl::DataLossError("cannot use what the switch reports: a message is ill-formed");
}

class GrpcConnection final : public Connection {
 public:
  GrpcConnection(const Address& address, const Timing& timing)
      : timing_(timing), channel_(NewChannel(address)), stub_(gnmi::gNMI::NewStub(channel_)) {}

  const Timing& timing() const override { return timing_; }
  void UseLogin(Login login) override { login_ = std::move(login); }

  absl::StatusOr<std::string> CallWithoutLogin(const std::string& method,
                                               const std::string& request) override {
    Call call(*this);
    call.context.set_deadline(After(timing_.probe_timeout));
    ASSIGN_OR_RETURN(const grpc::ByteBuffer response, Unary(call, method, request));
    grpc::Slice bytes;
    if (!response.DumpToSingleSlice(&bytes).ok()) return std::string();
    return std::string(bytes.begin(), bytes.end());
  }

  absl::Status Capabilities(gnmi::CapabilityResponse& response) override {
    Call call(*this);
    RETURN_IF_ERROR(call.LogIn());
    call.context.set_deadline(After(timing_.probe_timeout));
    return call.Outcome(stub_->Capabilities(&call.context, {}, &response));
  }

  absl::Status Get(const gnmi::GetRequest& request, gnmi::GetResponse& response) override {
    Call call(*this);
    RETURN_IF_ERROR(call.LogIn());
    call.context.set_deadline(After(timing_.request_timeout));
    return call.Outcome(stub_->Get(&call.context, request, &response));
  }

  absl::Status Set(const BuildSet& build) override {
    std::string request = SerializeSet(build);
    Call call(*this, /*is_set=*/true);
    RETURN_IF_ERROR(call.LogIn());
    call.context.set_deadline(After(timing_.request_timeout));
    // The response only repeats every path, so it is not parsed.
    return Unary(call, kSet, std::move(request)).status();
  }

  absl::Status Subscribe(const gnmi::SubscribeRequest& request,
                         const OnResponse& on_response) override {
    return Stream(*this, on_response).Run(request);
  }

  void Cancel() override { CancelCalls(/*sets_too=*/true); }
  void CancelAllButSets() override { CancelCalls(/*sets_too=*/false); }
  void AwaitCancel() override {
    std::unique_lock lock(mutex_);
    cancellation_.wait(lock, [this] { return cancelled_; });
  }

 private:
  // One call in progress. It registers itself, so that Cancel() can find it.
  struct Call {
    explicit Call(GrpcConnection& connection, bool is_set = false)
        : owner(connection), is_set(is_set) {
      const std::lock_guard lock(owner.mutex_);
      if (owner.cancelled_) context.TryCancel();
      owner.calls_.insert(this);
    }
    ~Call() {
      const std::lock_guard lock(owner.mutex_);
      owner.calls_.erase(this);
    }

    absl::Status LogIn() {
      if (!owner.login_) return absl::OkStatus();
      ASSIGN_OR_RETURN(const CallCredentials credentials, owner.login_());
      if (!credentials.user.empty()) context.AddMetadata("username", credentials.user);
      context.AddMetadata(credentials.secret_name, secret = credentials.secret);
      return absl::OkStatus();
    }

    absl::Status Outcome(const grpc::Status& end) const {
      const grpc::Status status = rpc::WithConnectionError(owner.channel_, end);
      std::string reason = status.error_message();
      if (!secret.empty()) absl::StrReplaceAll({{secret, "***"}}, &reason);
      reason = Printable(reason.substr(0, kMaxReasonBytes));
      if (end.error_code() == grpc::StatusCode::UNAUTHENTICATED) {
        reason = fmt::format("it refuses the login ({})", reason);
      }
      return {static_cast<absl::StatusCode>(status.error_code()), reason};
    }

    GrpcConnection& owner;
    const bool is_set;
    grpc::CompletionQueue queue;  // For an asynchronous call. It must outlive the context.
    grpc::ClientContext context;
    std::string secret;
  };

  absl::StatusOr<grpc::ByteBuffer> Unary(Call& call, const std::string& method,
                                         std::string request) {
    const auto to_buffer = [](const grpc::Slice& bytes) { return grpc::ByteBuffer(&bytes, 1); };
    grpc::GenericStub stub(channel_);
    grpc::ByteBuffer response;
    grpc::Status status;
    // gRPC takes a copy, so the request is freed before the wait.
    const auto reader =
        stub.PrepareUnaryCall(&call.context, method,
                              to_buffer(grpc::Slice(std::string(std::move(request)))), &call.queue);
    reader->StartCall();
    reader->Finish(&response, &status, this);
    void* tag = nullptr;
    bool ok = false;
    call.queue.Next(&tag, &ok);
    call.queue.Shutdown();
    RETURN_IF_ERROR(call.Outcome(status));
    return response;
  }

  void CancelCalls(bool sets_too) {
    const std::lock_guard lock(mutex_);
    cancelled_ = true;
    cancellation_.notify_all();
    for (Call* call : calls_) {
      if (sets_too || !call->is_set) call->context.TryCancel();
    }
  }

  // One Subscribe call. It uses gRPC's asynchronous interface, because only that has timed waits.
  class Stream {
   public:
    Stream(GrpcConnection& owner, const OnResponse& on_response)
        : owner_(owner),
          on_response_(on_response),
          call_(owner),
          sync_by_(SteadyClock::now() + owner.timing_.request_timeout) {}

    absl::Status Run(const gnmi::SubscribeRequest& request) {
      RETURN_IF_ERROR(call_.LogIn());
      grpc::TemplatedGenericStub<gnmi::SubscribeRequest, grpc::ByteBuffer> stub(owner_.channel_);
      const auto stream = stub.PrepareCall(&call_.context, kSubscribe, &call_.queue);
      stream->StartCall(this);
      bool open = Await();
      if (open) {
        stream->Write(request, this);
        open = Await();
      }
      while (open && error_.ok()) {
        grpc::ByteBuffer bytes;
        stream->Read(&bytes, this);
        if (!Await()) break;
        google::protobuf::Arena arena;
        auto& response = *google::protobuf::Arena::CreateMessage<gnmi::SubscribeResponse>(&arena);
        CancelOnError(ParseResponse(bytes, response));
        if (!error_.ok()) break;
        if (response.sync_response()) sync_by_ = SteadyClock::time_point::max();
        CancelOnError(on_response_(response));
      }

      grpc::Status status;
      stream->Finish(&status, this);
      Await();
      call_.queue.Shutdown();
      error_.Update(call_.Outcome(status));
      error_.Update(absl::UnavailableError("the switch ended the subscription"));
      return error_;
    }

   private:
    // Waits for the step in progress, and says whether it succeeded.
    bool Await() {
      const Timing& timing = owner_.timing_;
      void* tag = nullptr;
      bool ok = false;
      const auto ends_within = [&](milliseconds time) {
        return call_.queue.AsyncNext(&tag, &ok, After(time)) == grpc::CompletionQueue::GOT_EVENT;
      };
      for (;;) {
        if (SteadyClock::now() > sync_by_) {
          CancelOnError(absl::DeadlineExceededError("the switch never finished sending its state"));
        }
        if (ends_within(timing.probe_interval)) return ok;
        if (error_.ok()) CancelOnError(on_response_({}));
        if (AnswersProbe()) continue;
        // A switch that was too busy to answer the probe is alive if it sent data meanwhile.
        if (ends_within(milliseconds(1))) return ok;
        CancelOnError(absl::UnavailableError(fmt::format(
            "no answer for {:g} s",
            std::chrono::duration<double>(timing.probe_interval + timing.probe_timeout).count())));
      }
    }

    // A call, and not an HTTP/2 ping: most gRPC servers hang up on a client that pings this often.
    bool AnswersProbe() {
      gnmi::CapabilityResponse response;
      return !absl::IsDeadlineExceeded(owner_.Capabilities(response));
    }

    void CancelOnError(const absl::Status& problem) {
      if (problem.ok()) return;
      error_.Update(problem);
      call_.context.TryCancel();
    }

    GrpcConnection& owner_;
    const OnResponse& on_response_;
    Call call_;
    SteadyClock::time_point sync_by_;
    absl::Status error_;
  };

  const Timing timing_;
  const std::shared_ptr<grpc::Channel> channel_;
  const std::unique_ptr<gnmi::gNMI::Stub> stub_;
  Login login_;
  std::mutex mutex_;
  std::set<Call*> calls_;
  bool cancelled_ = false;
  std::condition_variable cancellation_;
};

}  // namespace

std::unique_ptr<Connection> Connection::To(const Address& address, const Timing& timing) {
  return std::make_unique<GrpcConnection>(address, timing);
}

bool IsRefusal(const absl::Status& status) {
  return absl::IsUnknown(status) || absl::IsUnimplemented(status) || absl::IsNotFound(status) ||
         absl::IsInvalidArgument(status);
}

absl::Status ReadUntilSync(Connection& connection, const gnmi::SubscribeRequest& request,
                           const OnNotification& take) {
  bool whole = false;
  const absl::Status ended =
      connection.Subscribe(request, [&](const gnmi::SubscribeResponse& response) {
        whole = response.sync_response();
        return whole ? absl::CancelledError() : take(response.update());
      });
  return whole ? absl::OkStatus() : ended;
}

}  // namespace ualink::switches
