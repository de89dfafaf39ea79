// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>
#include <future>
#include <list>
#include <map>
#include <thread>

#include "common/base/wakeup.h"
#include "common/net/rpc/client_quota.h"
#include "common/net/rpc/listener.h"
#include "common/net/rpc/workarounds/tunnel.h"

namespace ualink::rpc {

// The other end of an accepted connection.
struct Peer {
  std::string host;  // empty on a Unix socket
  int port = 0;
  std::optional<tls::Identity> certified;
};

// Accepts a listener's connections, and runs a TLS tunnel for each on a thread of its own.
class Acceptor {
 public:
  // Gets each connection in plain text, on a socket that does not block, and must not wait. Calls
  // come one at a time. The meter may be empty; an error says why the connection is not taken.
  using Serve = std::function<absl::StatusOr<tls::Meter>(const Peer&, UniqueFd)>;

  // Without `credentials`, and on a Unix socket, there is no TLS. `protocol` is for ALPN.
  Acceptor(Listener listener, std::shared_ptr<tls::Credentials> credentials, std::string protocol,
           Serve serve);
  // Ends the TLS connections, once they have passed on what was written to them.
  ~Acceptor();

  // After this `serve` is not called again.
  void StopAccepting();
  const Listener& listener() const { return listener_; }

 private:
  // One address that connections come from.
  struct Source;

  void AcceptUntilStopped();
  void Accept(int socket);
  void Reap();
  // Gives the handshake's number, or nothing if its source has too many.
  std::optional<uint64_t> BeginHandshake(int socket, const std::shared_ptr<Source>& source);
  void EndHandshake(uint64_t number, Source& source);
  void Secure(UniqueFd socket, uint64_t number, Peer peer, const std::shared_ptr<Source>& source);
  absl::StatusOr<tls::Meter> HandOver(const Peer& peer, UniqueFd fd);
  void LogFailure(Source& source, const Peer& peer, const absl::Status& problem) const;

  const Listener listener_;
  const std::shared_ptr<tls::Credentials> credentials_;
  const std::string protocol_;
  std::mutex serve_mutex_;
  Serve serve_;
  const Wakeup stop_accepting_;
  const Wakeup stop_tunnels_;
  std::mutex handshakes_mutex_;
  // The oldest first, each with its socket.
  std::map<uint64_t, std::pair<int, std::shared_ptr<Source>>> handshakes_;
  uint64_t last_handshake_ = 0;
  // Only the accepting thread uses these two.
  std::map<std::string, std::shared_ptr<Source>> sources_;
  std::list<std::future<void>> tunnels_;
  std::thread thread_;
};

}  // namespace ualink::rpc
