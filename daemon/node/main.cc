// SPDX-License-Identifier: Apache-2.0
#include <thread>

#include "daemon/common/flags.h"
#include "daemon/common/log.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/stop_signal.h"
#include "daemon/common/version.h"
#include "daemon/node/agent.h"
#include "daemon/node/ualink/ualink_backend.h"

namespace ualink {
namespace {

struct Options {
  std::string config_path = "/etc/ualink/ualnoded.yaml";
  bool insecure = false;
  bool check_config = false;
};

absl::Status Run(const Options& options) {
  ASSIGN_OR_RETURN(NodeConfig config, LoadNodeConfig(options.config_path));
  for (const Address& manager : config.managers) {
    RETURN_IF_ERROR(CheckPlainTextAllowed(manager, options.insecure));
  }
  if (options.check_config) return absl::OkStatus();

  StopSignal stop;
  Agent agent(config);
  ASSIGN_OR_RETURN(auto backend,
                   OpenUalinkBackend(config.accelerators, [&] { agent.OnDevicesChanged(); }));
  LldpWatcher lldp(config.lldpd_socket, [&](const LldpState& state) { agent.OnLldp(state); });
  LogInfo("ualnoded {}: {} accelerators in slot {} of domain {}", Version(),
          config.accelerators.size(), config.slot, config.domain);

  std::jthread sessions([&] { agent.Run(*backend); });
  stop.Wait();
  agent.Stop();
  return absl::OkStatus();
}

}  // namespace
}  // namespace ualink

int main(int argc, char** argv) {
  ualink::Options options;
  CLI::App app(
      "Reports this host's accelerators to the fabric manager, and configures them for it.",
      "ualnoded");
  app.set_version_flag("--version", ualink::Version());
  app.add_option("--config", options.config_path, "The configuration file")->capture_default_str();
  app.add_flag("--check-config", options.check_config, "Check the file, and exit");
  app.add_flag("--insecure", options.insecure, "Allow plain text to a manager on another machine");
  if (auto exit_status = ualink::ParseFlags(app, argc, argv)) return *exit_status;
  return ualink::ExitStatus(ualink::Run(options));
}
