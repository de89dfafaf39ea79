// SPDX-License-Identifier: Apache-2.0
//
// Connects the reduction engine to a Linux bridge.
#pragma once

#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "absl/status/status.h"
#include "common/base/wakeup.h"
#include "daemon/switch/reduction/engine.h"

namespace ualink::switchd {

// Runs an Engine on a thread of its own. The bridge's own interface joins each VLAN that has a
// grant, and has the engine's address there. So frames reach the engine only past the ports' locks,
// and answers leave by the same static entries as any frame. They arrive tagged, so the host's own
// stack takes none of them. Until there is a grant, nothing is written and no socket is open.
class EnginePort {
 public:
  EnginePort(std::string bridge, uint16_t position, uint16_t capacity);

  // On return, no frame is served under a grant that has ended. Thread-safe.
  void SetGrants(const Grants& grants);

 private:
  void Run(const std::stop_token& stop);
  std::unique_lock<std::mutex> Lock();
  void Attach();
  absl::Status TryToAttach();
  absl::Status OpenSocket(int bridge);
  // Returns false if none was waiting.
  bool ServeFrame();

  const std::string bridge_;
  Wakeup wake_;
  std::mutex turnstile_;
  std::mutex mutex_;  // Guards the rest.
  Engine engine_;
  Grants grants_;
  std::set<VlanId> joined_;
  UniqueFd socket_;
  int bound_to_ = 0;  // The bridge's index.
  absl::Status attached_;
  std::vector<std::byte> received_;
  std::vector<std::byte> answer_;
  std::jthread thread_;
};

}  // namespace ualink::switchd
