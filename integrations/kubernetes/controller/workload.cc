// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/workload.h"

#include <algorithm>

namespace ualink::dra {
namespace {

// Remembers whose each claim for accelerators is: the job's of the oldest pod that names it.
class ClaimOwners {
 public:
  // The claim of the pod that is another job's, if there is one. `job` is null for no job.
  const Claim* Add(const std::vector<const Claim*>& claims, const Job* job) {
    const auto is_others = [&](const Claim* claim) {
      return jobs_.try_emplace(claim, job).first->second != job;
    };
    const auto found = std::ranges::find_if(claims, is_others);
    return found == claims.end() ? nullptr : *found;
  }

 private:
  std::map<const Claim*, const Job*> jobs_;
};

// Once some of a Job's pods have succeeded, those that it repeats could never reach its size.
void DropSizesOfRetries(const Objects<Pod>& pods, std::vector<Job>& jobs) {
  std::set<std::string> partly_done;
  for (const auto& pod : pods) {
    if (pod->phase == "Succeeded" && !pod->owner.empty()) partly_done.insert(pod->owner);
  }
  const auto is_retry = [&](const Worker& worker) {
    return partly_done.contains(worker.pod->owner);
  };
  for (Job& job : jobs) {
    if (job.spec.ok() && std::ranges::any_of(job.workers, is_retry)) job.spec->size = 0;
  }
}

}  // namespace

bool Worker::IsReady() const {
  return std::ranges::all_of(DevicesOf({this, 1}), [](const Claim::Device* device) {
    return device->status.Holds(kReady);
  });
}

bool Worker::IsUnplaced() const {
  return pod->node.empty() && !pod->deleting && allocated.empty() &&
         (requested > 0 || !has_all_claims);
}

std::vector<const Claim::Device*> DevicesOf(std::span<const Worker> workers) {
  std::vector<const Claim::Device*> devices;
  for (const Worker& worker : workers) {
    for (const Claim* claim : worker.allocated) {
      for (const Claim::Device& device : claim->devices) devices.push_back(&device);
    }
  }
  return devices;
}

Workload GatherWorkload(Objects<Claim> claims, Objects<Pod> pods, const Objects<Slice>& slices,
                        const std::map<std::string, std::string>& tenants) {
  const auto age = [](const auto& object) { return std::tie(object->created, object->name); };
  std::ranges::sort(claims, {}, age);
  std::ranges::sort(pods, {}, age);

  Workload workload;
  std::map<std::string, const Claim*> by_name;
  std::map<const Claim*, size_t> job_of;
  for (const auto& claim : claims) {
    by_name[claim->FullName()] = claim.get();
    for (const Claim::Device& device : claim->devices) {
      workload.allocated.emplace(device.pool, device.name);
    }
    if (!claim->is_vpod()) continue;
    const auto tenant = tenants.find(claim->name_space);
    job_of[claim.get()] = workload.jobs.size();
    workload.jobs.push_back(
        {claim.get(), ReadJobSpec(*claim), tenant == tenants.end() ? "" : tenant->second});
  }

  // Accelerators that several pods share go with the oldest, so they are never in two jobs.
  std::set<const Claim*> counted;
  ClaimOwners owners;
  size_t node_size = 1;
  for (const auto& slice : slices) node_size = std::max(node_size, slice->offers.size());
  for (const auto& pod : pods) {
    if (pod->phase == "Succeeded" || pod->phase == "Failed") continue;
    Worker worker{pod.get()};
    Job* job = nullptr;
    std::vector<const Claim*> own;
    for (const std::string& name : pod->claims) {
      const auto found = by_name.find(pod->name_space + '/' + name);
      worker.has_all_claims &= found != by_name.end();
      if (found == by_name.end()) continue;
      const Claim* claim = found->second;
      if (claim->is_vpod()) {
        Job& named = workload.jobs[job_of.at(claim)];
        if (job == nullptr) job = &named;
        if (job == &named || named.admitted()) continue;
        named.spec = absl::InvalidArgumentError(fmt::format(
            "pod {} also names the vpod of claim {}; give it one", pod->name, job->claim->name));
        continue;
      }
      if (claim->accelerators_requested > 0) own.push_back(claim);
      worker.requested += claim->wants_whole_node ? node_size : claim->accelerators_requested;
      if (claim->devices.empty()) continue;
      if (claim->reserved_for.empty()) worker.unused.push_back(claim);
      if (claim->reserved_for.contains(pod->uid) && counted.insert(claim).second) {
        worker.allocated.push_back(claim);
      }
    }
    if (const Claim* taken = worker.has_all_claims ? owners.Add(own, job) : nullptr) {
      if (!pod->node.empty()) workload.intruders.emplace_back(pod.get(), taken);
      if (job != nullptr && !job->admitted()) {
        job->spec = absl::InvalidArgumentError(fmt::format(
            "pod {} names claim {}, as a pod of another job does; give each its own, by a template",
            pod->name, taken->name));
      }
    }
    for (const Claim::Device* device : DevicesOf({&worker, 1})) {
      const std::string vpod = device->status.Data(kVpodKey);
      const std::optional<uint32_t> id = AcceleratorIdOf(device->name);
      // A claim that is not made from a template can pass to a pod of another job, or of none.
      const bool has_moved = job ? job->admitted() && job->vpod() != vpod : worker.has_all_claims;
      if (!id || vpod.empty() || has_moved) continue;
      workload.granted[{device->status.Data(kRackKey), vpod}].insert(*id);
    }
    if (job != nullptr) {
      job->workers.push_back(std::move(worker));
    } else if (worker.has_all_claims && !worker.allocated.empty()) {
      workload.jobless.push_back(std::move(worker));
    }
  }
  DropSizesOfRetries(pods, workload.jobs);
  return workload;
}

}  // namespace ualink::dra
