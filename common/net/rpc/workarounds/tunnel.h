// SPDX-License-Identifier: Apache-2.0
#pragma once

// TLS outside gRPC: OpenSSL has the TCP socket, and gRPC one end of a socket pair. See README.md.

#include <poll.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/time/clock.h"
#include "common/base/unique_fd.h"
#include "common/net/tls/credentials.h"

namespace ualink::tls {

using Clock = std::chrono::steady_clock;

// How soon a change to the files takes effect on a connection that is open.
inline constexpr std::chrono::seconds kRecheckPeriod{2};

// Sees what the peer sends, before it is passed on. Gives how long to read no more, or the reason
// to end the connection.
using Meter = std::function<absl::StatusOr<Clock::duration>(std::string_view)>;

// One connection with mutual TLS, for one thread. An error is a phrase about the peer, and
// UNAUTHENTICATED unless the peer has merely gone away.
class Tunnel {
 public:
  // `socket` does not block. With `server` this end is the client. `protocol` is for ALPN.
  // Every wait ends when `stop` has an event.
  Tunnel(Credentials& credentials, UniqueFd socket, std::optional<ExpectedServer> server,
         std::string_view protocol, pollfd stop);
  Tunnel(const Tunnel&) = delete;

  absl::Status Handshake(Clock::time_point deadline);
  const Identity& peer() const { return verified_.identity; }

  // Copies both ways, until either side ends or the peer's certificate is no longer good. An agent
  // also ends it once its own is renewed, so that the manager gets to see the new one.
  absl::Status Relay(int local, const Meter& meter);

  // To close a socket with unread data resets it, and the peer may then miss the alert.
  void AwaitHangUp();

 private:
  struct Flows;

  static SSL_CTX& SharedContext();
  int VerifyPeer(X509_STORE_CTX& presented);
  absl::Status Recheck();
  absl::Status RecheckBothEnds();
  Identity Holder() const;
  // After a call of OpenSSL's that made no progress: adds what it waits for, or gives its failure.
  absl::Status Stalled(int result, short& events);
  absl::Status Failure();
  absl::Status MoveIn(Flows& flows, const Meter& meter);
  absl::Status MoveOut(Flows& flows);
  // False at the deadline, or when stopped.
  bool Await(short events, Clock::time_point deadline);

  Credentials& credentials_;
  const UniqueFd socket_;
  const std::optional<ExpectedServer> server_;
  const std::string protocols_;
  const pollfd stop_;
  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  std::shared_ptr<const Trust> verified_with_;
  const absl::Time began_ = absl::Now();
  Certificate shown_;
  Chain peer_chain_;
  VerifyResult verified_;
};

}  // namespace ualink::tls
