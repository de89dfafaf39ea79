// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "integrations/kubernetes/controller/cluster.h"
#include "integrations/kubernetes/controller/memory.h"
#include "integrations/kubernetes/controller/placement.h"

namespace ualink::dra {

// Chooses each job's rack. The scheduler places one pod at a time and knows nothing of tenants:
// left alone it would start a job in a rack that cannot hold it, or on a node that the manager
// refuses, and do so again after each failure. So no device is published for vPods, and the job's
// pods wait until the controller allocates their shared claim, with a selector of the nodes that
// will work.
//
// The same write reserves the claim for the pods of a job with a size. The scheduler would do that
// for each pod at once, lose most of those races, and put the losers back for seconds. A second
// write of ours would race too, so such a job enters only once its pods have been created.
class Admission {
 public:
  Admission(Cluster& cluster, Racks& racks, const Vpods& vpods)
      : cluster_(cluster), racks_(racks), vpods_(vpods) {}

  void Run(const Workload& workload, const Objects<Slice>& slices);

 private:
  struct PerRack {
    int failures = 0;
    // The manager is asked again only once the rack has been read again.
    uint64_t refused_at_read = 0;
    absl::Status refusal;
  };
  struct History {
    std::map<std::string, PerRack> racks;
    std::string trying;  // the rack to which it is admitted, until it has started there
    size_t pods = 0;
    Clock::time_point last_new_pod;
    size_t allocated = 0;
    Clock::time_point progressed = Clock::now();
    Clock::time_point not_before;
    std::string said;
    Clock::time_point said_at = Clock::now();
  };

  void Follow(const Job& job, History& history);
  static bool WantsToEnter(const Job& job, const History& history);
  absl::Status Admit(const Job& job, History& history, std::map<std::string, RackRoom>& room);
  absl::Status AdmitTo(Rack& rack, const Job& job, PerRack& tried, const RackRoom& room);
  void SayWhy(const Job& job, History& history, const absl::Status& why);

  Cluster& cluster_;
  Racks& racks_;
  const Vpods& vpods_;
  Memory<History> histories_;
  // Racks in which a job's pods are being placed. Their room is not known until that is over.
  std::set<std::string> busy_;
};

}  // namespace ualink::dra
