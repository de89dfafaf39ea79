// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/southbound/node/node_service.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/net/node_codec.h"
#include "common/net/rpc/status.h"
#include "daemon/manager/core/manager.h"
#include "ualink/node/v1/node.grpc.pb.h"

namespace ualink {
namespace {

namespace pb = node::v1;
using Stream = grpc::ServerReaderWriter<pb::ManagerMessage, pb::NodeMessage>;

// Twice the accelerators that a node can have.
constexpr size_t kMaxQueuedMessages = 128;

// Queues messages for a thread that may block, so that a node that stops reading stops nothing
// else.
class StreamSession final : public NodeSession {
 public:
  explicit StreamSession(grpc::ServerContext& context)
      : has_tls_(rpc::CurrentCaller().certified()), context_(&context) {}

  void Welcome(Term term) override {
    pb::ManagerMessage message;
    message.mutable_welcome()->set_term(term.value());
    for (const char* name : kManagerCapabilities) message.mutable_welcome()->add_capabilities(name);
    Queue(std::move(message));
  }

  void Configure(const std::string& guid, const AcceleratorConfig& config) override {
    pb::ManagerMessage message;
    Encode(guid, config, *message.mutable_configure());
    Queue(std::move(message));
  }

  void SendRevocations(const std::string& lists) override {
    if (!has_tls_) return;
    pb::ManagerMessage message;
    message.mutable_revocations()->set_lists(lists);
    Queue(std::move(message));
  }

  void Close() override {
    const std::lock_guard lock(mutex_);
    if (context_) context_->TryCancel();
  }

  void WriteUntilEnded(Stream& stream) {
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [&] { return !context_ || !queue_.empty(); });
      if (!context_) return;
      const pb::ManagerMessage message = std::move(queue_.front());
      queue_.pop_front();
      writing_ = true;
      lock.unlock();
      stream.Write(message);
      lock.lock();
      writing_ = false;
    }
  }

  // The call's handler is about to return.
  void End() {
    const std::lock_guard lock(mutex_);
    if (writing_) context_->TryCancel();
    context_ = nullptr;
    changed_.notify_one();
  }

 private:
  void Queue(pb::ManagerMessage message) {
    const std::lock_guard lock(mutex_);
    std::erase_if(queue_, [&](const pb::ManagerMessage& queued) {
      return queued.kind_case() == message.kind_case() &&
             queued.configure().guid() == message.configure().guid();
    });
    // Only a node that has stopped reading, and keeps changing its GUIDs, gets this far.
    if (queue_.size() >= kMaxQueuedMessages) {
      if (context_) context_->TryCancel();
      return;
    }
    queue_.push_back(std::move(message));
    changed_.notify_one();
  }

  const bool has_tls_;
  std::mutex mutex_;
  std::condition_variable changed_;
  grpc::ServerContext* context_;
  std::deque<pb::ManagerMessage> queue_;
  bool writing_ = false;
};

class NodeService final : public pb::NodeService::Service {
 public:
  explicit NodeService(Manager& manager) : manager_(manager) {}

  grpc::Status Session(grpc::ServerContext* context, Stream* stream) override {
    const auto session = std::make_shared<StreamSession>(*context);
    std::thread writer([&] { session->WriteUntilEnded(*stream); });
    const absl::Status status = Read(session, *stream);
    manager_.Disconnect(session);
    session->End();
    writer.join();
    const rpc::Caller& caller = rpc::CurrentCaller();
    if ((absl::IsInvalidArgument(status) || absl::IsPermissionDenied(status)) &&
        caller.quota->log_limiter.ShouldLog(status.ToString())) {
      LogWarning("ended the session of {}: {}", caller.Describe(), status);
    }
    return rpc::ToGrpc(status);
  }

 private:
  // Waits for the manager to take each message, so that no node can pile them up.
  absl::Status Read(const std::shared_ptr<NodeSession>& session, Stream& stream) {
    const rpc::Caller& caller = rpc::CurrentCaller();
    bool got_hello = false;
    for (pb::NodeMessage message; stream.Read(&message); message = {}) {
      caller.Pace(message.ByteSizeLong());
      if (got_hello ? message.has_hello() : message.has_update()) {
        return absl::InvalidArgumentError("a session has one Hello, which comes first");
      }
      if (message.has_hello()) {
        got_hello = true;
        ASSIGN_OR_RETURN(NodeHello hello, Decode(message.hello()));
        RETURN_IF_ERROR(caller.CheckClaim(hello.name, hello.slot.value()));
        hello.certified = caller.certified();
        RETURN_IF_ERROR(manager_.Connect(session, std::move(hello)).get());
      } else if (message.has_update()) {
        ASSIGN_OR_RETURN(NodeUpdate update, Decode(message.update()));
        RETURN_IF_ERROR(manager_.Update(session, std::move(update)).get());
      }
    }
    return absl::OkStatus();
  }

  Manager& manager_;
};

}  // namespace

NamedService NodeApi(Manager& manager) {
  return {std::make_shared<NodeService>(manager), pb::NodeService::service_full_name()};
}

}  // namespace ualink
