// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <functional>

#include "integrations/kubernetes/controller/cluster.h"
#include "integrations/kubernetes/controller/memory.h"
#include "integrations/kubernetes/controller/vpods.h"

namespace ualink::dra {

// Takes an admitted job from there: waits until its pods hold its size, has its vPod made, and
// marks each pod's accelerators ready. What cannot start in time gives back what it holds.
//
// A job is marked Assembled before any of its accelerators is Ready, and Failed only if it is not
// Assembled. Both are stored in its claim, so no controller ever gives back a job that runs.
class Runner {
 public:
  // With `has_tenants`, no pod may have accelerators outside a vPod, where no quota would bind it.
  Runner(Cluster& cluster, Racks& racks, const Vpods& vpods, bool has_tenants)
      : cluster_(cluster), racks_(racks), vpods_(vpods), has_tenants_(has_tenants) {}

  void Run(const Workload& workload);

 private:
  // Of a job that is not assembled, a pod that is not ready, or a claim whose pod is not bound.
  struct Wait {
    Clock::time_point since = Clock::now();
    Clock::time_point progressed = since;
    size_t allocated = 0;
    absl::Status refusal;
    Clock::time_point first_refused;
    Clock::time_point last_refused;

    // Runs `step`, unless that was refused a moment ago.
    absl::Status Try(const std::function<absl::Status()>& step);
  };

  void RunJob(const Job& job);
  bool Assemble(Rack& rack, const Job& job);
  void GiveBack(const Job& job);
  void RunWorker(Rack& rack, const Job& job, const Worker& worker);
  void RunJobless(const Worker& worker);
  absl::Status CheckJobless(const Rack* rack, const Worker& worker) const;
  void Conclude(const Rack* rack, const Job* job, const Worker& worker, const absl::Status& status);
  void Report(const Rack* rack, const Job* job, const Worker& worker, const absl::Status& status);

  Cluster& cluster_;
  Racks& racks_;
  const Vpods& vpods_;
  const bool has_tenants_;
  Memory<Wait> waits_;
};

}  // namespace ualink::dra
