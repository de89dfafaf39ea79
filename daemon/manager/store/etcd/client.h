// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>

#include "common/base/address.h"
#include "common/net/tls/transport.h"
#include "etcd/etcd.pb.h"

namespace grpc {
class Channel;
class ClientContext;
class Status;
}  // namespace grpc

namespace ualink::etcd {

namespace pb = etcdserverpb;
using Clock = std::chrono::steady_clock;

inline constexpr std::chrono::milliseconds kRetryPause{100};
// etcd silently drops a write if its own leader has just changed.
inline constexpr std::chrono::milliseconds kSendAgainAfter{1500};

// An etcd client, for any thread. It talks to one member at a time: a call that fails cancels all
// others on its connection, and the next call goes to the next member. It never retries, and after
// any error a write may have been made. An error lists what is wrong with each member, or is
// a refusal: see IsRefusal().
class Client {
 public:
  struct Limit {
    Clock::duration timeout;
    std::stop_token stop;
  };

  // Without `credentials`, it uses plain text.
  Client(std::vector<Address> members, std::shared_ptr<tls::Credentials> credentials)
      : members_(std::move(members)), credentials_(std::move(credentials)) {}

  // For the same members, on a connection of its own.
  std::unique_ptr<Client> Another() const {
    return std::make_unique<Client>(members_, credentials_);
  }

  absl::StatusOr<pb::RangeResponse> Range(const pb::RangeRequest& request, const Limit& limit);
  absl::StatusOr<pb::TxnResponse> Txn(const pb::TxnRequest& request, const Limit& limit);
  absl::StatusOr<pb::LeaseResponse> Grant(std::chrono::seconds ttl, const Limit& limit);
  absl::StatusOr<pb::LeaseResponse> Renew(int64_t lease, const Limit& limit);
  absl::Status Revoke(int64_t lease, const Limit& limit);
  // Blocks until the watch ends, and returns why.
  absl::Status Watch(const pb::WatchRequest& request, const std::stop_token& stop,
                     const std::function<void(const pb::WatchResponse&)>& each);

 private:
  struct Connection {
    const Address* member = nullptr;
    std::shared_ptr<grpc::Channel> channel;
    std::stop_source abandoned;
  };
  using Exchange =
      std::function<grpc::Status(const std::shared_ptr<grpc::Channel>&, grpc::ClientContext&)>;

  Connection Connect();
  absl::Status Call(const Limit& limit, const Exchange& exchange);
  template <typename Stub, typename Request, typename Response>
  absl::StatusOr<Response> Unary(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                              Response*),
                                 const Request& request, const Limit& limit);
  absl::Status Abandon(Connection& connection, std::string cause);

  const std::vector<Address> members_;
  const std::shared_ptr<tls::Credentials> credentials_;
  std::mutex mutex_;
  size_t member_index_ = 0;
  Connection connection_;
  std::map<std::string, std::string> errors_;  // By member, since the last call that worked.
};

// The first key after all that start with `prefix`, which ends with '/'.
std::string PrefixEnd(std::string prefix);

// Makes the transaction depend on when the key was last written; 0 if it is to be absent.
void RequireRevision(pb::TxnRequest& txn, const std::string& key, int64_t revision);
void AddPut(pb::TxnRequest& txn, const std::string& key, const std::string& value,
            int64_t lease = 0);

// Whether any member would give the same error: RESOURCE_EXHAUSTED if etcd is full, and otherwise
// FAILED_PRECONDITION. Its message says what to do.
bool IsRefusal(const absl::Status& error);

// The client's error without the members' addresses, for a status that may reach a tenant or a
// node.
absl::Status WithoutAddresses(const absl::Status& error);

}  // namespace ualink::etcd
