// SPDX-License-Identifier: Apache-2.0
#include "common/net/rpc/workarounds/tunnel.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "common/base/status_macros.h"
#include "common/base/text.h"

namespace ualink::tls {
namespace {

using namespace std::chrono_literals;

constexpr auto kHangUpTimeout = 2s;
// For a slow peer to take the last bytes, once our side has closed.
constexpr auto kFlushTimeout = 10s;
// For a peer that takes no byte at all.
constexpr unsigned kStallMilliseconds = 60'000;

int MillisecondsUntil(Clock::time_point time) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(time - Clock::now());
  return static_cast<int>(std::clamp<int64_t>(left.count(), 0, INT32_MAX));
}

bool IsLiteralAddress(const std::string& host) {
  in_addr ignored;
  return host.find(':') != std::string::npos || inet_pton(AF_INET, host.c_str(), &ignored) == 1;
}

const unsigned char* BytesOf(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

// One direction's bytes that have been read and not yet written.
struct Flow {
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> buffer;
  std::string_view unsent;
};

}  // namespace

struct Tunnel::Flows {
  int local;
  Flow in;
  Flow out;
  Clock::time_point paused_until;
  bool local_ended = false;
  // Of one turn.
  bool moved = false;
  bool paused = false;
  short remote_events = 0;
  short local_events = 0;
};

SSL_CTX& Tunnel::SharedContext() {
  static SSL_CTX* const shared = [] {
    SSL_CTX* context = SSL_CTX_new(TLS_method());
    SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(context, "ECDHE+AESGCM:ECDHE+CHACHA20");
    // A resumed session would show no certificate.
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_options(context,
                        SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_read_ahead(context, 1);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    const auto verify_peer = [](X509_STORE_CTX* presented, void*) {
      auto* ssl = X509_STORE_CTX_get_ex_data(presented, SSL_get_ex_data_X509_STORE_CTX_idx());
      return static_cast<Tunnel*>(SSL_get_app_data(static_cast<SSL*>(ssl)))->VerifyPeer(*presented);
    };
    SSL_CTX_set_cert_verify_callback(context, verify_peer, nullptr);
    const auto choose = [](SSL* ssl, const unsigned char** chosen, unsigned char* size,
                           const unsigned char* offered, unsigned offered_size, void*) {
      const std::string& own = static_cast<Tunnel*>(SSL_get_app_data(ssl))->protocols_;
      return SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, BytesOf(own),
                                   own.size(), offered, offered_size) == OPENSSL_NPN_NEGOTIATED
                 ? SSL_TLSEXT_ERR_OK
                 : SSL_TLSEXT_ERR_NOACK;
    };
    SSL_CTX_set_alpn_select_cb(context, choose, nullptr);
    return context;
  }();
  return *shared;
}

Tunnel::Tunnel(Credentials& credentials, UniqueFd socket, std::optional<ExpectedServer> server,
               std::string_view protocol, pollfd stop)
    : credentials_(credentials),
      socket_(std::move(socket)),
      server_(std::move(server)),
      protocols_(static_cast<char>(protocol.size()) + std::string(protocol)),
      stop_(stop),
      ssl_(SSL_new(&SharedContext()), SSL_free) {
  // OpenSSL writes with write(), which would raise it.
  sigset_t pipe;
  sigemptyset(&pipe);
  sigaddset(&pipe, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe, nullptr);
  const int on = 1;
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket_.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, &kStallMilliseconds,
             sizeof kStallMilliseconds);
  SSL_set_fd(ssl_.get(), socket_.get());
  SSL_set_app_data(ssl_.get(), this);
  if (!server_) {
    SSL_set_accept_state(ssl_.get());
    return;
  }
  SSL_set_connect_state(ssl_.get());
  SSL_set_alpn_protos(ssl_.get(), BytesOf(protocols_), protocols_.size());
  if (!IsLiteralAddress(server_->host)) SSL_set_tlsext_host_name(ssl_.get(), server_->host.c_str());
}

int Tunnel::VerifyPeer(X509_STORE_CTX& presented) {
  const STACK_OF(X509)* sent = X509_STORE_CTX_get0_untrusted(&presented);
  for (int i = 0; i < sk_X509_num(sent); ++i) {
    X509_up_ref(sk_X509_value(sent, i));
    peer_chain_.emplace_back(sk_X509_value(sent, i), X509_free);
  }
  if (peer_chain_.empty()) return 0;
  const bool good = Recheck().ok();
  X509_STORE_CTX_set_error(&presented, verified_.error);
  return good ? 1 : 0;
}

