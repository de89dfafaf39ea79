// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <span>

#include "integrations/kubernetes/controller/rack.h"
#include "integrations/kubernetes/controller/workload.h"

namespace ualink::dra {

// An allocated device, in the rack that has it.
struct Located {
  const fabric::Accelerator& accelerator;
  const fabric::Node& node;
};
std::optional<Located> Locate(const Rack& rack, const Claim::Device& device);

// Refuses a vPod that is cut, or below its floor.
absl::Status CheckBandwidth(const fabric::Vpod& vpod);

// Keeps this cluster's vPods equal to what its jobs' pods hold. It stores nothing: a vPod's name
// and labels say whose it is, so a new controller carries on wherever the last one stopped.
class Vpods {
 public:
  // `cluster` is the same for all replicas, and differs from any other cluster's.
  explicit Vpods(std::string cluster) : cluster_(std::move(cluster)) {}

  std::string NameFor(const Job& job) const;
  // With no members yet.
  fabric::CreateVpodRequest RequestFor(const Job& job) const;
  // It is in a vPod that this cluster did not make.
  bool IsForeign(const Rack& rack, const fabric::Accelerator& accelerator) const;

  // Takes the next step to have the workers' accelerators in the job's vPod. OK once the devices
  // have confirmed them, and else as Rack's calls: a refusal, or what it waits for.
  absl::Status Join(Rack& rack, const Job& job, std::span<const Worker> workers) const;
  // Removes the members that no pod holds, and deletes the vPods that have no others.
  void Release(Rack& rack, const Workload& workload);

 private:
  std::string Prefix() const;
  bool IsOurs(const fabric::Vpod& vpod) const;

  const std::string cluster_;
  FailureLog log_;
};

}  // namespace ualink::dra
