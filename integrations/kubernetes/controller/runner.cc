// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/runner.h"

#include <algorithm>

#include "integrations/kubernetes/controller/conditions.h"

namespace ualink::dra {
namespace {

// A shorter wait is not written down: most are, and each write competes with the scheduler's.
constexpr std::chrono::seconds kReportAfter{2};
constexpr std::chrono::seconds kAskAgainAfter{1};
// A manager that has just started refuses nodes until they have dialled it.
constexpr std::chrono::seconds kLastingRefusal{10};

// The scheduler hands back a claim for whose pod it finds no node, but only if no other pod has it
// reserved. So the reservations made at admission end if it has placed nothing for this long.
constexpr std::chrono::seconds kFirstPodWithin{5};
// The scheduler allocates a pod's claims and then binds it. If it fails in between, the claims can
// stay allocated until it next tries the pod, which may be minutes later.
constexpr std::chrono::seconds kBoundWithin{5};

bool IsReserved(const Job& job, const Worker& worker) {
  return job.claim->reserved_for.contains(worker.pod->uid);
}

// Those made at admission, for pods that have yet to be placed.
size_t CountUnusedReservations(const Job& job) {
  return std::ranges::count_if(job.workers, [&](const Worker& worker) {
    return worker.IsUnplaced() && IsReserved(job, worker);
  });
}

std::vector<const Pod*> PlacedPods(const Job& job) {
  std::vector<const Pod*> pods;
  for (const Worker& worker : job.workers) {
    if (!worker.IsUnplaced() && IsReserved(job, worker)) pods.push_back(worker.pod);
  }
  return pods;
}

// Pods that come after all of a sized job's have ended must assemble anew.
bool IsOver(const Job& job) {
  const bool has_run = job.spec.ok() && job.spec->size > 0 && job.status().Holds(kAssembled);
  return job.claim->reserved_for.size() == CountUnusedReservations(job) &&
         (job.workers.empty() || has_run);
}

}  // namespace

absl::Status Runner::Wait::Try(const std::function<absl::Status()>& step) {
  if (!refusal.ok() && Clock::now() - last_refused < kAskAgainAfter) return refusal;
  const absl::Status status = step();
  last_refused = Clock::now();
  if (refusal.ok()) first_refused = last_refused;
  refusal = absl::IsFailedPrecondition(status) ? status : absl::OkStatus();
  return status;
}

void Runner::Run(const Workload& workload) {
  waits_.BeginPass();
  for (const Job& job : workload.jobs) RunJob(job);
  for (const Worker& worker : workload.jobless) RunJobless(worker);
  cluster_.Flush();
  for (const auto& [pod, claim] : workload.intruders) {
    if (pod->deleting) continue;
    cluster_.PostEvent(
        *claim, "Shared",
        fmt::format(
            "pod {} is evicted: these accelerators are another job's; give it a claim of its own",
            pod->name));
    cluster_.Evict(*pod);
  }
}

void Runner::RunJob(const Job& job) {
  if (!job.admitted() || job.status().Holds(kFailed)) return GiveBack(job);
  if (IsOver(job)) return cluster_.Deallocate(*job.claim);
  const auto rack = std::ranges::find(racks_, job.rack(), &Rack::name);
  if (rack == racks_.end() || !job.spec.ok() || job.workers.empty()) return;

  DeviceStatus status = job.status();
  if (!status.Holds(kAssembled)) {
    if (!Assemble(*rack, job)) return;
    status.conditions[kAssembled] = {true, "Assembled", "the devices have confirmed its vpod"};
  }
  status.conditions[kHealthy] = VpodHealth(*rack, job.vpod());
  if (!cluster_.SetStatus(*job.claim, {status}) && !job.status().Holds(kAssembled)) return;
  for (const Worker& worker : job.workers) {
    if (!worker.allocated.empty()) RunWorker(*rack, job, worker);
  }
}

bool Runner::Assemble(Rack& rack, const Job& job) {
  Wait& wait = waits_[job.claim->uid];
  const size_t allocated = DevicesOf(job.workers).size();
  if (std::exchange(wait.allocated, allocated) != allocated) wait.progressed = Clock::now();
  const absl::Status why = wait.Try([&] {
    if (allocated < job.spec->size) {
      return absl::UnavailableError(
          fmt::format("its pods hold {} of {}", allocated, Counted(job.spec->size, "accelerator")));
    }
    RETURN_IF_ERROR(vpods_.Join(rack, job, job.workers));
    return CheckBandwidth(*rack.FindVpod(job.vpod()));
  });
  if (why.ok()) return true;

  const Clock::time_point now = Clock::now();
  const bool is_late = now - wait.since > job.spec->time_limit;
  DeviceStatus status = job.status();
  status.conditions[kAssembled] = Readiness(why);
  if (is_late || (!wait.refusal.ok() && now - wait.first_refused > kLastingRefusal)) {
    const std::string message =
        fmt::format("{}: {}; it gives back what it holds, and will be placed again",
                    is_late ? fmt::format("after {} s", job.spec->time_limit.count())
                            : "the vpod cannot be had",
                    why);
    status.conditions[kFailed] = {true, is_late ? "TimeLimit" : "Refused", message};
    if (cluster_.SetStatus(*job.claim, {status}))
      cluster_.PostEvent(*job.claim, "GaveBack", message);
  } else if (allocated == 0 && now - wait.since > kFirstPodWithin &&
             CountUnusedReservations(job) > 0) {
    cluster_.ReserveOnlyFor(*job.claim, PlacedPods(job));
  } else if (now - wait.progressed > kReportAfter) {
    cluster_.SetStatus(*job.claim, {status});
    const absl::Status waits = absl::UnavailableError(fmt::format(
        "its job is not assembled; see kubectl describe resourceclaim {}", job.claim->name));
    for (const Worker& worker : job.workers) Report(&rack, &job, worker, waits);
  }
  return false;
}

// The shared claim goes first, so that no pod that replaces an evicted one is placed.
void Runner::GiveBack(const Job& job) {
  if (job.admitted()) {
    // A pod that awaits its binding conditions must see the failure, and withdraw by itself.
    const auto is_binding = [](const Pod* pod) { return pod->node.empty(); };
    if (std::ranges::none_of(PlacedPods(job), is_binding)) cluster_.Deallocate(*job.claim);
    return;
  }
  for (const Worker& worker : job.workers) {
    for (const Claim* claim : worker.unused) cluster_.Deallocate(*claim);
    const Pod& pod = *worker.pod;
    for (const Claim* claim : worker.allocated) {
      if (pod.node.empty() && claim->reserved_for.size() == 1 &&
          Clock::now() - waits_[claim->uid].since > kBoundWithin) {
        cluster_.Deallocate(*claim);
      }
    }
    if (pod.node.empty() || pod.phase != "Pending" || worker.requested == 0) continue;
    // One that was bound just as its claims were freed can neither start nor be scheduled again.
    if (!worker.allocated.empty() || Clock::now() - waits_[pod.uid].since > kBoundWithin)
      cluster_.Evict(pod);
  }
}

void Runner::RunWorker(Rack& rack, const Job& job, const Worker& worker) {
  const auto join = [&] { return vpods_.Join(rack, job, {&worker, 1}); };
  if (!worker.IsReady()) return Conclude(&rack, &job, worker, waits_[worker.pod->uid].Try(join));
  // Those that stay keep their traffic while the manager is away, and while others come and go.
  if (!rack.contact().ok()) return;
  const absl::Status status = join();
  const fabric::Vpod* vpod = rack.FindVpod(job.vpod());
  const bool stays = vpod != nullptr && vpod->state() != fabric::VPOD_STATE_DELETING &&
                     std::ranges::all_of(DevicesOf({&worker, 1}), [&](const Claim::Device* device) {
                       const std::optional<Located> located = Locate(rack, *device);
                       return located && located->accelerator.vpod() == vpod->name();
                     });
  const bool is_changing = stays && vpod->state() == fabric::VPOD_STATE_PENDING;
  Report(&rack, &job, worker, is_changing ? absl::OkStatus() : status);
}

absl::Status Runner::CheckJobless(const Rack* rack, const Worker& worker) const {
  for (const Claim::Device* device : DevicesOf({&worker, 1})) {
    const std::optional<Located> located = rack ? Locate(*rack, *device) : std::nullopt;
    if (!located) return absl::UnavailableError("no manager that answers has " + device->pool);
    RETURN_IF_ERROR(rack->contact());
    if (has_tenants_ || !located->node.tenant().empty()) {
      return absl::FailedPreconditionError(fmt::format(
          "where there are tenants, accelerators come only with a vpod; give the pod a claim of "
          "the class {}",
          kVpodClass));
    }
    if (located->accelerator.state() != fabric::ACCELERATOR_STATE_FREE) {
      return absl::UnavailableError(
          fmt::format("accelerator {} has yet to leave its last vpod", located->accelerator.id()));
    }
  }
  return absl::OkStatus();
}

void Runner::RunJobless(const Worker& worker) {
  const std::string& node = worker.allocated.front()->devices.front().pool;
  const auto home =
      std::ranges::find_if(racks_, [&](const Rack& rack) { return rack.FindNode(node); });
  const Rack* rack = home == racks_.end() ? nullptr : &*home;
  if (worker.IsReady() && (rack == nullptr || !rack->contact().ok())) return;
  Conclude(rack, nullptr, worker, CheckJobless(rack, worker));
}

// For a pod that waits on its own account, and not for its job.
void Runner::Conclude(const Rack* rack, const Job* job, const Worker& worker,
                      const absl::Status& status) {
  if (status.ok() || worker.IsReady()) return Report(rack, job, worker, status);
  Wait& wait = waits_[worker.pod->uid];
  const Clock::duration waited = Clock::now() - wait.since;
  if (waited > kReportAfter) Report(rack, job, worker, status);
  const std::chrono::seconds limit = job ? job->spec->time_limit : JobSpec().time_limit;
  if (waited <= limit || worker.pod->phase != "Pending" || worker.pod->deleting) return;
  cluster_.PostEvent(
      job ? *job->claim : *worker.allocated.front(), "GaveBack",
      fmt::format("pod {} is evicted after {} s: {}", worker.pod->name, limit.count(), status));
  cluster_.Evict(*worker.pod);
  wait = {};
}

void Runner::Report(const Rack* rack, const Job* job, const Worker& worker,
                    const absl::Status& status) {
  for (const Claim* claim : worker.allocated) {
    std::vector<DeviceStatus> statuses;
    for (const Claim::Device& device : claim->devices) {
      statuses.push_back(AcceleratorStatus(rack, job, device, status));
    }
    cluster_.QueueStatus(*claim, statuses);
  }
}

}  // namespace ualink::dra