absl::Status Tunnel::Recheck() {
  const std::shared_ptr<const Trust> trust = credentials_.Current().trust;
  if (std::exchange(verified_with_, trust) != trust || absl::Now() >= verified_.until) {
    verified_ = server_ ? trust->OfServer(peer_chain_, *server_) : trust->OfClient(peer_chain_);
  }
  return verified_.ok() ? absl::OkStatus() : absl::UnauthenticatedError(verified_.problem);
}

// A server whose certificate has no role is known by where it was dialled.
Identity Tunnel::Holder() const {
  return server_ && peer().name.empty() ? Identity{server_->role, server_->host} : peer();
}

absl::Status Tunnel::RecheckBothEnds() {
  const Identity holder = Holder();
  if (absl::Status refusal = Recheck(); !refusal.ok()) {
    if (verified_.error != X509_V_ERR_CERT_HAS_EXPIRED) credentials_.peers().Forget(holder);
    return refusal;
  }
  credentials_.peers().Note({holder, verified_.until}, began_);
  const Role role = credentials_.identity().role;
  const bool renewed = (role == Role::kNode || role == Role::kSwitch) &&
                       X509_cmp(credentials_.Current().chain[0].get(), shown_.get()) != 0 &&
                       credentials_.CheckOwn().ok();
  return renewed ? absl::UnavailableError("this end has a new certificate") : absl::OkStatus();
}

absl::Status Tunnel::Failure() {
  const int reason = ERR_GET_REASON(ERR_peek_error());
  const std::string text = TakeError();
  if (!verified_.ok()) return absl::UnauthenticatedError(verified_.problem);
  if (reason >= SSL_AD_REASON_OFFSET && reason <= SSL_AD_REASON_OFFSET + UINT8_MAX) {
    const absl::Status own = credentials_.CheckOwn();
    if (!own.ok()) return absl::UnauthenticatedError(fmt::format("it refuses {}", own));
    const std::string& domain = credentials_.identity().domain;
    const int alert = reason - SSL_AD_REASON_OFFSET;
    const bool may_be_elsewhere = alert == SSL_AD_BAD_CERTIFICATE && !domain.empty();
    return absl::UnauthenticatedError(
        fmt::format("it refuses TLS with {} ({}){}; its log says more",
                    credentials_.files().certificate, SSL_alert_desc_string_long(alert),
                    may_be_elsewhere ? ", which is good only in domain " + Quoted(domain) : ""));
  }
  switch (reason) {
    case SSL_R_WRONG_VERSION_NUMBER:
    case SSL_R_HTTP_REQUEST:
    case SSL_R_PACKET_LENGTH_TOO_LONG:
      return absl::UnauthenticatedError(
          "it speaks plain text, and this end TLS; give it a certificate in place of --insecure");
    case SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE:
      return absl::UnauthenticatedError(
          "it shows no certificate; give it one from ualctl pki issue");
    default:
      return absl::UnauthenticatedError(
          fmt::format("TLS failed ({}); check that it has TLS 1.2 or later", text));
  }
}

absl::Status Tunnel::Stalled(int result, short& events) {
  switch (SSL_get_error(ssl_.get(), result)) {
    case SSL_ERROR_WANT_READ:
      events |= POLLIN;
      return absl::OkStatus();
    case SSL_ERROR_WANT_WRITE:
      events |= POLLOUT;
      return absl::OkStatus();
    case SSL_ERROR_SSL:
      return Failure();
    default:
      ERR_clear_error();
      return absl::UnavailableError(
          SSL_is_init_finished(ssl_.get()) ? "it hung up" : "it hung up before TLS was set up");
  }
}

bool Tunnel::Await(short events, Clock::time_point deadline) {
  std::array<pollfd, 2> fds = {stop_, pollfd{socket_.get(), events}};
  return Clock::now() < deadline &&
         TEMP_FAILURE_RETRY(poll(fds.data(), fds.size(), MillisecondsUntil(deadline))) > 0 &&
         fds[0].revents == 0;
}

absl::Status Tunnel::Handshake(Clock::time_point deadline) {
  const Credentials::State own = credentials_.Current();
  shown_ = own.chain[0];
  bool usable = SSL_use_certificate(ssl_.get(), own.chain[0].get()) == 1 &&
                SSL_use_PrivateKey(ssl_.get(), own.key.get()) == 1;
  for (size_t i = 1; i < own.chain.size(); ++i) {
    usable = usable && SSL_add1_chain_cert(ssl_.get(), own.chain[i].get()) == 1;
  }
  if (!usable) {
    return absl::UnauthenticatedError(fmt::format("cannot use {} ({}); issue a new certificate",
                                                  credentials_.files().certificate, TakeError()));
  }
  for (int result = 0; (result = SSL_do_handshake(ssl_.get())) != 1;) {
    short events = 0;
    RETURN_IF_ERROR(Stalled(result, events));
    if (!Await(events, deadline)) return absl::UnavailableError("no answer to the TLS handshake");
  }
  if (peer_chain_.empty()) return absl::UnauthenticatedError("it shows no certificate");
  credentials_.peers().Note({Holder(), verified_.until}, began_);
  return absl::OkStatus();
}

