// SPDX-License-Identifier: Apache-2.0
#pragma once

// Whether a job fits a rack, and on which nodes the manager would take it.

#include "integrations/kubernetes/controller/vpods.h"

namespace ualink::dra {

struct NodeRoom {
  std::string name;            // in Kubernetes
  std::vector<uint32_t> free;  // offered, and not allocated
  size_t offered = 0;
  uint32_t least_bandwidth_percent = 100;
};
using RackRoom = std::vector<NodeRoom>;

// By the name of the rack.
std::map<std::string, RackRoom> FindRoom(const Objects<Slice>& slices, const Workload& workload);
size_t CountFree(const RackRoom& room);

// The accelerators of each pod that the job needs in order to start, most first. Pods that have yet
// to be created are taken to be like the largest.
std::vector<size_t> DemandsOf(const Job& job);
absl::Status CheckRoom(const RackRoom& room, const std::vector<size_t>& demands);

// Asks the manager, by dry runs. Its rules of tenants, quotas and encryption are thus never copied.
absl::StatusOr<std::vector<std::string>> FindNodes(Rack& rack, RackRoom room,
                                                   const fabric::CreateVpodRequest& request,
                                                   const std::vector<size_t>& demands);

}  // namespace ualink::dra
