// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "common/net/rpc/manager_list.h"
#include "common/net/tls/transport.h"

namespace ualink::ctl {

// One rack's managers, and how to dial them.
struct Target {
  std::string context;  // empty unless a context names it
  std::vector<Address> managers;
  tls::Transport transport;
  // What is wrong with its context. Each call fails with this, so a command that makes none runs.
  absl::Status error;

  // The managers, as --server takes them.
  std::string server() const { return rpc::FormatAddressList(managers); }
  std::string name() const { return context.empty() ? server() : context; }
};

}  // namespace ualink::ctl
