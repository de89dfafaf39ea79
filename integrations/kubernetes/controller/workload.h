// SPDX-License-Identifier: Apache-2.0
#pragma once

// The cluster's pods and claims, sorted into jobs. It is derived anew for each pass, and points
// into that pass's snapshots.

#include <map>
#include <span>
#include <vector>

#include "integrations/kubernetes/api/mirror.h"
#include "integrations/kubernetes/controller/job_spec.h"

namespace ualink::dra {

// A pod that has not ended, with its claims for accelerators.
struct Worker {
  const Pod* pod;
  bool has_all_claims = true;           // false until its templates have been expanded
  size_t requested = 0;                 // accelerators, in the claims that exist so far
  std::vector<const Claim*> allocated;  // allocated, and reserved for this pod
  std::vector<const Claim*> unused;     // allocated, and reserved for no pod

  bool IsReady() const;
  // The scheduler has yet to find it accelerators.
  bool IsUnplaced() const;
};

std::vector<const Claim::Device*> DevicesOf(std::span<const Worker> workers);

// A claim for a vPod, and the pods that name it. The job is admitted once the controller has
// allocated that claim: its one device is then the vPod, in a pool that is the rack.
struct Job {
  const Claim* claim;
  absl::StatusOr<JobSpec> spec;
  std::string tenant;
  std::vector<Worker> workers;

  bool admitted() const { return !claim->devices.empty(); }
  // These need it to be admitted.
  const std::string& rack() const { return claim->devices.front().pool; }
  const std::string& vpod() const { return claim->devices.front().name; }
  const DeviceStatus& status() const { return claim->devices.front().status; }
};

struct Workload {
  std::vector<Job> jobs;        // oldest first
  std::vector<Worker> jobless;  // hold accelerators, and ask for no vPod
  // Pods that are placed, and name the accelerators of another job's pod; with that claim.
  std::vector<std::pair<const Pod*, const Claim*>> intruders;
  // Every accelerator that the scheduler counts as taken: the names of its pool and its device.
  std::set<std::pair<std::string, std::string>> allocated;
  // The accelerators that pods have been given, by the names of their rack and their vPod. They
  // keep it to their end, even if their job's claim is deleted first.
  std::map<std::pair<std::string, std::string>, std::set<uint32_t>> granted;
};

Workload GatherWorkload(Objects<Claim> claims, Objects<Pod> pods, const Objects<Slice>& slices,
                        const std::map<std::string, std::string>& tenants);

}  // namespace ualink::dra
