// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/workload.h"

#include <algorithm>

namespace ualink::dra {

bool Worker::IsReady() const {
  return std::ranges::all_of(DevicesOf({this, 1}), [](const Claim::Device* device) {
    return device->status.Holds(kReady);
  });
}

bool Worker::IsUnplaced() const {
  return pod->node.empty() && !pod->deleting && held.empty() && (requested > 0 || !has_all_claims);
}

std::vector<const Claim::Device*> DevicesOf(std::span<const Worker> workers) {
  std::vector<const Claim::Device*> devices;
  for (const Worker& worker : workers) {
    for (const Claim* claim : worker.held) {
      for (const Claim::Device& device : claim->devices) devices.push_back(&device);
    }
  }
  return devices;
}

Workload GatherWorkload(Objects<Claim> claims, Objects<Pod> pods,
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
  for (const auto& pod : pods) {
    if (pod->phase == "Succeeded" || pod->phase == "Failed") continue;
    Worker worker{pod.get()};
    Job* job = nullptr;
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
      worker.requested += claim->accelerators_requested;
      if (claim->devices.empty()) continue;
      if (claim->reserved_for.empty()) worker.unused.push_back(claim);
      if (claim->reserved_for.contains(pod->uid) && counted.insert(claim).second) {
        worker.held.push_back(claim);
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
    } else if (worker.has_all_claims && !worker.held.empty()) {
      workload.jobless.push_back(std::move(worker));
    }
  }
  return workload;
}

}  // namespace ualink::dra
