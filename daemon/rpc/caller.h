// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "daemon/rpc/account.h"

namespace ualink::rpc {

struct Group {
  gid_t id = 0;
  std::string name;
};

// The roles of callers that have no certificate.
struct LocalRoles {
  // Without it, all are admins. With it, only root and its members are, and so nobody over TCP.
  std::optional<Group> admins;
  // By tenant. Whoever is neither an admin nor in one of these is a viewer.
  std::map<std::string, Group> tenants;
};

struct Peer;

// Who is at the other end of a connection.
class Caller {
 public:
  // `fd` is the connection. On a listener `for_nodes`, a caller without a certificate is a node.
  Caller(const Peer& peer, int fd, const LocalRoles& local, bool for_nodes);

  Role role() const { return identity_.role; }
  bool certified() const { return certified_; }
  // Empty unless it is one.
  std::string tenant() const { return role() == Role::kTenant ? identity_.name : ""; }
  // For the record.
  std::string Describe() const;
  // What it would take to be an admin.
  std::string HowToBeAdmin(const Group& admins) const;
  // Callers with the same key share their limits. Empty for one that shares with nobody.
  std::string AccountKey() const;

  // For a node: PERMISSION_DENIED if its certificate has another name or slot.
  absl::Status CheckClaim(const std::string& name, uint32_t slot) const;
  // For a node, after each message of a stream: waits if it sends too fast.
  void Pace(size_t bytes) const;

  std::shared_ptr<Account> account;

 private:
  tls::Identity identity_;
  bool certified_ = false;
  std::string host_;
  int port_ = 0;
  uid_t uid_ = -1;
  pid_t pid_ = 0;
};

// On the thread of a Server's handler: who made the call. It has passed the rules.
const Caller& CurrentCaller();

}  // namespace ualink::rpc
