// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/controller.h"

#include "integrations/kubernetes/api/lease.h"
#include "integrations/kubernetes/controller/admission.h"
#include "integrations/kubernetes/controller/offers.h"
#include "integrations/kubernetes/controller/runner.h"

namespace ualink::dra {
namespace {

// A burst of changes shares a pass, and timers get one even if nothing changes.
constexpr std::chrono::milliseconds kShortestPause{10};
constexpr std::chrono::milliseconds kLongestPause{500};

// Lasts for one term as the leader. It lists the cluster afresh, since an older view would take the
// last leader's newest vPods for orphans.
class Controller {
 public:
  Controller(const ApiServer& server, const Config& config, std::string cluster_id,
             const std::function<bool()>& leads, const Wakeup& changed)
      : config_(config),
        cluster_(server, changed),
        vpods_(std::move(cluster_id)),
        runner_(cluster_, racks_, vpods_, !config.tenants.empty()),
        admission_(cluster_, racks_, vpods_) {
    for (const RackConfig& rack : config.racks) racks_.emplace_back(rack, leads, changed);
  }

  void Pass() {
    for (Rack& rack : racks_) rack.Refresh();
    const std::optional<Cluster::Snapshot> now = cluster_.Read();
    if (!now) return;
    const Workload workload = GatherWorkload(now->claims, now->pods, now->slices, config_.tenants);
    log_.Note(PublishOffers(cluster_, now->slices, racks_, vpods_));
    for (Rack& rack : racks_) vpods_.Release(rack, workload);
    runner_.Run(workload);
    for (Rack& rack : racks_) rack.Refresh();
    admission_.Run(workload, now->slices);
  }

 private:
  const Config& config_;
  Cluster cluster_;
  Racks racks_;
  Vpods vpods_;
  Runner runner_;
  Admission admission_;
  FailureLog log_;
};

// Kubernetes has no ID of its own, and this namespace lasts as long as the cluster does.
absl::StatusOr<std::string> ReadClusterId(const ApiServer& server) {
  ASSIGN_OR_RETURN(const Json system, ApiClient(server).Get("/api/v1/namespaces/kube-system"));
  return Metadata(system).uid;
}

}  // namespace

absl::Status RunController(const ApiServer& server, const Config& config,
                           const std::string& identity, const StopSignal& stop) {
  ASSIGN_OR_RETURN(const std::string name_space, server.ReadFile("namespace"));
  ASSIGN_OR_RETURN(const std::string cluster_id, ReadClusterId(server));
  const Wakeup changed;
  const Lease lease(server, name_space, identity, config.lease_duration, changed);
  std::optional<Controller> controller;
  for (uint64_t term = 0; !stop.WaitFor(kShortestPause);) {
    changed.WaitFor(kLongestPause);
    changed.Clear();
    if (const uint64_t now = lease.term(); now != std::exchange(term, now)) {
      controller.reset();
      LogInfo("{} {}", identity, term != 0 ? "leads" : "has lost the lease, and stands by");
      const auto leads = [&lease, term] { return lease.term() == term; };
      if (term != 0) controller.emplace(server, config, cluster_id, leads, changed);
    }
    if (controller) controller->Pass();
  }
  return absl::OkStatus();
}

}  // namespace ualink::dra
