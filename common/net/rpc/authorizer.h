// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "common/net/rpc/acceptor.h"
#include "common/net/rpc/caller.h"

namespace ualink::rpc {

// How the paths of gRPC's own services start: health and reflection.
inline constexpr std::string_view kBuiltInPrefix = "/grpc.";

// Counts one call against its caller's limit of concurrent calls, for as long as it lives.
class CallPermit {
 public:
  CallPermit(std::shared_ptr<const Caller> caller, bool waits);
  CallPermit(const CallPermit&) = delete;
  ~CallPermit();

  const Caller& caller() const { return *caller_; }
  absl::Status CheckCounts() const;

 private:
  const std::shared_ptr<const Caller> caller_;
  const int call_number_;
  const int wait_number_;  // 0 if it is no wait
};

// Decides, for one listener, who is calling and whether a call may go ahead.
class Authorizer {
 public:
  Authorizer(std::span<const Rule> rules, LocalRoles local)
      : rules_(rules), local_(std::move(local)) {}

  // Call this for each RPC of ours that the listener has, before the first connection. A path is
  // "/SERVICE/METHOD".
  void Offer(std::string_view path);
  // Null if there is none.
  const Rule* RuleFor(std::string_view path) const;

  // Ends the connections whose callers would now have another role.
  void SetLocalRoles(LocalRoles local);

  // Identifies the caller on `fd`. Call this before gRPC gets the descriptor.
  absl::StatusOr<tls::Meter> Connect(const Peer& peer, int fd);

  // `peer` is gRPC's name for the connection. An error is PERMISSION_DENIED or RESOURCE_EXHAUSTED.
  // A node that calls too often is not refused: `delay` says how long to hold its call.
  absl::StatusOr<std::unique_ptr<CallPermit>> Admit(const std::string& peer, std::string_view path,
                                                    const Rule* rule, size_t request_bytes,
                                                    Clock::duration& delay);

  // Sending a refusal blocks a thread for as long as the caller does not read. Hold the result
  // until it is sent: a caller with too many unsent refusals loses this connection.
  std::shared_ptr<void> CountRefusal(const std::string& peer);

 private:
  struct Connection {
    std::shared_ptr<const Caller> caller;
    int fd = -1;
    ino_t inode = 0;
    // It was accepted past the caller's limit of connections.
    bool surplus = false;
    bool ended = false;
  };

  // These need the mutex.
  std::shared_ptr<ClientQuota> QuotaOf(const Caller& caller);
  int CountConnections(const ClientQuota& quota);

  Connection Find(const std::string& peer);
  absl::Status CheckRole(const Caller& caller, std::string_view path, const Rule* rule) const;

  const std::span<const Rule> rules_;
  mutable std::mutex local_mutex_;  // taken before `mutex_`
  LocalRoles local_;
  Roles served_;
  std::mutex mutex_;
  std::map<int, Connection> connections_;
  std::map<std::string, std::shared_ptr<ClientQuota>> quotas_;
  std::map<const ClientQuota*, int> refusals_;
};

}  // namespace ualink::rpc
