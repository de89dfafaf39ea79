// SPDX-License-Identifier: Apache-2.0
#include "daemon/manager/caller.h"

#include <grpcpp/server_context.h>
#include <pwd.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "daemon/common/messages.h"

namespace ualink {
namespace {

std::optional<Group> admin_group;

// As the kernel noted them when the caller connected.
struct Credentials {
  ucred process{};
  std::vector<gid_t> groups;

  bool IsIn(gid_t group) const {
    return process.gid == group || std::ranges::find(groups, group) != groups.end();
  }
};

// gRPC names a connection that was handed to it "fd:N". Each call holds its transport, which holds
// the descriptor, so N is not closed and given to another caller while a handler runs.
std::optional<Credentials> CredentialsOf(absl::string_view peer) {
  int fd = -1;
  if (!absl::ConsumePrefix(&peer, "fd:") || !absl::SimpleAtoi(peer, &fd)) return std::nullopt;
  Credentials caller;
  socklen_t size = sizeof caller.process;
  if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &caller.process, &size) != 0) return std::nullopt;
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

// A process can give itself any command name, so that comes last, and in quotes.
std::string Describe(const ucred& process) {
  std::string command;
  std::getline(std::ifstream(fmt::format("/proc/{}/comm", process.pid)), command);
  return fmt::format("{} (uid {}, pid {}{})", Printable(UserName(process.uid)), process.uid,
                     process.pid, command.empty() ? "" : ", " + Quoted(command));
}

}  // namespace

void RestrictChangesTo(std::optional<Group> admins) { admin_group = std::move(admins); }

absl::StatusOr<std::string> AuthorizeChange(const grpc::ServerContext& context) {
  const std::string peer = context.peer();
  const std::optional<Credentials> local = CredentialsOf(peer);
  const std::string caller =
      local ? Describe(local->process) : absl::StrReplaceAll(peer, {{"%5B", "["}, {"%5D", "]"}});
  if (!admin_group || (local && (local->process.uid == 0 || local->IsIn(admin_group->id)))) {
    return caller;
  }
  const std::string refusal = fmt::format(
      "{} may not change the fabric; {}", caller,
      local ? fmt::format("run this as root, or as a member of the group {}", admin_group->name)
            : "TCP does not say who calls, so use the manager's Unix socket");
  LogEntry(Severity::kWarning, messages::kChangeDenied, refusal, {{"CALLER", caller}});
  return absl::PermissionDeniedError(refusal);
}

}  // namespace ualink
