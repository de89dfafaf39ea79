// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/node/preparer.h"

#include <algorithm>

#include "common/base/pause.h"
#include "common/base/replace_file.h"
#include "common/base/status_macros.h"
#include "common/base/text.h"
#include "common/domain/id_list.h"

namespace ualink::dra {
namespace {

// The kubelet allows a call 45 seconds. After a failure it may not try again for a minute, so the
// call waits for as long as it can and still deliver its reason.
constexpr std::chrono::seconds kLongestWait{40};
constexpr std::chrono::seconds kTimeToAnswer{2};

// A pod that has only the vPod's claim, such as a launcher, has nothing to wait for.
absl::Status CheckReady(const Claim& claim) {
  if (claim.is_vpod()) return absl::OkStatus();
  if (claim.devices.empty()) {
    return absl::UnavailableError("it has no accelerator of its own; admin access gives none");
  }
  for (const Claim::Device& device : claim.devices) {
    if (device.status.Holds(kReady)) continue;
    const auto said = device.status.conditions.find(kReady);
    if (said != device.status.conditions.end()) return absl::UnavailableError(said->second.message);
    return absl::UnavailableError(
        "its vpod is not ready; describe the job's claim, and check that ualdra's controller runs");
  }
  return absl::OkStatus();
}

absl::StatusOr<Claim> AwaitReady(ApiClient& api, const kubelet::ClaimsRequest::Claim& named,
                                 Clock::time_point deadline, const std::stop_token& stop) {
  const std::string collection =
      fmt::format("{}/namespaces/{}/resourceclaims?fieldSelector=metadata.name%3D{}", kResourceApi,
                  named.namespace_(), named.name());
  const absl::Status gone = absl::NotFoundError("it has been deleted");
  absl::StatusOr<Claim> outcome;
  const auto keep_waiting = [&](const Json& object, bool deleted) {
    Claim claim(object);
    const absl::Status status = deleted || claim.uid != named.uid() ? gone : CheckReady(claim);
    outcome = status.ok() ? absl::StatusOr<Claim>(std::move(claim)) : status;
    return absl::IsUnavailable(status);
  };
  do {
    outcome = gone;
    auto version = api.List(collection, [&](const Json& object) { keep_waiting(object, false); });
    const auto left = std::chrono::floor<std::chrono::seconds>(deadline - Clock::now());
    if (!version.ok()) {
      outcome = version.status();
    } else if (absl::IsUnavailable(outcome.status()) && left.count() > 0) {
      // If the watch is lost, the next list says why.
      api.Watch(collection, *version, left, keep_waiting).IgnoreError();
    }
  } while (absl::IsUnavailable(outcome.status()) && Clock::now() < deadline &&
           Pause(std::chrono::milliseconds(500), stop));
  return outcome;
}

}  // namespace

std::filesystem::path Preparer::CdiPath(const std::string& claim_uid) const {
  return cdi_directory_ / fmt::format("{}-claim-{}.json", kDriver, claim_uid);
}

absl::Status Preparer::WriteCdiFile(const Claim& claim) {
  std::vector<uint32_t> ids;
  for (const Claim::Device& device : claim.devices) {
    if (const auto id = AcceleratorIdOf(device.name)) ids.push_back(*id);
  }
  Json environment = Json::array({"UALINK_ACCELERATORS=" + FormatIdList(ids)});
  for (const auto& [variable, key] : {std::pair("UALINK_RACK", kRackKey),
                                      {"UALINK_VPOD", kVpodKey},
                                      {"UALINK_VPOD_ACCELERATORS", kMembersKey}}) {
    const std::string value = claim.devices.front().status.Data(key);
    if (!value.empty()) environment.push_back(fmt::format("{}={}", variable, value));
  }
  Json spec = {{"cdiVersion", "0.5.0"}, {"kind", fmt::format("{}/claim", kDriver)}};
  spec["devices"][0] = {{"name", claim.uid}, {"containerEdits", {{"env", environment}}}};
  const std::filesystem::path path = CdiPath(claim.uid);
  const std::error_code error = ReplaceFile(path, spec.dump(2), {.mode = 0644, .durable = false});
  if (!error) return absl::OkStatus();
  return absl::InternalError(
      fmt::format("cannot write {}: {}; check --cdi-dir", path.string(), error.message()));
}

absl::Status Preparer::Prepare(ApiClient& api, const kubelet::ClaimsRequest::Claim& named,
                               Clock::time_point deadline,
                               kubelet::PrepareResponse::Outcome& outcome) {
  ASSIGN_OR_RETURN(const Claim claim, AwaitReady(api, named, deadline, stop_));
  if (claim.is_vpod()) return absl::OkStatus();
  RETURN_IF_ERROR(WriteCdiFile(claim));
  for (const Claim::Device& device : claim.devices) {
    kubelet::PrepareResponse::Device& prepared = *outcome.add_devices();
    // A container names a request, and never one of its alternatives: "request/alternative".
    prepared.add_request_names(device.request.substr(0, device.request.find('/')));
    prepared.set_pool_name(device.pool);
    prepared.set_device_name(device.name);
    prepared.add_cdi_device_ids("ualink/accelerator=" + device.status.Data(kGuidKey));
    prepared.add_cdi_device_ids(fmt::format("{}/claim={}", kDriver, claim.uid));
  }
  return absl::OkStatus();
}

grpc::Status Preparer::NodePrepareResources(grpc::ServerContext* context,
                                            const kubelet::ClaimsRequest* request,
                                            kubelet::PrepareResponse* response) {
  const auto allowed = context->deadline() - std::chrono::system_clock::now() - kTimeToAnswer;
  const Clock::time_point deadline =
      Clock::now() + std::min<Clock::duration>(allowed, kLongestWait);
  ApiClient api(server_, stop_);
  for (const kubelet::ClaimsRequest::Claim& claim : request->claims()) {
    kubelet::PrepareResponse::Outcome& outcome = (*response->mutable_claims())[claim.uid()];
    const absl::Status status = Prepare(api, claim, deadline, outcome);
    if (!status.ok()) outcome.set_error(fmt::format("claim {}: {}", claim.name(), status));
  }
  return grpc::Status::OK;
}

grpc::Status Preparer::NodeUnprepareResources(grpc::ServerContext*,
                                              const kubelet::ClaimsRequest* request,
                                              kubelet::UnprepareResponse* response) {
  for (const kubelet::ClaimsRequest::Claim& claim : request->claims()) {
    kubelet::UnprepareResponse::Outcome& outcome = (*response->mutable_claims())[claim.uid()];
    std::error_code error;
    if (IsValidName(claim.uid())) std::filesystem::remove(CdiPath(claim.uid()), error);
    if (!error) continue;
    outcome.set_error(
        fmt::format("cannot remove {}: {}", CdiPath(claim.uid()).string(), error.message()));
  }
  return grpc::Status::OK;
}

}  // namespace ualink::dra
