// SPDX-License-Identifier: Apache-2.0
#include <algorithm>
#include <thread>

#include "common/base/journal_ids.h"
#include "common/base/reload_signal.h"
#include "common/base/status_macros.h"
#include "common/base/supervision.h"
#include "common/base/version.h"
#include "common/domain/devices.h"
#include "common/net/rpc/channel.h"
#include "common/net/tls/credentials.h"
#include "common/net/tls/flags.h"
#include "daemon/node/agent/agent.h"
#include "daemon/node/agent/node_bus.h"
#include "daemon/node/amd/amd_backend.h"
#include "daemon/node/observing.h"
#include "daemon/node/scheduler/scheduler_part.h"
#include "daemon/node/telemetry/telemetry_part.h"
#include "daemon/node/ualink/ualink_backend.h"

namespace ualink {
namespace {

struct Options {
  std::string config_path = "/etc/ualink/ualnoded.yaml";
  tls::TransportFlags transport;
  bool check_config = false;
  bool observe_only = false;
};

// Waits without a configuration, as just after the package is installed. It does not register,
// since a default slot may be another node's.
void Idle(const StopSignal& stop, const std::string& config_path) {
  const std::string status =
      fmt::format("idle: list this host's accelerators in {}, and restart ualnoded", config_path);
  LogWarning("{}", status);
  SuperviseUntil(stop, {.responds = [](auto) { return true; }, .status = [&] { return status; }});
}

absl::StatusOr<std::unique_ptr<Backend>> OpenBackend(const NodeConfig& config,
                                                     const std::function<void()>& on_change) {
  const auto open = config.backend == BackendKind::kAmd ? OpenAmdBackend : OpenUalinkBackend;
  ASSIGN_OR_RETURN(auto backend, open(config, on_change));
  return config.observe_only ? OnlyObserving(std::move(backend)) : std::move(backend);
}

absl::Status Run(const Options& options) {
  ASSIGN_OR_RETURN(NodeConfig config, LoadNodeConfig(options.config_path, options.transport));
  const tls::Identity own{tls::Role::kNode, config.name, config.slot.value(), config.domain};
  ASSIGN_OR_RETURN(const auto credentials,
                   tls::LoadCredentials(config.transport, own, options.check_config));
  if (options.check_config) return absl::OkStatus();

  config.observe_only |= options.observe_only;
  if (config.observe_only) config.probe_interval = {};
  rpc::SetClientCredentials(credentials);
  SetJournalOwner({"NODE", config.name});
  StopSignal stop;
  const ReloadSignal hang_up;
  const std::jthread reloader = hang_up.OnEach(LogNothingToReload);
  if (config.accelerators.empty()) {
    Idle(stop, options.config_path);
    return absl::OkStatus();
  }
  if (credentials) RETURN_IF_ERROR(credentials->KeepRevocationsIn(config.state_dir));
  Agent agent(config, credentials);
  ASSIGN_OR_RETURN(auto backend, OpenBackend(config, [&] { agent.OnDevicesChanged(); }));
  std::optional<LldpWatcher> lldp;
  if (std::ranges::count(backend->Capabilities(), kLldp) > 0) {
    lldp.emplace(config.lldpd_socket, [&](const LldpState& state) { agent.OnLldp(state); });
  } else {
    agent.OnLldp({});
  }
  LogEntry(Severity::kInfo, messages::kNodeAgentStarted,
           fmt::format("ualnoded {}: {} accelerators in slot {} of domain {}{}", Version(),
                       config.accelerators.size(), config.slot, config.domain,
                       config.observe_only ? "; only observing" : ""));

  AgentParts parts;
  parts.push_back(MakeNodeBus(std::bind_front(&Agent::AnnounceShutdown, &agent)));
  // An observer writes no scheduler files: new labels would move jobs that another manager placed.
  if (!config.observe_only) {
    parts.push_back(std::make_unique<SchedulerPart>(
        SchedulerPaths{config.nfd_directory, config.cdi_directory}));
  }
  if (Instruments* instruments = backend->instruments()) {
    parts.push_back(MakeTelemetryPart(*instruments, config.probe_interval));
  }

  const std::jthread loop([&] { agent.Run(*backend, parts); });
  SuperviseUntil(stop, {.responds = [&](auto timeout) { return agent.Responds(timeout); },
                        .status = [&] { return agent.StatusLine(); }});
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
  app.add_option("--config", options.config_path, "The configuration file")
      ->type_name("FILE")
      ->capture_default_str();
  app.add_flag("--check-config", options.check_config, "Check the files, and exit");
  app.add_flag("--observe-only", options.observe_only,
               "Report the accelerators, and write nothing");
  ualink::tls::AddFlags(app, options.transport);
  app.footer(
      "Examples:\n"
      "  ualnoded --check-config\n"
      "  ualnoded --config node0.yaml --tls tls/node0");
  if (auto exit_status = ualink::ParseFlags(app, argc, argv)) return *exit_status;
  return ualink::ExitStatus(ualink::Run(options));
}
