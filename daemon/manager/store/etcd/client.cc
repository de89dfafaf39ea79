// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/store/etcd/client.h"

#include <grpcpp/channel.h>
#include <grpcpp/support/channel_arguments.h>

#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/net/rpc/channel.h"
#include "common/net/rpc/grpc_setup.h"
#include "etcd/etcd.grpc.pb.h"

namespace ualink::etcd {
namespace {

constexpr std::chrono::seconds kConnectTimeout{20};
constexpr Clock::duration kNoTimeout = Clock::duration::max();

std::string CauseOf(const std::shared_ptr<grpc::Channel>& channel, const grpc::Status& end) {
  if (end.error_code() == grpc::StatusCode::DEADLINE_EXCEEDED) return "no answer";
  if (end.error_message() == "etcdserver: no leader") return "it has no quorum";
  if (end.error_code() == grpc::StatusCode::UNAVAILABLE) return rpc::CauseOf(channel, end);
  return end.error_message();
}

// OK unless any member would give the same answer.
absl::Status RefusalOf(const grpc::Status& end) {
  const std::string message = Printable(end.error_message());
  const grpc::StatusCode code = end.error_code();
  if (message.ends_with("database space exceeded")) {
    return absl::ResourceExhaustedError(
        "etcd is full; compact it, run `etcdctl defrag` on each member, and then `etcdctl alarm "
        "disarm`");
  }
  if (code == grpc::PERMISSION_DENIED || message.ends_with("user name is empty")) {
    return absl::FailedPreconditionError(
        fmt::format("etcd denies permission ({}); let the user that this manager's certificate "
                    "names read and write the domain's keys",
                    message));
  }
  if (code == grpc::INVALID_ARGUMENT || code == grpc::NOT_FOUND) {
    return absl::FailedPreconditionError(fmt::format("etcd refuses ({}); see its log", message));
  }
  return absl::OkStatus();
}

}  // namespace

Client::Connection Client::Connect() {
  const std::lock_guard lock(mutex_);
  if (connection_.channel) return connection_;
  SetUpGrpc();
  grpc::ChannelArguments arguments = rpc::DedicatedConnectionArguments();
  arguments.SetMaxReceiveMessageSize(-1);
  UseFixedWindow([&](const char* name, int value) { arguments.SetInt(name, value); });
  const Address& member = members_[member_index_ % members_.size()];
  // These credentials ask for no role.
  connection_ = {&member,
                 rpc::OpenChannel(member, tls::Role{}, arguments, credentials_, kConnectTimeout)};
  return connection_;
}

absl::Status Client::Abandon(Connection& connection, std::string cause) {
  std::unique_lock lock(mutex_);
  if (connection_.channel == connection.channel) {
    errors_[connection.member->text] = Printable(cause);
    connection_ = {};
    ++member_index_;
  }
  std::vector<std::string> phrases;
  for (const auto& [member, error] : errors_) phrases.push_back(member + ": " + error);
  lock.unlock();
  connection.abandoned.request_stop();
  if (phrases.empty()) phrases.push_back(connection.member->text + ": it was lost");
  return absl::UnavailableError(fmt::format("{}", fmt::join(phrases, ", ")));
}

absl::Status Client::Call(const Limit& limit, const Exchange& exchange) {
  Connection connection = Connect();
  grpc::ClientContext context;
  // Makes a member that is cut off from the others fail the call, and not keep it waiting.
  context.AddMetadata("hasleader", "true");
  if (limit.timeout != kNoTimeout) {
    context.set_deadline(std::chrono::system_clock::now() + limit.timeout);
  }
  const auto cancel = [&] { context.TryCancel(); };
  const std::stop_callback when_abandoned(connection.abandoned.get_token(), cancel);
  const std::stop_callback when_stopped(limit.stop, cancel);
  const grpc::Status end = exchange(connection.channel, context);
  if (limit.stop.stop_requested()) return absl::CancelledError("it was left");
  RETURN_IF_ERROR(RefusalOf(end));
  if (!end.ok()) return Abandon(connection, CauseOf(connection.channel, end));
  const std::lock_guard lock(mutex_);
  errors_.clear();
  return absl::OkStatus();
}

template <typename Stub, typename Request, typename Response>
absl::StatusOr<Response> Client::Unary(grpc::Status (Stub::*method)(grpc::ClientContext*,
                                                                    const Request&, Response*),
                                       const Request& request, const Limit& limit) {
  Response response;
  RETURN_IF_ERROR(Call(limit, [&](const auto& channel, auto& context) {
    return (Stub(channel).*method)(&context, request, &response);
  }));
  return response;
}

absl::StatusOr<pb::RangeResponse> Client::Range(const pb::RangeRequest& request,
                                                const Limit& limit) {
  return Unary(&pb::KV::Stub::Range, request, limit);
}

absl::StatusOr<pb::TxnResponse> Client::Txn(const pb::TxnRequest& request, const Limit& limit) {
  return Unary(&pb::KV::Stub::Txn, request, limit);
}

absl::StatusOr<pb::LeaseResponse> Client::Grant(std::chrono::seconds ttl, const Limit& limit) {
  pb::LeaseGrantRequest request;
  request.set_ttl_seconds(ttl.count());
  return Unary(&pb::Lease::Stub::LeaseGrant, request, limit);
}

absl::StatusOr<pb::LeaseResponse> Client::Renew(int64_t lease, const Limit& limit) {
  pb::LeaseRequest request;
  request.set_id(lease);
  pb::LeaseResponse response;
  RETURN_IF_ERROR(Call(limit, [&](const auto& channel, auto& context) {
    const auto stream = pb::Lease::NewStub(channel)->LeaseKeepAlive(&context);
    stream->WriteLast(request, {});
    const bool answered = stream->Read(&response);
    const grpc::Status end = stream->Finish();
    if (answered) return grpc::Status();
    return end.ok() ? grpc::Status(grpc::StatusCode::UNAVAILABLE, "it hung up") : end;
  }));
  return response;
}

absl::Status Client::Revoke(int64_t lease, const Limit& limit) {
  pb::LeaseRequest request;
  request.set_id(lease);
  return Unary(&pb::Lease::Stub::LeaseRevoke, request, limit).status();
}

absl::Status Client::Watch(const pb::WatchRequest& request, const std::stop_token& stop,
                           const std::function<void(const pb::WatchResponse&)>& each) {
  return Call({kNoTimeout, stop}, [&](const auto& channel, auto& context) {
    const auto stream = pb::Watch::NewStub(channel)->Watch(&context);
    stream->Write(request);
    pb::WatchResponse response;
    while (stream->Read(&response) && !response.canceled()) each(response);
    if (response.canceled()) context.TryCancel();
    const grpc::Status end = stream->Finish();
    if (!end.ok() && !response.canceled()) return end;
    return grpc::Status(grpc::StatusCode::ABORTED, "it ended a watch " + response.cancel_reason());
  });
}

bool IsRefusal(const absl::Status& error) {
  return absl::IsFailedPrecondition(error) || absl::IsResourceExhausted(error);
}

// Only Abandon() puts addresses in an error, and its code is always UNAVAILABLE.
absl::Status WithoutAddresses(const absl::Status& error) {
  return absl::IsUnavailable(error) ? absl::UnavailableError("the manager's log has the cause")
                                    : error;
}

std::string PrefixEnd(std::string prefix) {
  ++prefix.back();
  return prefix;
}

void RequireRevision(pb::TxnRequest& txn, const std::string& key, int64_t revision) {
  pb::Compare& compare = *txn.add_compare();
  compare.set_target(pb::Compare::MOD);
  compare.set_key(key);
  compare.set_mod_revision(revision);
}

void AddPut(pb::TxnRequest& txn, const std::string& key, const std::string& value, int64_t lease) {
  pb::Put& put = *txn.add_success()->mutable_put();
  put.set_key(key);
  put.set_value(value);
  put.set_lease(lease);
}

}  // namespace ualink::etcd
