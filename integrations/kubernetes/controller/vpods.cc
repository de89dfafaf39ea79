// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/vpods.h"

#include <algorithm>

#include "common/domain/id_list.h"

namespace ualink::dra {
namespace {

constexpr char kClusterLabel[] = "kubernetes/cluster";
// After `ualctl adopt` without a backup, a vPod has this in place of its labels.
constexpr char kLostLabel[] = "ualink/labels-lost";

absl::Status Unconfirmed(const fabric::Vpod& vpod) {
  if (vpod.pending().empty()) {
    return absl::UnavailableError("the devices have not confirmed the vpod yet");
  }
  return absl::UnavailableError(
      fmt::format("the vpod waits for {}: {}", vpod.pending(0).name(), vpod.pending(0).detail()));
}

}  // namespace

std::optional<Located> Locate(const Rack& rack, const Claim::Device& device) {
  const std::optional<uint32_t> id = AcceleratorIdOf(device.name);
  const fabric::Accelerator* accelerator = id ? rack.FindAccelerator(*id) : nullptr;
  const fabric::Node* node = rack.FindNode(device.pool);
  if (!accelerator || !node || accelerator->node() != node->name()) return std::nullopt;
  return Located{*accelerator, *node};
}

absl::Status CheckBandwidth(const fabric::Vpod& vpod) {
  const fabric::Fraction& has = vpod.bandwidth();
  const fabric::Fraction& floor = vpod.bandwidth_floor();
  if (vpod.health() == fabric::VPOD_HEALTH_PARTITIONED) {
    return absl::FailedPreconditionError("the vpod is cut: " + vpod.detail());
  }
  if (has.numerator() * floor.denominator() >= floor.numerator() * has.denominator()) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      fmt::format("the vpod has {}/{} of its bandwidth, and its floor is {}/{}", has.numerator(),
                  has.denominator(), floor.numerator(), floor.denominator()));
}

std::string Vpods::Prefix() const { return fmt::format("k8s-{:.8}-", cluster_); }

std::string Vpods::NameFor(const Job& job) const { return Prefix() + job.claim->uid; }

fabric::CreateVpodRequest Vpods::RequestFor(const Job& job) const {
  fabric::CreateVpodRequest request;
  request.set_name(NameFor(job));
  request.set_tenant(job.tenant);
  request.set_encrypted(job.spec->encrypted);
  request.mutable_bandwidth_floor()->set_numerator(job.spec->floor_percent);
  request.mutable_bandwidth_floor()->set_denominator(100);
  auto& labels = *request.mutable_labels();
  labels[kClusterLabel] = cluster_;
  labels["kubernetes/namespace"] = job.claim->name_space;
  labels["kubernetes/claim"] = job.claim->name;
  return request;
}

bool Vpods::IsOurs(const fabric::Vpod& vpod) const {
  const auto cluster = vpod.labels().find(kClusterLabel);
  return vpod.name().starts_with(Prefix()) &&
         (cluster == vpod.labels().end() ? vpod.labels().contains(kLostLabel)
                                         : cluster->second == cluster_);
}

bool Vpods::IsForeign(const Rack& rack, const fabric::Accelerator& accelerator) const {
  const fabric::Vpod* vpod = rack.FindVpod(accelerator.vpod());
  return vpod != nullptr && !IsOurs(*vpod);
}

absl::Status Vpods::Join(Rack& rack, const Job& job, std::span<const Worker> workers) const {
  RETURN_IF_ERROR(rack.contact());
  const fabric::Vpod* vpod = rack.FindVpod(job.vpod());
  if (vpod != nullptr && !IsOurs(*vpod)) {
    return absl::FailedPreconditionError(
        fmt::format("vpod {} lacks this cluster's label; delete it, or give it {}={}", vpod->name(),
                    kClusterLabel, cluster_));
  }
  if (vpod != nullptr && vpod->state() == fabric::VPOD_STATE_DELETING) return Unconfirmed(*vpod);

  std::vector<uint32_t> missing;
  bool confirmed = true;
  for (const Claim::Device* device : DevicesOf(workers)) {
    const std::optional<Located> located = Locate(rack, *device);
    if (!located) {
      return absl::FailedPreconditionError(fmt::format("{} of {} is not in the job's rack, {}",
                                                       device->name, device->pool, rack.name()));
    }
    const fabric::Accelerator& accelerator = located->accelerator;
    if (vpod != nullptr && std::ranges::binary_search(vpod->accelerators(), accelerator.id())) {
      confirmed &= accelerator.state() == fabric::ACCELERATOR_STATE_ACTIVE &&
                   accelerator.vpod() == vpod->name();
    } else if (accelerator.state() == fabric::ACCELERATOR_STATE_LEAVING ||
               (!accelerator.vpod().empty() && !IsForeign(rack, accelerator))) {
      return absl::UnavailableError(
          fmt::format("accelerator {} has yet to leave its last vpod", accelerator.id()));
    } else {
      missing.push_back(accelerator.id());
    }
  }
  if (missing.empty()) return confirmed ? absl::OkStatus() : Unconfirmed(*vpod);

  if (vpod != nullptr) {
    RETURN_IF_ERROR(rack.Add(*vpod, missing));
  } else {
    fabric::CreateVpodRequest request = RequestFor(job);
    request.mutable_accelerators()->Add(missing.begin(), missing.end());
    RETURN_IF_ERROR(rack.Create(request));
  }
  LogInfo("claim {}: vpod {} of rack {} gains {}", job.claim->FullName(), job.vpod(), rack.name(),
          FormatIdList(missing));
  return Unconfirmed(*rack.FindVpod(job.vpod()));
}

void Vpods::Release(Rack& rack, const Workload& workload) {
  auto allocated = workload.granted;
  for (const Job& job : workload.jobs) {
    if (!job.admitted() || job.status().Holds(kFailed)) continue;
    for (const Claim::Device* device : DevicesOf(job.workers)) {
      if (const auto id = AcceleratorIdOf(device->name))
        allocated[{job.rack(), job.vpod()}].insert(*id);
    }
  }
  absl::Status failure;
  for (const auto& [name, vpod] : rack.vpods()) {
    if (!rack.contact().ok()) return;
    if (!IsOurs(vpod) || vpod.state() == fabric::VPOD_STATE_DELETING) continue;
    std::vector<uint32_t> leavers;
    std::ranges::set_difference(vpod.accelerators(), allocated[{rack.name(), name}],
                                std::back_inserter(leavers));
    const bool is_over = std::ssize(leavers) == vpod.accelerators_size();
    if (leavers.empty() && !is_over) continue;
    const absl::Status status = is_over ? rack.Delete(vpod) : rack.Remove(vpod, leavers);
    if (status.ok()) {
      LogInfo("vpod {} of rack {} {} {}", name, rack.name(), is_over ? "is deleted, with" : "loses",
              FormatIdList(leavers));
    }
    failure.Update(status);
  }
  log_.Note(failure);
}

}  // namespace ualink::dra
