// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <list>
#include <string>
#include <vector>

#include "integrations/kubernetes/api/mirror.h"
#include "integrations/kubernetes/api/objects.h"

namespace ualink::dra {

// All that the controller reads from and writes to Kubernetes. A write applies only to the version
// that was read. One that fails is logged and gives false, and a later pass decides again.
//
// Of a claim it writes only the status. The API server refuses any other change in JSON, even a new
// finalizer, if the claim's parameters were not submitted byte for byte as it would write them.
class Cluster {
 public:
  struct Snapshot {
    Objects<Claim> claims;
    Objects<Pod> pods;
    Objects<Slice> slices;
  };

  Cluster(const ApiServer& server, const Wakeup& changed);

  // Nothing until all has been listed.
  std::optional<Snapshot> Read() const;

  void SetOffers(const Slice& slice, const std::vector<Offer>& offers);
  // Allocates a claim for a vPod, whose pods may then run on `nodes` alone, and reserves it for
  // `pods`. Unless the vPod is assembled, a cluster that has binding conditions binds none until
  // it is.
  bool Allocate(const Claim& claim, const Claim::Device& vpod,
                const std::vector<std::string>& nodes, const std::vector<const Pod*>& pods);
  void ReserveOnlyFor(const Claim& claim, const std::vector<const Pod*>& pods);
  void Deallocate(const Claim& claim);
  // Takes one for each of the claim's devices, and writes only if they differ.
  bool SetStatus(const Claim& claim, const std::vector<DeviceStatus>& statuses);
  // The same, but written by Flush. A job's last pod would otherwise wait for a write for each of
  // the others.
  void QueueStatus(const Claim& claim, const std::vector<DeviceStatus>& statuses);
  void Flush();
  void Evict(const Pod& pod);
  // For `kubectl describe`.
  void PostEvent(const Claim& claim, const char* reason, std::string_view message);

 private:
  struct StatusWrite {
    const Claim* claim;
    Json status;
    absl::Status outcome;
  };

  absl::Status Send(ApiClient& api, const Claim& claim, Json status);
  bool Succeeded(const absl::Status& status);
  bool PatchStatus(const Claim& claim, Json status);

  ApiClient api_;
  std::list<ApiClient> writers_;  // for Flush
  std::vector<StatusWrite> queued_;
  FailureLog log_;
  Mirror<Claim> claims_;
  Mirror<Pod> pods_;
  Mirror<Slice> slices_;
};

}  // namespace ualink::dra
