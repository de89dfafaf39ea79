// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/admission.h"

#include <algorithm>

namespace ualink::dra {
namespace {

// A job that has gained no accelerator for this long no longer keeps others out of its rack.
constexpr std::chrono::seconds kStalledAfter{10};
// A job need not have all its pods: one that runs, such as a launcher, may make the others.
constexpr std::chrono::seconds kNextPodWithin{1};
// After a try that failed, a job waits 2 seconds, and twice as long after each further one.
constexpr int kMostDoublings = 9;

constexpr std::chrono::seconds kFirstEventAfter{2};
constexpr std::chrono::seconds kNewEventAfter{10};
// Kubernetes keeps an event for an hour.
constexpr std::chrono::minutes kSameEventAfter{30};

bool AwaitsScheduling(const Worker& worker) {
  return worker.has_all_claims && worker.pod->node.empty() && !worker.pod->deleting;
}

std::vector<const Pod*> UnplacedPods(const Job& job) {
  std::vector<const Pod*> pods;
  for (const Worker& worker : job.workers) {
    if (worker.IsUnplaced()) pods.push_back(worker.pod);
  }
  return pods;
}

bool HoldsAnything(const Worker& worker) {
  return !worker.allocated.empty() || !worker.unused.empty();
}

}  // namespace

void Admission::Run(const Workload& workload, const Objects<Slice>& slices) {
  histories_.BeginPass();
  busy_.clear();
  for (const Job& job : workload.jobs) Follow(job, histories_[job.claim->uid]);

  std::map<std::string, RackRoom> room = FindRoom(slices, workload);
  for (const Job& job : workload.jobs) {
    if (job.admitted() || job.claim->deleting) continue;
    History& history = histories_[job.claim->uid];
    if (!job.spec.ok()) {
      SayWhy(job, history, job.spec.status());
    } else if (WantsToEnter(job, history)) {
      SayWhy(job, history, Admit(job, history, room));
    }
  }
}

bool Admission::WantsToEnter(const Job& job, const History& history) {
  const Clock::time_point now = Clock::now();
  if (now < history.not_before || std::ranges::none_of(job.workers, AwaitsScheduling) ||
      std::ranges::any_of(job.workers, HoldsAnything)) {
    return false;
  }
  return UnplacedPods(job).size() >= DemandsOf(job).size() ||
         now - history.last_new_pod > kNextPodWithin;
}

void Admission::Follow(const Job& job, History& history) {
  if (job.workers.size() > std::exchange(history.pods, job.workers.size())) {
    history.last_new_pod = Clock::now();
  }
  if (!job.admitted()) {
    // It gave back what it held, or the scheduler found no node for its first pod, or the write
    // that was to admit it failed.
    if (history.trying.empty()) return;
    ++history.racks[std::exchange(history.trying, "")].failures;
    int failures = 0;
    for (const auto& [name, rack] : history.racks) failures += rack.failures;
    history.not_before =
        Clock::now() + std::chrono::seconds(1 << std::min(failures, kMostDoublings));
    return;
  }
  const size_t allocated = DevicesOf(job.workers).size();
  if (allocated > 0 && job.status().Holds(kAssembled)) {
    history.racks.clear();
    history.trying.clear();
  }
  if (allocated > std::exchange(history.allocated, allocated)) history.progressed = Clock::now();

  const auto rack = std::ranges::find(racks_, job.rack(), &Rack::name);
  if (rack != racks_.end() && !rack->FindVpod(job.vpod()) && !job.workers.empty() &&
      Clock::now() - history.progressed < kStalledAfter) {
    busy_.insert(job.rack());
  }
}

absl::Status Admission::Admit(const Job& job, History& history,
                              std::map<std::string, RackRoom>& room) {
  std::vector<Rack*> racks;
  for (Rack& rack : racks_) racks.push_back(&rack);
  // A job with a size takes the fullest rack, which leaves room for large ones. One without may
  // grow.
  std::ranges::stable_sort(racks, {}, [&](const Rack* rack) {
    const auto free = static_cast<int64_t>(CountFree(room[rack->name()]));
    return std::pair(history.racks[rack->name()].failures, job.spec->size > 0 ? free : -free);
  });
  std::vector<std::string> reasons;
  for (Rack* rack : racks) {
    const absl::Status status =
        AdmitTo(*rack, job, history.racks[rack->name()], room[rack->name()]);
    if (status.ok()) {
      history.trying = rack->name();
      history.progressed = history.said_at = Clock::now();
      history.said.clear();
      return status;
    }
    reasons.push_back(fmt::format("Rack {}: {}.", rack->name(), status));
  }
  std::ranges::sort(reasons);
  return absl::UnavailableError(fmt::format("{}", fmt::join(reasons, " ")));
}

absl::Status Admission::AdmitTo(Rack& rack, const Job& job, PerRack& tried, const RackRoom& room) {
  RETURN_IF_ERROR(rack.contact());
  const std::vector<size_t> demands = DemandsOf(job);
  RETURN_IF_ERROR(CheckRoom(room, demands));
  if (tried.refused_at_read == rack.reads()) return tried.refusal;
  if (busy_.contains(rack.name())) return absl::UnavailableError("another job is being placed");
  const auto nodes = FindNodes(rack, room, vpods_.RequestFor(job), demands);
  if (!nodes.ok()) {
    tried.refused_at_read = rack.reads();
    return tried.refusal = nodes.status();
  }

  const bool gang = job.spec->size > 0;
  Claim::Device vpod{job.claim->vpod_request, rack.name(), vpods_.NameFor(job)};
  vpod.status.conditions[kAssembled] =
      gang ? Condition{false, "Waiting", "the scheduler is placing its pods"}
           : Condition{true, "NoSize", "it has no size, so each pod joins as it comes"};
  // Even after a failure, since a write that timed out may have been made.
  busy_.insert(rack.name());
  if (cluster_.Allocate(*job.claim, vpod, *nodes,
                        gang ? UnplacedPods(job) : std::vector<const Pod*>())) {
    LogInfo("claim {}: admitted to {} of rack {}", job.claim->FullName(),
            Counted(nodes->size(), "node"), rack.name());
  }
  return absl::OkStatus();
}

void Admission::SayWhy(const Job& job, History& history, const absl::Status& why) {
  if (why.ok()) return;
  const std::string message(why.message());
  const Clock::duration interval = history.said.empty()      ? kFirstEventAfter
                                   : history.said != message ? kNewEventAfter
                                                             : kSameEventAfter;
  if (Clock::now() - history.said_at < interval) return;
  cluster_.PostEvent(*job.claim, job.spec.ok() ? "Waiting" : "InvalidClaim", message);
  history.said = message;
  history.said_at = Clock::now();
}

}  // namespace ualink::dra
