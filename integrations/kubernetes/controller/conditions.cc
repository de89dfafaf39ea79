// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/conditions.h"

#include "common/domain/id_list.h"

namespace ualink::dra {
namespace {

Condition AcceleratorHealth(const fabric::Accelerator& accelerator) {
  if (!IsFit(accelerator)) return {false, "Unfit", accelerator.fitness_detail()};
  const bool whole = accelerator.working_links() == accelerator.links().total();
  return {
      whole, whole ? "Healthy" : "Degraded",
      fmt::format("{} of {} links work", accelerator.working_links(), accelerator.links().total())};
}

}  // namespace

Condition Readiness(const absl::Status& status) {
  if (status.ok()) return {true, "Ready", "a container may have it"};
  return {false, absl::IsFailedPrecondition(status) ? "Refused" : "Waiting",
          std::string(status.message())};
}

Condition VpodHealth(const Rack& rack, const std::string& name) {
  if (!rack.contact().ok()) {
    return {false, "Unknown", fmt::format("the manager of rack {} does not answer", rack.name())};
  }
  const fabric::Vpod* vpod = rack.FindVpod(name);
  if (vpod == nullptr) return {true, "Empty", "no accelerator has joined it"};
  if (vpod->health() == fabric::VPOD_HEALTH_HEALTHY) {
    return {true, "Healthy", "every pair of accelerators has all of its paths"};
  }
  const char* reason = vpod->health() == fabric::VPOD_HEALTH_PARTITIONED ? "Partitioned"
                       : vpod->health() == fabric::VPOD_HEALTH_UNKNOWN   ? "Unknown"
                       : CheckBandwidth(*vpod).ok()                      ? "Degraded"
                                                                         : "BelowFloor";
  return {false, reason,
          fmt::format("bandwidth {}/{}: {}", vpod->bandwidth().numerator(),
                      vpod->bandwidth().denominator(), vpod->detail())};
}

DeviceStatus AcceleratorStatus(const Rack* rack, const Job* job, const Claim::Device& device,
                               const absl::Status& readiness) {
  DeviceStatus status = device.status;
  status.conditions[kReady] = Readiness(readiness);
  const std::optional<Located> located = rack ? Locate(*rack, device) : std::nullopt;
  if (!located) return status;
  status.conditions[kHealthy] = AcceleratorHealth(located->accelerator);
  status.data[kGuidKey] = located->accelerator.guid();
  status.data[kRackKey] = rack->name();
  const fabric::Vpod* vpod = job && readiness.ok() ? rack->FindVpod(job->vpod()) : nullptr;
  // The members stay as the pod started, or each newcomer would cost a write for every pod.
  if (vpod == nullptr || status.Data(kVpodKey) == vpod->name()) return status;
  status.data[kVpodKey] = vpod->name();
  status.data[kMembersKey] =
      FormatIdList({vpod->accelerators().data(), static_cast<size_t>(vpod->accelerators_size())});
  return status;
}

}  // namespace ualink::dra
