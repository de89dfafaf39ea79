// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/api/lease.h"

#include "common/base/pause.h"
#include "common/base/status_macros.h"
#include "integrations/kubernetes/api/failure_log.h"

namespace ualink::dra {
namespace {

constexpr char kLeaseName[] = "ualdra";

}  // namespace

Lease::Lease(const ApiServer& server, const std::string& name_space, std::string identity,
             std::chrono::seconds duration, const Wakeup& acquired)
    : collection_(fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases", name_space)),
      identity_(std::move(identity)),
      duration_(duration),
      acquired_(acquired),
      thread_([this, server](const std::stop_token& stop) { Run(server, stop); }) {}

void Lease::Run(const ApiServer& server, const std::stop_token& stop) {
  // A stop lets a renewal finish, so that the version to release is known.
  ApiClient api(server, {}, duration_ / 2);
  FailureLog log;
  do {
    const absl::Status status = AcquireOrRenew(api);
    if (!absl::IsAborted(status)) log.Note(status);
  } while (Pause(Clock::duration(duration_) / 8, stop));
  if (term() == 0) return;
  Json release;
  release["metadata"]["resourceVersion"] = seen_version_;
  release["spec"]["holderIdentity"] = "";
  log.Note(api.Patch(collection_ + '/' + kLeaseName, release).status());
}

absl::Status Lease::AcquireOrRenew(ApiClient& api) {
  const std::string path = collection_ + '/' + kLeaseName;
  const Clock::time_point began = Clock::now();
  absl::StatusOr<Json> lease = api.Get(path);
  if (absl::IsNotFound(lease.status())) {
    lease = api.Create(collection_, {{"metadata", {{"name", kLeaseName}}}});
  }
  RETURN_IF_ERROR(lease.status());
  const std::string version = TextAt(*lease, {"metadata", "resourceVersion"});
  if (std::exchange(seen_version_, version) != version) seen_since_ = Clock::now();
  const std::string holder = TextAt(*lease, {"spec", "holderIdentity"});
  if (!holder.empty() && holder != identity_) {
    const Json& seconds = At(*lease, {"spec", "leaseDurationSeconds"});
    if (seconds.is_number() && began - seen_since_ < std::chrono::seconds(seconds.get<int>())) {
      return absl::OkStatus();
    }
  }

  Json renewal;
  renewal["metadata"]["resourceVersion"] = version;
  renewal["spec"] = {{"holderIdentity", identity_},
                     {"leaseDurationSeconds", duration_.count()},
                     {"renewTime", Timestamp(/*micro=*/true)}};
  ASSIGN_OR_RETURN(const Json renewed, api.Patch(path, renewal));
  seen_version_ = TextAt(renewed, {"metadata", "resourceVersion"});
  const bool is_new = term() == 0;
  if (is_new) ++term_;
  held_until_ = began + Clock::duration(duration_) * 2 / 3;
  if (is_new) acquired_.Signal();
  return absl::OkStatus();
}

}  // namespace ualink::dra
