// SPDX-License-Identifier: Apache-2.0
//
// ualdra: the Kubernetes driver for Dynamic Resource Allocation.
#include <curl/curl.h>

#include <cstdlib>

#include "common/base/address.h"
#include "common/base/flags.h"
#include "common/base/log.h"
#include "common/base/status_macros.h"
#include "common/base/version.h"
#include "common/net/rpc/grpc_setup.h"
#include "integrations/kubernetes/controller/controller.h"
#include "integrations/kubernetes/node/plugin.h"

namespace ualink::dra {
namespace {

struct Flags {
  ApiServer server{.service_account = "/var/run/secrets/kubernetes.io/serviceaccount"};
  std::string config = "/etc/ualink/ualdra.yaml";
  std::string identity = HostName();
  NodeOptions node;
};

absl::StatusOr<std::string> InClusterUrl() {
  const char* host = std::getenv("KUBERNETES_SERVICE_HOST");
  const char* port = std::getenv("KUBERNETES_SERVICE_PORT");
  if (host == nullptr || port == nullptr) {
    return absl::FailedPreconditionError(
        "KUBERNETES_SERVICE_HOST or _PORT is not set; run in a pod, or give --api-server");
  }
  const bool is_ipv6 = std::string_view(host).find(':') != std::string_view::npos;
  return is_ipv6 ? fmt::format("https://[{}]:{}", host, port)
                 : fmt::format("https://{}:{}", host, port);
}

absl::Status RunRole(Flags flags, bool is_controller) {
  if (flags.server.url.empty()) {
    ASSIGN_OR_RETURN(flags.server.url, InClusterUrl());
  }
  RETURN_IF_ERROR(flags.server.ReadFile("token").status());
  const StopSignal stop;
  curl_global_init(CURL_GLOBAL_DEFAULT);
  SetUpGrpc();
  if (!is_controller) return RunNode(flags.server, flags.node, stop);
  ASSIGN_OR_RETURN(const Config config, LoadConfig(flags.config));
  return RunController(flags.server, config, flags.identity, stop);
}

}  // namespace
}  // namespace ualink::dra

int main(int argc, char** argv) {
  ualink::dra::Flags flags;
  CLI::App app("Gives each Kubernetes job a vPod, through Dynamic Resource Allocation.", "ualdra");
  app.set_version_flag("--version", ualink::Version());
  app.require_subcommand(1);

  CLI::App* controller =
      app.add_subcommand("controller", "Offer the racks' accelerators, and keep each job's vPod");
  controller->add_option("--config", flags.config, "The racks and tenants")
      ->type_name("FILE")
      ->capture_default_str();
  controller
      ->add_option("--identity", flags.identity, "Of this replica alone (default: the host's name)")
      ->type_name("NAME");

  CLI::App* node = app.add_subcommand("node", "Prepare claims for this node's kubelet");
  node->add_option("--name", flags.node.name, "The node's name in Kubernetes")
      ->type_name("NAME")
      ->required();
  node->add_option("--kubelet-dir", flags.node.kubelet_directory, "The kubelet's --root-dir")
      ->type_name("DIR")
      ->capture_default_str();
  node->add_option("--cdi-dir", flags.node.cdi_directory, "Where the runtime reads CDI files")
      ->type_name("DIR")
      ->capture_default_str();

  for (CLI::App* role : {controller, node}) {
    role->add_option("--api-server", flags.server.url, "As https://HOST:PORT (default: the pod's)")
        ->type_name("URL");
    role->add_option("--service-account", flags.server.service_account,
                     "Has ca.crt, token and namespace (default: the pod's)")
        ->type_name("DIR");
  }
  app.footer(
      "Examples:\n"
      "  ualdra controller --config ualdra.yaml\n"
      "  ualdra node --name node3");
  if (const auto status = ualink::ParseFlags(app, argc, argv)) return *status;
  return ualink::ExitStatus(ualink::dra::RunRole(flags, controller->parsed()));
}
