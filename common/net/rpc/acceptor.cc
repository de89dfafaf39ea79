// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/acceptor.h"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>

#include "absl/strings/strip.h"
#include "common/base/log.h"
#include "common/base/process.h"

namespace ualink::rpc {
namespace {

using namespace std::chrono_literals;

// Until its handshake is done, a peer is known only by its address.
constexpr size_t kMaxHandshakes = 1024;
constexpr int kMaxHandshakesOfSource = 128;
constexpr int kHandshakesPerSecond = 100;
constexpr auto kHandshakeTimeout = 30s;
constexpr auto kRememberSourceFor = 1min;
constexpr auto kPauseAfterFailedAccept = 100ms;
constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

Peer PeerAt(const sockaddr_storage& address, socklen_t size) {
  if (address.ss_family == AF_UNIX) return {};
  std::array<char, NI_MAXHOST> host{};
  getnameinfo(reinterpret_cast<const sockaddr*>(&address), size, host.data(), host.size(), nullptr,
              0, NI_NUMERICHOST);
  absl::string_view text = host.data();
  if (text.find('.') != text.npos) absl::ConsumePrefix(&text, "::ffff:");
  // The port is at the same place in an IPv6 address.
  return {std::string(text), ntohs(reinterpret_cast<const sockaddr_in*>(&address)->sin_port)};
}

}  // namespace

struct Acceptor::Source {
  int handshakes = 0;  // under the acceptor's mutex
  TokenBucket rate{kHandshakesPerSecond};
  LogRateLimiter log_limiter;
  Clock::time_point last_seen;
};

Acceptor::Acceptor(Listener listener, std::shared_ptr<tls::Credentials> credentials,
                   std::string protocol, Serve serve)
    : listener_(std::move(listener)),
      credentials_(listener_.address().is_unix() ? nullptr : std::move(credentials)),
      protocol_(std::move(protocol)),
      serve_(std::move(serve)),
      thread_(&Acceptor::AcceptUntilStopped, this) {
  RaiseDescriptorLimit();
}

Acceptor::~Acceptor() {
  StopAccepting();
  stop_tunnels_.Signal();
  tunnels_.clear();
}

void Acceptor::StopAccepting() {
  if (!thread_.joinable()) return;
  stop_accepting_.Signal();
  thread_.join();
  // Shut the sockets, or a caller would wait in the backlog for an answer that never comes.
  for (const UniqueFd& socket : listener_.sockets()) shutdown(socket.get(), SHUT_RDWR);
  const std::lock_guard lock(serve_mutex_);
  serve_ = nullptr;
}

void Acceptor::AcceptUntilStopped() {
  std::vector<pollfd> fds = {{.fd = stop_accepting_.fd(), .events = POLLIN}};
  for (const UniqueFd& socket : listener_.sockets()) fds.push_back({socket.get(), POLLIN});
  const int timeout = credentials_ ? static_cast<int>(tls::kRecheckPeriod / 1ms) : -1;
  for (Clock::time_point reap_at = Clock::now();;) {
    TEMP_FAILURE_RETRY(poll(fds.data(), fds.size(), timeout));
    if (fds[0].revents != 0) return;
    for (const pollfd& one : fds) {
      if (one.revents != 0) Accept(one.fd);
    }
    if (Clock::now() < reap_at) continue;
    reap_at = Clock::now() + 1s;
    Reap();
  }
}

void Acceptor::Reap() {
  // So that a change to the files is logged even while nobody calls.
  if (credentials_) credentials_->Current();
  std::erase_if(tunnels_, [](const std::future<void>& tunnel) {
    return tunnel.wait_for(0s) == std::future_status::ready;
  });
  std::erase_if(sources_, [long_ago = Clock::now() - kRememberSourceFor](const auto& entry) {
    return entry.second->last_seen < long_ago;
  });
}

void Acceptor::Accept(int socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  UniqueFd fd(accept4(socket, reinterpret_cast<sockaddr*>(&address), &size, kSocketFlags));
  if (!fd.valid()) {
    // Without a free descriptor the caller stays in the backlog, and poll() would spin.
    if (errno != EAGAIN && errno != ECONNABORTED) stop_accepting_.WaitFor(kPauseAfterFailedAccept);
    return;
  }
  const Peer peer = PeerAt(address, size);
  std::shared_ptr<Source>& source = sources_[peer.host];
  if (!source) source = std::make_shared<Source>();
  source->last_seen = Clock::now();
  if (!credentials_) {
    const int on = 1;
    if (!peer.host.empty()) setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    return LogFailure(*source, peer, HandOver(peer, std::move(fd)).status());
  }
  const std::optional<uint64_t> number = BeginHandshake(fd.get(), source);
  if (!number) {
    return LogFailure(*source, peer,
                      absl::ResourceExhaustedError("it has too many TLS handshakes in progress"));
  }
  try {
    tunnels_.push_back(std::async(std::launch::async, &Acceptor::Secure, this, std::move(fd),
                                  *number, peer, source));
  } catch (const std::system_error& no_thread) {
    EndHandshake(*number, *source);
    LogFailure(*source, peer, absl::ResourceExhaustedError(no_thread.what()));
  }
}

std::optional<uint64_t> Acceptor::BeginHandshake(int socket,
                                                 const std::shared_ptr<Source>& source) {
  const std::lock_guard lock(handshakes_mutex_);
  if (source->handshakes >= kMaxHandshakesOfSource) return std::nullopt;
  if (handshakes_.size() >= kMaxHandshakes) {
    // Evict a handshake of the address that has the most, so that a few silent peers cannot keep
    // all others out.
    const auto oldest = std::ranges::max_element(
        handshakes_, {}, [](const auto& entry) { return entry.second.second->handshakes; });
    shutdown(oldest->second.first, SHUT_RDWR);
    handshakes_.erase(oldest);
  }
  ++source->handshakes;
  handshakes_[++last_handshake_] = {socket, source};
  return last_handshake_;
}

void Acceptor::EndHandshake(uint64_t number, Source& source) {
  const std::lock_guard lock(handshakes_mutex_);
  handshakes_.erase(number);
  --source.handshakes;
}

void Acceptor::Secure(UniqueFd socket, uint64_t number, Peer peer,
                      const std::shared_ptr<Source>& source) {
  stop_tunnels_.WaitFor(std::chrono::ceil<std::chrono::milliseconds>(source->rate.Take(1)));
  tls::Tunnel tunnel(*credentials_, std::move(socket), std::nullopt, protocol_,
                     {stop_tunnels_.fd(), POLLIN});
  const absl::Status shaken = tunnel.Handshake(Clock::now() + kHandshakeTimeout);
  LogFailure(*source, peer, shaken);
  if (absl::IsUnauthenticated(shaken)) tunnel.AwaitHangUp();
  EndHandshake(number, *source);
  if (!shaken.ok()) return;
  std::array<int, 2> ends;
  if (socketpair(AF_UNIX, SOCK_STREAM | kSocketFlags, 0, ends.data()) != 0) {
    return LogFailure(*source, peer, absl::ResourceExhaustedError(std::strerror(errno)));
  }
  const UniqueFd local(ends[0]);
  peer.certified = tunnel.peer();
  const absl::StatusOr<tls::Meter> meter = HandOver(peer, UniqueFd(ends[1]));
  LogFailure(*source, peer, meter.ok() ? tunnel.Relay(local.get(), *meter) : meter.status());
}

absl::StatusOr<tls::Meter> Acceptor::HandOver(const Peer& peer, UniqueFd fd) {
  const std::lock_guard lock(serve_mutex_);
  if (!serve_) return absl::UnavailableError("stopping");
  return serve_(peer, std::move(fd));
}

void Acceptor::LogFailure(Source& source, const Peer& peer, const absl::Status& problem) const {
  if (problem.ok() || absl::IsUnavailable(problem)) return;
  const std::string text = fmt::format(
      "{}: {} {}{}: {}", listener_.address().text, peer.certified ? "hung up on" : "refused",
      peer.certified ? tls::Describe(*peer.certified) + " at " : "",
      peer.host.empty() ? "a local caller" : peer.host, problem);
  if (source.log_limiter.ShouldLog(text)) Log(Severity::kWarning, text);
}

}  // namespace ualink::rpc
