// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <string>

#include "common/base/stop_signal.h"
#include "integrations/kubernetes/api/client.h"

namespace ualink::dra {

struct NodeOptions {
  std::string name;
  std::filesystem::path kubelet_directory = "/var/lib/kubelet";
  std::filesystem::path cdi_directory = "/var/run/cdi";
};

// The node role: registers with the kubelet, prepares its claims, and keeps the node's
// ResourceSlice in being, which the controller fills. It needs no access to a fabric manager.
absl::Status RunNode(const ApiServer& server, const NodeOptions& options, const StopSignal& stop);

}  // namespace ualink::dra
