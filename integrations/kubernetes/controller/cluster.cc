// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/cluster.h"

#include <algorithm>
#include <atomic>

namespace ualink::dra {
namespace {

constexpr size_t kMaxEventBytes = 1024;
constexpr int kWritesAtOnce = 8;
// The API server's limit for one claim.
constexpr size_t kMaxReservations = 256;

// `stored` has the times of the conditions that do not change.
Json StatusEntry(const Claim::Device& device, const DeviceStatus& status, const Json& stored) {
  Json entry = {{"driver", kDriver}, {"pool", device.pool}, {"device", device.name}};
  if (!status.data.empty()) entry["data"] = status.data;
  for (const auto& [type, condition] : status.conditions) {
    Json written = {{"type", type},
                    {"status", condition.holds ? "True" : "False"},
                    {"reason", condition.reason},
                    {"message", condition.message},
                    {"lastTransitionTime", Timestamp()}};
    for (const Json& before : At(stored, {"conditions"})) {
      if (before["type"] != type || before["status"] != written["status"]) continue;
      written["lastTransitionTime"] = before["lastTransitionTime"];
    }
    entry["conditions"].push_back(std::move(written));
  }
  return entry;
}

// Nothing if the claim has these already. Other drivers' entries stay.
std::optional<Json> StatusChange(const Claim& claim, const std::vector<DeviceStatus>& statuses) {
  if (std::ranges::equal(claim.devices, statuses, {}, &Claim::Device::status)) return std::nullopt;
  Json entries;
  std::map<std::string, Json> stored;
  for (const Json& entry : claim.all_device_statuses) {
    if (entry["driver"] == kDriver) {
      stored[TextAt(entry, {"device"})] = entry;
    } else {
      entries.push_back(entry);
    }
  }
  for (size_t i = 0; i < statuses.size(); ++i) {
    entries.push_back(StatusEntry(claim.devices[i], statuses[i], stored[claim.devices[i].name]));
  }
  return Json{{"devices", std::move(entries)}};
}

Json Reservations(const std::vector<const Pod*>& pods) {
  Json list;
  for (const Pod* pod : pods) {
    if (list.size() == kMaxReservations) break;
    list.push_back({{"resource", "pods"}, {"name", pod->name}, {"uid", pod->uid}});
  }
  return list;
}

// A term can have only one name.
Json NodeSelector(const std::vector<std::string>& nodes) {
  Json selector;
  for (const std::string& node : nodes) {
    selector["nodeSelectorTerms"].emplace_back()["matchFields"][0] = {
        {"key", "metadata.name"}, {"operator", "In"}, {"values", Json::array({node})}};
  }
  return selector;
}

}  // namespace

Cluster::Cluster(const ApiServer& server, const Wakeup& changed)
    : api_(server),
      claims_(server, fmt::format("{}/resourceclaims?", kResourceApi), changed),
      pods_(server, "/api/v1/pods?", changed),
      slices_(server, SliceCollection(), changed) {
  for (int i = 0; i < kWritesAtOnce; ++i) writers_.emplace_back(server);
}

std::optional<Cluster::Snapshot> Cluster::Read() const {
  auto claims = claims_.Snapshot();
  auto pods = pods_.Snapshot();
  auto slices = slices_.Snapshot();
  if (!claims || !pods || !slices) return std::nullopt;
  return Snapshot{*std::move(claims), *std::move(pods), *std::move(slices)};
}

bool Cluster::Succeeded(const absl::Status& status) {
  // After a lost race the watch brings the newer version.
  if (!absl::IsAborted(status) && !absl::IsNotFound(status)) log_.Note(status);
  return status.ok();
}

void Cluster::SetOffers(const Slice& slice, const std::vector<Offer>& offers) {
  if (offers == slice.offers) return;
  Json patch = {{"metadata", slice.Precondition()}};
  patch["spec"]["pool"]["generation"] = slice.generation + 1;
  Json& devices = patch["spec"]["devices"];
  for (const Offer& offer : offers) devices.push_back(offer.ToDevice());
  const auto written =
      api_.Patch(fmt::format("{}/resourceslices/{}", kResourceApi, slice.name), patch);
  if (Succeeded(written.status())) slices_.Assume(*written);
}

absl::Status Cluster::Send(ApiClient& api, const Claim& claim, Json status) {
  const auto written = api.Patch(claim.Path() + "/status", {{"metadata", claim.Precondition()},
                                                            {"status", std::move(status)}});
  if (written.ok()) claims_.Assume(*written);
  return written.status();
}

bool Cluster::PatchStatus(const Claim& claim, Json status) {
  return Succeeded(Send(api_, claim, std::move(status)));
}

bool Cluster::Allocate(const Claim& claim, const Claim::Device& vpod,
                       const std::vector<std::string>& nodes, const std::vector<const Pod*>& pods) {
  Json status;
  Json& allocation = status["allocation"];
  Json& result = allocation["devices"]["results"][0];
  result = {
      {"request", vpod.request}, {"driver", kDriver}, {"pool", vpod.pool}, {"device", vpod.name}};
  // An API server without binding conditions drops these three fields.
  allocation["allocationTimestamp"] = Timestamp();
  if (!vpod.status.Holds(kAssembled)) {
    result["bindingConditions"][0] = kAssembled;
    result["bindingFailureConditions"][0] = kFailed;
  }
  allocation["nodeSelector"] = NodeSelector(nodes);
  status["devices"][0] = StatusEntry(vpod, vpod.status, {});
  status["reservedFor"] = Reservations(pods);
  return PatchStatus(claim, std::move(status));
}

void Cluster::ReserveOnlyFor(const Claim& claim, const std::vector<const Pod*>& pods) {
  PatchStatus(claim, {{"reservedFor", Reservations(pods)}});
}

void Cluster::Deallocate(const Claim& claim) {
  PatchStatus(claim, {{"allocation", nullptr}, {"reservedFor", nullptr}, {"devices", nullptr}});
}

bool Cluster::SetStatus(const Claim& claim, const std::vector<DeviceStatus>& statuses) {
  std::optional<Json> change = StatusChange(claim, statuses);
  return !change || PatchStatus(claim, *std::move(change));
}

void Cluster::QueueStatus(const Claim& claim, const std::vector<DeviceStatus>& statuses) {
  if (auto change = StatusChange(claim, statuses)) queued_.push_back({&claim, *std::move(change)});
}

void Cluster::Flush() {
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> threads;
  for (ApiClient& api : writers_) {
    if (threads.size() == queued_.size()) break;
    threads.emplace_back([&] {
      for (size_t i = next++; i < queued_.size(); i = next++) {
        queued_[i].outcome = Send(api, *queued_[i].claim, std::move(queued_[i].status));
      }
    });
  }
  threads.clear();
  for (const StatusWrite& write : std::exchange(queued_, {})) Succeeded(write.outcome);
}

void Cluster::Evict(const Pod& pod) {
  if (pod.deleting) return;
  Json eviction = {{"apiVersion", "policy/v1"}, {"kind", "Eviction"}};
  eviction["metadata"]["name"] = pod.name;
  eviction["deleteOptions"]["preconditions"] = pod.Precondition();
  const std::string path =
      fmt::format("/api/v1/namespaces/{}/pods/{}/eviction", pod.name_space, pod.name);
  if (Succeeded(api_.Create(path, eviction).status())) LogInfo("evicted pod {}", pod.FullName());
}

void Cluster::PostEvent(const Claim& claim, const char* reason, std::string_view message) {
  LogInfo("claim {}: {}: {}", claim.FullName(), reason, message);
  Json event = {{"type", "Warning"},
                {"reason", reason},
                {"message", message.substr(0, kMaxEventBytes)},
                {"count", 1},
                {"firstTimestamp", Timestamp()},
                {"lastTimestamp", Timestamp()}};
  event["metadata"]["generateName"] = claim.name + '-';
  event["source"]["component"] = "ualdra";
  event["involvedObject"] = {{"apiVersion", "resource.k8s.io/v1"},
                             {"kind", "ResourceClaim"},
                             {"namespace", claim.name_space},
                             {"name", claim.name},
                             {"uid", claim.uid}};
  Succeeded(
      api_.Create(fmt::format("/api/v1/namespaces/{}/events", claim.name_space), event).status());
}

}  // namespace ualink::dra