void Tunnel::AwaitHangUp() {
  shutdown(socket_.get(), SHUT_WR);
  Await(POLLRDHUP, Clock::now() + kHangUpTimeout);
}

absl::Status Tunnel::MoveIn(Flows& flows, const Meter& meter) {
  Flow& in = flows.in;
  flows.paused = in.unsent.empty() && Clock::now() < flows.paused_until;
  if (flows.paused) return absl::OkStatus();
  if (in.unsent.empty()) {
    const int got = SSL_read(ssl_.get(), in.buffer.data(), static_cast<int>(in.buffer.size()));
    if (got <= 0) return Stalled(got, flows.remote_events);
    // A list may have come since the last check, as when a manager has just read its store.
    if (!credentials_.IsInForce(*verified_with_)) RETURN_IF_ERROR(RecheckBothEnds());
    in.unsent = {in.buffer.data(), static_cast<size_t>(got)};
    if (meter) {
      ASSIGN_OR_RETURN(const Clock::duration pause, meter(in.unsent));
      flows.paused_until = Clock::now() + pause;
    }
  }
  const ssize_t sent = send(flows.local, in.unsent.data(), in.unsent.size(), MSG_NOSIGNAL);
  if (sent < 0 && errno == EAGAIN) {
    flows.local_events |= POLLOUT;
  } else {
    // If our side has closed, what it wrote before that is still to be passed on.
    in.unsent.remove_prefix(sent < 0 ? in.unsent.size() : sent);
    flows.moved = true;
  }
  return absl::OkStatus();
}

absl::Status Tunnel::MoveOut(Flows& flows) {
  Flow& out = flows.out;
  if (out.unsent.empty()) {
    const ssize_t got = recv(flows.local, out.buffer.data(), out.buffer.size(), 0);
    if (got <= 0) {
      flows.local_ended = got == 0 || errno != EAGAIN;
      flows.local_events |= POLLIN;
      return absl::OkStatus();
    }
    out.unsent = {out.buffer.data(), static_cast<size_t>(got)};
  }
  const int sent = SSL_write(ssl_.get(), out.unsent.data(), static_cast<int>(out.unsent.size()));
  if (sent <= 0) return Stalled(sent, flows.remote_events);
  out.unsent.remove_prefix(sent);
  flows.moved = true;
  return absl::OkStatus();
}

absl::Status Tunnel::Relay(int local, const Meter& meter) {
  Flows flows{.local = local};
  Clock::time_point recheck_at = Clock::now() + kRecheckPeriod;
  std::optional<Clock::time_point> give_up_at;
  while (!flows.local_ended) {
    if (Clock::now() >= recheck_at) {
      RETURN_IF_ERROR(RecheckBothEnds());
      recheck_at = Clock::now() + kRecheckPeriod;
      if (give_up_at && Clock::now() >= *give_up_at) return absl::OkStatus();
    }
    flows.moved = false;
    flows.remote_events = flows.local_events = 0;
    RETURN_IF_ERROR(MoveIn(flows, meter));
    RETURN_IF_ERROR(MoveOut(flows));
    if (flows.moved || flows.local_ended) continue;

    // poll() reports a hang-up unasked, so a side that nothing waits for is left out.
    std::array<pollfd, 3> fds = {
        stop_, pollfd{flows.remote_events != 0 ? socket_.get() : -1, flows.remote_events},
        pollfd{give_up_at && flows.local_events == 0 ? -1 : local, flows.local_events}};
    poll(fds.data(), fds.size(),
         MillisecondsUntil(flows.paused ? std::min(recheck_at, flows.paused_until) : recheck_at));
    if (fds[0].revents != 0 && (fds[2].revents & POLLIN) == 0) return absl::OkStatus();
    if ((fds[2].revents & POLLHUP) != 0 && !give_up_at) give_up_at = Clock::now() + kFlushTimeout;
  }
  SSL_shutdown(ssl_.get());
  ERR_clear_error();
  return absl::OkStatus();
}

}  // namespace ualink::tls
