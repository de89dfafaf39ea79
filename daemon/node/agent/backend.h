// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "ualink/node/v1/node.pb.h"

namespace ualink {

class Instruments;

// A host's accelerators, behind whichever driver runs them. Called from several threads.
// Destroying a back end leaves the devices as they are.
class Backend {
 public:
  virtual ~Backend() = default;

  // As node.proto's Hello names them.
  virtual std::vector<std::string> Capabilities() const = 0;
  virtual std::map<std::string, std::string> Versions() const = 0;

  // What the devices hold now. The agent adds the LLDP neighbours.
  virtual absl::StatusOr<std::vector<node::v1::Accelerator>> Read() = 0;
  // Atomic, except that hardware which fails after its reset is left with no configuration.
  virtual absl::Status Configure(const node::v1::Configure& request) = 0;
  // Whether that can take seconds, so that different accelerators' should run side by side.
  virtual bool ConfiguresSlowly() const { return false; }

  // Null if it can measure nothing.
  virtual Instruments* instruments() { return nullptr; }
};

}  // namespace ualink
