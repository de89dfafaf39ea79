// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/controller/cluster.h"

#include <algorithm>

namespace ualink::dra {
namespace {

constexpr size_t kMaxEventBytes = 1024;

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
      slices_(server, SliceCollection(), changed) {}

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

bool Cluster::PatchStatus(const Claim& claim, Json status) {
  const auto written = api_.Patch(claim.Path() + "/status", {{"metadata", claim.Precondition()},
                                                             {"status", std::move(status)}});
  if (written.ok()) claims_.Assume(*written);
  return Succeeded(written.status());
}

bool Cluster::Allocate(const Claim& claim, const Claim::Device& vpod,
                       const std::vector<std::string>& nodes, bool gang) {
  Json status;
  Json& allocation = status["allocation"];
  Json& result = allocation["devices"]["results"][0];
  result = {
      {"request", vpod.request}, {"driver", kDriver}, {"pool", vpod.pool}, {"device", vpod.name}};
  // An API server without binding conditions drops these three fields.
  allocation["allocationTimestamp"] = Timestamp();
  if (gang) {
    result["bindingConditions"][0] = kAssembled;
    result["bindingFailureConditions"][0] = kFailed;
  }
  allocation["nodeSelector"] = NodeSelector(nodes);
  status["devices"][0] = StatusEntry(vpod, vpod.status, {});
  return PatchStatus(claim, std::move(status));
}

void Cluster::Deallocate(const Claim& claim) {
  PatchStatus(claim, {{"allocation", nullptr}, {"reservedFor", nullptr}, {"devices", nullptr}});
}

bool Cluster::SetStatus(const Claim& claim, const std::vector<DeviceStatus>& statuses) {
  if (std::ranges::equal(claim.devices, statuses, {}, &Claim::Device::status)) return true;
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
  return PatchStatus(claim, {{"devices", std::move(entries)}});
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
