// SPDX-License-Identifier: Apache-2.0
#include <systemd/sd-daemon.h>

#include <thread>

#include "daemon/common/flags.h"
#include "daemon/common/log.h"
#include "daemon/common/status_macros.h"
#include "daemon/common/stop_signal.h"
#include "daemon/common/version.h"
#include "daemon/switch/config.h"
#include "daemon/switch/linux_bridge.h"
#include "daemon/switch/server.h"

namespace ualink::switchd {
namespace {

// The first event goes out at once. When a tray fails, the rest then go out in a few batches.
constexpr std::chrono::milliseconds kBatchWindow{20};

void FollowBridge(const LinuxBridge& bridge, Switch& target, const StopSignal& stop) {
  absl::Status last;
  while (bridge.WaitForWork(stop.fd())) {
    const absl::Status status = target.Refresh();
    if (std::exchange(last, status) != status && !status.ok()) LogWarning("{}; retrying", status);
    std::this_thread::sleep_for(kBatchWindow);
  }
}

absl::Status Run(const std::string& config_path, bool insecure, bool check_config) {
  ASSIGN_OR_RETURN(const Config config, LoadConfig(config_path));
  RETURN_IF_ERROR(CheckPlainTextAllowed(config.listen, insecure));
  if (check_config) return absl::OkStatus();
  ASSIGN_OR_RETURN(StateFile state_file, StateFile::Open(config.runtime_dir));

  const StopSignal stop;
  ASSIGN_OR_RETURN(const auto bridge, LinuxBridge::Open(config.bridge, config.port_patterns));
  Switch target(config.identity, *bridge, std::move(state_file));
  const LldpWatcher lldp(config.lldpd_socket,
                         [&](const LldpState& state) { target.SetLldp(state); });
  ASSIGN_OR_RETURN(const auto server, Server::Start(config.listen, target));

  LogInfo("switch {} serves bridge {} on {}", config.identity.name, config.bridge,
          config.listen.text);
  sd_notify(0, "READY=1");
  FollowBridge(*bridge, target, stop);
  return absl::OkStatus();
}

}  // namespace
}  // namespace ualink::switchd

int main(int argc, char** argv) {
  CLI::App app("Serves a VLAN-filtering Linux bridge over gNMI, as a scale-up switch.",
               "ualswitchd");
  std::string config_path = "/etc/ualink/ualswitchd.yaml";
  bool insecure = false;
  bool check_config = false;
  app.add_option("--config", config_path, "The configuration file")->capture_default_str();
  app.add_flag("--check-config", check_config, "Check the file, and exit");
  app.add_flag("--insecure", insecure, "Allow plain text on an address other than loopback");
  app.set_version_flag("--version", ualink::Version());
  if (const auto status = ualink::ParseFlags(app, argc, argv)) return *status;
  return ualink::ExitStatus(ualink::switchd::Run(config_path, insecure, check_config));
}
