// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <filesystem>
#include <stop_token>

#include "integrations/kubernetes/api/objects.h"
#include "kubelet/dra.grpc.pb.h"

namespace ualink::dra {

namespace kubelet = k8s::io::kubelet::pkg::apis::dra::v1;

// Holds a pod back until the controller has marked its accelerators ready, and then names them to
// the container runtime. The device files are in ualnoded's CDI file, by GUID; a CDI file for each
// claim adds the environment. There is no other state, so a restart loses nothing.
class Preparer final : public kubelet::DRAPlugin::Service {
 public:
  Preparer(ApiServer server, std::filesystem::path cdi_directory, std::stop_token stop)
      : server_(std::move(server)), cdi_directory_(std::move(cdi_directory)), stop_(stop) {}

  grpc::Status NodePrepareResources(grpc::ServerContext* context,
                                    const kubelet::ClaimsRequest* request,
                                    kubelet::PrepareResponse* response) override;
  grpc::Status NodeUnprepareResources(grpc::ServerContext* context,
                                      const kubelet::ClaimsRequest* request,
                                      kubelet::UnprepareResponse* response) override;

 private:
  absl::Status Prepare(ApiClient& api, const kubelet::ClaimsRequest::Claim& named,
                       Clock::time_point deadline, kubelet::PrepareResponse::Outcome& outcome);
  absl::Status WriteCdiFile(const Claim& claim);
  std::filesystem::path CdiPath(const std::string& claim_uid) const;

  const ApiServer server_;
  const std::filesystem::path cdi_directory_;
  const std::stop_token stop_;
};

}  // namespace ualink::dra
