// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/caller.h"

#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <vector>

#include "common/base/text.h"
#include "common/net/rpc/acceptor.h"
#include "common/net/rpc/loopback.h"

namespace ualink::rpc {
namespace {

// The packaged manager runs as this user, and may dial a switch agent on its own machine.
constexpr std::string_view kManagerUser = "ualfmd";

// As the kernel noted them when the caller connected.
struct PeerCredentials {
  ucred process{.uid = static_cast<uid_t>(-1), .gid = static_cast<gid_t>(-1)};
  std::vector<gid_t> groups;

  bool IsIn(const Group& group) const {
    return process.gid == group.id || std::ranges::find(groups, group.id) != groups.end();
  }
};

PeerCredentials CredentialsOf(int fd) {
  PeerCredentials caller;
  socklen_t size = sizeof caller.process;
  getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &caller.process, &size);
  // The first call only learns the size.
  size = 0;
  getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, nullptr, &size);
  caller.groups.resize(size / sizeof(gid_t));
  if (getsockopt(fd, SOL_SOCKET, SO_PEERGROUPS, caller.groups.data(), &size) != 0) {
    caller.groups.clear();
  }
  return caller;
}

std::string UserName(uid_t uid) {
  passwd entry;
  passwd* found = nullptr;
  std::array<char, 4096> strings;
  getpwuid_r(uid, &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_name : "unknown user";
}

// These could change the daemon's files anyway.
bool IsRootOrSelf(uid_t uid) { return uid == 0 || uid == geteuid(); }

std::optional<tls::Identity> IdentityOnUnixSocket(const PeerCredentials& caller,
                                                  const LocalRoles& local, Roles served) {
  const bool trusted = IsRootOrSelf(caller.process.uid);
  if (served.Has(Role::kNode)) return tls::Identity{trusted ? Role::kNode : Role::kViewer};
  if (trusted || (local.admins && caller.IsIn(*local.admins))) return tls::Identity{Role::kAdmin};
  for (const auto& [tenant, group] : local.tenants) {
    if (caller.IsIn(group)) return tls::Identity{Role::kTenant, tenant};
  }
  if (local.readers && caller.IsIn(*local.readers)) return tls::Identity{Role::kViewer};
  return std::nullopt;
}

Role RoleInPlainText(int fd, const LocalRoles& local, Roles served) {
  const bool for_nodes = served.Has(Role::kNode);
  const bool for_managers = served.Has(Role::kManager);
  // Nothing says who calls from another machine, and the daemons have to reach each other.
  bool trusted = for_nodes || for_managers;
  if (IsToLoopback(fd)) {
    const std::optional<uid_t> user = PeerUser(fd);
    trusted = user && (IsRootOrSelf(*user) || (for_managers && UserName(*user) == kManagerUser));
  }
  if (!trusted) return Role::kViewer;
  if (for_nodes) return Role::kNode;
  return local.admins ? Role::kViewer : Role::kAdmin;
}

// A process can give itself any command name, so that comes last, and in quotes.
std::string DescribeProcess(uid_t uid, pid_t pid) {
  std::string command;
  std::getline(std::ifstream(fmt::format("/proc/{}/comm", pid)), command);
  return fmt::format("{} (uid {}, pid {}{})", Printable(UserName(uid)), uid, pid,
                     command.empty() ? "" : ", " + Quoted(command));
}

}  // namespace

std::vector<gid_t> LocalRoles::Groups() const {
  std::vector<gid_t> groups;
  for (const std::optional<Group>& group : {admins, readers}) {
    if (group) groups.push_back(group->id);
  }
  for (const auto& [tenant, group] : tenants) groups.push_back(group.id);
  return groups;
}

Caller::Caller(const Peer& peer, int fd, const LocalRoles& local, Roles served)
    : certified_(peer.certified.has_value()), host_(peer.host), port_(peer.port) {
  const PeerCredentials process = host_.empty() ? CredentialsOf(fd) : PeerCredentials();
  uid_ = process.process.uid;
  pid_ = process.process.pid;
  const std::optional<tls::Identity> identity =
      certified_      ? peer.certified
      : host_.empty() ? IdentityOnUnixSocket(process, local, served)
                      : tls::Identity{RoleInPlainText(fd, local, served)};
  has_role_ = identity.has_value();
  identity_ = identity.value_or(tls::Identity());
}

bool Caller::IsOutdated(int fd, const LocalRoles& local, Roles served) const {
  if (certified_) return false;
  const Caller now({host_, port_}, fd, local, served);
  return !now.has_role_ || now.identity_ != identity_;
}

std::string Caller::Describe() const {
  const bool ipv6 = host_.find(':') != std::string::npos;
  const std::string place = host_.empty() ? DescribeProcess(uid_, pid_)
                            : ipv6        ? fmt::format("ipv6:[{}]:{}", host_, port_)
                                          : fmt::format("ipv4:{}:{}", host_, port_);
  if (identity_.name.empty()) return place;
  return fmt::format("{} {} {}", tls::Describe(identity_), certified_ ? "at" : "as", place);
}

std::string Caller::HowToBeAdmin(const LocalRoles& local) const {
  if (!host_.empty()) return "plain text does not show an admin, so use TLS or the Unix socket";
  if (!local.admins) return "run this as root, or as the user who runs the daemon";
  return fmt::format("run this as root, or as a member of the group {}", local.admins->name);
}

std::string Caller::QuotaKey() const {
  if (!identity_.name.empty()) return fmt::format("{} {}", tls::NameOf(role()), identity_.name);
  // Many nodes may share an address or a user, and without certificates none can be told apart.
  if (role() == Role::kNode) return "";
  return fmt::format("{}:{}", tls::NameOf(role()), host_.empty() ? std::to_string(uid_) : host_);
}

absl::Status Caller::CheckClaim(const std::string& name, uint32_t slot) const {
  if (!certified_ || (identity_.name == name && identity_.slot == slot)) return absl::OkStatus();
  return absl::PermissionDeniedError(fmt::format(
      "the certificate is of {}, not of {} in slot {}; correct the node's file, or issue another",
      tls::Describe(identity_), Quoted(name), slot));
}

void Caller::Pace(size_t bytes) const {
  std::this_thread::sleep_for(quota->messages.Take(1 + bytes / kPacedBytes));
}

}  // namespace ualink::rpc
