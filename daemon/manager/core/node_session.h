// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>

#include "common/domain/devices.h"

namespace ualink {

// Sends messages to one node's agent. Called on the manager's thread, so no method may wait.
class NodeSession {
 public:
  virtual ~NodeSession() = default;

  virtual void Welcome(Term term) = 0;
  virtual void Configure(const std::string& guid, const AcceleratorConfig& config) = 0;
  // PEM. Only a session that has TLS has any use for them.
  virtual void SendRevocations(const std::string& /*lists*/) {}
  // The manager hears no more of this session. The agent is to dial again, unless it has.
  virtual void Close() = 0;
};

}  // namespace ualink
