// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <chrono>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "common/net/lldp/lldp.h"
#include "daemon/node/agent/agent_part.h"
#include "daemon/node/agent/backend.h"
#include "daemon/node/agent/config.h"

namespace ualink {

using AgentParts = std::vector<std::unique_ptr<AgentPart>>;

// Follows the back end's accelerators and keeps a session with the manager: reports them, and hands
// the back end what the manager wants. Every method but Run may be called from any thread.
class Agent {
 public:
  // `credentials` get the manager's revocation lists.
  explicit Agent(NodeConfig config, std::shared_ptr<tls::Credentials> credentials = nullptr)
      : config_(std::move(config)), credentials_(std::move(credentials)) {}

  // The event loop, which alone reads the devices. A second thread dials the manager that leads.
  // Returns after Stop.
  void Run(Backend& backend, const AgentParts& parts);
  void Stop();

  void OnDevicesChanged();
  void OnLldp(const LldpState& state);

  // Whether the loop reads the devices and serves every part in this time.
  bool Responds(std::chrono::milliseconds timeout);
  std::string StatusLine();

  // Tells this and every later session that the host is going down, or that it is not after all.
  // True if that was written to a manager's socket in this time.
  bool AnnounceShutdown(bool shutting_down, std::chrono::milliseconds timeout);

 private:
  class Session;

  // The result of one scan of the devices.
  struct State {
    absl::Status readable;
    std::string chassis_id;
    std::map<std::string, std::string> versions;
    std::vector<node::v1::Accelerator> accelerators;
  };

  node::v1::Hello HelloOf(const State& state, const Backend& backend) const;
  // Says whether they have changed.
  bool ReadVersions(const Backend& backend);
  void KeepSession(Backend& backend, const AgentParts& parts);
  // False if Stop came first.
  bool WaitFor(std::chrono::milliseconds timeout, const std::function<bool()>& done);
  void Change(const std::function<void()>& change);

  const NodeConfig config_;
  const std::shared_ptr<tls::Credentials> credentials_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<LldpState> lldp_;
  std::map<std::string, std::string> versions_;
  // Scans are numbered. A thread that needs fresh state increments scan_requested_, and waits until
  // one of the other two reaches that number.
  uint64_t scan_requested_ = 1;
  uint64_t scan_published_ = 0;
  uint64_t scan_finished_ = 0;
  std::shared_ptr<const State> state_;  // Replaced only when it differs.
  std::string session_status_ = "has not yet joined a manager";
  bool shutting_down_ = false;
  bool shutdown_told_ = false;  // to the current session
  bool stopping_ = false;
  std::function<void()> cancel_session_;
};

}  // namespace ualink
