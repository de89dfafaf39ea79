// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/authorizer.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "common/base/journal_ids.h"
#include "common/base/status_macros.h"
#include "common/net/rpc/workarounds/frame_meter.h"

namespace ualink::rpc {
namespace {

// Up to this much past its limit, a message gets a refusal. Beyond that its connection is ended.
constexpr size_t kToleratedExcessBytes = 1 << 20;
// Connections accepted past the limit, only so that their calls can be told why they are refused.
constexpr int kSurplusConnections = 8;
constexpr size_t kBytesCountedAsFrame = 4 << 10;

// gRPC does not say when it closes a descriptor, but the number then leads to another socket or
// none.
ino_t InodeOf(int fd) {
  struct stat socket;
  return fstat(fd, &socket) == 0 ? socket.st_ino : 0;
}

absl::Status PastLimit(const Caller& caller, std::string_view problem) {
  const std::string who = caller.Describe();
  if (caller.quota->log_limiter.ShouldLog(std::string(problem))) LogWarning("{} {}", who, problem);
  return absl::ResourceExhaustedError(fmt::format("{} {}", who, problem));
}

tls::Meter MeterFor(const Caller& caller) {
  const bool trusted = caller.role() == Role::kAdmin || caller.role() == Role::kManager;
  return [quota = caller.quota, uncounted = size_t{0},
          frames = FrameMeter(caller.quota->limits.message_bytes + kToleratedExcessBytes, trusted)](
             std::string_view bytes) mutable -> absl::StatusOr<Clock::duration> {
    ASSIGN_OR_RETURN(const size_t count, frames.Take(bytes));
    uncounted += bytes.size();
    const size_t blocks = std::exchange(uncounted, uncounted % kBytesCountedAsFrame);
    return quota->frames.Take(count + blocks / kBytesCountedAsFrame);
  };
}

}  // namespace

CallPermit::CallPermit(std::shared_ptr<const Caller> caller, bool waits)
    : caller_(std::move(caller)),
      call_number_(++caller_->quota->calls_in_progress),
      wait_number_(waits ? ++caller_->quota->waits_in_progress : 0) {}

CallPermit::~CallPermit() {
  --caller_->quota->calls_in_progress;
  if (wait_number_ > 0) --caller_->quota->waits_in_progress;
}

absl::Status CallPermit::CheckCounts() const {
  const Limits& limits = caller_->quota->limits;
  if (wait_number_ > limits.waits) {
    return PastLimit(*caller_,
                     fmt::format("has its limit of {} watches and waits; end one", limits.waits));
  }
  if (call_number_ <= limits.calls) return absl::OkStatus();
  return PastLimit(*caller_,
                   fmt::format("has its limit of {} calls in progress; let one end", limits.calls));
}

const Rule* Authorizer::RuleFor(std::string_view path) const {
  const size_t slash = path.rfind('/');
  if (slash == 0 || slash == path.npos) return nullptr;
  const auto rule = std::ranges::find_if(rules_, [&](const Rule& one) {
    return one.method == path.substr(slash + 1) && one.service == path.substr(1, slash - 1);
  });
  return rule == rules_.end() ? nullptr : &*rule;
}

void Authorizer::Offer(std::string_view path) {
  const Rule* rule = RuleFor(path);
  if (rule != nullptr && rule->roles != kAnyCaller) served_.Add(rule->roles);
}

std::shared_ptr<ClientQuota> Authorizer::QuotaOf(const Caller& caller) {
  // A quota is kept after its connections close, until its buckets have refilled. Otherwise a
  // caller could reset its rate limits by reconnecting.
  std::erase_if(quotas_, [](const auto& entry) {
    ClientQuota& quota = *entry.second;
    return entry.second.use_count() == 1 && quota.calls.IsFull() && quota.frames.IsFull() &&
           quota.messages.IsFull();
  });
  const std::string key = caller.QuotaKey();
  if (key.empty()) return std::make_shared<ClientQuota>(caller.role());
  std::shared_ptr<ClientQuota>& quota = quotas_[key];
  if (!quota) quota = std::make_shared<ClientQuota>(caller.role());
  return quota;
}

int Authorizer::CountConnections(const ClientQuota& quota) {
  const auto is_its = [&](const auto& entry) { return entry.second.caller->quota.get() == &quota; };
  if (std::ranges::count_if(connections_, is_its) >= quota.limits.connections) {
    std::erase_if(connections_, [&](const auto& entry) {
      return is_its(entry) && InodeOf(entry.first) != entry.second.inode;
    });
  }
  return static_cast<int>(std::ranges::count_if(connections_, is_its));
}

void Authorizer::SetLocalRoles(LocalRoles local) {
  const std::lock_guard changing(local_mutex_);
  local_ = std::move(local);
  const std::lock_guard lock(mutex_);
  for (const auto& [fd, connection] : connections_) {
    // A copy, since gRPC may close the descriptor at any time.
    const UniqueFd socket(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (InodeOf(socket.get()) == connection.inode &&
        connection.caller->IsOutdated(socket.get(), local_, served_)) {
      shutdown(socket.get(), SHUT_RDWR);
    }
  }
}

absl::StatusOr<tls::Meter> Authorizer::Connect(const Peer& peer, int fd) {
  const std::lock_guard reading(local_mutex_);
  const auto caller = std::make_shared<Caller>(peer, fd, local_, served_);
  if (!caller->has_role()) {
    return absl::PermissionDeniedError(caller->Describe() + " is in no group that has a role");
  }
  const std::lock_guard lock(mutex_);
  caller->quota = QuotaOf(*caller);
  const int limit = caller->quota->limits.connections;
  const int count = CountConnections(*caller->quota);
  if (count >= limit + kSurplusConnections) {
    return absl::ResourceExhaustedError(
        fmt::format("it is past its limit of {} connections", limit));
  }
  connections_[fd] = {caller, fd, InodeOf(fd), count >= limit};
  return MeterFor(*caller);
}

// gRPC names a connection that was handed to it "fd:N". Each call holds its transport, which holds
// the descriptor, so N is not closed and given to another caller while the call lasts.
Authorizer::Connection Authorizer::Find(const std::string& peer) {
  absl::string_view number = peer;
  int fd = -1;
  if (!absl::ConsumePrefix(&number, "fd:") || !absl::SimpleAtoi(number, &fd)) return {};
  const std::lock_guard lock(mutex_);
  const auto found = connections_.find(fd);
  if (found == connections_.end()) return {};
  Connection connection = found->second;
  const ClientQuota& quota = *connection.caller->quota;
  if (connection.surplus && CountConnections(quota) <= quota.limits.connections) {
    connection.surplus = false;
    connections_[fd] = connection;
  }
  return connection;
}

absl::Status Authorizer::CheckRole(const Caller& caller, std::string_view path,
                                   const Rule* rule) const {
  if (rule != nullptr && rule->roles.Has(caller.role()) && served_.Has(caller.role())) {
    return absl::OkStatus();
  }
  const bool changes = rule != nullptr && rule->kind == CallKind::kChange;
  const std::string who = caller.Describe();
  std::string refusal = fmt::format("{} may not call {}; ", who, path.substr(path.rfind('/') + 1));
  if (rule == nullptr) {
    refusal += "it has no rule, and so nobody may";
  } else if (!caller.certified() && !served_.Has(Role::kNode)) {
    if (changes && caller.role() == Role::kViewer) refusal = who + " may not change the fabric; ";
    const std::lock_guard lock(local_mutex_);
    refusal += caller.HowToBeAdmin(local_);
  } else {
    std::vector<std::string_view> allowed;
    for (const std::string_view name : tls::kRoleNames) {
      const Role role = *tls::RoleNamed(name);
      if (rule->roles.Has(role) && served_.Has(role)) allowed.push_back(name);
    }
    refusal += fmt::format("that takes the role {}", fmt::join(allowed, " or "));
  }
  if (caller.quota->log_limiter.ShouldLog(refusal)) {
    if (changes) {
      LogEntry(Severity::kWarning, messages::kChangeDenied, refusal, {{"CALLER", who}});
    } else {
      Log(Severity::kWarning, refusal);
    }
  }
  return absl::PermissionDeniedError(refusal);
}

absl::StatusOr<std::unique_ptr<CallPermit>> Authorizer::Admit(const std::string& peer,
                                                              std::string_view path,
                                                              const Rule* rule,
                                                              size_t request_bytes,
                                                              Clock::duration& delay) {
  const Connection connection = Find(peer);
  if (!connection.caller) return absl::PermissionDeniedError("the caller is unknown");
  const Caller& caller = *connection.caller;
  const Limits& limits = caller.quota->limits;
  RETURN_IF_ERROR(CheckRole(caller, path, rule));
  if (connection.surplus) {
    return PastLimit(caller,
                     fmt::format("has its limit of {} connections; close one", limits.connections));
  }
  if (request_bytes > limits.message_bytes) {
    return PastLimit(caller, fmt::format("is past its limit of {} bytes in a message; send less",
                                         limits.message_bytes));
  }
  auto permit = std::make_unique<CallPermit>(connection.caller, rule->kind == CallKind::kWait);
  RETURN_IF_ERROR(permit->CheckCounts());
  if (caller.role() == Role::kNode && !path.starts_with(kBuiltInPrefix)) {
    delay = caller.quota->calls.Take(1);
  } else if (!caller.quota->calls.TryTake()) {
    return PastLimit(caller, fmt::format("is past its limit of {} calls a second; call less often",
                                         limits.calls_per_second));
  }
  return permit;
}

std::shared_ptr<void> Authorizer::CountRefusal(const std::string& peer) {
  const Connection connection = Find(peer);
  if (!connection.caller) return nullptr;
  const std::shared_ptr<ClientQuota> quota = connection.caller->quota;
  std::unique_lock lock(mutex_);
  const bool too_many = ++refusals_[quota.get()] > quota->limits.calls &&
                        !std::exchange(connections_[connection.fd].ended, true);
  lock.unlock();
  if (too_many) {
    LogWarning("{} does not read its refusals, and loses a connection",
               connection.caller->Describe());
    shutdown(connection.fd, SHUT_RDWR);
  }
  return {nullptr, [this, quota](void*) {
            const std::lock_guard ending(mutex_);
            if (--refusals_[quota.get()] == 0) refusals_.erase(quota.get());
          }};
}

}  // namespace ualink::rpc
