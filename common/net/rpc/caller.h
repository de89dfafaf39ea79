// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/net/rpc/client_quota.h"

namespace ualink::rpc {

struct Group {
  gid_t id = 0;
  std::string name;

  bool operator==(const Group&) const = default;
};

// The roles of callers that have no certificate. Root and the daemon's own user are admins.
struct LocalRoles {
  // Its members are admins too. If it is set, nobody is an admin over plain TCP, where a caller's
  // groups are unknown.
  std::optional<Group> admins;
  std::map<std::string, Group> tenants;  // by tenant
  std::optional<Group> readers;

  // Those that may open the API's Unix socket.
  std::vector<gid_t> Groups() const;
  bool operator==(const LocalRoles&) const = default;
};

struct Peer;

// Who is at the other end of a connection.
class Caller {
 public:
  // `fd` is the connection, and `served` has the roles that may call something on its listener.
  Caller(const Peer& peer, int fd, const LocalRoles& local, Roles served);

  Role role() const { return identity_.role; }
  bool certified() const { return certified_; }
  // False for one on a Unix socket that is in none of the groups. It may have got past the socket's
  // permissions while they were changing.
  bool has_role() const { return has_role_; }
  // Whether its role would be another if it connected now.
  bool IsOutdated(int fd, const LocalRoles& local, Roles served) const;
  // Empty unless the caller is a tenant.
  std::string tenant() const { return role() == Role::kTenant ? identity_.name : ""; }
  // For logs and error messages.
  std::string Describe() const;
  // What it would take to be an admin, without a certificate.
  std::string HowToBeAdmin(const LocalRoles& local) const;
  // Callers with the same key share their limits. Empty for one that shares with nobody.
  std::string QuotaKey() const;

  // For a node: PERMISSION_DENIED if its certificate has another name or slot.
  absl::Status CheckClaim(const std::string& name, uint32_t slot) const;
  // For a node, after each message of a stream: waits if it sends too fast.
  void Pace(size_t bytes) const;

  std::shared_ptr<ClientQuota> quota;

 private:
  tls::Identity identity_;
  bool certified_ = false;
  bool has_role_ = true;
  std::string host_;
  int port_ = 0;
  uid_t uid_ = -1;
  pid_t pid_ = 0;
};

// On the thread of a Server's handler or `acquire`: who made the call. It has passed the rules.
const Caller& CurrentCaller();

}  // namespace ualink::rpc
