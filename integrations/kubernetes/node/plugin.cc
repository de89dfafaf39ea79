// SPDX-License-Identifier: Apache-2.0
#include "integrations/kubernetes/node/plugin.h"

#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <atomic>

#include "common/base/listen.h"
#include "integrations/kubernetes/api/mirror.h"
#include "integrations/kubernetes/api/objects.h"
#include "integrations/kubernetes/node/preparer.h"
#include "kubelet/plugin_registration.grpc.pb.h"

namespace ualink::dra {
namespace {

namespace registration = pluginregistration;

class Registrar final : public registration::Registration::Service {
 public:
  explicit Registrar(std::string endpoint) : endpoint_(std::move(endpoint)) {}

  bool registered() const { return registered_; }

  grpc::Status GetInfo(grpc::ServerContext*, const registration::InfoRequest*,
                       registration::PluginInfo* info) override {
    info->set_type("DRAPlugin");
    info->set_name(kDriver);
    info->set_endpoint(endpoint_);
    info->add_supported_versions("v1.DRAPlugin");
    return grpc::Status::OK;
  }

  grpc::Status NotifyRegistrationStatus(grpc::ServerContext*,
                                        const registration::RegistrationStatus* status,
                                        registration::RegistrationStatusResponse*) override {
    registered_ = status->plugin_registered();
    if (registered_) {
      LogInfo("the kubelet has registered the driver {}", kDriver);
    } else {
      LogError("the kubelet refuses the driver: {}; it needs Kubernetes 1.34", status->error());
    }
    return grpc::Status::OK;
  }

 private:
  const std::string endpoint_;
  std::atomic<bool> registered_ = false;
};

absl::StatusOr<std::unique_ptr<grpc::Server>> Serve(const std::filesystem::path& socket,
                                                    grpc::Service& service) {
  ASSIGN_OR_RETURN(const Address address, ParseAddress("unix:" + socket.string()));
  RETURN_IF_ERROR(PrepareToListen(address));
  grpc::ServerBuilder builder;
  builder.AddListeningPort(address.text, grpc::InsecureServerCredentials());
  if (auto server = builder.RegisterService(&service).BuildAndStart()) return server;
  return absl::FailedPreconditionError(
      fmt::format("cannot listen on {}; check --kubelet-dir, and run as root", socket.string()));
}

// The Node owns it, so that it goes when the Node does.
absl::Status CreateSlice(ApiClient& api, const std::string& node) {
  ASSIGN_OR_RETURN(const Json owner, api.Get("/api/v1/nodes/" + node));
  Json slice;
  slice["metadata"]["name"] = fmt::format("{}-{}", node, kDriver);
  slice["metadata"]["ownerReferences"][0] = {{"apiVersion", "v1"},
                                             {"kind", "Node"},
                                             {"name", node},
                                             {"uid", TextAt(owner, {"metadata", "uid"})}};
  slice["spec"] = {{"driver", kDriver},
                   {"nodeName", node},
                   {"pool", {{"name", node}, {"generation", 0}, {"resourceSliceCount", 1}}}};
  const absl::Status status =
      api.Create(fmt::format("{}/resourceslices", kResourceApi), slice).status();
  return absl::IsAborted(status) ? absl::OkStatus() : status;
}

}  // namespace

absl::Status RunNode(const ApiServer& server, const NodeOptions& options, const StopSignal& stop) {
  const std::filesystem::path endpoint =
      options.kubelet_directory / "plugins" / kDriver / "dra.sock";
  std::stop_source stopping;
  Preparer preparer(server, options.cdi_directory, stopping.get_token());
  Registrar registrar(endpoint);
  ASSIGN_OR_RETURN(const auto plugin, Serve(endpoint, preparer));
  ASSIGN_OR_RETURN(const auto registry, Serve(options.kubelet_directory / "plugins_registry" /
                                                  fmt::format("{}-reg.sock", kDriver),
                                              registrar));

  // The kubelet deletes the slice when it starts, and when the driver has been away for a while.
  const Wakeup unused;
  const Mirror<Slice> slices(server, SliceCollection(options.name), unused);
  ApiClient api(server);
  FailureLog log;
  while (!stop.WaitFor(std::chrono::seconds(1))) {
    const auto present = slices.Snapshot();
    if (registrar.registered() && present && present->empty()) {
      log.Note(CreateSlice(api, options.name));
    }
  }
  stopping.request_stop();
  return absl::OkStatus();
}

}  // namespace ualink::dra
