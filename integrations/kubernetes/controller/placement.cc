// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/placement.h"

#include <algorithm>
#include <numeric>

#include "common/domain/refusal.h"

namespace ualink::dra {
namespace {

// Finds the nodes on which the manager refuses a vPod, with one free accelerator standing for each.
// One dry run clears any number of nodes; a refused set is halved.
class NodeProbe {
 public:
  NodeProbe(Rack& rack, const fabric::CreateVpodRequest& request)
      : rack_(rack), request_(request) {}

  absl::Status Run(std::span<const uint32_t> ids) {
    if (ids.empty()) return absl::OkStatus();
    request_.mutable_accelerators()->Assign(ids.begin(), ids.end());
    const absl::Status status = rack_.DryRun(request_).status();
    // The manager checks this last, so it has found nothing else.
    const bool splits = ReasonOf(status) == Reason::kSplitsNode;
    whole_nodes |= splits;
    if (splits || status.ok()) return absl::OkStatus();
    if (!absl::IsFailedPrecondition(status)) return status;
    if (ids.size() == 1) {
      refused.insert(ids.front());
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(Run(ids.first(ids.size() / 2)));
    return Run(ids.subspan(ids.size() / 2));
  }

  std::set<uint32_t> refused;
  bool whole_nodes = false;

 private:
  Rack& rack_;
  fabric::CreateVpodRequest request_;
};

std::optional<uint32_t> FindFree(const Rack& rack, const NodeRoom& node) {
  for (const uint32_t id : node.free) {
    const fabric::Accelerator* accelerator = rack.FindAccelerator(id);
    if (accelerator && accelerator->state() == fabric::ACCELERATOR_STATE_FREE) return id;
  }
  return std::nullopt;
}

size_t Sum(const std::vector<size_t>& demands) {
  return std::reduce(demands.begin(), demands.end());
}

}  // namespace

std::map<std::string, RackRoom> FindRoom(const Objects<Slice>& slices, const Workload& workload) {
  std::map<std::string, RackRoom> racks;
  for (const auto& slice : slices) {
    if (slice->offers.empty()) continue;
    NodeRoom node{.name = slice->node, .offered = slice->offers.size()};
    for (const Offer& offer : slice->offers) {
      node.least_bandwidth_percent =
          std::min(node.least_bandwidth_percent, offer.bandwidth_percent);
      if (!workload.allocated.contains({slice->node, DeviceName(offer.id)})) {
        node.free.push_back(offer.id);
      }
    }
    racks[slice->offers.front().rack].push_back(std::move(node));
  }
  return racks;
}

size_t CountFree(const RackRoom& room) {
  size_t free = 0;
  for (const NodeRoom& node : room) free += node.free.size();
  return free;
}

std::vector<size_t> DemandsOf(const Job& job) {
  std::vector<size_t> pods;
  for (const Worker& worker : job.workers) {
    if (worker.requested > 0 && !worker.pod->deleting) pods.push_back(worker.requested);
  }
  std::ranges::sort(pods, std::greater());
  const size_t largest = pods.empty() ? 1 : pods.front();
  if (job.spec->size == 0) return {largest};
  std::vector<size_t> demands;
  for (size_t sum = 0; sum < job.spec->size; sum += demands.back()) {
    demands.push_back(demands.size() < pods.size() ? pods[demands.size()]
                                                   : std::min(largest, job.spec->size - sum));
  }
  std::ranges::sort(demands, std::greater());
  return demands;
}

absl::Status CheckRoom(const RackRoom& room, const std::vector<size_t>& demands) {
  std::multiset<size_t> gaps;
  for (const NodeRoom& node : room) gaps.insert(node.free.size());
  for (const size_t demand : demands) {
    const auto tightest = gaps.lower_bound(demand);
    if (tightest == gaps.end()) {
      return absl::UnavailableError(fmt::format(
          "the job needs {}, up to {} on a node, and {} free", Counted(Sum(demands), "accelerator"),
          demands.front(), CountFree(room) == 1 ? "1 is" : fmt::format("{} are", CountFree(room))));
    }
    gaps.insert(*tightest - demand);
    gaps.erase(tightest);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> FindNodes(Rack& rack, RackRoom room,
                                                   const fabric::CreateVpodRequest& request,
                                                   const std::vector<size_t>& demands) {
  fabric::CreateVpodRequest whole_job = request;
  whole_job.set_size(static_cast<uint32_t>(Sum(demands)));
  ASSIGN_OR_RETURN(const fabric::Vpod best, rack.DryRun(whole_job));
  RETURN_IF_ERROR(CheckBandwidth(best));

  std::vector<uint32_t> samples;
  for (const NodeRoom& node : room) {
    if (const auto id = FindFree(rack, node)) samples.push_back(*id);
  }
  NodeProbe probe(rack, request);
  RETURN_IF_ERROR(probe.Run(samples));
  if (probe.whole_nodes) {
    std::erase_if(room, [&](const NodeRoom& node) {
      return node.offered != demands.front() || node.offered != demands.back();
    });
    if (room.empty()) {
      return absl::FailedPreconditionError(
          "the manager gives out whole nodes; let each pod ask for all of a node's accelerators");
    }
  }
  std::erase_if(room, [&](const NodeRoom& node) {
    if (node.least_bandwidth_percent < request.bandwidth_floor().numerator()) return true;
    if (const auto id = FindFree(rack, node)) return probe.refused.contains(*id);
    // It is full, and may have room for a later pod.
    const fabric::Node* known = rack.FindNode(node.name);
    return known == nullptr || known->tenant() != request.tenant();
  });
  if (const absl::Status status = CheckRoom(room, demands); !status.ok()) {
    return absl::FailedPreconditionError(fmt::format("{} on the nodes that it may use", status));
  }
  std::vector<std::string> names;
  for (const NodeRoom& node : room) names.push_back(node.name);
  return names;
}

}  // namespace ualink::dra
